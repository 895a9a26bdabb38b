"""Eight float32 values as one number inside loops: a vector register, with arithmetic.

A number stands for itself in all lanes, and a comparison gives 1 or 0 in each. As in simd.py, the
Python says what each function does, and loads and stores do not check bounds.
"""

from typing import Any

import numpy as np
from numpy import ndarray as Array

from termsieve.devices.cpu.jit.loops import inner, u64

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
