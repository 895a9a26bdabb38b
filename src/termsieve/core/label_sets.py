"""Rows that have several labels or none: as class numbers, and as Python callers give them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import Any, Self

import numpy as np

from termsieve.core.errors import TermsieveError
from termsieve.core.labels import LabelSet
from termsieve.core.matrices import gather_rows, offsets_of


@dataclass(frozen=True, eq=False)
class ClassSets:
    """Some class numbers for each row, as a CSR matrix with no values."""

    offsets: np.ndarray  # int64
    members: np.ndarray  # int32

    @classmethod
    def of(cls, sets: Sequence[Sequence[int]]) -> Self:
        members = np.fromiter(chain.from_iterable(sets), np.int32)
        return cls(offsets_of(np.fromiter(map(len, sets), np.int64, len(sets))), members)

    @classmethod
    def of_one_each(cls, numbers: np.ndarray) -> Self:
        return cls(np.arange(len(numbers) + 1), numbers.astype(np.int32, copy=False))

    @classmethod
    def of_pairs(cls, rows: np.ndarray, members: np.ndarray, n_rows: int) -> Self:
        """`rows` must not fall."""
        return cls(offsets_of(np.bincount(rows, minlength=n_rows)), members.astype(np.int32))

    @classmethod
    def joined(cls, parts: Sequence["ClassSets"]) -> Self:
        sizes = np.concatenate([part.sizes for part in parts])
        return cls(offsets_of(sizes), np.concatenate([part.members for part in parts]))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.offsets)

    @cached_property
    def rows(self) -> np.ndarray:
        """The row of each of `members`."""
        return np.arange(len(self)).repeat(self.sizes)

    def take(self, rows: np.ndarray) -> "ClassSets":
        offsets, entries = gather_rows(self.offsets, rows)
        return ClassSets(offsets, self.members[entries])

    def renumbered(self, number_of: np.ndarray) -> "ClassSets":
        """Classes whose new number is -1 are left out."""
        members = number_of[self.members]
        return ClassSets.of_pairs(self.rows[members >= 0], members[members >= 0], len(self))

    def has(self, rows: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """Whether each of these rows has the class beside it."""
        if (self.sizes == 1).all():
            return self.members[rows] == classes
        found, starts, sizes = np.zeros(len(rows), np.bool_), self.offsets[rows], self.sizes[rows]
        waiting, place = np.flatnonzero(sizes), 0
        while len(waiting):
            found[waiting] |= self.members[starts[waiting] + place] == classes[waiting]
            waiting = waiting[sizes[waiting] > (place := place + 1)]
        return found

    def indicators(self, n_classes: int) -> Any:
        """As a SciPy matrix of 0 and 1."""
        from scipy.sparse import csr_matrix

        ones = np.ones(len(self.members), np.int64)
        return csr_matrix((ones, (self.rows, self.members)), (len(self), n_classes))

    def lists(self, classes: np.ndarray | None = None) -> list[list[Any]]:
        """Each row's class numbers, or its labels among `classes`."""
        values = (self.members if classes is None else classes[self.members]).tolist()
        return [values[start:stop] for start, stop in pairwise(self.offsets.tolist())]


def is_table(labels: Any) -> bool:
    """Whether labels are given as a matrix or a data frame, with a column for each."""
    return len(getattr(labels, "shape", ())) == 2


def as_table(values: list[Any]) -> np.ndarray | None:
    """Rows such as [0, 1, 1] are a matrix that was written as lists."""
    width = len(values[0]) if values and isinstance(values[0], list | np.ndarray) else 0
    if width > 1 and all(
        isinstance(row, list | np.ndarray) and len(row) == width and all(x in (0, 1) for x in row)
        for row in values
    ):
        return np.array(values)
    return None


def column_names(table: Any) -> list[Any]:
    names = getattr(table, "column_names", getattr(table, "columns", range(table.shape[1])))
    return names.tolist() if hasattr(names, "tolist") else list(names)


def sets_in_table(table: Any, names: list[Any] | None = None) -> list[Any]:
    """A `LabelSet` for each row of an indicator matrix. A data frame's columns name the labels."""
    names, shape = names or column_names(table), table.shape
    if len(names) != shape[1]:
        raise TermsieveError(f"The labels have {shape[1]} columns, and need {len(names)}.")
    if hasattr(table, "tocoo"):
        cells = (table.get() if hasattr(table, "get") else table).tocsr().tocoo()
        rows, columns, values = cells.row, cells.col, cells.data
    else:
        dense = table.to_numpy() if hasattr(table, "to_numpy") else table
        dense = np.asarray(dense.get() if hasattr(dense, "get") else dense)
        if dense.dtype.kind == "O":  # pandas' NA has no truth value
            dense = np.array(
                [x if isinstance(x, int | float | np.number) else 2 for x in dense.flat]
            )
        rows, columns = np.nonzero(dense.reshape(shape) != 0)
        values = dense.reshape(shape)[rows, columns]
    if shape[1] < 2 or not np.isin(values, (0, 1)).all() or len(set(names)) < len(names):
        raise TermsieveError(
            f"Labels of the shape {shape} must be 0 or 1, with a column for each of two or more "
            "labels. Otherwise give one label, or a list of labels, for each text."
        )
    sets = ClassSets.of_pairs(rows[values != 0], columns[values != 0], shape[0])
    return [
        LabelSet(frozenset(own), none_applies=not own)
        for own in sets.lists(np.fromiter(names, object, len(names)))
    ]


def _are_sets(tuples: set[tuple[Any, ...]]) -> bool:
    """As scikit-learn's are: they differ in length, and unlike a path's levels change places."""
    firsts = {one[0] for one in tuples if one}
    moved = any(not firsts.isdisjoint(set(one[1:]) - {one[0]}) for one in tuples if one)
    sizes = {len(set(one)) for one in tuples}
    return len(sizes) > 1 and max(sizes) > 1 and (moved or 0 in sizes)


def with_label_sets(values: list[Any]) -> list[Any]:
    """With a `LabelSet` for each list, set or array. A tuple is usually one label."""
    several: tuple[type[Any], ...] = list, set, frozenset, np.ndarray
    kinds = set(map(type, values))
    if tuple in kinds and _are_sets({value for value in values if type(value) is tuple}):
        several += (tuple,)
    if not any(issubclass(kind, several) for kind in kinds):
        return values
    return [
        LabelSet(frozenset(v.tolist() if isinstance(v, np.ndarray) else v))
        if isinstance(v, several)
        else v
        for v in values
    ]
