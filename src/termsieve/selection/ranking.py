"""Puts terms in order. Equal scores go by the terms' bytes, so every device and run agrees."""

import numpy as np

from termsieve.options import SelectionOptions
from termsieve.selection.by_class import class_lists, take_turns
from termsieve.selection.cutoffs import above_threshold, number_to_keep, rounded, within_df_limits
from termsieve.selection.evidence import Evidence
from termsieve.selection.scoring import Scores


def candidates(evidence: Evidence, scores: Scores, options: SelectionOptions) -> np.ndarray:
    """The columns that pass the df limits and the threshold."""
    columns = within_df_limits(evidence.doc_freq, evidence.counts.n_docs, options)
    return above_threshold(scores.values, columns, options.threshold)


def choose(evidence: Evidence, scores: Scores, options: SelectionOptions) -> np.ndarray:
    """The columns to keep, in no particular order: only a tie at the cut has to be sorted."""
    if scores.scorer.combine == "round-robin":
        return rank(evidence, scores, options)
    columns = candidates(evidence, scores, options)
    return best_of(evidence, scores, columns, number_to_keep(scores.values[columns], options))


def rank(evidence: Evidence, scores: Scores, options: SelectionOptions) -> np.ndarray:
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


def best_of(evidence: Evidence, scores: Scores, columns: np.ndarray, k: int) -> np.ndarray:
    """The `k` best of these columns, in no particular order."""
    if k >= len(columns):
        return columns
    values = rounded(scores.values[columns])
    last = np.partition(values, len(values) - k)[len(values) - k]
    sure, tied = columns[values > last], _sorted(evidence, scores, columns[values == last])
    return np.concatenate([sure, tied[: k - len(sure)]])


def _sorted(evidence: Evidence, scores: Scores, columns: np.ndarray) -> np.ndarray:
    columns = columns[evidence.order(columns)]
    for values in (scores.runner_up, scores.values):
        if values is not None:
            columns = columns[np.argsort(-rounded(values[columns]), kind="stable")]
    return columns
