"""Turns scores into probabilities: a softmax whose sharpness is fitted on out-of-fold scores."""

from dataclasses import dataclass

import numpy as np

from termsieve.errors import TermsieveError

_LEAST_TEXTS = 10


@dataclass(frozen=True)
class Calibration:
    """The order of the classes is kept, so calibrating never changes a label."""

    sharpness: float

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        odds = np.exp(self.sharpness * (scores - scores.max(axis=1, keepdims=True)))
        return odds / odds.sum(axis=1, keepdims=True)


def fit_calibration(scores: np.ndarray, labels: np.ndarray) -> Calibration:
    """Minimise the Brier score. A class that a fold's model did not know has the score -inf."""
    from scipy.optimize import minimize_scalar

    scored = np.isfinite(scores[np.arange(len(labels)), labels])
    if scored.sum() < _LEAST_TEXTS:
        raise TermsieveError(
            f"Only {scored.sum()} texts could be held out, and calibration needs {_LEAST_TEXTS}. "
            "Add texts, or leave out --calibrate."
        )
    scores, labels = scores[scored], labels[scored]
    gaps = scores.max(axis=1, keepdims=True) - scores
    scale = gaps[np.isfinite(gaps)].mean() or 1.0
    # Platt's soft target, which keeps a run with no mistakes from claiming certainty.
    sure = (len(labels) + 1) / (len(labels) + 2)

    def loss(log_sharpness: float) -> float:
        chances = Calibration(np.exp(log_sharpness) / scale).probabilities(scores)
        right = chances[np.arange(len(labels)), labels]
        target = sure * right + (1 - sure) * (1 - right) / (scores.shape[1] - 1)
        return float(((chances**2).sum(axis=1) - 2 * target).mean())

    best = minimize_scalar(loss, bounds=(-4, 8), method="bounded", options={"xatol": 1e-3})
    return Calibration(float(np.exp(best.x) / scale))
