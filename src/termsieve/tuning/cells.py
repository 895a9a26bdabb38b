"""Time per stage.

Runs cells. A cell is one recipe on one split: `train`, and then `evaluate`.

Work is shared down a tree: the split's tables, then a ranking for each scorer, then a weighted
matrix for each k and weight, and last the classifiers. Nothing here knows of files.
"""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from termsieve.backends.devices import Device
from termsieve.classifiers.base import Problem, fit_classifier
from termsieve.core import memory
from termsieve.core.errors import TermsieveError
from termsieve.core.matrices import ClassTables, Csr
from termsieve.core.options import ClassifierOptions, Recipe, SelectionOptions
from termsieve.core.threads import thread_map
from termsieve.features.scoring import TermStatistics, keep_columns, score_all
from termsieve.features.selection import candidates, number_to_keep, rank
from termsieve.model.calibration import best_and_margin
from termsieve.model.fitting import fit_head, require_room
from termsieve.model.predictor import Head, HeadOnDevice
from termsieve.model.validation import subtract
from termsieve.store.dataset import Dataset
from termsieve.tuning.grid import key_of
from termsieve.tuning.splits import Split
from termsieve.tuning.store import Tally


class Clock:
    """Sums the seconds that all threads spend in each stage."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}
        self._lock = threading.Lock()

    def add(self, stage: str, seconds: float) -> None:
        with self._lock:
            self.seconds[stage] = self.seconds.get(stage, 0.0) + seconds

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.add(stage, time.perf_counter() - started)


_SUBTRACTING_BYTES = 64  # for a cell, none of which can be mapped from disk
_CUTS = ("k", "share")
_RANKING = [spec.name for spec in fields(SelectionOptions) if spec.name not in _CUTS]
_CLASSIFYING = {spec.name for spec in fields(ClassifierOptions)} - {"represent"}
_MATRIX = [spec.name for spec in fields(Recipe) if spec.name not in _CLASSIFYING]


class Cell(NamedTuple):
    key: str
    recipe: Recipe


class Finished(NamedTuple):
    key: str
    outcome: Tally | str  # or why it failed


Job = Callable[[], Iterator[Finished]]


@dataclass(frozen=True)
class Fold:
    train: Dataset
    evidence: TermStatistics
    held: Csr
    truth: np.ndarray  # this and `known` are in the whole dataset's class numbers
    rows: np.ndarray
    known: np.ndarray  # the classes that training has

    @classmethod
    def of(cls, dataset: Dataset, total: ClassTables, split: Split) -> "Fold":
        device, train, others = dataset.device, dataset.take(split.train), dataset.labels.copy()
        others[split.train] = -1
        if device.name == "gpu" or memory.fits(len(total.docs) * _SUBTRACTING_BYTES):
            left_out = device.tabulate(dataset.counts, others, total.n_classes)
            tables = subtract(total, left_out, device.xp)
        else:
            tables = device.tabulate(train.counts, train.labels, len(train.classes))
        return cls(
            train,
            TermStatistics(train.counts, train.labels, tables, device, train.order),
            dataset.counts.take(device.upload(split.held), device.xp),
            dataset.labels[split.held],
            dataset.rows[split.held],
            np.unique(dataset.labels[split.train]),
        )

    def thinned(self, columns: np.ndarray) -> "Fold":
        """With the counts of these columns alone, so that each k has little left to pass over."""
        device, column_of = self.train.device, np.full(self.held.n_terms, -1, np.int32)
        column_of[columns] = columns
        counts, held = (
            device.take_columns(matrix, device.upload(column_of), len(column_of))
            for matrix in (self.evidence.counts, self.held)
        )
        return replace(self, evidence=replace(self.evidence, counts=counts), held=held)


def jobs_for(fold: Fold, cells: Iterable[Cell], clock: Clock) -> Iterator[Job]:
    """Jobs that can run in any order, or at once. Scoring happens as they are drawn."""
    for alike in grouped(cells, _RANKING):
        matrices = grouped(alike, _MATRIX)
        try:
            with clock.timing("Scoring and ranking"):
                ranked, sizes = _rank_once(fold.evidence, [same[0].recipe for same in matrices])
                thinned, order = fold.thinned(ranked), fold.evidence.order(ranked)
        except Exception as error:
            yield partial(iter, [Finished(cell.key, _reason(error)) for cell in alike])
            continue
        for same, size in zip(matrices, sizes, strict=True):
            yield partial(_run, thinned, ranked[order[order < size]], same)


def spreader(device: Device) -> Callable[..., Iterator[Any]]:
    """The `map` to run jobs with: a GPU takes one at a time."""
    return thread_map if device.name == "cpu" else map


def shares(cells: list[Cell], n: int) -> Iterator[list[Cell]]:
    """About `n` lists or more, which part no cells that have the same weighted matrix."""
    rankings = grouped(cells, _RANKING)
    for alike in rankings:
        matrices = grouped(alike, _MATRIX)
        step = min(-(-n // len(rankings)), len(matrices))
        yield from ([cell for same in matrices[i::step] for cell in same] for i in range(step))


def grouped(cells: Iterable[Cell], names: list[str]) -> list[list[Cell]]:
    groups: dict[tuple[str, ...], list[Cell]] = {}
    for cell in cells:
        groups.setdefault(key_of(cell.recipe, names), []).append(cell)
    return list(groups.values())


def _rank_once(evidence: TermStatistics, recipes: list[Recipe]) -> tuple[np.ndarray, list[int]]:
    """The best columns in order, and how many of them each recipe keeps."""
    scores = score_all(evidence, recipes[0])
    values = scores.values[candidates(evidence, scores, recipes[0])]
    sizes = [number_to_keep(values, recipe) for recipe in recipes]
    return rank(evidence, scores, replace(recipes[0], k=max(sizes), share=None)), sizes


def _run(fold: Fold, columns: np.ndarray, cells: list[Cell]) -> Iterator[Finished]:
    trial = _Trial(fold, columns)
    for key, recipe in cells:
        try:
            outcome: Tally | str = trial.run(recipe.check())
        except Exception as error:
            outcome = _reason(error)
        yield Finished(key, outcome)


class _Trial:
    """Recipes that differ only in their classifiers, which then share the weighted matrices."""

    def __init__(self, fold: Fold, columns: np.ndarray) -> None:
        self._fold, self._columns = fold, columns
        self._first: Head | None = None
        self._matrix: Csr | None = None
        self._held: Csr | None = None

    def run(self, recipe: Recipe) -> Tally:
        fold, device, started = self._fold, self._fold.train.device, time.perf_counter()
        head = self._fit(recipe)
        fitted, placed = time.perf_counter(), HeadOnDevice(head, device)
        if self._held is None:
            self._held = placed.weigh(keep_columns(fold.held, self._columns, device))
        n_known = np.diff(device.download(self._held.indptr))
        predicted, margin = np.empty_like(fold.truth), np.empty(len(fold.truth))
        for rows, scores in placed.classify_in_blocks(self._held):
            predicted[rows] = fold.known[scores.argmax(axis=1)]
            margin[rows] = best_and_margin(scores)[1]
        return Tally.of(
            fold.rows,
            fold.truth,
            predicted,
            margin * (n_known > 0),
            n_terms=len(self._columns),
            n_empty=int((n_known == 0).sum()),
            seconds=(fitted - started, time.perf_counter() - fitted),
        )

    def _fit(self, recipe: Recipe) -> Head:
        train, evidence, first = self._fold.train, self._fold.evidence, self._first
        if first is None or first.projection is not None:
            self._first = fit_head(train, evidence, self._columns, recipe)
            return self._first
        require_room(evidence, self._columns, recipe)
        if self._matrix is None:
            weighting = first.weighting.moved(train.device.upload)
            self._matrix = train.device.weigh(evidence.counts_of(self._columns), weighting)
        problem = Problem(self._matrix, train.labels, recipe, train.device)
        return replace(first, classifier=fit_classifier(problem))


def _reason(error: Exception) -> str:
    return str(error) if isinstance(error, TermsieveError) else f"{type(error).__name__}: {error}"
