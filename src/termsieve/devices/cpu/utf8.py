"""UTF-8 to chars, and code points back to UTF-8."""

from numpy import ndarray as Array

from termsieve.devices.cpu.jit import inner, loop
from termsieve.devices.cpu.jit.simd import load_four
from termsieve.devices.text_format import CODED_POINTS, END_BYTE, MAX_POINT, TEXT_END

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


@loop
def decode(
    stream: Array, size: int, char_table: Array, code_table: Array, chars: Array, codes: Array
) -> int:
    """Fill `chars` and `codes` from a stream, and return how many there are.

    Every byte that does not continue a sequence gives one char; a broken sequence is a separator.
    """
    i = n = 0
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
            chars[n] = TEXT_END if four & 0xFF == END_BYTE else 0
            codes[n] = 0
            n += four & 0xC0 != 0x80
            i += 1
            continue
        chars[n] = char_table[point]
        codes[n] = code_table[min(point, CODED_POINTS)]
        n += 1
    return n
