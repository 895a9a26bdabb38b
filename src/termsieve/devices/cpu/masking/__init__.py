"""Texts without their phone, card and ID numbers and e-mail addresses, for both devices.

They are sought in the text as it is without markup. A number becomes a row of zeros, which the
devices count as the placeholder, and an address becomes spaces, as a link does.
"""

import numpy as np
from numpy import ndarray as Array

from termsieve.devices.cpu.clean import SPARING_ADDRESSES, stream_of
from termsieve.devices.cpu.jit import i64, inner, loop
from termsieve.devices.cpu.jit.simd import SCAN_BYTES, copy_and_find
from termsieve.devices.cpu.masking.addresses import address_at
from termsieve.devices.cpu.masking.numbers import end_of_number
from termsieve.devices.cpu.masking.reading import AT, SPACE, ZERO, char_at, char_before, is_digit
from termsieve.devices.cpu.masking.suspects import mark_starts, suspects
from termsieve.devices.cpu.scan import append, marked_places
from termsieve.devices.text_format import Texts

_AMP, _LT = b"&<"
_ESCAPED_AMP = np.array(list(b"&amp;"), np.uint8)


def masked(texts: Texts) -> Texts:
    """A text with nothing to mask stays as it is. The others lose their markup too."""
    rows = suspects(texts)
    if not len(rows):
        return texts
    sizes = texts.offsets[rows + 1] - texts.offsets[rows]
    few = Texts(np.empty(sizes.sum(), np.uint8), np.append(0, sizes.cumsum()))
    _gather(texts, rows, few.data)
    stream, ends = stream_of(few, SPARING_ADDRESSES)
    del few
    changed = np.zeros(len(rows), np.bool_)
    if not _mask(stream, marked_places(mark_starts, stream), ends, changed):
        return texts
    spans = np.zeros((texts.n_texts, 2), np.int64)
    spans[rows[changed]] = np.column_stack([np.append(0, ends[:-1] + 1), ends])[changed]
    room = texts.stream_size + len(_ESCAPED_AMP) * np.count_nonzero(stream == _AMP)
    out, offsets = np.empty(room, np.uint8), np.zeros_like(texts.offsets)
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
