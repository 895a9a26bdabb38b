"""Cross-validated macro-F1 of the defaults and of their nearest alternatives.

    python bench/defaults.py --data FOLDER

Only the NAME-train.parquet files in FOLDER are read.
"""

import argparse
from pathlib import Path
from statistics import fmean

from accuracy import corpus_names, print_row

from termsieve.core.options import Recipe, flag_of
from termsieve.model.training import training_rows
from termsieve.store.opening import open_files
from termsieve.text.settings import text_settings
from termsieve.tuning.auto import ALL_FEATURES
from termsieve.tuning.trials import Trials

ALTERNATIVES = [
    {},
    {"classifier": "svm"},
    {"blend": "svm:1+complement-nb:0.3+rocchio:0.1"},
    {"C": 2},
    {"C": 0.5},
    {"class_weight": "none"},
    {"weight": "tfidf"},
    {"scorer": "chi"},
    {"k": 20_000},
    {"k": "all"},
    {"min_df": 2},
    {"features": "words+lead"},
    {"features": ALL_FEATURES},
    {"features": "words+chars"},
    {"features": "words+chars", "classifier": "svm", "weight": "tfidf", "k": "all"},
]


def cross_validate(path: Path, alternatives: list[dict], seed: int) -> list[float]:
    source, scores = open_files(path, labelled=True), []
    trials = Trials(training_rows(source, Recipe(features=ALL_FEATURES)), seed)
    for recipe in (Recipe(**options) for options in alternatives):
        own = trials
        if not text_settings(recipe).lead:  # other counts, on the same folds
            own = Trials(training_rows(source, recipe), seed)
            own.splits = trials.splits
        *_, labels = own.run(recipe)
        scores.append(100 * own.macro_f1(labels))
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, metavar="FOLDER")
    parser.add_argument("--corpora", nargs="+", metavar="NAME", help="default: all in FOLDER")
    parser.add_argument("--seed", type=int, default=1, help="for the folds")
    arguments = parser.parse_args()
    if not (names := arguments.corpora or corpus_names(arguments.data)):
        parser.error(f"{arguments.data} has no NAME-train.parquet")
    paths = [arguments.data / f"{name}-train.parquet" for name in names]
    columns = [cross_validate(path, ALTERNATIVES, arguments.seed) for path in paths]
    print_row("Options", *names, "Mean")
    print_row(*["---"] * (len(names) + 2))
    for options, *scores in zip(ALTERNATIVES, *columns, strict=True):
        title = " ".join(f"{flag_of(name)} {value}" for name, value in options.items())
        print_row(title or "defaults", *(f"{x:.1f}" for x in scores), f"{fmean(scores):.2f}")


if __name__ == "__main__":
    main()
