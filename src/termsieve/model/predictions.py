"""From scores to labels, confidence and `review`, and the table that shows them."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from termsieve.core.errors import TermsieveError
from termsieve.core.labels import label_text
from termsieve.core.options import COUNT, SHARE
from termsieve.io.arrow import from_numpy, label_column, table_of
from termsieve.model.calibration import Calibration, best_and_margin


def decide(scores: np.ndarray) -> np.ndarray:
    """Each row's class number. `HeadOnDevice.classify` has broken any ties."""
    return scores.argmax(axis=1)


@dataclass(frozen=True)
class Predictions:
    classes: np.ndarray
    scores: np.ndarray  # [text, class]
    calibration: Calibration | None
    least_known: float  # the share of known terms below which a text is marked for review
    n_terms: np.ndarray  # in each text
    n_known: np.ndarray  # how many of those the model has

    @classmethod
    def joined(cls, steps: list["Predictions"]) -> "Predictions":
        by_text = zip(*((step.scores, step.n_terms, step.n_known) for step in steps), strict=True)
        scores, n_terms, n_known = map(np.concatenate, by_text)
        return replace(steps[0], scores=scores, n_terms=n_terms, n_known=n_known)

    @cached_property
    def class_numbers(self) -> np.ndarray:
        return decide(self.scores)

    @property
    def labels(self) -> np.ndarray:
        return self.classes[self.class_numbers]

    @property
    def probabilities(self) -> np.ndarray:
        return require_calibration(self.calibration).probabilities(self.scores)

    @property
    def confidence(self) -> np.ndarray:
        """The label's probability or, without calibration, its lead over the runner-up."""
        if self.calibration:
            return self.calibration.confidence(self.scores)
        return best_and_margin(self.scores)[1]

    @property
    def trust(self) -> np.ndarray:
        """The confidence, or 0 for a text with no known term."""
        return self.confidence * (self.n_known > 0)

    def for_review(self, min_confidence: float | None = None) -> np.ndarray:
        """Which texts have too few known terms, or a probability below `min_confidence`."""
        foreign = (self.n_known == 0) | (self.n_known < self.least_known * self.n_terms)
        if min_confidence is None:
            return foreign
        return foreign | (
            require_calibration(self.calibration).confidence(self.scores) < min_confidence
        )

    def table(self, *, top: int | None = None, min_confidence: float | None = None) -> pa.Table:
        """The columns `predicted` and `review`; with `top`, also runners-up and their numbers."""
        check_request(self.calibration, top, min_confidence)
        if top is None:
            columns = {"predicted": label_column(self.classes, self.class_numbers)}
        else:
            kind = "probability" if self.calibration else "score"
            ranked = np.argsort(-self.scores, axis=1, kind="stable")[:, :top]
            values = self.probabilities if self.calibration else self.scores
            values, columns = np.take_along_axis(values, ranked, axis=1).round(6), {}
            for place in range(ranked.shape[1]):
                suffix = f"_{place + 1}" if place else ""
                columns[f"predicted{suffix}"] = label_column(self.classes, ranked[:, place])
                columns[f"{kind}{suffix}"] = from_numpy(values[:, place])
        columns["review"] = from_numpy(self.for_review(min_confidence))
        return table_of(columns)


@dataclass
class Summary:
    """Running totals over predictions, by which a nightly job can notice drift."""

    min_confidence: float | None = None
    rows: int = 0
    review: int = 0
    without_terms: int = 0
    terms: int = 0
    known_terms: int = 0
    predicted: Counter[str] = field(default_factory=Counter)

    def add(self, step: Predictions) -> None:
        self.rows += len(step.scores)
        self.review += int(step.for_review(self.min_confidence).sum())
        self.without_terms += int((step.n_terms == 0).sum())
        self.terms += int(step.n_terms.sum())
        self.known_terms += int(step.n_known.sum())
        sizes = np.bincount(step.class_numbers)
        for c in np.flatnonzero(sizes):
            self.predicted[label_text(step.classes[c])] += int(sizes[c])

    def figures(self) -> dict[str, Any]:
        return {
            "rows": self.rows,
            "rows_without_terms": self.without_terms,
            "review_rows": self.review,
            "review_share": self.review / max(self.rows, 1),
            "unknown_term_share": (self.terms - self.known_terms) / max(self.terms, 1),
            "predicted": dict(self.predicted.most_common()),
        }


def require_calibration(calibration: Calibration | None) -> Calibration:
    if calibration is None:
        raise TermsieveError(
            "This model gives scores, which are not probabilities. Train it with --calibrate."
        )
    return calibration


def check_request(
    calibration: Calibration | None, top: int | None, min_confidence: float | None
) -> None:
    if top is not None:
        COUNT.require("--top", top)
    if min_confidence is not None:
        SHARE.require("--min-confidence", min_confidence)
        require_calibration(calibration)
