"""Tries candidates on shared folds, and says whether one is ahead of another by more than noise."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import numpy as np

from termsieve.core.options import Recipe, SelectionOptions
from termsieve.features.scoring import TermStatistics, keep_columns
from termsieve.features.selection import choose_mixed
from termsieve.model.fitting import fit_head
from termsieve.model.predictor import HeadOnDevice
from termsieve.model.training import select_columns
from termsieve.model.validation import copy_groups, stratified_folds
from termsieve.store.dataset import Dataset
from termsieve.text.counting import keep_features
from termsieve.tuning.cells import Fold
from termsieve.tuning.grid import key_of
from termsieve.tuning.splits import Split

N_FOLDS = 5
_N_SWAPS = 200
_SELECTING = [spec.name for spec in fields(SelectionOptions)]


@dataclass(frozen=True)
class Candidate:
    recipe: Recipe
    mix: dict[Any, str] | None = None  # each class's scorer, in place of the recipe's

    def select(self, dataset: Dataset, evidence: TermStatistics, recipe: Recipe) -> np.ndarray:
        if self.mix is None:
            return select_columns(dataset, evidence, recipe)
        return choose_mixed(evidence, [self.mix[name] for name in dataset.classes.tolist()], recipe)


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
        groups = copy_groups(dataset.counts.moved(dataset.device.download))
        fold_of = stratified_folds(dataset.labels, groups, N_FOLDS, seed)
        splits = (
            Split(f"fold {f + 1}", np.flatnonzero(fold_of != f), np.flatnonzero(fold_of == f))
            for f in np.unique(fold_of)
        )
        self.splits = [one for one in splits if len(np.unique(dataset.labels[one.train])) > 1]
        self._features: str | None = None
        self._columns: dict[Any, np.ndarray] = {}

    def run(self, candidate: Candidate) -> Iterator[np.ndarray]:
        """After each fold, the labels given to held-out texts so far. The other texts have -1."""
        recipe, device = candidate.recipe, self.dataset.device
        predicted = np.full(len(self.dataset.labels), -1)
        for at, split in enumerate(self.splits):
            fold = self._fold(at, recipe.features)
            key = at, recipe.features, key_of(recipe, _SELECTING), repr(candidate.mix)
            if key not in self._columns:
                chosen = candidate.select(fold.train, fold.evidence, recipe)
                self._columns[key] = chosen[fold.evidence.order(chosen)]
            columns = self._columns[key]
            head = HeadOnDevice(fit_head(fold.train, fold.evidence, columns, recipe), device)
            weights = head.weigh(keep_columns(fold.held, columns, device))
            for rows, scores in head.classify_in_blocks(weights):
                predicted[split.held[rows]] = fold.known[scores.argmax(axis=1)]
            yield predicted

    def _fold(self, at: int, features: str) -> Fold:
        """Only the folds of one choice of features are kept, as each is nearly a whole corpus."""
        self._use(features)
        if at not in self._folds:
            self._folds[at] = Fold.of(self._narrowed, self._whole.tables, self.splits[at])
        return self._folds[at]

    def _use(self, features: str) -> None:
        if features != self._features:
            self._folds: dict[int, Fold] = {}
            self._features, self._narrowed = features, with_features(self.dataset, features)
            self._whole = self._narrowed.evidence()

    def n_terms(self, features: str) -> int:
        self._use(features)
        return int(np.count_nonzero(self._whole.doc_freq))

    def class_f1(self, predicted: np.ndarray) -> np.ndarray:
        return _f1(self._tally(predicted, predicted >= 0))

    def macro_f1(self, predicted: np.ndarray) -> float:
        return _macro_f1(self._tally(predicted, predicted >= 0))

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
        """For each class, how many of these texts are in it, are given it, and are both."""
        truth, given, n = self.dataset.labels[docs], predicted[docs], len(self.dataset.classes)
        return np.array(
            [np.bincount(x, minlength=n) for x in (truth, given, truth[truth == given])]
        )


def _f1(tally: np.ndarray) -> np.ndarray:
    return 2 * tally[2] / np.maximum(tally[0] + tally[1], 1)


def _macro_f1(tally: np.ndarray) -> float:
    """Over the classes that have a text, so that both sides of a comparison count the same."""
    return float(_f1(tally)[tally[0] > 0].mean())


def with_features(dataset: Dataset, features: str) -> Dataset:
    """The dataset as if only these of its features had been counted. `lead` cannot be undone."""
    settings, device = replace(dataset.settings, features=features), dataset.device
    if settings == dataset.settings:
        return dataset
    counts = keep_features(dataset.counts, dataset.vocabulary, settings, device)
    return replace(dataset, counts=counts, settings=settings)
