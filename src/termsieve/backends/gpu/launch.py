"""Launches kernels, with the checks on their arguments that CuPy leaves out.

`Marks` is stream compaction, the step between most kernels: it filters an array, in order.
"""

import operator
from functools import cache, cached_property
from typing import Any

import cupy as cp
import numpy as np

from termsieve.backends.gpu import sources
from termsieve.backends.gpu.sources import BLOCK
from termsieve.core.matrices import Array

WARP = 32

_TYPES: dict[str, Any] = {
    "bool": np.bool_,
    "signed char": np.int8,
    "u8": np.uint8,
    "u16": np.uint16,
    "int": np.int32,
    "u32": np.uint32,
    "i64": np.int64,
    "u64": np.uint64,
    "float": np.float32,
    "double": np.float64,
}


class Module:
    def __init__(self, source: str) -> None:
        self._module = cp.RawModule(code=source, options=sources.OPTIONS)
        self._signatures = sources.signatures(source)
        self._kernels: dict[str, Any] = {}

    def launch(self, name: str, n_threads: int, *arguments: Any) -> None:
        """Run a kernel on at least so many threads. None stands for a null pointer."""
        signature = self._signatures[name]
        if len(arguments) != len(signature):
            raise TypeError(f"{name} takes {len(signature)} arguments, not {len(arguments)}")
        checked = []
        for position, (value, (kind, pointer)) in enumerate(zip(arguments, signature, strict=True)):
            try:
                checked.append((_pointer if pointer else _scalar)(value, _TYPES[kind]))
            except (TypeError, OverflowError) as error:
                raise TypeError(f"{name}, argument {position + 1}: {error}") from None
        if name not in self._kernels:
            self._kernels[name] = self._module.get_function(name)
        if n_threads:
            self._kernels[name]((-(-n_threads // BLOCK),), (BLOCK,), tuple(checked))


def _pointer(value: Any, dtype: Any) -> Any:
    if value is None:
        return np.uint64(0)
    if isinstance(value, cp.ndarray) and value.dtype == dtype and value.flags.c_contiguous:
        return value
    found = f"{type(value).__module__}.{type(value).__name__} of {getattr(value, 'dtype', None)}"
    raise TypeError(f"expected a contiguous device array of {dtype.__name__}, not {found}")


def _scalar(value: Any, dtype: Any) -> Any:
    return dtype(operator.index(value) if issubclass(dtype, np.integer) else float(value))


compiled = cache(Module)


@cache
def _main() -> Module:
    return Module(sources.main_source())


def launch(name: str, n_threads: int, *arguments: Any) -> None:
    _main().launch(name, n_threads, *arguments)


def free_bytes() -> int:
    """What the device has free, with what CuPy's pool holds unused."""
    return cp.cuda.runtime.memGetInfo()[0] + cp.get_default_memory_pool().free_bytes()


class Marks:
    """The items of an int8 or int32 array that are at least `least`."""

    def __init__(self, values: Array, least: int) -> None:
        self._n_items = n = len(values)
        bits, before = cp.empty(n // WARP + 1, np.uint32), cp.zeros(n // WARP + 2, np.int64)
        kernel = "mark_bytes" if values.dtype == np.int8 else "mark_ints"
        launch(kernel, n + 1, values, n, least, bits, before[1:])
        self.arrays = bits, cp.cumsum(before)

    @cached_property
    def count(self) -> int:
        return int(self.arrays[1][-1])

    def before(self, positions: Array) -> Array:
        """How many marked items come before each position."""
        out = cp.empty(len(positions), np.int64)
        launch("count_marks_before", len(out), *self.arrays, positions, len(out), out)
        return out

    def keep(self, values: Array) -> Array:
        """The marked items of any array of four-byte values."""
        out = cp.empty(self.count, np.int32)
        launch("keep_marked", len(values), *self.arrays, values.view(np.int32), len(values), out)
        return out.view(values.dtype)

    def positions(self) -> Array:
        out = cp.empty(self.count, np.int64)
        launch("locate_marked", self._n_items, *self.arrays, self._n_items, out)
        return out
