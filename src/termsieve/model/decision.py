"""From scores to labels: the one rule that predicting, evaluating and every search go by."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from termsieve.classifiers.base import best_columns
from termsieve.core.archive import expect, expect_array
from termsieve.core.label_sets import ClassSets

MANY_CLASSES = 256  # with more, a text is scored for a shortlist of its best classes alone
SHORTLIST = 32
# With several labels a text, this share of a text's best score is taken from each of its scores.
# A text that is plainly about one thing then needs more evidence for a second label.
RELATIVE = 0.3


class Scored(NamedTuple):
    """Each text's scores, for all classes or for its best ones."""

    scores: np.ndarray  # float64 [text, column]
    candidates: np.ndarray | None = None  # the class of each score; None if that is its column

    @property
    def classes(self) -> np.ndarray:
        if self.candidates is not None:
            return self.candidates
        return np.broadcast_to(np.arange(self.scores.shape[1], dtype=np.int32), self.scores.shape)

    def classes_at(self, columns: np.ndarray) -> np.ndarray:
        """For one column of each row."""
        if self.candidates is None:
            return columns
        return self.candidates[np.arange(len(columns)), columns]

    def by_class(self, n_classes: int, others: float | np.ndarray = -np.inf) -> np.ndarray:
        """As [text, class], with `others` for the classes that are no candidates."""
        if self.candidates is None:
            return self.scores
        table = np.empty((len(self.scores), n_classes))
        table[:] = others
        np.put_along_axis(table, self.candidates, self.scores, 1)
        return table

    def best(self, n: int, also: int | None = None) -> "Scored":
        """The `n` best of each row, best first. The class `also` is among them if it is scored."""
        ranked = self.scores
        if also is not None and n < ranked.shape[1]:
            ranked = np.where(self.classes == also, np.inf, ranked)
        columns = best_columns(ranked, n)[0]
        return Scored(*(np.take_along_axis(x, columns, 1) for x in (self.scores, self.classes)))


def leads_of(scores: np.ndarray) -> np.ndarray:
    """How far each score is above the best other one in its row."""
    second, best = np.hsplit(np.partition(scores, -2, axis=1)[:, -2:], 2)
    return scores - np.where(scores == best, second, best)


def relative_to_best(scores: np.ndarray) -> np.ndarray:
    return scores - RELATIVE * scores.max(axis=1, keepdims=True)


@dataclass(frozen=True)
class Decision:
    """A margin is a score less its class's threshold.

    With one label a text, the highest margin wins. With several, every margin from 0 up does.
    """

    thresholds: np.ndarray | None = None  # float64, by class
    several: bool = False
    at_least_one: bool = True
    positive: int | None = None  # the class whose threshold was set for a precision or a recall
    shortlist: int = SHORTLIST

    def check(self, n_classes: int) -> None:
        if self.thresholds is not None:
            expect_array(self.thresholds, np.float64, (n_classes,), "the thresholds")
        flags, numbers = (self.several, self.at_least_one), (self.shortlist, self.positive or 0)
        expect(tuple(map(type, flags + numbers)) == (bool, bool, int, int), "the decision")
        expect(self.shortlist >= SHORTLIST and 0 <= numbers[1] < n_classes, "the decision")

    def width(self, n_classes: int, at_least: int = 0) -> int:
        """How many classes a text is scored for."""
        wanted = max(self.shortlist, at_least) if n_classes > MANY_CLASSES else n_classes
        return min(wanted, n_classes)

    def margins(self, scored: Scored) -> Scored:
        scores = relative_to_best(scored.scores) if self.several else scored.scores
        if self.thresholds is not None:
            scores = scores - self.thresholds[scored.classes]
        if scored.candidates is not None and scores.shape[1] > self.shortlist:
            # Asking for more runners-up must change neither a label nor the order of the first.
            first, rest = scores[:, : self.shortlist], scores[:, self.shortlist :]
            ceiling = first.min(axis=1, keepdims=True).clip(max=-1e-9 if self.several else np.inf)
            scores = np.hstack([first, np.minimum(rest, ceiling)])
        return Scored(scores, scored.candidates)

    def chosen(self, margins: Scored) -> np.ndarray:
        """With several labels a text: whether each of these margins gives its label."""
        given = margins.scores >= 0
        if self.at_least_one and self.thresholds is not None:
            # The best score, as the best margin would favour rare labels with their low thresholds.
            empty, end = np.flatnonzero(~given.any(axis=1)), self.width(len(self.thresholds))
            classes = margins.classes[empty, :end]
            scores = margins.scores[empty, :end] + self.thresholds[classes]
            given[empty, np.where(classes == self.positive, -np.inf, scores).argmax(axis=1)] = True
        return given

    def labels(self, margins: Scored) -> ClassSets:
        """Each text's class numbers, best first. Ties have been broken in the scores."""
        if not self.several:
            return ClassSets.of_one_each(margins.classes_at(margins.scores.argmax(axis=1)))
        rows, columns = np.nonzero(self.chosen(margins))
        columns = columns[np.lexsort((-margins.scores[rows, columns], rows))]
        return ClassSets.of_pairs(rows, margins.classes[rows, columns], len(margins.scores))

    def spell(self, given: ClassSets, classes: np.ndarray) -> np.ndarray:
        """A label for each text, or a list of them."""
        if not self.several:
            return classes[given.members]
        return np.fromiter(given.lists(classes), object, len(given))

    def leads(self, margins: Scored) -> Scored:
        """By how much a text clears the bar for each class: 0 and above give the label."""
        return margins if self.several else Scored(leads_of(margins.scores), margins.candidates)
