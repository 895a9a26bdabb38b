"""Precision against recall, from the scores of texts whose classes are known."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from termsieve.core.label_sets import ClassSets
from termsieve.core.matrices import offsets_of
from termsieve.model.decision import Scored

_RECALL_STEPS = np.arange(1, 21) / 20


class Curve(NamedTuple):
    """One class's figures if it is given from each threshold up. Thresholds fall."""

    thresholds: np.ndarray  # the distinct scores of the class's own texts
    precision: np.ndarray
    recall: np.ndarray

    @classmethod
    def of(
        cls, scores: np.ndarray, right: np.ndarray, weights: np.ndarray | None, support: float
    ) -> "Curve":
        """`support` also counts the class's texts that have no score for it."""
        thresholds = np.unique(scores[right])[::-1]
        hits = _at_least(scores[right], None if weights is None else weights[right], thresholds)
        claimed = _at_least(scores, weights, thresholds)
        return cls(thresholds, np.minimum(hits / claimed, 1), np.minimum(hits / support, 1))

    @property
    def f1(self) -> np.ndarray:
        return 2 * self.precision * self.recall / (self.precision + self.recall)

    @property
    def average_precision(self) -> float:
        return float((np.diff(self.recall, prepend=0) * self.precision).sum())

    def figures(self) -> dict[str, Any]:
        """With the first point to reach each twentieth of recall."""
        firsts = np.searchsorted(self.recall, _RECALL_STEPS - 1e-12)
        shown = np.unique(firsts[firsts < len(self.recall)])
        names = "thresholds", "precision", "recall"
        points = {name: values[shown].tolist() for name, values in zip(names, self, strict=True)}
        return {"average_precision": self.average_precision, **points}


def _at_least(scores: np.ndarray, weights: np.ndarray | None, bars: np.ndarray) -> np.ndarray:
    if weights is None:
        return len(scores) - np.searchsorted(np.sort(scores), bars)
    order = np.argsort(scores)
    return np.cumsum(weights[order][::-1])[::-1][np.searchsorted(scores[order], bars)]


@dataclass(frozen=True)
class Judged:
    """Pairs of a text and a class: the score, and whether the text has that class."""

    classes: np.ndarray
    scores: np.ndarray
    right: np.ndarray
    weights: np.ndarray | None
    support: np.ndarray  # by class: the weight of its texts, scored or not

    @classmethod
    def of(
        cls, scored: Scored, truth: ClassSets, n_classes: int, weights: np.ndarray | None = None
    ) -> "Judged":
        classes, width = scored.classes, scored.scores.shape[1]
        right = np.zeros(classes.shape, np.bool_)
        entries, columns = np.nonzero(classes[truth.rows] == truth.members[:, None])
        right[truth.rows[entries], columns] = True
        own = None if weights is None else weights[truth.rows]
        return cls(
            classes.astype(np.min_scalar_type(n_classes)).ravel(),  # short numbers sort fastest
            scored.scores.ravel(),
            right.ravel(),
            None if weights is None else weights.repeat(width),
            np.bincount(truth.members, own, n_classes),
        )

    @classmethod
    def joined(cls, parts: Sequence["Judged"]) -> "Judged":
        by_pair = zip(*((part.classes, part.scores, part.right) for part in parts), strict=True)
        classes, scores, right = map(np.concatenate, by_pair)
        own = [part.weights for part in parts if part.weights is not None]
        support = np.sum([part.support for part in parts], axis=0)
        return cls(classes, scores, right, np.concatenate(own) if own else None, support)

    def curve(self, pairs: Any, support: float) -> Curve:
        weights = None if self.weights is None else self.weights[pairs]
        return Curve.of(self.scores[pairs], self.right[pairs], weights, support)

    def curves(self) -> Iterator[tuple[int, Curve]]:
        """Of each class that has a text."""
        order = np.argsort(self.classes, kind="stable")
        starts = offsets_of(np.bincount(self.classes, minlength=len(self.support)))
        for c in np.flatnonzero(self.support).tolist():
            yield c, self.curve(order[starts[c] : starts[c + 1]], self.support[c])

    def quality(self) -> float:
        """Average precision, which needs no threshold: the mean of its micro and macro forms."""
        micro = self.curve(slice(None), self.support.sum() or 1).average_precision
        by_class = [curve.average_precision for _, curve in self.curves()]
        return (micro + sum(by_class) / max(len(by_class), 1)) / 2
