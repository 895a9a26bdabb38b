"""To and from the sparse matrices of SciPy and CuPy."""

from typing import Any

import numpy as np
from scipy import sparse

from termsieve.backends.devices import Device, get_device
from termsieve.core.errors import TermsieveError
from termsieve.core.matrices import Array, Csr


def is_cupy_sparse(matrix: Any) -> bool:
    return type(matrix).__module__.startswith("cupyx.scipy.sparse")


def to_scipy(matrix: Csr, device: Device) -> sparse.csr_array:
    """A copy on the host in SciPy's canonical form: sorted rows and no stored zeros."""
    host = matrix.moved(device.download)
    arrays = host.data, host.indices, _narrow_indptr(host)
    out = sparse.csr_array(arrays, (host.n_docs, host.n_terms), copy=True)
    out.eliminate_zeros()
    out.sort_indices()
    return out


def to_cupy(matrix: Csr, dtype: type = np.float32) -> Any:
    """A copy on the GPU as CuPy's own, with sorted rows."""
    from cupyx.scipy.sparse import csr_matrix

    arrays = matrix.data.astype(dtype, copy=False), matrix.indices, _narrow_indptr(matrix)
    out = csr_matrix(arrays, shape=(matrix.n_docs, matrix.n_terms), copy=True)
    out.sort_indices()
    return out


def _narrow_indptr(matrix: Csr) -> Array:
    return matrix.indptr.astype(np.int32) if len(matrix.data) < 2**31 else matrix.indptr


def to_sparse_like(matrix: Csr, given: Any, device: Device) -> Any:
    """CuPy's matrix if the caller gave one and the work stayed on the GPU, or else SciPy's."""
    on_gpu = is_cupy_sparse(given) and device.name == "gpu"
    return to_cupy(matrix) if on_gpu else to_scipy(matrix, device)


def counts_from(matrix: Any, device: Device) -> Csr:
    """Counts on the device, from a SciPy, CuPy or dense matrix, which is not changed.

    Whole numbers become int32; others stay floats, which only the CPU can tabulate.
    """
    if is_cupy_sparse(matrix):
        matrix = matrix.tocsr() if device.name == "gpu" else matrix.get()
    if not is_cupy_sparse(matrix):
        matrix = _as_scipy(matrix)
    columns = matrix.indices
    if len(columns) and not 0 <= int(columns.min()) <= int(columns.max()) < matrix.shape[1]:
        raise TermsieveError("The matrix has a column index outside its shape.")
    if not matrix.has_canonical_format or not matrix.data.all():
        matrix = matrix.copy()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    xp, data = device.xp, device.upload(matrix.data)
    if len(data) and not 0 <= float(data.min()) <= float(data.max()) < np.inf:
        raise TermsieveError("Negative values in data, NaN or infinity: these are not counts.")
    with np.errstate(invalid="ignore"):
        whole = data.astype(np.int32, copy=False)
    fraction = np.float32 if device.name == "gpu" else np.float64  # kernels move four-byte values
    data = whole if whole is data or (whole == data).all() else data.astype(fraction)
    indptr = device.upload(matrix.indptr).astype(np.int64, copy=False)
    indices = device.upload(matrix.indices).astype(np.int32, copy=False)
    lengths = Csr(indptr, indices, whole, matrix.shape[1], None).row_sums(xp).astype(np.int32)
    return Csr(indptr, indices, data, matrix.shape[1], lengths)


def _as_scipy(matrix: Any) -> Any:
    try:
        matrix = matrix.tocsr() if sparse.issparse(matrix) else sparse.csr_array(np.asarray(matrix))
        _, _ = matrix.shape
    except (TypeError, ValueError) as error:
        raise TermsieveError(f"Expected a matrix of counts, documents by terms: {error}") from error
    return matrix


def device_for(matrix: Any, name: str) -> Device:
    """A matrix is worked on where it is: sending it over would take longer than the work."""
    return get_device(name, np.inf if is_cupy_sparse(matrix) else 0)
