"""The few texts that may have something to mask, found in one quick pass over the raw bytes."""

import numpy as np
from numpy import ndarray as Array

from termsieve.devices.cpu.jit import i64, inner, loop
from termsieve.devices.cpu.masking.groups import gap_at, group_at, starts_date
from termsieve.devices.cpu.masking.reading import (
    AT,
    NINE,
    ZERO,
    char_at,
    is_digit,
)
from termsieve.devices.cpu.scan import marked_places
from termsieve.devices.text_format import LONG_NUMBER, Texts

_AMP, _HASH, _LT, _H, _T, _W = b"&#<htw"


def suspects(texts: Texts) -> Array:
    """Their rows."""
    data, offsets = texts.trimmed()
    rows = np.empty(texts.n_texts, np.int64)
    return rows[: _list_suspects(data, offsets, marked_places(mark_starts, data), rows)]


@loop
def mark_starts(window: Array, marks: Array) -> None:
    """An @ or a first digit, in either width, or an entity that may stand for one."""
    for i in range(len(marks)):
        before, a, b, c = window[i], window[i + 1], window[i + 2], window[i + 3]
        first = (a >= ZERO) & (a <= NINE) & ((before < ZERO) | (before > NINE))
        wide = (a == 0xEF) & (b == 0xBC) & ((c >= 0x90) & (c <= 0x99) | (c == 0xA0))
        marks[i] = first | wide | (a == AT) | (a == _AMP) & (b == _HASH)


@loop
def _list_suspects(data: Array, offsets: Array, places: Array, rows: Array) -> int:
    n = k = 0
    for row in range(len(rows)):
        start, stop = offsets[row], offsets[row + 1]
        text, at, done = data[start:stop], 0, 0  # a first digit after another text's has no mark
        while True:
            if 0 <= done <= at:
                done = _look_at(text, at)
            if k == len(places) or places[k] >= stop:
                break
            at, k = i64(places[k]) - start, k + 1
        rows[n] = row
        n += done < 0
    return n


@inner
def _look_at(text: Array, at: int) -> int:
    """How far from `at` there is nothing to mask, or -1 if there may be something."""
    char, after = char_at(text, at)
    if not is_digit(char):
        return -1 if char == AT or (char == _AMP and char_at(text, after)[0] == _HASH) else at
    start, n_digits, gap = at, 0, 1
    while gap:
        group = group_at(text, at)
        n_digits, (gap, at) = n_digits + group.size, gap_at(text, group.stop)
        if n_digits >= LONG_NUMBER and group.stop - start > n_digits:  # not ASCII digits alone
            return start + 1 if starts_date(text, start) else -1
    return -1 if _may_start_markup(text, at) else group.stop


@inner
def _may_start_markup(text: Array, at: int) -> bool:
    """A tag, an entity or a link, any of which could be a gap once it is cleaned."""
    if at + 1 >= len(text):
        return False
    first, second = text[at] | 0x20, text[at + 1] | 0x20
    return text[at] in (_AMP, _LT) or (first == _H and second == _T) or first == second == _W
