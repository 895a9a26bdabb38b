"""Reads groups of digits, the gaps between them and the words beside them, for masking.

Characters are read one at a time in either direction, with look-alikes folded to ASCII.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray as Array

from termsieve.backends.cpu.jit import i64, inner, loop, u64
from termsieve.text.utf8 import DOT, HYPHEN, NINE, SLASH, SPACE, ZERO, read_point


def char_set(chars: str) -> Array:
    return np.array(sorted(map(ord, chars)))


def word_table(words: str) -> Array:
    """A row for each word, with its characters from the last to the first, and then zeros."""
    return np.array([list(map(ord, word[::-1].ljust(12, "\0"))) for word in words.split()])


def _folding() -> Array:
    """For each code point up to the ideographic space."""
    folded = np.arange(0x3001, dtype=np.uint16)
    folded[[*range(SPACE), 0xA0, *range(0x2000, 0x200B), 0x202F, 0x205F, 0x3000]] = SPACE
    folded[[*range(0x2010, 0x2016), 0x2212]] = HYPHEN
    folded[0xB7] = DOT
    return folded


_FOLDED = _folding()

# The kinds of gap, as bits.
BLANK, DASH, POINT, BRACKET, STROKE = 1, 2, 4, 8, 16

LONGEST_GAP = 3
_BRACKETS, _IN_DATE, _IN_FIGURE = char_set("()[]"), char_set("-./"), char_set("-./:,")
_UNITS = char_set("%年月日号號点點时時分元块塊万萬亿億")


@loop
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


@loop
def start_of_word(stream: Array, at: int, words: Array) -> int:
    """Where one of a `word_table` starts that ends at `at`, or -1.

    It may be in either case, but not the end of a longer word.
    """
    for row in range(len(words)):
        k, start, (char, before) = 0, at, char_before(stream, at)
        while words[row, k] == (char | 0x20 if 0x41 <= char <= 0x5A else char):
            k, start, (char, before) = k + 1, before, char_before(stream, before)
        if not words[row, k] and not (is_letter(words[row, k - 1]) and is_letter(char)):
            return start
    return -1


class Group(NamedTuple):
    size: int
    value: int  # of its first nine digits
    padded: bool  # with a leading zero, as no figure is
    zeros: int  # at its end
    stop: int


@loop
def group_at(stream: Array, at: int) -> Group:
    size = value = zeros = 0
    char, after = char_at(stream, at)
    padded = char == ZERO
    while is_digit(char):
        value = value * 10 + char - ZERO if size < 9 else value
        size, zeros, at = size + 1, (zeros + 1) * (char == ZERO), after
        char, after = char_at(stream, at)
    return Group(size, value, padded and size > 1, zeros, at)


@loop
def gap_at(stream: Array, at: int) -> tuple[int, int]:
    """The kind of gap from `at` to the next group, or 0; and how far the gap goes."""
    kinds = first = last = 0
    for size in range(LONGEST_GAP + 1):
        char, after = char_at(stream, at)
        if is_digit(char):
            if kinds & (POINT | STROKE):
                return (kinds if size == 1 else 0), at
            if kinds & BRACKET:
                return BRACKET, at
            is_minus = first == BLANK and last == DASH
            return (DASH if kinds & DASH and not is_minus else BLANK), at
        last = BLANK * (char == SPACE) | DASH * (char == HYPHEN) | POINT * (char == DOT)
        last |= STROKE * (char == SLASH) | BRACKET * is_among(char, _BRACKETS)
        if not last:
            break
        kinds, first, at = kinds | last, first or last, after
    return 0, at


@inner
def is_year(group: Group) -> bool:
    return group.size == 4 and 1000 <= group.value < 2100


@loop
def starts_date(stream: Array, at: int) -> bool:
    """Whether a year and month are at `at`, as in 2024-01 and 2024/1."""
    year = group_at(stream, at)
    if not is_year(year) or year.value < 1900:
        return False
    char, after = char_at(stream, year.stop)
    return is_among(char, _IN_DATE) and 1 <= group_at(stream, after).size <= 2


@loop
def continues_figure(stream: Array, at: int) -> bool:
    """Whether the group at `at` is the rest of something, as in 1,050 and 12:05."""
    char, before = char_before(stream, at)
    return is_among(char, _IN_FIGURE) and is_digit(char_before(stream, before)[0])


@loop
def starts_figure(stream: Array, stop: int) -> bool:
    """Whether the group that stops at `stop` starts something, as in 12:30, 12/25 and 100元."""
    char, after = char_at(stream, stop)
    if is_among(char, _IN_FIGURE):
        return is_digit(char_at(stream, after)[0])
    return is_among(char, _UNITS)


@loop
def size_before(stream: Array, at: int) -> int:
    """The size of the group which only white space parts from `at`, or 0."""
    n_blanks, size, (char, at) = 0, 0, char_before(stream, at)
    while char == SPACE and n_blanks < LONGEST_GAP:
        n_blanks, (char, at) = n_blanks + 1, char_before(stream, at)
    while is_digit(char):
        size, (char, at) = size + 1, char_before(stream, at)
    return size


@loop
def size_after(stream: Array, stop: int) -> int:
    """The size of the plain group which only white space parts from `stop`, or 0."""
    kind, at = gap_at(stream, stop)
    if kind != BLANK:
        return 0
    group = group_at(stream, at)
    return 0 if starts_figure(stream, group.stop) else group.size


@loop
def passes_luhn(stream: Array, at: int, stop: int) -> bool:
    """The check that a payment card's last digit makes."""
    total = shifted = 0
    while at < stop:
        char, at = char_at(stream, at)
        if is_digit(char):
            digit = char - ZERO
            total, shifted = shifted + digit, total + 2 * digit - 9 * (digit > 4)
    return total % 10 == 0
