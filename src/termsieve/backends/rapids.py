"""Finds and loads the RAPIDS libraries, cuDF and cuML, and shares the GPU's memory with them.

They are found without being imported, since an import takes seconds.
"""

import logging
import re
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
