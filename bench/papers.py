"""Runs the experiments of the three papers, and prints the tables of docs/papers.md.

    python bench/papers.py --data FOLDER [--seeds 5] [--only tf-chi ic ichi]

FOLDER holds NAME-train.parquet and NAME-test.parquet, with the columns `text` and `label`, for
sogou, thucnews-titles, weibo-emotion and reuters-r8. Each pair is pooled and counted once; a seed
then draws a sample and splits it. Terms, weights and vectors come from the training part alone.
"""

import argparse
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy import stats

from termsieve.backends.devices import get_device
from termsieve.core.options import Recipe
from termsieve.features.dense import train_vectors
from termsieve.features.scoring import TermStatistics, keep_columns
from termsieve.features.selection import rank, score_all
from termsieve.model.fitting import fit_head
from termsieve.model.folds import copy_groups, stratified_folds
from termsieve.model.metrics import Confusion
from termsieve.model.predictor import HeadOnDevice
from termsieve.store.dataset import Dataset, count_corpus
from termsieve.store.opening import open_texts
from termsieve.text.settings import text_settings

# Every setting is spelt out, so that a change of the package's defaults changes no result.
PINNED = Recipe(
    device="cpu", seed=0,
    features="words", segmented=False, stop_words="zh+en", user_dict=None, emoji=False,
    simplify=False, stem=False, join_lines=False, strip=None,
    scorer="chi", scorer_params=None, combine=None, rho=0.5, alpha=0.8, m=10_000,
    k=1000, threshold=None, share=None, min_df=1, max_df=1.0,
    weight="tfidf", tf="log", idf="smooth", norm="l2",
    classifier="svm", class_weight="none", C=1.0, kernel="rbf", smoothing=1.0, neighbours=7,
    represent="sparse", dimensions=100, vectors=None, calibrate=False,
)  # fmt: skip

Figures = dict[str, Any]  # as `summarize` gives them
Runs = dict[tuple[Any, ...], list[Figures]]  # for each configuration, by seed


@cache
def corpus(folder: Path, name: str) -> Dataset:
    parts = (pq.read_table(folder / f"{name}-{part}.parquet") for part in ("train", "test"))
    table = pa.concat_tables(parts)
    source, device = open_texts(table["text"], table["label"]), get_device(PINNED.device)
    return count_corpus(source, text_settings(PINNED), device)


def draw(dataset: Dataset, sizes: dict[str, int], seed: int) -> Dataset:
    """So many random texts of each of these classes, or all that a class has."""
    shuffled = np.random.default_rng(seed).permutation(len(dataset.targets.labels))
    names = dataset.targets.classes[dataset.targets.labels[shuffled]]
    return dataset.take(np.concatenate([shuffled[names == name][:n] for name, n in sizes.items()]))


def folds_of(dataset: Dataset, n_folds: int, seed: int) -> np.ndarray:
    return stratified_folds(dataset.targets.labels, copy_groups(dataset.counts), n_folds, seed)


class Split:
    """A training part and a test part. Each scorer ranks the terms once."""

    def __init__(self, dataset: Dataset, held: np.ndarray, seed: int, most_terms: int) -> None:
        self.train, self.test = (dataset.take(np.flatnonzero(part)) for part in (~held, held))
        self.statistics, self.recipe = (
            TermStatistics.of(self.train),
            replace(PINNED, seed=seed, k=most_terms),
        )
        self._rankings: dict[tuple[str, str | None], np.ndarray] = {}

    @classmethod
    def seven_to_three(cls, dataset: Dataset, seed: int, most_terms: int) -> "Split":
        return cls(dataset, folds_of(dataset, 10, seed) < 3, seed, most_terms)

    def confusion(self, **settings: Any) -> Confusion:
        recipe = replace(self.recipe, **settings).check()
        if (key := (recipe.scorer, recipe.combine)) not in self._rankings:
            options = replace(recipe, k=self.recipe.k)
            scores = score_all(self.statistics, options)
            self._rankings[key] = rank(self.statistics, scores, options)
        columns, device = self._rankings[key][: int(recipe.k)], self.train.device
        head = HeadOnDevice(fit_head(self.train, self.statistics, columns, recipe), device)
        scores = head.classify(head.weigh(keep_columns(self.test.counts, columns, device)))
        return Confusion.of_pairs(self.test.targets.labels, scores.argmax(axis=1))

    def figures(self, **settings: Any) -> Figures:
        return summarize(self.confusion(**settings), self.train.targets.classes.tolist())


def summarize(confusion: Confusion, classes: list[Any]) -> Figures:
    tables = {"per_class": confusion.per_class(classes), "confusion": confusion.dense(len(classes))}
    return confusion.averages(len(classes)) | tables


