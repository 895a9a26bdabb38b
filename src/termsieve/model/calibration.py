"""Turns scores into probabilities, by a fit to out-of-fold scores.

The label's probability is a logistic function of the best score and of its margin over the
runner-up, up to a ceiling that wrong labels set. The other classes share what is left, by a
softmax.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from termsieve.core.archive import expect, expect_array
from termsieve.core.errors import TermsieveError
from termsieve.model.decision import SHORTLIST, Decision, Scored

_LEAST_TEXTS = 10
_SAMPLE_SCORES = 1 << 21  # the softmax has one parameter, and is fitted on so many at most
_MOST_LOG_ODDS = 20.0


@dataclass(frozen=True)
class Calibration:
    """The order of the classes is kept, so calibrating never changes a label."""

    inverse_temperature: float  # of the softmax
    # Models of format 1 have neither of these: the softmax gives the label's probability too.
    unit: float | None = None  # the mean margin
    weights: list[float] | None = None  # for each of `_features`, and last the ceiling
    # With many classes, only a shortlist is fitted. This share of the label's errors lies outside.
    beyond: float | None = None

    def check(self, n_classes: int) -> None:
        expect(
            self.beyond is None or (0 <= self.beyond <= 1 and n_classes > SHORTLIST),
            "the calibration",
        )
        expect(0 < self.inverse_temperature < np.inf, "the calibration")
        if self.unit is not None:
            expect(0 < self.unit < np.inf, "the calibration")
            expect_array(weights := np.array(self.weights), np.float64, (5,), "the calibration")
            expect(0 < weights[-1] <= 1, "the calibration")

    def of(self, scored: Scored, n_classes: int) -> np.ndarray:
        """A probability for each score. The classes past the shortlist are equally likely."""
        if self.beyond is None:
            return self.probabilities(scored.scores)
        listed = self.probabilities(scored.scores[:, :SHORTLIST], n_classes)
        each = (1 - listed.sum(axis=1, keepdims=True)).clip(0) / (n_classes - SHORTLIST)
        return np.hstack([listed, each.repeat(scored.scores.shape[1] - SHORTLIST, axis=1)])

    def confidence(self, scores: np.ndarray, n_classes: int | None = None) -> np.ndarray:
        """The probability of each row's best class."""
        if self.unit is None or self.weights is None:
            return _softmax(scores, self.inverse_temperature).max(axis=1)
        scores = scores if self.beyond is None else scores[:, :SHORTLIST]
        features = _features(*best_and_margin(scores), self.unit)
        *weights, ceiling = self.weights
        return _above_chance(
            ceiling * _logistic(features, np.array(weights)), n_classes or scores.shape[1]
        )

    def probabilities(self, scores: np.ndarray, n_classes: int | None = None) -> np.ndarray:
        """As [text, column]. Each row sums to 1, if the columns are all the classes."""
        best = np.arange(len(scores)), scores.argmax(axis=1)
        sure, others = self.confidence(scores, n_classes)[:, None], scores.copy()
        others[best] = -np.inf
        shares = _softmax(others, self.inverse_temperature)
        # Where the runner-up would pass the label, the shares are evened out until it does not.
        shares *= 1 - (self.beyond or 0)
        even = 1 / ((n_classes or scores.shape[1]) - 1)
        most = np.maximum(sure * (1 - 1e-9) / np.maximum(1 - sure, 1e-12), even)
        largest = shares.max(axis=1, keepdims=True)
        kept = np.where(largest > most, (most - even) / np.maximum(largest - even, 1e-300), 1)
        shares *= kept * (1 - sure)
        shares += (1 - kept) * even * (1 - sure)
        shares[best] = sure[:, 0]
        return shares


