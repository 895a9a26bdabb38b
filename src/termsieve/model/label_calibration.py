"""Probabilities for several labels a text: a logistic curve for each label (Platt 1999).

Each curve is drawn towards the one that suits all labels, so a label of a few texts keeps that.
"""

from dataclasses import dataclass

import numpy as np

from termsieve.core.archive import expect_array
from termsieve.model.calibration import require_enough
from termsieve.model.curves import Judged
from termsieve.model.decision import Scored, relative_to_best

_LEAST_SLOPE = 0.01


@dataclass(frozen=True)
class LabelCalibration:
    slopes: list[float]  # by class
    intercepts: list[float]

    def check(self, n_classes: int) -> None:
        both = np.array([self.slopes, self.intercepts])
        expect_array(both, np.float64, (2, n_classes), "the calibration")

    def of(self, scored: Scored, n_classes: int) -> np.ndarray:
        """A probability for each score. A text's need not sum to 1."""
        slopes, intercepts = np.array([self.slopes, self.intercepts])[:, scored.classes]
        return _logistic(slopes * relative_to_best(scored.scores) + intercepts)


def fit_label_calibration(judged: Judged) -> LabelCalibration:
    require_enough(int(judged.right.sum()))
    centre, unit = judged.scores[judged.right].mean(), judged.scores.std() or 1.0
    x, labels = (judged.scores - centre) / unit, judged.classes.astype(np.int64)
    common = _fit_curves(x, judged, np.zeros_like(labels), np.array([[1.0], [0.0]]), 10.0)
    start = common.repeat(len(judged.support), axis=1)
    slopes, intercepts = _fit_curves(x, judged, labels, start, 0.7)
    slopes = np.maximum(slopes, _LEAST_SLOPE) / unit
    return LabelCalibration(slopes.tolist(), (intercepts - slopes * centre).tolist())


def _fit_curves(
    x: np.ndarray, judged: Judged, groups: np.ndarray, prior: np.ndarray, deviation: float
) -> np.ndarray:
    """Each group's slope and intercept under a normal prior, by Newton steps of limited length."""
    weights, ridge = 1.0 if judged.weights is None else judged.weights, deviation**-2
    fitted = prior.copy()

    def sums(values: np.ndarray) -> np.ndarray:
        return np.bincount(groups, values, prior.shape[1])

    for round_ in range(60):
        chance = _logistic(fitted[0][groups] * x + fitted[1][groups])
        error, bend = weights * (chance - judged.right), weights * chance * (1 - chance)
        by_slope, by_intercept = [sums(error * x), sums(error)] + ridge * (fitted - prior)
        a, b, c = sums(bend * x * x) + ridge, sums(bend * x), sums(bend) + ridge
        step = np.array([c * by_slope - b * by_intercept, a * by_intercept - b * by_slope])
        step /= a * c - b * b
        length = np.abs(step).max(axis=0)
        fitted -= step / np.maximum(length * (1 + round_ / 10), 1)
        if length.max() < 1e-3:
            break
    return fitted


def _logistic(log_odds: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-np.clip(log_odds, -30, 30)))
