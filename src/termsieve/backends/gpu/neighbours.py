"""Nearest neighbours on the device, a block of queries at a time."""

import cupy as cp
import numpy as np

from termsieve.backends.gpu.launch import WARP, free_bytes, launch
from termsieve.backends.gpu.rows import multiply
from termsieve.backends.gpu.sources import BLOCK
from termsieve.core.matrices import Csr

_MAX_QUERIES = 256  # so that the dense rows of common terms stay in the cache


class GpuIndex:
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