def percent(runs: list[Figures], metric: str = "macro_f1") -> np.ndarray:
    return 100 * np.array([figures[metric] for figures in runs])


def spread(values: np.ndarray) -> str:
    return f"{values.mean():.1f} ± {values.std(ddof=1):.1f}"


def gain(values: np.ndarray, baseline: np.ndarray) -> str:
    """The mean difference on equal splits and its 95% interval; bold if that excludes 0."""
    gaps = values - baseline
    margin = stats.t.ppf(0.975, len(gaps) - 1) * stats.sem(gaps)
    text = f"{gaps.mean():+.1f} [{gaps.mean() - margin:+.1f}, {gaps.mean() + margin:+.1f}]"
    return f"**{text}**" if abs(gaps.mean()) > margin else text


def table(title: str, header: Sequence[Any], rows: Iterable[Sequence[Any]]) -> str:
    lines = (f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *rows))
    return "\n".join([f"### {title}\n", *lines, ""])


def write_word_vectors(dataset: Dataset, path: Path, seed: int) -> None:
    """What `--represent word2vec` would train, once for all the scorers."""
    vectors = train_vectors(dataset, PINNED.dimensions, seed)
    lines = (f"{word} {' '.join(map(str, vector.tolist()))}\n" for word, vector in vectors.items())
    path.write_text("".join(lines), encoding="utf-8")


def tf_chi_paper(folder: Path, seeds: range) -> Iterator[str]:
    """CHMI, TF-CHI and TF-XGB against CHI, on six Sogou classes."""
    classes = ["auto", "finance", "health", "it", "military", "sports"]
    scorers, sizes = ["chi", "chmi", "tf-chi", "tf-xgb"], range(100, 1501, 100)
    claims = {"svm": [81, 85, 90, 87], "nb": [82, 86, 91, 89]}
    runs: Runs = defaultdict(list)
    for seed in seeds:
        sample = draw(corpus(folder, "sogou"), dict.fromkeys(classes, 500), seed)
        split = Split.seven_to_three(sample, seed, max(sizes))
        for name, scorer, k in product(claims, scorers, sizes):
            runs[name, scorer, k].append(split.figures(classifier=name, scorer=scorer, k=k))
        with tempfile.TemporaryDirectory() as scratch:
            variants: dict[str, dict[str, Any]] = {
                "svm, tf-chi weight": {"classifier": "svm", "weight": "tf-chi"},
                "nb, tf-chi weight": {"classifier": "nb", "weight": "tf-chi"},
            }
            if find_spec("gensim"):
                write_word_vectors(split.train, vectors := Path(scratch, "vectors.txt"), seed)
                dense = {"represent": "word2vec", "vectors": vectors}
                variants["svm, word2vec"] = {"classifier": "svm", **dense}
            for name, scorer in product(variants, scorers):
                figures = split.figures(scorer=scorer, k=1000, **variants[name])
                runs[name, scorer, 1000].append(figures)

    def against_chi(name: str, scorer: str, k: int) -> list[str]:
        ours, chi = percent(runs[name, scorer, k]), percent(runs[name, "chi", k])
        return [spread(ours), "" if scorer == "chi" else gain(ours, chi)]

    header = ["Classifier", "Scorer", "Claimed"]
    header += [column for k in (1000, 100) for column in (f"k = {k}", "Gain over chi")]
    rows = (
        [name, scorer, claim, *against_chi(name, scorer, 1000), *against_chi(name, scorer, 100)]
        for name in claims
        for scorer, claim in zip(scorers, claims[name], strict=True)
    )
    yield table("Macro-F1 against the claims", header, rows)
    rows = ([*pair, *against_chi(*pair, 1000)] for pair in product(variants, scorers))
    header = ["Variant", "Scorer", "Macro-F1", "Gain over chi"]
    yield table("Other weights and vectors, at k = 1000", header, rows)
    pairs = list(product(claims, scorers))
    rows = ([k, *(f"{percent(runs[*pair, k]).mean():.1f}" for pair in pairs)] for k in sizes)
    yield table("Mean macro-F1 by k", ["k", *map(" ".join, pairs)], rows)

    def class_f1(pair: tuple[str, str], label: str) -> str:
        return spread(percent([run["per_class"][label] for run in runs[*pair, 1000]], "f1"))

    rows = ([" ".join(pair), *(class_f1(pair, label) for label in classes)] for pair in pairs)
    yield table("F1 by class, at k = 1000", ["", *classes], rows)
    rows = (
        [scorer, label, *counts]
        for scorer in scorers
        for total in [np.sum([run["confusion"] for run in runs["svm", scorer, 1000]], axis=0)]
        for label, counts in zip(classes, total, strict=True)
    )
    title = "Confusion under svm at k = 1000, summed over the seeds"
    yield table(title, ["Scorer", "True class", *classes], rows)


