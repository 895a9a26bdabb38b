"""What is to be learnt: each row's class, and its weight."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from termsieve.core.errors import TermsieveError
from termsieve.core.labels import as_classes, join_spellings, label_text, match_labels
from termsieve.core.options import number_or_text

MAX_CLASSES = 100_000
NO_LABELS = "There is no text with a label. Check the data and, for a file, --label-column."

_WEIGHT_RANGE = 1e-30, 1e12  # within what the solvers' float32 can hold and square
_FEW_TEXTS, _MOST_ALONE = 10, 0.8  # a toy corpus may have one text a class


@dataclass(frozen=True, eq=False)
class Targets:
    classes: np.ndarray  # sorted
    labels: np.ndarray  # int32 positions in `classes`, or -1 for a row with no label
    weights: np.ndarray | None = None  # float64; None is 1 for every row

    @classmethod
    def of(cls, labels: Any) -> Self:
        """From a list, or a NumPy, pandas, Arrow or cuDF column."""
        if labels is None or isinstance(labels, str):
            raise TermsieveError(
                "This requires y to be passed, but the target y is None or one label."
            )
        if getattr(labels, "ndim", 1) != 1:
            raise TermsieveError(f"Expected one label for each text, not the shape {labels.shape}.")
        if isinstance(labels, np.ndarray) and labels.dtype.kind in "biu":
            classes, numbers = np.unique(labels, return_inverse=True)
            return cls(classes, numbers.astype(np.int32))
        values = _as_list(labels, "labels")
        try:
            names = sorted(label for label in set(values) if not _is_missing(label))
        except TypeError as error:
            raise TermsieveError(
                "Labels must be of one type that can be sorted, such as strings or numbers: "
                f"{error}."
            ) from error
        number_of = {name: number for number, name in enumerate(names)}
        return cls(as_classes(names), np.array([number_of.get(v, -1) for v in values], np.int32))

    @classmethod
    def of_numbers(cls, names: Any, numbers: np.ndarray) -> Self:
        """From names in any order, and each row's position among them or -1."""
        named = cls.of(names)
        return cls(named.classes, np.append(named.labels, np.int32(-1))[numbers])

    @classmethod
    def joined(cls, parts: Sequence["Targets"]) -> "Targets":
        """One run of rows after another. Labels of another type match the first's by value."""
        firsts = np.cumsum([0, *(part.n_classes for part in parts)])
        numbers = [np.where(p.labels < 0, -1, p.labels + firsts[i]) for i, p in enumerate(parts)]
        names = known = parts[0].classes.tolist()
        for found in (part.classes.tolist() for part in parts[1:]):
            if known and found and type(known[0]) is not type(found[0]):
                places, as_text = match_labels(known, found), isinstance(known[0], str)
                found = [
                    known[i]
                    if i >= 0
                    else label_text(name)
                    if as_text
                    else number_or_text(str(name))
                    for i, name in zip(places, found, strict=True)
                ]
            names = names + found
        whole = cls.of_numbers(names, np.concatenate(numbers))
        if all(part.weights is None for part in parts):
            return whole
        return replace(whole, weights=np.concatenate([part.row_weights for part in parts]))

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    @property
    def row_weights(self) -> np.ndarray:
        return np.ones(len(self)) if self.weights is None else self.weights

    @cached_property
    def class_sizes(self) -> np.ndarray:
        """The total weight of each class's rows."""
        return np.bincount(self.labels + 1, self.weights, self.n_classes + 1)[1:]

    def take(self, rows: np.ndarray) -> "Targets":
        """These labelled rows alone. Classes with no row are dropped, and the rest renumbered."""
        present, labels = np.unique(self.labels[rows], return_inverse=True)
        weights = None if self.weights is None else self.weights[rows]
        return Targets(self.classes[present], labels.astype(np.int32), weights)

    def with_spellings_joined(self, **how: Any) -> Self:
        classes, labels = join_spellings(self.classes, self.labels, **how)
        return replace(self, classes=classes, labels=labels)

    def require_learnable(self, advice: Callable[[], str | None] = lambda: None) -> None:
        """Refuse labels that nothing can be learnt from. `advice` may tell of a file's columns."""
        n_alone = int((np.bincount(self.labels) == 1).sum())
        found = f"There are {self.n_classes:,} classes for {len(self):,} texts"
        if not self.n_classes:
            raise TermsieveError(NO_LABELS)
        if self.n_classes == 1:
            raise TermsieveError(
                f"There is only one class, {self.classes.tolist()[0]!r}, in {len(self):,} texts. "
                "Add texts of another class, or check --label-column."
            )
        if len(self) >= _FEW_TEXTS and n_alone >= _MOST_ALONE * len(self):
            raise TermsieveError(
                f"{found}, so nearly every text has a class of its own. Texts must share labels. "
                + (advice() or "Check that the labels are no ids or texts.")
            )
        if self.n_classes > MAX_CLASSES:
            raise TermsieveError(f"{found}. The limit is {MAX_CLASSES:,}. Check --label-column.")


def as_weights(column: Any) -> np.ndarray:
    """Row weights as float64, from numbers or from a file's cells. A blank is NaN."""
    values, (least, most) = _as_list(column, "the row weights"), _WEIGHT_RANGE
    weights = np.fromiter(map(_as_number, values), np.float64, len(values))
    for row in np.flatnonzero(~((weights == 0) | ((weights >= least) & (weights <= most)))):
        if not _is_missing(values[row]):
            raise TermsieveError(
                f"The weight of row {row + 1:,} is {values[row]!r:.40}. Give each row 0, or a "
                f"plain number from {least:g} to {most:g}, such as 1.5."
            )
    return weights


def number_values(column: Any, name: str) -> tuple[list[Any], np.ndarray]:
    """The distinct values as typed, so that 01 is not 1, and each row's number. A blank is -1."""
    values, numbers = _as_list(column, name), dict[Any, int]()
    try:
        rows = [-1 if _is_missing(v) else numbers.setdefault(v, len(numbers)) for v in values]
    except (TypeError, ValueError) as error:
        raise TermsieveError(
            f"The values of {name} must be strings or numbers: {error}."
        ) from error
    return list(numbers), np.array(rows, np.int32)


def _as_list(column: Any, name: str) -> list[Any]:
    if (
        isinstance(column, str | Mapping | set | frozenset)
        or not isinstance(column, Iterable)
        or getattr(column, "ndim", 1) > 1
    ):
        raise TermsieveError(f"Give {name} as a list or a column, with one value for each text.")
    if hasattr(column, "to_arrow"):  # cuDF's, on the GPU
        column = column.to_arrow()
    if isinstance(column, np.ndarray) and column.dtype.kind in "mM":
        return list(column)  # `tolist` would make integers of nanoseconds
    return getattr(column, "to_pylist", getattr(column, "tolist", lambda: list(column)))()


def _as_number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        return np.nan


def _is_missing(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or type(value).__name__ == "NAType" or value != value
