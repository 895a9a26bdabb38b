"""From scores to labels, confidence and `review`, and the table that shows them."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from termsieve.core.errors import TermsieveError
from termsieve.core.label_sets import ClassSets
from termsieve.core.labels import label_text
from termsieve.core.options import COUNT, SHARE
from termsieve.io.arrow import from_numpy, label_column, label_list_column, table_of
from termsieve.model.calibration import Calibration, best_and_margin
from termsieve.model.decision import Decision, Scored
from termsieve.model.label_calibration import LabelCalibration


@dataclass(frozen=True)
class Predictions:
    classes: np.ndarray
    scored: Scored
    decision: Decision
    calibration: Calibration | LabelCalibration | None
    least_known: float  # the share of known terms below which a text is marked for review
    n_terms: np.ndarray  # in each text
    n_known: np.ndarray  # how many of those the model has

    @classmethod
    def joined(cls, steps: list["Predictions"]) -> "Predictions":
        by_text = zip(*((s.scored.scores, s.n_terms, s.n_known) for s in steps), strict=True)
        scores, n_terms, n_known = map(np.concatenate, by_text)
        lists = [step.scored.candidates for step in steps if step.scored.candidates is not None]
        scored = Scored(scores, np.concatenate(lists) if lists else None)
        return replace(steps[0], scored=scored, n_terms=n_terms, n_known=n_known)

    @cached_property
    def margins(self) -> Scored:
        return self.decision.margins(self.scored)

    @property
    def scores(self) -> np.ndarray:
        """The margins as [text, class]: minus infinity for a class that is not shortlisted."""
        return self.margins.by_class(len(self.classes))

    @cached_property
    def given(self) -> ClassSets:
        return self.decision.labels(self.margins)

    @property
    def labels(self) -> np.ndarray:
        return self.decision.spell(self.given, self.classes)

    @cached_property
    def _chances(self) -> np.ndarray:
        """A probability for each of the scores."""
        return require_calibration(self.calibration).of(self.scored, len(self.classes))

    @property
    def probabilities(self) -> np.ndarray:
        """As [text, class]."""
        chances, others = self._chances, np.zeros(1)
        if not self.decision.several and (n_others := len(self.classes) - chances.shape[1]):
            others = np.maximum(1 - chances.sum(axis=1, keepdims=True), 0) / n_others
        return self.scored._replace(scores=chances).by_class(len(self.classes), others)

    @property
    def best_probability(self) -> np.ndarray:
        """That of the class with the highest margin."""
        if isinstance(self.calibration, Calibration) and self.decision.thresholds is None:
            return self.calibration.confidence(self.scored.scores, len(self.classes))
        return self._chances[np.arange(len(self.n_terms)), self.margins.scores.argmax(axis=1)]

    @property
    def confidence(self) -> np.ndarray:
        """The label's probability or, without calibration, its lead over the runner-up.

        With several labels, it is that of the least sure choice to give or withhold one.
        """
        margins = self.margins.scores
        if not self.decision.several:
            return self.best_probability if self.calibration else best_and_margin(margins)[1]
        given = self.decision.chosen(self.margins)
        if self.calibration:
            return np.where(given, self._chances, 1 - self._chances).min(axis=1)
        return np.where(given, margins, -margins).min(axis=1).clip(0)

    @property
    def trust(self) -> np.ndarray:
        """The confidence, or 0 for a text with no known term."""
        return self.confidence * (self.n_known > 0)

    def for_review(self, min_confidence: float | None = None) -> np.ndarray:
        """Which texts have too few known terms, or a probability below `min_confidence`."""
        foreign = (self.n_known == 0) | (self.n_known < self.least_known * self.n_terms)
        if min_confidence is None:
            return foreign
        require_calibration(self.calibration)
        return foreign | (self.confidence < min_confidence)

    def table(self, *, top: int | None = None, min_confidence: float | None = None) -> pa.Table:
        """The columns `predicted` and `review`; with `top`, also the best classes and scores."""
        check_request(self.calibration, top, min_confidence)
        given, columns = self.given, {}
        if self.decision.several:
            columns["predicted"] = label_list_column(self.classes, given.offsets, given.members)
        elif top is None:
            columns["predicted"] = label_column(self.classes, given.members)
        if top is not None:
            columns |= self._best(top)
        columns["review"] = from_numpy(self.for_review(min_confidence))
        return table_of(columns)

    def _best(self, top: int) -> dict[str, pa.Array]:
        kind = "probability" if self.calibration else "score"
        order = self.margins.scores
        if self.decision.several:  # a label that was given for want of any other comes first too
            order = np.where(self.decision.chosen(self.margins), order.clip(0), order)
        ranked = np.argsort(-order, axis=1, kind="stable")[:, :top]
        values = self._chances if self.calibration else self.margins.scores
        values, columns = np.take_along_axis(values, ranked, axis=1).round(6), {}
        for place in range(ranked.shape[1]):
            suffix = f"_{place + 1}" if place or self.decision.several else ""
            numbers = self.margins.classes_at(ranked[:, place])
            columns[f"predicted{suffix}"] = label_column(self.classes, numbers)
            columns[f"{kind}{suffix}"] = from_numpy(values[:, place])
        return columns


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
        self.rows += len(step.n_terms)
        self.review += int(step.for_review(self.min_confidence).sum())
        self.without_terms += int((step.n_terms == 0).sum())
        self.terms += int(step.n_terms.sum())
        self.known_terms += int(step.n_known.sum())
        sizes = np.bincount(step.given.members)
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


def require_calibration(
    calibration: Calibration | LabelCalibration | None,
) -> Calibration | LabelCalibration:
    if calibration is None:
        raise TermsieveError(
            "This model gives scores, which are not probabilities. Train it with --calibrate."
        )
    return calibration


def check_request(
    calibration: Calibration | LabelCalibration | None,
    top: int | None,
    min_confidence: float | None,
) -> None:
    if top is not None:
        COUNT.require("--top", top)
    if min_confidence is not None:
        SHARE.require("--min-confidence", min_confidence)
        require_calibration(calibration)