def ic_paper(folder: Path, seeds: range) -> Iterator[str]:
    """Six weights under KNN, with 100 positive short texts among ever more negatives."""
    tasks = {"thucnews-titles": ("sports", "society"), "weibo-emotion": ("fear", "happy")}
    weights, sizes = ["tf-ic", "tf", "tfidf", "tf-ig", "tf-gr", "tf-rf"], [100, 1000, 4200]
    methods = [("ic", weight) for weight in weights] + [("chi", "tfidf")]
    for name, (positive, negative) in tasks.items():
        runs: Runs = defaultdict(list)
        for size, seed in product(sizes, seeds):
            sample = draw(corpus(folder, name), {positive: 100, negative: size}, seed)
            folds = folds_of(sample, 5, seed)
            splits = [Split(sample, folds == fold, seed, 820) for fold in range(5)]
            for scorer, weight in methods:
                runs[scorer, weight, size].append(at_best_k(splits, scorer=scorer, weight=weight))
        rows = (
            [
                *method,
                *(spread(percent(runs[*method, size])) for size in sizes),
                spread(percent(last := runs[*method, sizes[-1]], "micro_f1")),
                gain(percent(runs[*methods[0], sizes[-1]]), percent(last)) * (method != methods[0]),
            ]
            for method in methods
        )
        header = ["Terms by", "Weight", *(f"Macro-F1, {size}" for size in sizes)]
        header += [f"Micro-F1, {sizes[-1]}", f"Macro lead of tf-ic, {sizes[-1]}"]
        yield table(f"{name}: 100 {positive} against so many {negative}", header, rows)


def at_best_k(splits: list[Split], **settings: Any) -> Figures:
    """The folds pooled, at the best odd K from 3 to 35. As in the paper, the test texts pick it."""
    pooled = (
        Confusion.total(s.confusion(classifier="knn", neighbours=k, **settings) for s in splits)
        for k in range(3, 36, 2)
    )
    classes = splits[0].train.targets.classes.tolist()
    return max((summarize(one, classes) for one in pooled), key=lambda run: run["macro_f1"])


def ichi_paper(folder: Path, seeds: range) -> Iterator[str]:
    """ICHI against CHI, with few terms. CHI runs under the paper's weight and under TF-IDF."""
    sogou = ["travel", "health", "jobs", "education", "culture"]
    sogou += ["military", "sports", "it", "finance", "auto"]
    reuters = {"earn": 545, "acq": 460, "interest": 318, "money-fx": 205}
    reuters |= {"trade": 200, "ship": 195, "crude": 180}
    tasks = {
        "Reuters, seven classes": ("reuters-r8", reuters, 20),
        "Sogou, balanced": ("sogou", dict.fromkeys(sogou, 290), 150),
        "Sogou, skewed": ("sogou", dict(zip(sogou, range(950, 0, -100), strict=True)), 150),
    }
    setups = [("knn", "max"), ("nb", "max"), ("svm", "max"), ("knn", "round-robin")]
    names = ["classifier", "combine", "scorer", "weight"]
    methods = [("ichi", "tf-cv"), ("chi", "tf-cv"), ("chi", "tfidf")]
    for title, (name, sizes, k) in tasks.items():
        runs: Runs = defaultdict(list)
        for seed in seeds:
            split = Split.seven_to_three(draw(corpus(folder, name), sizes, seed), seed, k)
            for setup, method in product(setups, methods):
                settings = zip(names, key := setup + method, strict=True)
                runs[key].append(split.figures(**dict(settings)))
        rows = (
            [
                *key,
                *(spread(percent(own, f"macro_{what}")) for what in ("precision", "recall", "f1")),
                gain(percent(runs[key[:2] + methods[0]]), percent(own)) * (key[2:] != methods[0]),
            ]
            for key, own in runs.items()
        )
        header = [*map(str.title, names), "Precision", "Recall", "F1", "F1 lead of ichi"]
        yield table(f"{title}, {k} terms: macro averages", header, rows)


PAPERS = {"tf-chi": tf_chi_paper, "ic": ic_paper, "ichi": ichi_paper}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, required=True, metavar="FOLDER")
    parser.add_argument("--seeds", type=int, default=5, help="how many; 2 or more")
    parser.add_argument("--only", nargs="+", choices=PAPERS, default=list(PAPERS))
    arguments = parser.parse_args()
    if arguments.seeds < 2:
        parser.error("a spread needs --seeds 2 or more")
    try:
        for name in arguments.only:
            print(f"## {name}\n")
            for text in PAPERS[name](arguments.data, range(arguments.seeds)):
                print(text, flush=True)
    except FileNotFoundError as error:
        sys.exit(f"A corpus is missing: {error}. See --help for what --data must hold.")


if __name__ == "__main__":
    main()
