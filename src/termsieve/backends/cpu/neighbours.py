"""Nearest neighbours by an inverted index, with a running top k.

Queries go eight at a time, one in each lane of a vector. Nearly all the work is in the long lists
of common terms, which the eight then share.
"""

import numpy as np
from numpy import ndarray as Array

from termsieve.backends.cpu.jit import inner, loop, u64
from termsieve.backends.cpu.jit.simd import LANES, above, any_lane, load, store
from termsieve.backends.cpu.rows import aligned_panel, row_add
from termsieve.core.matrices import Csr, offsets_of
from termsieve.core.threads import thread_map

_JOB_QUERIES = 16 * LANES


class CpuIndex:
    def __init__(self, known: Csr) -> None:
        starts = offsets_of(np.bincount(known.indices, minlength=known.n_terms))
        rows, values = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32)
        _transpose((known.indptr, known.indices, known.data), starts.copy(), rows, values)
        self._index, self._n_docs = (starts, rows, values), known.n_docs

    def nearest(self, queries: Csr, k: int) -> tuple[Array, Array]:
        by_length = np.argsort(-np.diff(queries.indptr))  # long texts share the most terms
        nearest = np.zeros((queries.n_docs, k), np.int32)
        nearness = np.full((queries.n_docs, k), -np.inf, np.float32)

        def search(first: int) -> None:
            job = slice(first, min(first + _JOB_QUERIES, queries.n_docs))
            part = queries.take(by_length[job])
            groups, lanes = (
                np.repeat(of, np.diff(part.indptr))
                for of in np.divmod(np.arange(part.n_docs), LANES)
            )
            entries = part.indices * np.int64(LANES) + lanes
            order = (groups << 40 | entries).argsort()
            bounds = np.append(part.indptr[:-1:LANES], part.indptr[-1])
            panel, found = aligned_panel(self._n_docs + 2), (nearest[job], nearness[job])
            _search_groups(self._index, bounds, entries[order], part.data[order], panel, found)

        list(thread_map(search, range(0, queries.n_docs, _JOB_QUERIES)))
        back = np.argsort(by_length)
        return nearest[back], nearness[back]


@loop
def _transpose(matrix: tuple[Array, ...], cursors: Array, rows: Array, values: Array) -> None:
    indptr, indices, data = matrix
    for row in range(len(indptr) - 1):
        for p in range(indptr[row], indptr[row + 1]):
            term = u64(indices[u64(p)])
            rows[u64(cursors[term])], values[u64(cursors[term])] = row, data[u64(p)]
            cursors[term] += 1


@inner
def _search(
    index: tuple[Array, ...], entries: Array, weights: Array, panel: Array, out: tuple[Array, Array]
) -> None:
    """`entries` holds term * LANES + lane, rising, so that sums never depend on the other lanes."""
    starts, rows, values = index
    nearest, nearness = out
    n_docs, last = len(panel) - 2, nearest.shape[1] - 1
    steps, floors = n_docs, n_docs + 1  # two more rows; the others are zeros before and after
    zeros = load(panel, steps)
    for i in range(len(entries)):
        term = entries[i] // LANES
        panel[steps, entries[i] % LANES] = weights[i]
        if i + 1 == len(entries) or entries[i + 1] // LANES != term:
            row_add(rows, values, starts[term], starts[term + 1], panel, load(panel, steps))
            store(panel, steps, zeros)
    for lane in range(LANES):
        panel[floors, lane] = -np.inf if lane < len(nearest) else np.inf
    for row in range(n_docs):
        for lane in range(
            len(nearest) if any_lane(above(load(panel, row), load(panel, floors))) else 0
        ):
            value = panel[row, lane]
            if value > panel[floors, lane]:
                at = last
                while at and nearness[lane, at - 1] < value:
                    nearest[lane, at] = nearest[lane, at - 1]
                    nearness[lane, at] = nearness[lane, at - 1]
                    at -= 1
                nearest[lane, at], nearness[lane, at] = row, value
                panel[floors, lane] = nearness[lane, last]
        store(panel, row, zeros)


@loop
def _search_groups(
    index: tuple[Array, ...],
    bounds: Array,
    entries: Array,
    weights: Array,
    panel: Array,
    out: tuple[Array, Array],
) -> None:
    nearest, nearness = out
    for group in range(len(bounds) - 1):
        start, stop, first = bounds[group], bounds[group + 1], group * LANES
        found = nearest[first : first + LANES], nearness[first : first + LANES]
        _search(index, entries[start:stop], weights[start:stop], panel, found)
