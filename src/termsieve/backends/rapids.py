"""Other libraries on the GPU, and the memory that they share with CuPy.

cuDF and cuML are found without importing them: an import takes seconds, and proves nothing.
"""

import logging
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from termsieve.backends.devices import Device

_OUT_OF_MEMORY = re.compile("bad_alloc|out.of.memory|Memory ?allocation", re.IGNORECASE)

_broken: set[str] = set()


def offers(device: Device, library: str) -> bool:
    """Whether `cudf` or `cuml` is there for this device to use."""
    return device.name == "gpu" and library not in _broken and find_spec(library) is not None


def load(device: Device, library: str) -> Any | None:
    """The library, if the device offers it and it imports."""
    if not offers(device, library):
        return None
    cuda = device.xp.cuda
    allocator = cuda.get_allocator()
    try:
        return import_module(library)
    except (ImportError, OSError, RuntimeError) as error:
        _broken.add(library)
        logging.getLogger("termsieve").warning(
            "%s is installed but fails to load (%s). Going on without it.", library, error
        )
        return None
    finally:
        # Both libraries swap CuPy's pool for an allocator that asks the driver for every array.
        cuda.set_allocator(allocator)


def restore_pool(device: Device) -> None:
    """Undo what cuDF or cuML did to CuPy if a Dask-CUDA worker or the user imported them.

    An allocator of the user's own stays, and so does RMM's once it has been given a pool.
    """
    cupy, hook = device.xp, sys.modules.get("rmm.allocators.cupy")
    if cupy.cuda.get_allocator() is getattr(hook, "rmm_cupy_allocator", False):
        resources = sys.modules["rmm"].mr
        if isinstance(resources.get_current_device_resource(), resources.CudaMemoryResource):
            cupy.cuda.set_allocator(cupy.get_default_memory_pool().malloc)


@contextmanager
def room_for(library: str, device: Device) -> Iterator[None]:
    """Around a library that allocates beside CuPy's pool, and has its own errors for that."""
    if device.name == "gpu":
        device.xp.get_default_memory_pool().free_all_blocks()
    try:
        yield
    except (MemoryError, RuntimeError, ValueError) as error:
        if not _OUT_OF_MEMORY.search(str(error)):
            raise
        raise MemoryError(f"{library} ran out of memory on the {device.name.upper()}.") from error


def is_cudf(column: Any) -> bool:
    return type(column).__module__.partition(".")[0] == "cudf"
