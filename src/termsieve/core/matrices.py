"""The sparse structures that pass between stages. Their arrays live on one device."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np

from termsieve.core import memory
from termsieve.core.threads import thread_map

Array = Any  # NumPy's on the CPU, CuPy's on the GPU

BLOCK_ENTRIES = 1 << 20  # of a matrix, for work that makes temporary arrays of that size


@dataclass(frozen=True)
class _Arrays:
    def moved(self, move: Callable[[Array], Array]) -> Self:
        """A copy with `move` applied to each array: an upload or a download."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return replace(self, **{k: move(v) for k, v in values.items() if hasattr(v, "ndim")})


@dataclass(frozen=True)
class Csr(_Arrays):
    """Documents by terms. A row names a term once, in no particular order."""

    indptr: Array  # int64
    indices: Array  # int32
    data: Array  # int32 counts, or float32 weights
    n_terms: int
    lengths: Array  # int32: terms in each document, before any were left out

    @property
    def n_docs(self) -> int:
        return len(self.indptr) - 1

    def take(self, rows: Array, xp: Any = np) -> "Csr":
        """These rows alone."""
        indptr, indices, data = _take_rows(self.indptr, (self.indices, self.data), rows, xp)
        return Csr(indptr, indices, data, self.n_terms, self.lengths[rows])

    def rows(self, start: int, stop: int) -> "Csr":
        """A view of a run of rows."""
        indptr, lengths = self.indptr[start : stop + 1], self.lengths[start:stop]
        entries = slice(int(indptr[0]), int(indptr[-1]))
        return Csr(
            indptr - entries.start, self.indices[entries], self.data[entries], self.n_terms, lengths
        )

    def blocks(self, n_entries: int | None = None) -> list[tuple[int, int]]:
        """Runs of rows with about so many entries each, for a matrix on the host."""
        return row_blocks(self.indptr, n_entries or BLOCK_ENTRIES)

    def row_sums(self, xp: Any = np) -> Array:
        """Of whole numbers, as int64."""
        if xp is not np:
            return xp.diff(offsets_of(self.data, xp)[self.indptr])
        sums, filled = np.zeros(self.n_docs, np.int64), self.indptr[1:] > self.indptr[:-1]
        sums[filled] = np.add.reduceat(self.data, self.indptr[:-1][filled], dtype=self.data.dtype)
        return sums


@dataclass(frozen=True)
class ClassTables(_Arrays):
    """What each class holds of each term: a CSR matrix of terms by classes, with three values.

    Classes are in rising order within a term, and cells where it does not occur are left out.
    """

    indptr: Array  # int64
    classes: Array  # int32
    docs: Array  # int32, A: documents with the term
    counts: Array  # float64, T: its occurrences
    squares: Array  # float64, Q: the sum of its squared counts
    doc_freq: Array  # int64, by term
    total_counts: Array  # float64, by term
    class_sizes: Array  # int64, by class
    n_docs: int  # this and the totals by term are no sums over classes if a row has several labels

    @property
    def n_terms(self) -> int:
        return len(self.indptr) - 1

    @property
    def n_classes(self) -> int:
        return len(self.class_sizes)

    def take(self, terms: Array, xp: Any = np) -> "ClassTables":
        """The tables of these terms alone."""
        by_cell = (self.classes, self.docs, self.counts, self.squares)
        indptr, classes, docs, counts, squares = _take_rows(self.indptr, by_cell, terms, xp)
        by_term = self.doc_freq[terms], self.total_counts[terms]
        sizes = self.class_sizes, self.n_docs
        return ClassTables(indptr, classes, docs, counts, squares, *by_term, *sizes)


# The local factors, which turn a count into the first half of a weight.
TF_COUNT, TF_LOG, TF_BINARY, TF_SATURATED = range(4)


@dataclass(frozen=True)
class Weighting(_Arrays):
    """A weight is a local factor of the count times a factor for the term.

    TF_SATURATED is count / (count + damping + damping_per_term * the document's length).
    """

    factors: Array  # float64, by term
    local: int = TF_COUNT
    unit_rows: bool = True
    damping: float = 0.0
    damping_per_term: float = 0.0


def offsets_of(sizes: Array, xp: Any = np) -> Array:
    """Where each of a row of items starts, and where the last ends."""
    offsets = xp.zeros(len(sizes) + 1, np.int64)
    if len(sizes):
        xp.cumsum(sizes, dtype=np.int64, out=offsets[1:])
    return offsets


def narrowed(numbers: np.ndarray) -> np.ndarray:
    """Numbers from 0 up, in the smallest unsigned type that holds them."""
    return numbers.astype(np.min_scalar_type(int(numbers.max(initial=0))))


def gather_rows(indptr: Array, rows: Array, xp: Any = np) -> tuple[Array, Array]:
    """The `indptr` of a CSR matrix made of these rows, and the positions of their entries."""
    starts = indptr[rows]
    sizes = indptr[rows + 1] - starts
    gathered = offsets_of(sizes, xp)
    return gathered, xp.arange(int(gathered[-1])) + xp.repeat(starts - gathered[:-1], sizes)


def row_blocks(indptr: np.ndarray, n_entries: int) -> list[tuple[int, int]]:
    """At least one (start, stop) of rows, each with about so many entries."""
    if indptr[-1] <= n_entries:
        return [(0, len(indptr) - 1)]
    cuts = np.searchsorted(indptr, np.arange(0, indptr[-1], n_entries))
    return list(pairwise(dict.fromkeys([*cuts.tolist(), len(indptr) - 1])))


def _take_rows(indptr: Array, by_entry: tuple[Array, ...], rows: Array, xp: Any) -> list[Array]:
    """The new `indptr`, and each array's entries for these rows."""
    if xp is not np or len(by_entry[0]) <= BLOCK_ENTRIES:
        gathered, entries = gather_rows(indptr, rows, xp)
        return [gathered, *(values[entries] for values in by_entry)]
    gathered = offsets_of(indptr[rows + 1] - indptr[rows])
    taken = [memory.empty(gathered[-1], values.dtype) for values in by_entry]

    def copy(block: tuple[int, int]) -> None:
        start, stop = block
        entries = gather_rows(indptr, rows[start:stop])[1]
        for values, out in zip(by_entry, taken, strict=True):
            out[gathered[start] : gathered[stop]] = values[entries]

    list(thread_map(copy, row_blocks(gathered, BLOCK_ENTRIES)))
    return [gathered, *taken]


def dense_rows(dense: Array, xp: Any = np) -> Csr:
    """A dense matrix as CSR, with every entry stored."""
    n_docs, width = dense.shape
    indptr, indices = (
        xp.arange(n_docs + 1, dtype=np.int64) * width,
        xp.arange(width, dtype=np.int32),
    )
    data, lengths = dense.astype(np.float32).ravel(), xp.full(n_docs, width, np.int32)
    return Csr(indptr, xp.tile(indices, n_docs), data, width, lengths)
