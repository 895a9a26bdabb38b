"""Chooses thresholds from out-of-fold scores: one for each label, or one that meets a request."""

from typing import NamedTuple

import numpy as np

from termsieve.core.errors import TermsieveError
from termsieve.core.labels import label_text, match_labels
from termsieve.core.options import ThresholdOptions
from termsieve.core.targets import Targets
from termsieve.model.curves import Judged

_STEPS = 128
_EVIDENCE = 0.5  # what a text is worth: the log-odds for a gain of 1 in F1
_PRIOR = 0.4  # how far labels stray from the common threshold, in deviations of the true scores
# A rare label's texts score lower. With so many texts, its threshold starts half this much lower.
_RARE_TEXTS, _RARE_DROP = 30, 0.5
_LEAST_TEXTS = 5


def label_thresholds(judged: Judged) -> np.ndarray:
    """For the best sum of micro-F1 and macro-F1.

    The best cut for a label of a few texts is mostly luck. So each threshold is a mean over all
    cuts, weighted by their F1 and by their nearness to the threshold that suits all labels. A
    label moves from that one only as far as its texts give reason to.
    """
    n_classes, true_scores = len(judged.support), judged.scores[judged.right]
    if len(true_scores) < 2 or not (unit := float(judged.scores.std())):
        return np.zeros(n_classes)
    spread = max(float(true_scores.std()), unit / 4)
    low, high = np.quantile(true_scores, [0.01, 0.9])
    cuts = np.linspace(min(low, 0) - spread, max(high, 0) + spread, _STEPS)
    hits, claimed = _counts_from(cuts, judged)
    support, all_hits, all_claimed = judged.support[:, None], hits.sum(axis=0), claimed.sum(axis=0)

    micro = 2 * all_hits / (support.sum() + all_claimed)
    common = _mean_cut(cuts, _EVIDENCE * support.sum() * micro, 0.0, spread)
    at = np.abs(cuts - common).argmin()
    micro_gain = (2 * hits - micro[at] * claimed) / (support.sum() + all_claimed[at])
    gain = 2 * hits / np.maximum(support + claimed, 1e-300) + n_classes * micro_gain
    expected = common - _RARE_DROP * spread * _RARE_TEXTS / (_RARE_TEXTS + support)
    return _mean_cut(cuts, _EVIDENCE * support * gain, expected, _PRIOR * spread)


def _counts_from(cuts: np.ndarray, judged: Judged) -> list[np.ndarray]:
    """The right pairs and all pairs that reach each cut, as [class, cut]."""
    passed = np.floor((judged.scores - cuts[0]) / (cuts[1] - cuts[0])).clip(-1, _STEPS - 1) + 1
    cells = judged.classes.astype(np.int64) * (_STEPS + 1) + passed.astype(np.int64)
    weights, size = judged.weights, len(judged.support) * (_STEPS + 1)
    tables = (
        np.bincount(cells[pairs], None if weights is None else weights[pairs], size)
        for pairs in (judged.right, slice(None))
    )
    return [table.reshape(-1, _STEPS + 1)[:, :0:-1].cumsum(axis=1)[:, ::-1] for table in tables]


def _mean_cut(
    cuts: np.ndarray, evidence: np.ndarray, centre: float | np.ndarray, deviation: float
) -> np.ndarray:
    log_weights = evidence - ((cuts - centre) / deviation) ** 2 / 2
    weights = np.exp(log_weights - log_weights.max(axis=-1, keepdims=True))
    return (weights * cuts).sum(axis=-1) / weights.sum(axis=-1)


def positive_class(options: ThresholdOptions, targets: Targets) -> int | None:
    """The class that a precision, a recall or the best F1 is asked for."""
    classes, label = targets.classes.tolist(), options.positive_class
    if label is None and options.precision is None and options.recall is None:
        return None
    sizes = np.bincount(targets.pairs[1], minlength=len(classes))
    if label is not None:
        [number] = match_labels(classes, [label])
    else:
        evident = len(classes) == 2 and sizes[0] != sizes[1] and not targets.multi_label
        number = int(sizes.argmin()) if evident else -1
    if number < 0:
        some = ", ".join(f"{label_text(name):.40}" for name in classes[:10])
        trouble = (
            "It is not plain which class is meant" if label is None else f"{label!r} is no class"
        )
        raise TermsieveError(
            f"{trouble}. Give --positive-class one of: {some}{', ...' * (len(classes) > 10)}."
        )
    if sizes[number] < _LEAST_TEXTS:
        raise TermsieveError(
            f"The class {classes[number]!r} has {sizes[number]} training texts, and choosing its "
            f"threshold needs {_LEAST_TEXTS}. Add texts."
        )
    return number


class Reached(NamedTuple):
    """Out of fold."""

    threshold: float
    precision: float
    recall: float
    f1: float


def class_threshold(judged: Judged, number: int, label: str, options: ThresholdOptions) -> Reached:
    """The most recall at a precision, the most precision at a recall, or else the best F1."""
    pairs = judged.classes == number
    curve = judged.curve(pairs, judged.support[number])
    if not len(curve.thresholds):
        raise TermsieveError(
            f"No text of {label!r} could be scored by a model that had not seen it, so it can "
            "have no threshold. Add texts that are no copies of each other."
        )
    precise = curve.precision >= (options.precision or 0) - 1e-12
    complete = curve.recall >= (options.recall or 0) - 1e-12
    if not (allowed := precise & complete).any():
        name = "precision" if complete.any() else "recall"
        at = np.argmax(curve.precision * complete if complete.any() else curve.recall)
        raise TermsieveError(
            f"--{name} {getattr(options, name):g} cannot be reached for {label!r}. The nearest, "
            f"out of fold, is a precision of {curve.precision[at]:.3f} with a recall of "
            f"{curve.recall[at]:.3f}. Ask for less, or add texts."
        )
    if (options.precision is None) == (options.recall is None):
        aim = curve.f1
    else:
        aim = curve.recall if options.recall is None else curve.precision
    at = np.argmax(np.where(allowed, aim, -1))
    scores, least = judged.scores[pairs], curve.thresholds[at]
    below = scores[scores < least]
    threshold = (least + below.max()) / 2 if len(below) else least - 1e-6
    return Reached(*map(float, (threshold, curve.precision[at], curve.recall[at], curve.f1[at])))
