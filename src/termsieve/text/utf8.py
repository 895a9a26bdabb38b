"""UTF-8 inside loops: decoding a stream to chars, reading and writing code points, and copying."""

from numpy import ndarray as Array

from termsieve.backends.cpu.jit import i64, inner, loop, u64
from termsieve.backends.cpu.jit.simd import SCAN_BYTES, copy_and_find, load_four
from termsieve.core.texts import CODED_POINTS, END_BYTE, MAX_POINT, POINT_MASK, TEXT_END

PADDING = 4  # `decode` reads up to this far past the end of a stream
SPACE, HYPHEN, DOT, SLASH, ZERO, NINE, AT, AMP, HASH, LT = b" -./09@&#<"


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


@inner
def write_point(point: int, out: Array, at: int) -> int:
    """Write a code point's UTF-8, and return the position after it."""
    packed, size = encode(point)
    for k in range(size):
        out[at + k] = packed >> 8 * k & 0xFF
    return at + size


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
def append(piece: Array, out: Array, n: int) -> int:
    """Copy `piece` to `out[n:]`, and return the position after it."""
    target = out[n:]
    for i in range(len(piece)):
        target[i] = piece[i]
    return n + len(piece)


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
