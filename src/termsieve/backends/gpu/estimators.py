"""cuML's estimators, fed from matrices that are already on the device."""

import logging
from functools import cached_property
from operator import attrgetter
from typing import Any

import cupy as cp
import numpy as np

from termsieve.backends import rapids
from termsieve.backends.devices import Device, Index
from termsieve.backends.gpu.rows import GpuIndex
from termsieve.backends.sparse import to_cupy
from termsieve.core.matrices import Csr, offsets_of

INDEX_LIMIT = 2**31  # cuML indexes everything with int32
MAX_NEIGHBOURS = 1024  # the most that it can merge across batches
_BATCH_ROWS = 10_000  # of the known rows, which it searches a batch at a time


class Cuml:
    """Fits estimators on one matrix. What they learn is read back as NumPy arrays."""

    map = staticmethod(map)  # one fit fills the device

    def __init__(self, cuml: Any, matrix: Csr, device: Device, dtype: type) -> None:
        self._cuml, self._device, self._matrix = cuml, device, to_cupy(matrix, dtype)

    def fit(self, estimator: str, parameters: dict[str, Any], **data: np.ndarray) -> Any:
        with rapids.room_for("cuML", self._device):
            model = attrgetter(estimator)(self._cuml)(output_type="numpy", **parameters)
            return model.fit(self._matrix, **data)


def cuml_on(matrix: Csr, device: Device, n_classes: int, dtype: type = np.float64) -> Cuml | None:
    """cuML, if it is there and can index the matrix and a number for each class and term or row.

    It sums in the matrix's type, and float32 stops counting at 2^24.
    """
    if not rapids.offers(device, "cuml"):
        return None
    if not _fits(matrix, n_classes):
        logging.getLogger("termsieve").info("cuML cannot take a matrix of this size: not using it.")
        return None
    cuml = rapids.load(device, "cuml")
    return cuml and Cuml(cuml, matrix, device, dtype)


def _fits(matrix: Csr, n_classes: int) -> bool:
    n_cells = n_classes * (max(matrix.n_docs, matrix.n_terms) + 1)
    return 0 < len(matrix.data) < INDEX_LIMIT and n_cells < INDEX_LIMIT


def _batch_rows(n_docs: int) -> int:
    """A size that leaves no batch with fewer rows than neighbours: cuVS merges that one wrongly."""
    sizes = range(min(n_docs, _BATCH_ROWS), 0, -1)
    return next(size for size in sizes if not 0 < n_docs % size < MAX_NEIGHBOURS)


class CumlIndex:
    """Neighbours among rows of unit length: by cuML where it can, or else by our kernels."""

    def __init__(self, known: Csr, device: Device) -> None:
        self._known, self._device = known, device
        self._own: Index = GpuIndex(known)

    @cached_property
    def _model(self) -> Any | None:
        cuml = cuml_on(self._known, self._device, 1, np.float32)
        batches = {"batch_size_index": _batch_rows(self._known.n_docs)}
        parameters = {"metric": "cosine", "algo_params": batches}
        return cuml and cuml.fit("neighbors.NearestNeighbors", parameters)

    def nearest(self, queries: Csr, k: int) -> tuple[np.ndarray, np.ndarray]:
        if k > MAX_NEIGHBOURS or self._model is None or not _fits(queries, k):
            return self._own.nearest(queries, k)
        with rapids.room_for("cuML", self._device):
            distances, nearest = self._model.kneighbors(to_cupy(queries), n_neighbors=k)
        # A row of zeros has no cosine. Whatever cuML makes of that, it is near to nothing.
        filled = cp.diff(offsets_of(queries.data != 0, cp)[queries.indptr]).get() > 0
        return nearest, np.where(filled[:, None], 1 - distances, 0)
