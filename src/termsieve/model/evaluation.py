"""A model against labelled texts. A ratio with nothing below the line is 0."""

import logging
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from termsieve.core.errors import TermsieveError
from termsieve.core.labels import label_text, match_labels
from termsieve.core.targets import NO_LABELS
from termsieve.model.predictor import Predictor
from termsieve.store.dataset import report_rows
from termsieve.store.sources import Source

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


def f1_scores(right: np.ndarray, support: np.ndarray, claimed: np.ndarray) -> np.ndarray:
    """From each class's number of texts that are rightly given it, are in it, and are given it."""
    return 2 * right / np.maximum(support + claimed, 1)


def macro_average(values: np.ndarray, support: np.ndarray, claimed: np.ndarray) -> float:
    """Over the classes that are true or predicted, as in scikit-learn."""
    return float(values[support + claimed > 0].mean())


def summarize(confusion: np.ndarray, classes: list[Any]) -> dict[str, Any]:
    right, support, claimed = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    by_class = {
        "precision": right / np.maximum(claimed, 1),
        "recall": right / np.maximum(support, 1),
        "f1": f1_scores(right, support, claimed),
    }
    accuracy, present = float(right.sum() / support.sum()), support + claimed > 0
    return {
        "accuracy": accuracy,
        "micro_f1": accuracy,  # with one label a text, they are the same
        **{f"macro_{name}": macro_average(v, support, claimed) for name, v in by_class.items()},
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


@dataclass(frozen=True)
class Outcomes:
    """For each text that has a label, what it is and what the model said."""

    classes: list[Any]  # the model's, then any that it has never seen
    rows: np.ndarray  # positions in the source
    truth: np.ndarray
    predicted: np.ndarray
    confidence: np.ndarray  # 0 for a text with no known term
    calibrated: bool

    def with_plain_labels(self) -> "Outcomes":
        """With text for the labels that JSON has no type for."""
        plain = [c if isinstance(c, int | float) else label_text(c) for c in self.classes]
        return replace(self, classes=plain)

    def figures(self) -> dict[str, Any]:
        confusion = confusion_matrix(self.truth, self.predicted, len(self.classes))
        right = self.truth == self.predicted
        figures = {"texts": len(right), **summarize(confusion, self.classes)}
        figures["coverage"] = accuracy_by_share_kept(right, self.confidence)
        if self.calibrated and (known := self.confidence > 0).any():
            error = calibration_error(right[known], self.confidence[known])
            figures["calibration_error"] = error
        return figures


def find_outcomes(model: Predictor, source: Source) -> Outcomes:
    require_few_classes(len(model.classes))
    steps = [(step.class_numbers, step.trust) for step in model.predict_in_steps(source)]
    predicted, confidence = map(np.concatenate, zip(*steps, strict=True))
    targets = source.targets()
    found, numbers = targets.classes, targets.labels
    if not len(rows := np.flatnonzero(numbers >= 0)):
        raise TermsieveError(NO_LABELS)
    report_rows(numbers < 0, "no label, and are left out")
    classes, positions = _match(model.classes.tolist(), found.tolist())
    truth, calibrated = positions[numbers[rows]], model.calibration is not None
    return Outcomes(classes, rows, truth, predicted[rows], confidence[rows], calibrated)


def _match(known: list[Any], found: list[Any]) -> tuple[list[Any], np.ndarray]:
    """All the classes, and where each of `found` is among them."""
    positions = np.array(match_labels(known, found))
    unseen = [found[i] for i in np.flatnonzero(positions < 0)]
    if len(unseen) == len(found):
        raise TermsieveError(
            f"The model knows none of these labels ({_some(found)}). Its own are {_some(known)}. "
            "Check --label-column, and that this is the right model."
        )
    if unseen:
        logging.getLogger("termsieve").warning(
            "%d of the labels were not seen in training, such as %s. Their texts count as errors.",
            len(unseen),
            _some(unseen),
        )
    positions[positions < 0] = len(known) + np.arange(len(unseen))
    return known + unseen, positions


def _some(labels: list[Any]) -> str:
    return ", ".join(f"{label!r:.40}" for label in labels[:5]) + ", ..." * (len(labels) > 5)
