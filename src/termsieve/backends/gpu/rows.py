"""Operations on the rows of a CSR matrix on the GPU: taking columns, weighting, products, class
sums and nearest neighbours.
"""

from dataclasses import replace
from typing import Any

import cupy as cp
import numpy as np

from termsieve.backends.gpu.launch import WARP, Marks, free_bytes, launch
from termsieve.backends.gpu.sources import BLOCK
from termsieve.core.matrices import Array, Csr, Weighting

_FIXED_RANGE = 2.0**61  # a quarter of what an int64 holds
_MAX_QUERIES = 256  # so that the dense rows of common terms stay in the cache


def take_columns(matrix: Csr, column_of: Array, n_terms: int, *, inplace: bool = False) -> Csr:
    columns = column_of[matrix.indices]
    kept = Marks(columns, 0)
    indptr = kept.before(matrix.indptr)
    return Csr(indptr, kept.keep(columns), kept.keep(matrix.data), n_terms, matrix.lengths)


def weigh(counts: Csr, weighting: Weighting, *, inplace: bool = False) -> Csr:
    out, values = cp.empty(len(counts.data), np.float32), counts.data.astype(np.float32, copy=False)
    rows = counts.indptr, counts.indices, values, counts.lengths, counts.n_docs
    rule = weighting.local, weighting.damping, weighting.damping_per_term, weighting.unit_rows
    launch("weigh", counts.n_docs * WARP, *rows, weighting.factors, *rule, out)
    return replace(counts, data=out)


def _launch_by_row(name: str, matrix: Csr, *arguments: Any) -> None:
    rows = matrix.indptr, matrix.indices, matrix.data, matrix.n_docs, matrix.n_terms
    launch(name, matrix.n_docs * WARP, *rows, *arguments)


def multiply(matrix: Csr, dense: Array, *, transposed: bool = False) -> Array:
    n_docs, width = matrix.n_docs, dense.shape[1]
    out = cp.empty((width, n_docs) if transposed else (n_docs, width), np.float64)
    strides = (1, n_docs) if transposed else (width, 1)
    lanes = min(WARP, 1 << (width - 1).bit_length())
    kernel = "multiply_floats" if dense.dtype == np.float32 else "multiply_doubles"
    _launch_by_row(kernel, matrix, cp.ascontiguousarray(dense), width, lanes, *strides, out)
    return out


def largest_value(matrix: Csr) -> float:
    """The largest magnitude in the matrix, its column of ones included."""
    return (
        max(1.0, float(matrix.data.max()), -float(matrix.data.min())) if len(matrix.data) else 1.0
    )


def class_sums(matrix: Csr, labels: np.ndarray, n_classes: int) -> Array:
    sums = cp.zeros((n_classes, matrix.n_terms + 1), np.int64)
    scale = _FIXED_RANGE / (largest_value(matrix) * matrix.n_docs)
    _launch_by_row("sum_by_class", matrix, cp.asarray(labels), scale, sums)
    return sums[:, :-1] / scale


def sum_weighted(matrix: Csr, weights: Array, vectors: Array | None, bounds: Array) -> Array:
    """`X.T @ weights[c]` for each class, or `X.T @ (weights[c] * (X @ vectors[c]))`.

    No sum of magnitudes in class c may exceed `bounds[c]`; a bound of 0 skips the class.
    """
    sums = cp.zeros((len(weights), matrix.n_terms + 1), np.int64)
    units = bounds / _FIXED_RANGE
    scales = cp.where(units > 0, 1 / cp.maximum(units, 1e-300), 0.0)
    _launch_by_row("sum_weighted", matrix, weights, vectors, scales, len(weights), sums)
    return sums * units[:, None]


class GpuIndex:
    """Finds nearest neighbours a block of queries at a time."""

    def __init__(self, known: Csr) -> None:
        self._known = known

    def nearest(self, queries: Csr, k: int) -> tuple[np.ndarray, np.ndarray]:
        known, shape = self._known, (queries.n_docs, k)
        nearest, nearness = cp.zeros(shape, np.int32), cp.zeros(shape, np.float32)
        step = max(1, min(_MAX_QUERIES, free_bytes() // (32 * (known.n_docs + known.n_terms))))
        for first in range(0, queries.n_docs, step):
            n = min(step, queries.n_docs - first)
            dense = cp.zeros((known.n_terms + 1, n), np.float32)
            rows = queries.indptr[first:], queries.indices, queries.data
            launch("spread_queries", n * WARP, *rows, n, dense)
            products = multiply(known, dense, transposed=True)
            launch("top_k", n * BLOCK, products, known.n_docs, k, nearest[first:], nearness[first:])
        return nearest.get(), nearness.get()
