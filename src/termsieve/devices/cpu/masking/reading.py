"""A stream's characters, one at a time in either direction, with look-alikes folded to ASCII."""

import numpy as np
from numpy import ndarray as Array

from termsieve.devices.cpu.jit import i64, inner, loop, u64
from termsieve.devices.cpu.utf8 import read_point

SPACE, HYPHEN, DOT, ZERO, NINE, AT = b" -.09@"


def char_set(chars: str) -> Array:
    return np.array(sorted(map(ord, chars)))


def _folding() -> Array:
    """For each code point up to the ideographic space."""
    folded = np.arange(0x3001, dtype=np.uint16)
    folded[[*range(SPACE), 0xA0, *range(0x2000, 0x200B), 0x202F, 0x205F, 0x3000]] = SPACE
    folded[[*range(0x2010, 0x2016), 0x2212]] = HYPHEN
    folded[0xB7] = DOT
    return folded


_FOLDED = _folding()


@inner
def char_at(stream: Array, at: int) -> tuple[int, int]:
    """The character at `at`, and the position after it. The end of a text is -1."""
    if at >= len(stream):
        return -1, at
    byte = i64(stream[u64(at)])
    return (max(byte, SPACE), at + 1) if byte < 0x80 else _wide_char_at(stream, at)


@loop
def _wide_char_at(stream: Array, at: int) -> tuple[int, int]:
    point, end = read_point(stream, at, len(stream))
    if 0xFF01 <= point <= 0xFF5E:
        return point - 0xFEE0, end
    return (i64(_FOLDED[point]) if 0 <= point < len(_FOLDED) else point), end


@loop
def char_before(stream: Array, at: int) -> tuple[int, int]:
    """The character that ends at `at`, and its position. The start of a text is -1."""
    start = at - 1
    while start > max(at - 4, 0) and stream[start] & 0xC0 == 0x80:
        start -= 1
    if start < 0:
        return -1, 0
    char, end = char_at(stream, start)
    return (char if end == at else -1), start


@inner
def is_digit(char: int) -> bool:
    return ZERO <= char <= NINE


@inner
def is_letter(char: int) -> bool:
    """Of the Latin, Greek or Cyrillic alphabet."""
    return 0x61 <= char | 0x20 <= 0x7A or (0xC0 <= char < 0x530 and char | 0x20 != 0xF7)


@inner
def is_among(char: int, chars: Array) -> bool:
    found = False
    for k in range(len(chars)):
        found |= chars[k] == char
    return found


def word_table(words: str) -> Array:
    """A row for each word, with its characters from the last to the first, and then zeros."""
    return np.array([list(map(ord, word[::-1].ljust(12, "\0"))) for word in words.split()])


@loop
def follows(stream: Array, at: int, words: Array) -> bool:
    """Whether one of a `word_table` ends at `at`, in either case and not in a longer word."""
    for row in range(len(words)):
        k, (char, start) = 0, char_before(stream, at)
        while words[row, k] == (char | 0x20 if 0x41 <= char <= 0x5A else char):
            k, (char, start) = k + 1, char_before(stream, start)
        if not words[row, k] and not (is_letter(words[row, k - 1]) and is_letter(char)):
            return True
    return False
