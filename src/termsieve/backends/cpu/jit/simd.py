"""Wide loads and prefetching, which Numba does not find by itself.

The Python here says what each does. In a loop, instructions.py puts a few machine instructions in
its place, which check no bounds: the caller keeps to what each reads and writes.

Eight float32 values as one number inside loops: a vector register, with arithmetic.

A number stands for itself in all lanes, and a comparison gives 1 or 0 in each. As in simd.py, the
Python says what each function does, and loads and stores do not check bounds.
"""

from typing import Any

import numpy as np
from numpy import ndarray as Array

from termsieve.backends.cpu.jit.loops import inner, u64

SCAN_BYTES = 32
AHEAD = 24  # how many items ahead of a loop to prefetch


def load_four(data: Array, index: int) -> int:
    """The bytes `data[index:index + 4]` as a little-endian number."""
    return int.from_bytes(data[index : index + 4].tobytes(), "little")


def prefetch(array: Array, index: int) -> None:
    """Start fetching `array.flat[index]` into the cache. Any index is safe."""


def copy_and_find(source: Array, i: int, target: Array, j: int, wanted: tuple[int, ...]) -> int:
    """Copy SCAN_BYTES bytes, and return how many come before the first that is `wanted`."""
    block = target[j : j + SCAN_BYTES] = source[i : i + SCAN_BYTES]
    return next((k for k, byte in enumerate(block) if byte in wanted), SCAN_BYTES)


LANES = 8

Lanes = Any


def load(panel: Array, row: int) -> Lanes:
    """A row of a contiguous float32 array that is LANES wide."""
    return panel[row].copy()


def store(panel: Array, row: int, lanes: Lanes) -> None:
    panel[row] = lanes


def equal(a: Lanes, b: Lanes) -> Lanes:
    return np.float32(a == b)


def above(a: Lanes, b: Lanes) -> Lanes:
    return np.float32(a > b)


def least(a: Lanes, b: Lanes) -> Lanes:
    return np.where(a < b, a, b)


def greatest(a: Lanes, b: Lanes) -> Lanes:
    return np.where(a > b, a, b)


def any_lane(lanes: Lanes) -> bool:
    return bool((abs(lanes) > 0).any())


@inner
def row_dot(
    indices: Array, values: Array, start: int, stop: int, panel: Array, total: Lanes
) -> Lanes:
    """`total + values[start:stop] @ panel[indices[start:stop]]`."""
    for p in range(start, stop):
        total = total + load(panel, indices[u64(p)]) * values[u64(p)]
    return total


@inner
def row_add(
    indices: Array, values: Array, start: int, stop: int, panel: Array, step: Lanes
) -> None:
    """`panel[indices[start:stop]] += outer(values[start:stop], step)`."""
    for p in range(start, stop):
        row = indices[u64(p)]
        store(panel, row, load(panel, row) + step * values[u64(p)])


def aligned_panel(n_rows: int) -> Array:
    """Zeros, LANES wide, whose rows never straddle two cache lines."""
    memory = np.zeros((n_rows + 1) * LANES, np.float32)
    skip = -memory.ctypes.data // memory.itemsize % LANES
    return memory[skip : skip + n_rows * LANES].reshape(n_rows, LANES)
