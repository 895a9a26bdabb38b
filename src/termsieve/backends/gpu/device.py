"""The GPU as a `Device`."""

import cupy as cp
import numpy as np

from termsieve.backends import rapids
from termsieve.backends.devices import Index
from termsieve.backends.gpu import neighbours, rows, tables
from termsieve.core.matrices import Array, Csr


class GpuDevice:
    """Works on the current card. `get_device` gives each card an object of its own."""

    name = "gpu"
    engine = "CUDA kernels"
    xp = cp

    tabulate = staticmethod(tables.tabulate)
    score = staticmethod(tables.score)
    take_columns = staticmethod(rows.take_columns)
    weigh = staticmethod(rows.weigh)
    multiply = staticmethod(rows.multiply)
    class_sums = staticmethod(rows.class_sums)

    def index(self, known: Csr) -> Index:
        if not rapids.offers(self, "cuml"):
            return neighbours.GpuIndex(known)
        from termsieve.backends.gpu.estimators import CumlIndex

        return CumlIndex(known, self)

    def upload(self, array: np.ndarray) -> Array:
        return cp.asarray(array, order="C")

    def download(self, array: Array) -> np.ndarray:
        return cp.asnumpy(array)

    def describe(self) -> str:
        return cp.cuda.runtime.getDeviceProperties(cp.cuda.Device().id)["name"].decode()
