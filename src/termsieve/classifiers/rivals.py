"""Which rows each class is trained on when classes are many: its own, and those it could win.

A row's rivals are the classes whose means are nearest to it. A few more are drawn at random by
size, since a large class has a diffuse mean that is near to nothing, and yet wins many rows.
Where common terms weigh much, all rows are alike, and a fitted model shows which were missed.
"""

import math

import numpy as np
from numpy import ndarray as Array

from termsieve.backends.cpu.jit import f64, inner, loop, u64
from termsieve.backends.cpu.postings import Postings, Ranker
from termsieve.core import memory
from termsieve.core.matrices import Csr, offsets_of
from termsieve.core.targets import Targets

NEAREST, DRAWN = 12, 2  # rivals of a row
CLASSES_PER_TERM = 48  # a term speaks only for the means in which it weighs most

TOLERABLE_LOSS = 0.2  # a row, from classes that did not meet it; at 0.07 more rounds gained nothing
_SAMPLE_ROWS = 2000
_BLOCK_ENTRIES = 1 << 21


def first_rivals(matrix: Csr, targets: Targets, seed: int) -> Array:
    """Class numbers as [row, place], with -1 for none. A row's own classes may be among them."""
    rows, classes = targets.pairs
    n_nearest = min(NEAREST + math.ceil(len(rows) / matrix.n_docs), targets.n_classes)
    rivals = memory.empty((matrix.n_docs, n_nearest + DRAWN), np.int32)
    zeros, random = np.zeros(targets.n_classes), np.random.default_rng(seed)
    ranker = Ranker(class_means(matrix, targets), zeros, zeros)
    for start, stop in matrix.blocks(_BLOCK_ENTRIES):
        nearest, cosines = ranker(matrix.rows(start, stop), n_nearest)
        rivals[start:stop, :n_nearest] = np.where(cosines > 0, nearest, -1)
        rivals[start:stop, n_nearest:] = random.choice(classes, (stop - start, DRAWN))
    return rivals


def with_missed(matrix: Csr, targets: Targets, rivals: Array, ranker: Ranker) -> Array | None:
    """With the classes that a fitted model scores highest; or None if a sample shows few missed."""

    def missed(rows: Array) -> tuple[Array, Array]:
        classes, scores = ranker(matrix.take(rows), NEAREST)
        known = (classes[:, :, None] == rivals[rows, None, :]).any(axis=2)
        own = targets.of_rows(rows).has(np.arange(len(rows)).repeat(NEAREST), classes.ravel())
        losses = np.where(known | own.reshape(known.shape), 0, np.maximum(scores + 1, 0))
        return np.where(losses > 0, classes, -1), losses

    sample = np.arange(0, matrix.n_docs, -(-matrix.n_docs // _SAMPLE_ROWS))
    loss = np.square(missed(sample)[1]).sum(axis=1).mean()
    if loss <= TOLERABLE_LOSS:
        return None
    more = memory.empty((matrix.n_docs, rivals.shape[1] + NEAREST), np.int32)
    more[:, :-NEAREST] = rivals
    for start, stop in matrix.blocks(_BLOCK_ENTRIES // 4):
        more[start:stop, -NEAREST:] = missed(np.arange(start, stop))[0]
    return more


def contests(targets: Targets, rivals: Array) -> tuple[Array, Array]:
    """Each class's rows, as CSR. A row of its own is given as `~row`, which is negative."""
    rows, classes = targets.pairs
    own = offsets_of(np.bincount(rows, minlength=len(rivals))), classes
    sizes = np.zeros(targets.n_classes, np.int64)
    _list_rows(own, rivals, np.full(len(sizes), -1), sizes, np.empty(0, np.int32))
    indptr = offsets_of(sizes)
    listed = memory.empty(indptr[-1], np.int32)
    _list_rows(own, rivals, np.full(len(sizes), -1), indptr.copy(), listed)
    return indptr, listed


@loop
def _list_rows(own: tuple[Array, ...], rivals: Array, last: Array, ends: Array, out: Array) -> None:
    """Append each row to its classes' and its rivals' lists, once. With no `out`, only count."""
    indptr, classes = own
    for row in range(len(rivals)):
        for some, entry in ((classes[indptr[row] : indptr[row + 1]], ~row), (rivals[row, :], row)):
            for c in some:
                if c >= 0 and last[c] != row:
                    if len(out):
                        out[ends[c]] = entry
                    last[c] = row
                    ends[c] += 1


def class_means(matrix: Csr, targets: Targets) -> Postings:
    """Each class's mean at unit length. A term keeps its CLASSES_PER_TERM highest values."""
    rows, classes = targets.pairs
    members = (
        offsets_of(np.bincount(classes, minlength=targets.n_classes)),
        rows[np.argsort(classes, kind="stable")],
        targets.row_weights,
    )
    arrays, n_terms = (matrix.indptr, matrix.indices, matrix.data), matrix.n_terms
    scratch = np.zeros(n_terms), np.zeros(n_terms, np.int8), np.empty(n_terms + 1, np.int32)
    sizes, lowest = np.zeros(n_terms, np.int32), np.zeros(n_terms, np.float32)
    means = Postings(np.empty(0, np.int64), np.empty(0, np.int32), np.empty(0, np.float32))
    _list_means(arrays, members, scratch, sizes, lowest, tuple(means))
    indptr = offsets_of(np.minimum(sizes, CLASSES_PER_TERM))
    means = Postings(indptr, *(memory.zeros(indptr[-1], kind) for kind in (np.int32, np.float32)))
    _list_means(arrays, members, scratch, np.zeros_like(sizes), lowest, tuple(means))
    return means


@inner
def _lowest_place(values: Array) -> int:
    place = 0
    for at in range(len(values)):
        place = at if values[at] < values[place] else place
    return place


@loop
def _list_means(
    matrix: tuple[Array, ...],
    members: tuple[Array, ...],
    scratch: tuple[Array, ...],
    sizes: Array,
    lowest: Array,
    out: tuple[Array, ...],
) -> None:
    """Count each term's classes in `sizes`, and list the best of them if `out` has room.

    `lowest` is the value that a class must beat to enter a term's full list.
    """
    indptr, indices, data = matrix
    bounds, rows, row_weights = members
    sums, seen, met = scratch
    starts, classes, values = out
    for c in range(len(bounds) - 1):
        n_met, squares = 0, 0.0
        for row in rows[bounds[c] : bounds[c + 1]]:
            for p in range(indptr[row], indptr[row + 1]):
                at = u64(indices[u64(p)])
                sums[at] += row_weights[row] * f64(data[u64(p)])
                met[u64(n_met)] = at
                n_met += 1 - seen[at]
                seen[at] = 1
        for term in met[:n_met]:
            squares += sums[u64(term)] ** 2
        for term in met[:n_met]:
            value = sums[term] / math.sqrt(squares) if squares > 0 else 0.0
            sums[term], seen[term] = 0, 0
            if value <= lowest[term]:
                continue
            sizes[term] += 1
            if len(starts):
                own = values[starts[term] : starts[term + 1]]
                place = sizes[term] - 1 if sizes[term] <= len(own) else _lowest_place(own)
                classes[starts[term] + place], own[place] = c, value
                if sizes[term] >= len(own):
                    lowest[term] = own[_lowest_place(own)]