def best_and_margin(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far each row's best score is above its mean, and above its second best."""
    second, best = np.partition(scores, -2, axis=1)[:, -2:].T
    return best - scores.mean(axis=1), best - second


class HeldOut(NamedTuple):
    """Some rows' scores by a model that has not seen them."""

    scores: np.ndarray
    truth: np.ndarray  # the column of each row's class, or -1 if it has no score
    weights: np.ndarray


def require_enough(n_scored: int) -> None:
    if n_scored < _LEAST_TEXTS:
        raise TermsieveError(
            f"Only {n_scored} texts could be held out, and calibration needs {_LEAST_TEXTS}. "
            "Add texts, or leave out --calibrate."
        )


def fit_calibration(blocks: Iterable[HeldOut], n_texts: int, n_classes: int) -> Calibration:
    width = Decision().width(n_classes)
    step, n_seen = -(-n_texts * width // _SAMPLE_SCORES), 0
    by_text, sample = [], []
    for scores, truth, weights in blocks:
        right = (truth >= 0) & (scores[np.arange(len(truth)), truth] == scores.max(axis=1))
        by_text.append((*best_and_margin(scores), right, weights, truth >= 0))
        rows, missing = (
            slice(-n_seen % step, None, step),
            [(0, 0), (0, width - scores.shape[1])],
        )
        padded = np.pad(scores[rows], missing, constant_values=-np.inf)
        sample.append(HeldOut(padded, truth[rows], weights[rows]))
        n_seen += len(scores)
    require_enough(sum(int(part[-1].sum()) for part in by_text))
    best, margin, right, weights, listed = map(np.concatenate, zip(*by_text, strict=True))
    unit = float(np.average(margin, weights=weights)) or 1.0
    curve = _fit_curve(_features(best, margin, unit), right, weights / weights.mean(), n_classes)
    scores, truth, sample_weights = map(np.concatenate, zip(*sample, strict=True))
    if width == n_classes:
        return Calibration(_fit_temperature(scores, truth, sample_weights), unit, curve)
    beyond = float((weights[~listed].sum() + 1e-9) / (weights[~right].sum() + 2e-9))
    temperature = _fit_temperature(scores, truth, sample_weights * (truth >= 0) + 1e-30)
    return Calibration(temperature, unit, curve, beyond)


def _features(best: np.ndarray, margin: np.ndarray, unit: float) -> np.ndarray:
    """As [feature, text]. The logarithm lets a margin of nothing mean no better than chance."""
    best, margin = np.maximum(best, 0) / unit, margin / unit
    return np.array([np.ones(len(best)), np.log1p(best), np.log(margin + 0.01), margin])


def _logistic(features: np.ndarray, weights: np.ndarray) -> np.ndarray:
    log_odds = (features * weights[:, None]).sum(axis=0)
    return 1 / (1 + np.exp(-np.clip(log_odds, -_MOST_LOG_ODDS, _MOST_LOG_ODDS)))


def _above_chance(share: np.ndarray, n_classes: int) -> np.ndarray:
    """The best of so many classes cannot be less likely than their mean."""
    return (1 + (n_classes - 1) * share) / n_classes


def _softmax(scores: np.ndarray, inverse_temperature: float) -> np.ndarray:
    odds = scores - scores.max(axis=1, keepdims=True)
    odds *= inverse_temperature
    np.exp(odds, out=odds)
    odds /= odds.sum(axis=1, keepdims=True)
    return odds


def _fit_curve(
    features: np.ndarray, right: np.ndarray, row_weights: np.ndarray, n_classes: int
) -> list[float]:
    """By maximum likelihood. No weight is negative, so a larger lead is never less sure."""
    from scipy.optimize import minimize

    # Platt's soft targets, which keep a run with no mistakes from claiming certainty.
    target = np.where(right, 1 - 1 / (right.sum() + 2), 1 / ((~right).sum() + 2))

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        rising = _logistic(features, weights[:-1])
        sure = _above_chance(share := weights[-1] * rising, n_classes)
        by_share = row_weights * (sure - target) / (sure * (1 - share))
        slopes = (features * (by_share * share * (1 - rising))).mean(axis=1)
        mean = -(row_weights * (target * np.log(sure) + (1 - target) * np.log1p(-sure))).mean()
        return mean, np.append(slopes, (by_share * rising).mean())

    start = np.array([0, 0, 0.5, 0.5, 0.95])
    bounds = [(None, None), (0, None), (0.01, None), (0, None), (0.01, 1 - 1 / (len(right) + 2))]
    return minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-10).x.tolist()


def _fit_temperature(scores: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> float:
    """By the least Brier score."""
    from scipy.optimize import minimize_scalar

    gaps = scores.max(axis=1, keepdims=True) - scores
    scale = gaps[np.isfinite(gaps)].mean() or 1.0

    def loss(log_value: float) -> float:
        chances = _softmax(scores, np.exp(log_value) / scale)
        right = chances[np.arange(len(truth)), truth] * (truth >= 0)
        return float(np.average((chances**2).sum(axis=1) - 2 * right, weights=weights))

    best = minimize_scalar(loss, bounds=(-4, 8), method="bounded", options={"xatol": 1e-3})
    return float(np.exp(best.x) / scale)
