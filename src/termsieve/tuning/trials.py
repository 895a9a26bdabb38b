"""Tries recipes on shared folds, and says whether one is ahead of another by more than noise."""

from collections.abc import Iterator
from dataclasses import fields
from typing import Any, NamedTuple

import numpy as np

from termsieve.core.label_sets import ClassSets
from termsieve.core.options import Recipe, SelectionOptions
from termsieve.features.scoring import TermStatistics
from termsieve.model.folds import folds_of
from termsieve.model.metrics import f1_scores, macro_average
from termsieve.model.out_of_fold import fit_tuned
from termsieve.model.validation import Fold, Trial
from termsieve.store.dataset import Dataset
from termsieve.tuning.grid import key_of

_N_SWAPS = 200
_SELECTING = [spec.name for spec in fields(SelectionOptions)]


class Lead(NamedTuple):
    """A difference in macro-F1, and its standard deviation if both sides were equally good."""

    gain: float
    noise: float

    def exceeds(self, deviations: float) -> bool:
        return self.gain > deviations * self.noise


class Trials:
    """Cross-validation on a corpus that was counted once, with every feature that may be tried."""

    def __init__(self, dataset: Dataset, seed: int) -> None:
        self.dataset, self._seed = dataset, seed
        self.splits = folds_of(dataset, seed)
        self._features: str | None = None
        self._columns: dict[Any, np.ndarray] = {}
        # With several labels a text, a prediction is the number of a set, as a target is.
        self._numbers: dict[tuple[int, ...], int] = {}
        self._sets = ClassSets.of([])

    def run(self, recipe: Recipe) -> Iterator[np.ndarray]:
        """After each fold, the labels given to held-out texts so far. The other texts have -1."""
        predicted = np.full(len(self.dataset.targets), -1)
        for at, split in enumerate(self.splits):
            fold = self._fold(at, recipe.features)
            if (key := (at, recipe.features, key_of(recipe, _SELECTING))) not in self._columns:
                self._columns[key] = fold.trials([recipe])[0].columns
            trial = Trial(fold, self._columns[key])
            for rows, said in trial.predict(fit_tuned(trial, recipe)):
                predicted[split.held[rows]] = self._numbered(said.given.renumbered(fold.known))
            yield predicted

    def _numbered(self, given: ClassSets) -> np.ndarray:
        if not self.dataset.targets.multi_label:
            return given.members
        known = self._numbers
        numbers = [known.setdefault(tuple(sorted(own)), len(known)) for own in given.lists()]
        self._sets = ClassSets.of(list(known))
        return np.array(numbers)

    def _fold(self, at: int, features: str) -> Fold:
        """Only the folds of one choice of features are kept, as each is nearly a whole corpus."""
        self._use(features)
        if at not in self._folds:
            self._folds[at] = Fold.of(self._narrowed, self.splits[at], self._whole.tables)
        return self._folds[at]

    def _use(self, features: str) -> None:
        if features != self._features:
            self._folds: dict[int, Fold] = {}
            self._features, self._narrowed = features, self.dataset.with_features(features)
            self._whole = TermStatistics.of(self._narrowed)

    def n_terms(self, features: str) -> int:
        self._use(features)
        return int(np.count_nonzero(self._whole.doc_freq))

    def class_f1(self, predicted: np.ndarray) -> np.ndarray:
        return f1_scores(*self._tally(predicted, np.flatnonzero(predicted >= 0)))

    def macro_f1(self, predicted: np.ndarray) -> float:
        return _macro_f1(self._tally(predicted, np.flatnonzero(predicted >= 0)))

    def lead(self, ours: np.ndarray, theirs: np.ndarray) -> Lead:
        """On the texts that `ours` has labelled. Noise is what swapping labels at random gives."""
        done = np.flatnonzero(ours >= 0)
        differ = done[ours[done] != theirs[done]]
        first, second = self._tally(ours, done), self._tally(theirs, done)

        def gain(swapped: np.ndarray) -> float:
            moved = self._tally(theirs, swapped) - self._tally(ours, swapped)
            return _macro_f1(first + moved) - _macro_f1(second - moved)

        random = np.random.default_rng(self._seed)
        by_chance = [gain(differ[random.random(len(differ)) < 0.5]) for _ in range(_N_SWAPS)]
        return Lead(gain(differ[:0]), float(np.std(by_chance)))

    def _tally(self, predicted: np.ndarray, docs: np.ndarray) -> np.ndarray:
        """For each class among these texts: true positives, support, and times predicted."""
        targets = self.dataset.targets
        truth, numbers = targets.of_rows(docs), predicted[docs]
        given = self._sets.take(numbers) if targets.multi_label else ClassSets.of_one_each(numbers)
        sides = given.members[truth.has(given.rows, given.members)], truth.members, given.members
        return np.array([np.bincount(side, minlength=targets.n_classes) for side in sides])


def _macro_f1(tally: np.ndarray) -> float:
    """A class with no text is left out, so that both sides of a comparison count the same."""
    return macro_average(f1_scores(*tally), tally[1], tally[1])
