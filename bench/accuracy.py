"""Macro-F1 on each corpus's test set, the size of each model, and the seconds for all corpora.

    python bench/accuracy.py --data FOLDER [--auto [--trials N]] [--peers usual expert fasttext]

FOLDER holds NAME-train.parquet and NAME-test.parquet, with the columns `label` and `text`.
"""

import argparse
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import fmean
from time import perf_counter

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from corpora import read
from recipes import PEERS, Fitted
from sklearn.metrics import f1_score

import termsieve
from termsieve.data import sample


def ours(texts: list[str], labels: list[str], **options) -> Fitted:
    model = termsieve.train(texts, labels, **options)
    if options.get("auto"):
        print(model.facts["auto"]["reason"], file=sys.stderr)
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model"))
        return Fitted(model.predict, path.stat().st_size)


def corpus_names(folder: Path) -> list[str]:
    """Those with one label a text. labels.py measures the others."""
    paths = folder.glob("*-train.parquet")
    single = (p for p in paths if not pa.types.is_nested(pq.read_schema(p).field("label").type))
    return sorted(path.name.removesuffix("-train.parquet") for path in single)


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, metavar="FOLDER")
    parser.add_argument("--corpora", nargs="+", metavar="NAME", help="default: all in FOLDER")
    parser.add_argument("--auto", action="store_true")
    parser.add_argument("--trials", type=int, help="for --auto, in place of its time limit")
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=[])
    arguments = parser.parse_args()
    if not (names := arguments.corpora or corpus_names(arguments.data)):
        parser.error(f"{arguments.data} has no NAME-train.parquet")
    recipes = {"defaults": ours}
    if arguments.auto:
        recipes["--auto"] = partial(ours, auto=True, trials=arguments.trials)
    recipes |= {name: PEERS[name] for name in arguments.peers}

    print_row("Macro-F1 (MB)", *names, "Mean", "Train, s", "Predict, s")
    print_row(*["---"] * (len(names) + 4))
    for title, fit in recipes.items():
        scores, cells, seconds = [], [], np.zeros(2)
        fit(*read(sample.TRAIN)).predict([""])  # imports and compiling are not timed
        for name in names:
            train = read(arguments.data / f"{name}-train.parquet")
            texts, labels = read(arguments.data / f"{name}-test.parquet")
            start, model, fitted = perf_counter(), fit(*train), perf_counter()
            predicted = model.predict(texts)
            seconds += np.diff([start, fitted, perf_counter()])
            scores.append(100 * f1_score(labels, predicted, average="macro"))
            cells.append(f"{scores[-1]:.1f} ({model.n_bytes / 1e6:.1f})")
        print_row(title, *cells, f"{fmean(scores):.1f}", *(f"{s:.2f}" for s in seconds))


if __name__ == "__main__":
    main()
