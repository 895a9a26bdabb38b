"""A model against labelled texts."""

import logging
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from termsieve.dataset.counted import report_rows
from termsieve.dataset.labels import NO_LABELS, LabelledTexts
from termsieve.dataset.source import Source
from termsieve.dataset.spellings import match_labels
from termsieve.errors import TermsieveError
from termsieve.label_types import label_text
from termsieve.model import metrics
from termsieve.model.fitted import Model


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
        confusion = metrics.confusion_matrix(self.truth, self.predicted, len(self.classes))
        right = self.truth == self.predicted
        figures = {"texts": len(right), **metrics.summarize(confusion, self.classes)}
        figures["coverage"] = metrics.accuracy_by_share_kept(right, self.confidence)
        if self.calibrated and (known := self.confidence > 0).any():
            error = metrics.calibration_error(right[known], self.confidence[known])
            figures["calibration_error"] = error
        return figures


def evaluate(model: Model, source: Source, labels: Any = None) -> dict[str, Any]:
    return find_outcomes(model, source, labels).figures()


def find_outcomes(model: Model, source: Source, labels: Any = None) -> Outcomes:
    metrics.require_few_classes(len(model.classes))
    texts = LabelledTexts(source, labels)
    steps = [
        (step.scores.argmax(axis=1), step.confidence * (step.n_known > 0))
        for step in model.assess_in_steps(texts, source.n_bytes)
    ]
    predicted, confidence = map(np.concatenate, zip(*steps, strict=True))
    found, numbers = texts.numbered()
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
