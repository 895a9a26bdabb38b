"""Finding rare things in text: a vectorised loop marks where one may start, and only those places
are looked at.

LLVM vectorises a marking loop if it has no branch: join its tests with `&` and `|`.

UTF-8 to chars, and code points back to UTF-8.
"""

from collections.abc import Callable

import numpy as np
from numpy import ndarray as Array

from termsieve.backends.cpu.jit import i64, inner, loop, u64
from termsieve.backends.cpu.jit.simd import SCAN_BYTES, copy_and_find, load_four
from termsieve.core.texts import CODED_POINTS, END_BYTE, MAX_POINT, POINT_MASK, TEXT_END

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


PADDING = 4  # `decode` reads up to this far past the end of a stream


@inner
def encode(point: int) -> tuple[int, int]:
    """A code point's UTF-8 as a little-endian number, and how many bytes that is."""
    last, middle = point & 63, point >> 6 & 63
    if point < 0x80:
        return point, 1
    if point < 0x800:
        return 0x80C0 | point >> 6 | last << 8, 2
    if point < 0x10000:
        return 0x8080E0 | point >> 12 | middle << 8 | last << 16, 3
    return 0x808080F0 | point >> 18 | (point >> 12 & 63) << 8 | middle << 16 | last << 24, 4


@inner
def write_point(point: int, out: Array, at: int) -> int:
    """Write a code point's UTF-8, and return the position after it."""
    packed, size = encode(point)
    for k in range(size):
        out[at + k] = packed >> 8 * k & 0xFF
    return at + size


@inner
def read_point(data: Array, at: int, stop: int) -> tuple[int, int]:
    """The code point at `at`, or -1 if its UTF-8 is broken, and the position after it."""
    lead = i64(data[at])
    if lead < 0x80:
        return lead, at + 1
    size = 2 + (lead >= 0xE0) + (lead >= 0xF0)
    if not 0xC2 <= lead < 0xF8 or at + size > stop:
        return -1, at + 1
    point = lead & 0x7F >> size
    for k in range(at + 1, at + size):
        if data[u64(k)] & 0xC0 != 0x80:
            return -1, at + 1
        point = point << 6 | data[u64(k)] & 63
    return point, at + size


@loop
def decode(
    stream: Array,
    size: int,
    char_table: Array,
    code_table: Array,
    verbatim: bool,
    chars: Array,
    codes: Array,
) -> int:
    """Fill `chars` and `codes` from a stream, and return how many there are.

    Every byte that does not continue a sequence gives one char; a broken sequence is a separator.
    Unless `verbatim`, a separator with code 0 is left out after another: it would change no term.
    """
    i = n = before = 0
    while i < size:
        four = load_four(stream, i)
        if four & 0xC0C0F0 == 0x8080E0:
            point = (four & 15) << 12 | (four >> 2 & 0xFC0) | (four >> 16 & 63)
            i += 3
        elif four & 0x80 == 0:
            point = four & 0x7F
            i += 1
        elif four & 0xC0E0 == 0x80C0:
            point = (four & 31) << 6 | (four >> 8 & 63)
            i += 2
        elif four & 0xC0C0C0F8 == 0x808080F0:
            point = (four & 7) << 18 | (four << 4 & 0x3F000) | (four >> 10 & 0xFC0)
            point = min(point | (four >> 24 & 63), MAX_POINT)
            i += 4
        else:
            chars[u64(n)], codes[u64(n)] = TEXT_END if four & 0xFF == END_BYTE else 0, 0
            n += four & 0xC0 != 0x80
            i += 1
            continue
        char, code = i64(char_table[point]), i64(code_table[min(point, CODED_POINTS)])
        matters = char & ~POINT_MASK | code | verbatim
        if matters | before:
            chars[u64(n)], codes[u64(n)] = char, code
            n += 1
        before = matters
    return n
