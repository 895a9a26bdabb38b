"""Which terms may be kept, and how many.

Puts terms in order. Equal scores go by the terms' bytes, so every device and run agrees.

Selection in which each class has a scorer of its own.

TF-XGB: a term scores by how often boosted trees split on it.
"""

import math
from dataclasses import replace
from numbers import Integral

import numpy as np

from termsieve.backends.formula import SKIPPED
from termsieve.classifiers.trees import boost
from termsieve.core.errors import TermsieveError
from termsieve.core.options import SelectionOptions
from termsieve.features.by_class import class_lists, take_turns
from termsieve.features.scoring import Scores, TermStatistics, resolve_scorer, rounded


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


def number_to_keep(scores: np.ndarray, options: SelectionOptions) -> int:
    """How many of the terms with these scores `k` and `share` allow."""
    n, k = len(scores), options.k
    if isinstance(k, str):
        k = n if k == "all" else math.ceil(round(n * float(k.removesuffix("%")) / 100, 9))
    if options.share is not None:
        running = np.cumsum(np.sort(np.maximum(rounded(scores), 0))[::-1])
        n = int(np.searchsorted(running, options.share * running[-1])) + 1
    return max(1, min(n, k))


def candidates(evidence: TermStatistics, scores: Scores, options: SelectionOptions) -> np.ndarray:
    """The columns that pass the df limits and the threshold."""
    columns = within_df_limits(evidence.doc_freq, evidence.counts.n_docs, options)
    return above_threshold(scores.values, columns, options.threshold)


def choose(evidence: TermStatistics, scores: Scores, options: SelectionOptions) -> np.ndarray:
    """The columns to keep, in no particular order: only a tie at the cut has to be sorted."""
    if scores.scorer.combine == "round-robin":
        return rank(evidence, scores, options)
    columns = candidates(evidence, scores, options)
    return best_of(evidence, scores, columns, number_to_keep(scores.values[columns], options))


def rank(evidence: TermStatistics, scores: Scores, options: SelectionOptions) -> np.ndarray:
    """The columns to keep, best first. A smaller `k` gives the start of the same list."""
    if scores.scorer.combine != "round-robin":
        return _sorted(evidence, scores, choose(evidence, scores, options))
    columns = candidates(evidence, scores, options)
    k = number_to_keep(scores.values[columns], options)
    columns = columns[evidence.order(columns)]
    taken = take_turns(class_lists(evidence, columns, scores.scorer.formula), k)
    if len(taken) == k:
        return taken
    rest = np.setdiff1d(columns, taken, True)  # terms that no class has more than its share of
    return np.concatenate([taken, _sorted(evidence, scores, rest)])[:k]


def best_of(evidence: TermStatistics, scores: Scores, columns: np.ndarray, k: int) -> np.ndarray:
    """The `k` best of these columns, in no particular order."""
    if k >= len(columns):
        return columns
    values = rounded(scores.values[columns])
    last = np.partition(values, len(values) - k)[len(values) - k]
    sure, tied = columns[values > last], _sorted(evidence, scores, columns[values == last])
    return np.concatenate([sure, tied[: k - len(sure)]])


def _sorted(evidence: TermStatistics, scores: Scores, columns: np.ndarray) -> np.ndarray:
    columns = columns[evidence.order(columns)]
    for values in (scores.runner_up, scores.values):
        if values is not None:
            columns = columns[np.argsort(-rounded(values[columns]), kind="stable")]
    return columns


def choose_mixed(
    evidence: TermStatistics, scorers: list[str], options: SelectionOptions
) -> np.ndarray:
    """Up to `k` columns: the classes take turns, and each goes by its entry in `scorers`."""
    columns = within_df_limits(evidence.doc_freq, evidence.counts.n_docs, options)
    columns = columns[evidence.order(columns)]
    lists = {
        name: class_lists(evidence, columns, resolve_scorer(replace(options, scorer=name)).formula)
        for name in set(scorers)
    }
    own = [lists[name][c] for c, name in enumerate(scorers)]
    return take_turns(own, number_to_keep(np.zeros(len(columns)), options))


ROUNDS = 60


def split_shares(evidence: TermStatistics, tfidf: Scores, options: SelectionOptions) -> np.ndarray:
    """Each term's share of all splits. Only the best `m` by `tfidf` take part; the rest get 0.

    The trees see counts, since a factor for each term would move no split.
    """
    allowed = within_df_limits(evidence.doc_freq, evidence.counts.n_docs, options)
    columns = best_of(evidence, tfidf, allowed, options.m)
    columns = columns[evidence.order(columns)]  # of equal splits, XGBoost takes the first column
    counts = evidence.counts_of(columns)
    booster = boost(counts, evidence.labels, evidence.device, rounds=ROUNDS, seed=options.seed)
    splits = np.zeros(len(tfidf.values))
    for name, count in booster.get_score(importance_type="weight").items():
        splits[columns[int(name.removeprefix("f"))]] = count
    return splits / max(splits.sum(), 1)
