"""Wide loads and prefetching, which Numba does not find by itself.

The Python here says what each does. In a loop, instructions.py puts a few machine instructions in
its place, which check no bounds: the caller keeps to what each reads and writes.
"""

from numpy import ndarray as Array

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
