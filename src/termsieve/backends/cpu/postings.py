"""Products of documents with a sparse matrix of terms by classes, at the cost of its non-zeros."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy import ndarray as Array

from termsieve.backends.cpu.jit import f64, inner, loop, u64
from termsieve.core import memory
from termsieve.core.matrices import Csr, offsets_of
from termsieve.core.threads import thread_map

_BLOCK_ENTRIES = 1 << 15


class Cells(NamedTuple):
    """Entries of a matrix of terms by classes, in any order."""

    terms: Array  # int32
    classes: Array  # int32
    values: Array  # float32

    @classmethod
    def joined(cls, parts: Sequence["Cells"]) -> "Cells":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def where(self, chosen: Array) -> "Cells":
        return Cells(*(array[chosen] for array in self))


class Postings(NamedTuple):
    """For each term, some classes and a value for each."""

    indptr: Array  # int64
    classes: Array  # int32
    values: Array  # float32

    @classmethod
    def of(cls, cells: Cells, n_terms: int) -> "Postings":
        """A term's cells keep their order."""
        indptr = offsets_of(np.bincount(cells.terms, minlength=n_terms))
        classes, values = np.empty_like(cells.classes), np.empty_like(cells.values)
        _sort_by_term(tuple(cells), indptr.copy(), classes, values)
        return cls(indptr, classes, values)


@loop
def _sort_by_term(cells: tuple[Array, ...], ends: Array, classes: Array, values: Array) -> None:
    for cell in range(len(classes)):
        term = u64(cells[0][cell])
        classes[u64(ends[term])], values[u64(ends[term])] = cells[1][cell], cells[2][cell]
        ends[term] += 1


@inner
def _add_row(matrix: tuple[Array, ...], row: int, postings: tuple[Array, ...], sums: Array) -> None:
    indptr, indices, data = matrix
    starts, classes, values = postings
    for p in range(indptr[row], indptr[row + 1]):
        term, weight = u64(indices[u64(p)]), f64(data[u64(p)])
        for q in range(starts[term], starts[term + u64(1)]):
            sums[u64(classes[u64(q)])] += weight * values[u64(q)]


@loop
def _multiply(
    start: int, stop: int, matrix: tuple[Array, ...], postings: tuple[Array, ...], out: Array
) -> None:
    for row in range(start, stop):
        _add_row(matrix, row, postings, out[row])


def multiply(matrix: Csr, postings: Postings, intercepts: Array) -> Array:
    """Every class's score, as float64 [document, class]."""
    out = memory.empty((matrix.n_docs, len(intercepts)), np.float64)
    out[:] = intercepts
    arrays = (matrix.indptr, matrix.indices, matrix.data), tuple(postings), out
    list(
        thread_map(lambda rows: _multiply(rows[0], rows[1], *arrays), matrix.blocks(_BLOCK_ENTRIES))
    )
    return out


@loop
def _offer(c: int, score: float, classes: Array, scores: Array) -> None:
    """Put a class in its place in a falling list, if it has one. Of equals, the lower leads."""
    at = len(scores)
    while at and (score > scores[at - 1] or (score == scores[at - 1] and c < classes[at - 1])):
        if at < len(scores):
            classes[at], scores[at] = classes[at - 1], scores[at - 1]
        at -= 1
    if at < len(scores):
        classes[at], scores[at] = c, score


@loop
def _rank(
    start: int,
    stop: int,
    matrix: tuple[Array, ...],
    postings: tuple[Array, ...],
    by_class: tuple[Array, ...],
    scratch: tuple[Array, ...],
    out: tuple[Array, ...],
) -> None:
    """`sums` arrives as the intercepts and `seen` as zeros, and each row leaves them so."""
    indptr, indices, _ = matrix
    starts, classes, _ = postings
    intercepts, offsets, falling = by_class
    sums, seen, met = scratch
    for row in range(start, stop):
        best, scores, n_met = out[0][row], out[1][row], 0
        for k in range(len(best)):
            best[k], scores[k] = falling[k], -np.inf
        _add_row(matrix, row, postings, sums)
        for term in indices[indptr[row] : indptr[row + 1]]:
            for c in classes[starts[u64(term)] : starts[u64(term) + u64(1)]]:
                met[u64(n_met)] = c
                n_met += 1 - seen[u64(c)]
                seen[u64(c)] = 1
        for c in met[:n_met]:
            score = sums[u64(c)] + offsets[u64(c)]
            if score >= scores[len(scores) - 1]:
                _offer(c, score, best, scores)
        n_idle = 0
        for c in falling:  # a class that no term names may still win by its intercept
            score = intercepts[u64(c)] + offsets[u64(c)]
            if n_idle == len(best) or score < scores[len(scores) - 1]:
                break
            if not seen[u64(c)]:
                _offer(c, score, best, scores)
                n_idle += 1
        for c in met[:n_met]:
            sums[u64(c)], seen[u64(c)] = intercepts[u64(c)], 0


class Ranker:
    """Finds each document's best classes, by their scores plus `offsets`."""

    def __init__(self, postings: Postings, intercepts: Array, offsets: Array) -> None:
        intercepts, offsets = intercepts.astype(np.float64), offsets.astype(np.float64)
        falling = np.argsort(-(intercepts + offsets), kind="stable").astype(np.int32)
        self._postings, self._by_class = tuple(postings), (intercepts, offsets, falling)

    def __call__(self, matrix: Csr, n: int) -> tuple[Array, Array]:
        """The `n` best classes and their scores, best first."""
        intercepts, arrays = self._by_class[0], (matrix.indptr, matrix.indices, matrix.data)
        size, shape = len(intercepts), (matrix.n_docs, min(n, len(intercepts)))
        out = memory.empty(shape, np.int32), memory.empty(shape, np.float64)

        def rank(rows: tuple[int, int]) -> None:
            scratch = intercepts.copy(), np.zeros(size, np.int8), np.empty(size + 1, np.int32)
            _rank(*rows, arrays, self._postings, self._by_class, scratch, out)

        list(thread_map(rank, matrix.blocks(_BLOCK_ENTRIES)))
        return out
