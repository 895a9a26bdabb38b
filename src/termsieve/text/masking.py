"""Where an e-mail address starts and stops.

The few texts that may have something to mask, found in one quick pass over the raw bytes.

Texts without their phone, card and ID numbers and e-mail addresses, for both devices.

They are sought in the text as it is without markup. A number becomes a row of zeros, which the
devices count as the placeholder, and an address becomes spaces, as a link does.
"""

import numpy as np
from numpy import ndarray as Array

from termsieve.backends.cpu.jit import i64, inner, loop
from termsieve.backends.cpu.jit.simd import SCAN_BYTES, copy_and_find
from termsieve.core import memory
from termsieve.core.texts import LONG_NUMBER, Texts
from termsieve.text.digit_groups import (
    AT,
    DOT,
    NINE,
    SPACE,
    ZERO,
    char_at,
    char_before,
    char_set,
    follows,
    gap_at,
    group_at,
    is_among,
    is_digit,
    is_letter,
    starts_date,
    word_table,
)
from termsieve.text.long_numbers import end_of_number
from termsieve.text.markup import SPARING_ADDRESSES, stream_of
from termsieve.text.scan import append, marked_places

_IN_NAME, _IN_LABEL = char_set("._%+-'="), char_set("-_")
_USUAL_ENDINGS = word_table(".com .cn .net .org .edu .gov")


@loop
def address_at(stream: Array, at: int) -> tuple[int, int]:
    """The span of the address whose @ is at `at`. It stops at 0 if there is none.

    Han is no part of one, since no space sets it apart. With no name before it, only a domain with
    a usual ending counts: `@john.smith` is a mention.
    """
    stop = _end_of_domain(stream, char_at(stream, at)[1])
    start = at
    while stop:
        char, before = char_before(stream, start)
        if not (is_letter(char) or is_digit(char) or is_among(char, _IN_NAME)):
            break
        start = before
    return start, (stop if start < at or follows(stream, stop, _USUAL_ENDINGS) else 0)


@loop
def _end_of_domain(stream: Array, at: int) -> int:
    """After the last two or more letters that follow a dot, or 0."""
    stop = n_dots = size = n_letters = 0
    while True:
        char, at = char_at(stream, at)
        if char == DOT and size:
            n_dots, size, n_letters = n_dots + 1, 0, 0
        elif is_letter(char) or is_digit(char) or is_among(char, _IN_LABEL):
            size, n_letters = size + 1, n_letters + is_letter(char)
            if n_dots and size == n_letters >= 2:
                stop = at
        else:
            return stop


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


_ESCAPED_AMP = np.array(list(b"&amp;"), np.uint8)


def masked(texts: Texts) -> Texts:
    """A text with nothing to mask stays as it is. The others lose their markup too."""
    rows = suspects(texts)
    if not len(rows):
        return texts
    sizes = texts.offsets[rows + 1] - texts.offsets[rows]
    few = Texts(memory.empty(sizes.sum(), np.uint8), np.append(0, sizes.cumsum()))
    _gather(texts, rows, few.data)
    stream, ends = stream_of(few, SPARING_ADDRESSES)
    del few
    changed = np.zeros(len(rows), np.bool_)
    if not _mask(stream, marked_places(mark_starts, stream), ends, changed):
        return texts
    spans = np.zeros((texts.n_texts, 2), np.int64)
    spans[rows[changed]] = np.column_stack([np.append(0, ends[:-1] + 1), ends])[changed]
    room = texts.stream_size + len(_ESCAPED_AMP) * np.count_nonzero(stream == _AMP)
    out, offsets = memory.empty(int(room), np.uint8), np.zeros_like(texts.offsets)
    _merge(texts, stream, spans, Texts(out, offsets))
    return Texts(out[: offsets[-1]], offsets)


@loop
def _gather(texts: Texts, rows: Array, out: Array) -> None:
    n = 0
    for row in rows:
        n = append(texts.data[texts.offsets[row] : texts.offsets[row + 1]], out, n)


@loop
def _mask(stream: Array, places: Array, ends: Array, changed: Array) -> bool:
    """Mask in place, note which texts changed, and say whether any did."""
    done, text, any_changed = 0, 0, False
    for place in places:
        at = i64(place)
        if at < done:
            continue
        char = char_at(stream, at)[0]
        if char == AT:
            (start, stop), filler = address_at(stream, at), SPACE
        elif is_digit(char) and not is_digit(char_before(stream, at)[0]):
            start, stop, filler = at, end_of_number(stream, at), ZERO
        else:
            continue
        if stop:
            for i in range(start, stop):
                stream[i] = filler
            while ends[text] < at:
                text += 1
            changed[text], any_changed, done = True, True, stop
    return any_changed


@loop
def _merge(texts: Texts, stream: Array, spans: Array, out: Texts) -> None:
    """Take each text that has a span from the stream, and the others as they are."""
    n = 0
    for text in range(len(spans)):
        if spans[text, 1]:
            n = _append_escaped(stream[spans[text, 0] : spans[text, 1]], out.data, n)
        else:
            n = append(texts.data[texts.offsets[text] : texts.offsets[text + 1]], out.data, n)
        out.offsets[text + 1] = n


@inner
def _append_escaped(piece: Array, out: Array, n: int) -> int:
    """The devices strip markup once more, so nothing here may start any."""
    i = 0
    while i < len(piece):
        if i + SCAN_BYTES <= len(piece):
            copied = copy_and_find(piece, i, out, n, (_AMP, _LT))
            i, n = i + copied, n + copied
            if copied == SCAN_BYTES:
                continue
        if piece[i] == _AMP:
            n = append(_ESCAPED_AMP, out, n)
        else:
            out[n] = SPACE if piece[i] == _LT else piece[i]
            n += 1
        i += 1
    return n
