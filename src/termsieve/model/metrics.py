"""Accuracy, precision, recall and F1. A ratio with nothing below the line is 0."""

from typing import Any

import numpy as np

from termsieve.errors import TermsieveError

MAX_CONFUSED_CLASSES = 10_000


def require_few_classes(n_classes: int) -> None:
    if n_classes > MAX_CONFUSED_CLASSES:
        raise TermsieveError(
            f"There are {n_classes:,} classes, and the limit for a confusion matrix is "
            f"{MAX_CONFUSED_CLASSES:,}. Check --label-column, or score the output of `predict`."
        )


def confusion_matrix(truth: np.ndarray, predicted: np.ndarray, n_classes: int) -> np.ndarray:
    """Counts as [true class, predicted class]."""
    require_few_classes(n_classes)
    cells = np.bincount(truth.astype(np.int64) * n_classes + predicted, minlength=n_classes**2)
    return cells.reshape(n_classes, n_classes)


def summarize(confusion: np.ndarray, classes: list[Any]) -> dict[str, Any]:
    """Macro averages are over the classes that are true or predicted, as in scikit-learn."""
    right, support, claimed = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    by_class = {
        "precision": right / np.maximum(claimed, 1),
        "recall": right / np.maximum(support, 1),
        "f1": 2 * right / np.maximum(support + claimed, 1),
    }
    accuracy, present = float(right.sum() / support.sum()), support + claimed > 0
    return {
        "accuracy": accuracy,
        "micro_f1": accuracy,  # with one label a text, they are the same
        **{f"macro_{name}": float(values[present].mean()) for name, values in by_class.items()},
        "per_class": {
            classes[c]: {name: float(values[c]) for name, values in by_class.items()}
            | {"support": int(support[c])}
            for c in np.flatnonzero(present).tolist()
        },
        "labels": classes,
        "confusion": confusion.tolist(),
    }


def accuracy_by_share_kept(right: np.ndarray, confidence: np.ndarray) -> list[dict[str, float]]:
    """The accuracy that is left when the least confident texts are set aside for review."""
    order = np.argsort(-confidence, kind="stable")
    running, curve = np.cumsum(right[order]), []
    for share in (1.0, 0.95, 0.9, 0.8, 0.7, 0.5):
        least = confidence[order[max(1, round(share * len(order))) - 1]]
        kept = int((confidence >= least).sum())
        accuracy = float(running[kept - 1] / kept)
        curve.append(
            {"kept": kept / len(order), "accuracy": accuracy, "min_confidence": float(least)}
        )
    return list({point["kept"]: point for point in curve}.values())


def calibration_error(right: np.ndarray, probability: np.ndarray, n_bins: int = 15) -> float:
    """The mean gap between the label's probability and how often it is right, in equal bins."""
    bins = np.minimum((probability * n_bins).astype(np.int64), n_bins - 1)
    return float(np.abs(np.bincount(bins, right - probability)).sum() / len(right))
