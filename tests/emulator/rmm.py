"""What RMM, which cuDF and cuML bring, does to CuPy when either is imported."""

from types import SimpleNamespace

from . import cuda
from .calls import recorded


@recorded("rmm.mr")
class CudaMemoryResource:
    """The default: no pool, and a call to the driver for each array."""


class PoolMemoryResource:
    pass


resource = CudaMemoryResource()


@recorded("rmm.mr")
def get_current_device_resource():
    return resource


def rmm_cupy_allocator(n_bytes: int) -> None:
    pass


def replace_cupys_pool() -> None:
    cuda.set_allocator(rmm_cupy_allocator)


mr = SimpleNamespace(
    CudaMemoryResource=CudaMemoryResource, get_current_device_resource=get_current_device_resource
)
