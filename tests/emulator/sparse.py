"""What `import cupyx.scipy.sparse` gives while the emulator is installed: SciPy does the work."""

import numpy as np
from scipy import sparse

from .array import ndarray
from .calls import recorded
from .cupy import asarray


@recorded("cupyx.scipy.sparse")
class csr_matrix:
    """From a SciPy matrix or three device arrays, which are taken on trust, as CuPy takes them."""

    ndim = 2

    def __init__(self, arg1, shape=None, copy=False):
        if sparse.issparse(arg1):
            host = arg1.tocsr()
            arg1, shape = [asarray(a) for a in (host.data, host.indices, host.indptr)], host.shape
        if not all(isinstance(array, ndarray) for array in arg1):
            raise TypeError("A sparse matrix is made of device arrays.")
        if arg1[0].dtype.kind not in "bfc":
            raise ValueError("Only bool, float32, float64, complex64 and complex128 are supported")
        self.data, self.indices, self.indptr = (a.copy() if copy else a for a in arg1)
        self.shape = tuple(shape)

    @property
    def has_canonical_format(self) -> bool:
        return self._host().has_canonical_format

    @has_canonical_format.setter
    def has_canonical_format(self, promised: bool) -> None:
        if promised and not self._host().has_canonical_format:
            raise ValueError("The matrix has unsorted rows or duplicates.")

    @property
    def T(self):
        return csr_matrix(self._host().T)

    def __matmul__(self, dense: ndarray) -> ndarray:
        return asarray(self._host() @ dense.get())

    def get(self):
        return self._host()

    def tocsr(self):
        return self

    def copy(self):
        return csr_matrix(self._host())

    def sort_indices(self) -> None:
        self._in_place("sort_indices")

    def sum_duplicates(self) -> None:
        self._in_place("sum_duplicates")

    def eliminate_zeros(self) -> None:
        self._in_place("eliminate_zeros")

    def _host(self) -> sparse.csr_matrix:
        return sparse.csr_matrix(
            (self.data.get(), self.indices.get(), self.indptr.get()), self.shape
        )

    def _in_place(self, method: str) -> None:
        """Writes through to the arrays it was given, so that a missing copy shows."""
        host = self._host()
        getattr(host, method)()
        for name in ("data", "indices", "indptr"):
            values = getattr(host, name)
            view = getattr(self, name)[: len(values)]
            view[:] = asarray(np.asarray(values, view.dtype))
            setattr(self, name, view)
