"""Which terms are kept. Equal scores go by the terms' bytes, so every device and run agrees."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from termsieve.backends.formula import SKIPPED
from termsieve.core.errors import TermsieveError
from termsieve.core.options import SelectionOptions
from termsieve.features.by_class import class_lists, take_turns
from termsieve.features.scorers import TF_XGB
from termsieve.features.scoring import Scores, TermStatistics, resolve_scorer, rounded

ROUNDS = 60  # of boosting, for tf-xgb
FEWEST_TERMS, TERMS_PER_CLASS, MOST_TERMS = 80_000, 300, 1_000_000  # for a `k` of auto


class Selector(ABC):
    """A `scorer` that picks a set of terms: a smaller `k` need not give a part of that set."""

    @abstractmethod
    def pick(self, statistics: TermStatistics, options: SelectionOptions) -> np.ndarray:
        """The columns to keep, in any order."""


@dataclass(frozen=True)
class ScorerByClass(Selector):
    """The classes take turns, and each goes by a scorer of its own."""

    scorers: dict[Any, str]  # by label

    def pick(self, statistics: TermStatistics, options: SelectionOptions) -> np.ndarray:
        columns = within_df_limits(statistics.doc_freq, statistics.counts.n_docs, options)
        columns = columns[statistics.order(columns)]
        names = [self.scorers[label] for label in statistics.targets.classes.tolist()]
        formulas = {name: resolve_scorer(replace(options, scorer=name)).formula for name in names}
        lists = {name: class_lists(statistics, columns, f) for name, f in formulas.items()}
        own = [lists[name][c] for c, name in enumerate(names)]
        return take_turns(own, number_to_keep(np.zeros(len(columns)), options, len(names)))


def select(statistics: TermStatistics, cuts: Sequence[SelectionOptions]) -> list[np.ndarray]:
    """The columns that each of `cuts` keeps, in the order of their terms' bytes.

    They may differ only in `k` and `share`, so a scorer ranks the terms once for all of them.
    """
    options = cuts[0]
    if isinstance(options.scorer, Selector):
        picks = [options.scorer.pick(statistics, cut) for cut in cuts]
        return [columns[statistics.order(columns)] for columns in picks]
    scores = score_all(statistics, options)
    if len(cuts) == 1:
        columns = choose(statistics, scores, options)
        return [columns[statistics.order(columns)]]
    values = scores.values[candidates(statistics, scores, options)]
    sizes = [number_to_keep(values, cut, statistics.tables.n_classes) for cut in cuts]
    ranked = rank(statistics, scores, replace(options, k=max(sizes), share=None))
    order = statistics.order(ranked)
    return [ranked[order[order < size]] for size in sizes]


def score_all(statistics: TermStatistics, options: SelectionOptions) -> Scores:
    scorer = resolve_scorer(options)
    scores = Scores(scorer.score(statistics.tables, statistics.device), scorer)
    if options.scorer != TF_XGB:
        return scores
    return Scores(_split_shares(statistics, scores, options), scorer, runner_up=scores.values)


def within_df_limits(doc_freq: np.ndarray, n_docs: int, options: SelectionOptions) -> np.ndarray:
    """The columns that pass `min_df` and `max_df`. An error names the limit that left none."""
    low, high = (
        limit if isinstance(limit, Integral) else round(limit * n_docs, 9)
        for limit in (options.min_df, options.max_df)
    )
    columns = np.flatnonzero((doc_freq >= max(low, 1)) & (doc_freq <= high))
    if len(columns):
        return columns
    seen = doc_freq[doc_freq > 0]
    if not len(seen):
        raise TermsieveError(
            f"None of the {n_docs:,} texts has a term: they are empty, or hold only punctuation, "
            "stop words or (with --features chars) no Han. Check --text-column and those options."
        )
    raise TermsieveError(
        f"No term is left of {len(seen):,}: --min-df {options.min_df} removes "
        f"{(seen < low).sum():,} and --max-df {options.max_df} removes {(seen > high).sum():,}. "
        f"Terms occur in {seen.min():,} to {seen.max():,} of {n_docs:,} texts; widen the limits."
    )


def above_threshold(scores: np.ndarray, columns: np.ndarray, threshold: float | None) -> np.ndarray:
    """The columns that some class scores, and that reach any threshold."""
    if not len(columns := columns[scores[columns] > SKIPPED]):
        raise TermsieveError(
            "No term is left: within --min-df and --max-df, the scorer gives xp.skip for every "
            "term and class. Loosen its condition."
        )
    if threshold is None:
        return columns
    passing = columns[rounded(scores[columns]) >= rounded(np.array([float(threshold)]))]
    if not len(passing):
        raise TermsieveError(
            f"No term reaches --threshold {threshold:g}: the best score is "
            f"{scores[columns].max():.6g}. Lower the threshold."
        )
    return passing


def resolve_k(k: int | str, n_classes: int) -> int | str:
    """`auto` grows with the classes, each of which needs terms of its own."""
    return min(max(FEWEST_TERMS, TERMS_PER_CLASS * n_classes), MOST_TERMS) if k == "auto" else k


def number_to_keep(scores: np.ndarray, options: SelectionOptions, n_classes: int) -> int:
    """How many of the terms with these scores `k` and `share` allow."""
    n, k = len(scores), resolve_k(options.k, n_classes)
    if isinstance(k, str):
        k = n if k == "all" else math.ceil(round(n * float(k.removesuffix("%")) / 100, 9))
    if options.share is not None:
        running = np.cumsum(np.sort(np.maximum(rounded(scores), 0))[::-1])
        n = int(np.searchsorted(running, options.share * running[-1])) + 1
    return max(1, min(n, k))


def candidates(statistics: TermStatistics, scores: Scores, options: SelectionOptions) -> np.ndarray:
    """The columns that pass the df limits and the threshold."""
    columns = within_df_limits(statistics.doc_freq, statistics.counts.n_docs, options)
    return above_threshold(scores.values, columns, options.threshold)


def choose(statistics: TermStatistics, scores: Scores, options: SelectionOptions) -> np.ndarray:
    """The columns to keep, in no particular order: only a tie at the cut has to be sorted."""
    if scores.scorer.combine == "round-robin":
        return rank(statistics, scores, options)
    columns = candidates(statistics, scores, options)
    k = number_to_keep(scores.values[columns], options, statistics.tables.n_classes)
    return best_of(statistics, scores, columns, k)


def rank(statistics: TermStatistics, scores: Scores, options: SelectionOptions) -> np.ndarray:
    """The columns to keep, best first. A smaller `k` gives the start of the same list."""
    if scores.scorer.combine != "round-robin":
        return _sorted(statistics, scores, choose(statistics, scores, options))
    columns = candidates(statistics, scores, options)
    k = number_to_keep(scores.values[columns], options, statistics.tables.n_classes)
    columns = columns[statistics.order(columns)]
    taken = take_turns(class_lists(statistics, columns, scores.scorer.formula), k)
    if len(taken) == k:
        return taken
    rest = np.setdiff1d(columns, taken, True)  # terms that no class has more than its share of
    return np.concatenate([taken, _sorted(statistics, scores, rest)])[:k]


def best_of(statistics: TermStatistics, scores: Scores, columns: np.ndarray, k: int) -> np.ndarray:
    """The `k` best of these columns, in no particular order."""
    if k >= len(columns):
        return columns
    values = rounded(scores.values[columns])
    last = np.partition(values, len(values) - k)[len(values) - k]
    sure, tied = columns[values > last], _sorted(statistics, scores, columns[values == last])
    return np.concatenate([sure, tied[: k - len(sure)]])


def _sorted(statistics: TermStatistics, scores: Scores, columns: np.ndarray) -> np.ndarray:
    columns = columns[statistics.order(columns)]
    for values in (scores.runner_up, scores.values):
        if values is not None:
            columns = columns[np.argsort(-rounded(values[columns]), kind="stable")]
    return columns


def _split_shares(
    statistics: TermStatistics, tfidf: Scores, options: SelectionOptions
) -> np.ndarray:
    """TF-XGB: each term's share of the trees' splits, among the best `m` by `tfidf`.

    The trees see counts, since a factor for each term would move no split.
    """
    if statistics.targets.multi_label:
        raise TermsieveError(
            "The scorer tf-xgb cannot take several labels a text, which this data has. Use another."
        )
    from termsieve.classifiers.trees import boost

    allowed = within_df_limits(statistics.doc_freq, statistics.counts.n_docs, options)
    columns = best_of(statistics, tfidf, allowed, options.m)
    columns = columns[statistics.order(columns)]  # of equal splits, XGBoost takes the first column
    counts = statistics.counts_of(columns)
    booster = boost(
        counts, statistics.targets.labels, statistics.device, rounds=ROUNDS, seed=options.seed
    )
    splits = np.zeros(len(tfidf.values))
    for name, count in booster.get_score(importance_type="weight").items():
        splits[columns[int(name.removeprefix("f"))]] = count
    return splits / max(splits.sum(), 1)
