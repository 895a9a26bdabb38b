"""Finding rare things in text: a vectorised loop marks where one may start, and only those places
are looked at.

LLVM vectorises a marking loop if it has no branch: join its tests with `&` and `|`.
"""

from collections.abc import Callable

import numpy as np
from numpy import ndarray as Array

from termsieve.devices.cpu.jit import inner, loop
from termsieve.devices.cpu.jit.simd import SCAN_BYTES, copy_and_find

_WINDOW = 1 << 18  # its marks stay in the cache


def marked_places(mark: Callable[[Array, Array], object], data: Array) -> Array:
    """The positions that `mark` flags, and a few others, in order.

    `mark(window, marks)` sets each `marks[i]` from `window[i:i + 4]`, for the byte at `i + 1`.
    """
    size = min(len(data), _WINDOW)
    room, found, places = np.empty(size, np.uint8), np.empty(size, np.int64), []
    kind = np.int32 if len(data) < 1 << 31 else np.int64
    for start in range(0, len(data), _WINDOW):
        window = data[start : start + _WINDOW]
        marks = room[: len(window)]
        marks[0] = marks[-2:] = 1  # they lack a neighbour
        mark(window, marks[1:-2])
        places.append(found[: find_all(marks, 1, found)].astype(kind) + start)
    return np.concatenate(places or [np.empty(0, kind)])


@loop
def find_all(data: Array, byte: int, out: Array) -> int:
    """List where `byte` is, and count those places. `data` must be writable."""
    n = at = 0
    while at < len(data):
        if at + SCAN_BYTES <= len(data):
            skipped = copy_and_find(data, at, data, at, (byte,))
            if skipped == SCAN_BYTES:
                at += SCAN_BYTES  # a constant step lets the processor run ahead
                continue
            at += skipped
        if data[at] == byte:
            out[n] = at
            n += 1
        at += 1
    return n


@inner
def append(piece: Array, out: Array, n: int) -> int:
    """Copy `piece` to `out[n:]`, and return the position after it."""
    target = out[n:]
    for i in range(len(piece)):
        target[i] = piece[i]
    return n + len(piece)
