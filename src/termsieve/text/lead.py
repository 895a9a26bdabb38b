"""The feature `lead`: a long text's openings are put before it, so that their terms count again.

News and descriptions say first what they are about. This runs on the host for both devices.
"""

import numpy as np
from numpy import ndarray as Array

from termsieve.devices.cpu.clean import stream_of
from termsieve.devices.cpu.jit import inner, loop
from termsieve.devices.cpu.scan import append
from termsieve.devices.text_format import Texts

LEAD = "lead"

_OPENINGS = (50, 150, 450)  # in bytes, which carry about as much in Chinese as in English
_PARTS = 4  # an opening counts only in a text over so many times as long
_SHORT, _ENOUGH = _PARTS * _OPENINGS[0], _PARTS * _OPENINGS[-1] + 1

_SPACE = ord(" ")
# The devices strip markup from the openings once more, so what could start any is made a blank.
_BLANK = np.array([byte <= _SPACE or byte in b"<&" for byte in range(256)])
_IN_WORD = np.array([bytes([byte]).isalnum() or 0xC2 <= byte < 0xE0 for byte in range(256)])


def with_openings(texts: Texts, *, apart: bool = False) -> Texts:
    """With `apart`, each text's openings are a text of their own, which may be empty."""
    if len(texts.data) <= _SHORT or np.diff(texts.offsets).max(initial=0) <= _SHORT:
        return Texts(texts.data, texts.offsets.repeat(2)[:-1]) if apart else texts
    stream, ends = stream_of(texts)
    room = texts.stream_size * 3 // 2  # the openings are less than half of a text
    data, offsets = np.empty(room, np.uint8), np.zeros(2 * texts.n_texts + 1, np.int64)
    _write(texts.data, texts.offsets, stream, ends, data, offsets)
    return Texts(data[: offsets[-1]], offsets if apart else offsets[::2].copy())


@loop
def _write(
    data: Array, offsets: Array, stream: Array, ends: Array, out: Array, out_offsets: Array
) -> None:
    n = start = 0
    for text in range(len(ends)):
        cleaned = stream[start : ends[text]]
        length = _squeeze(cleaned)
        for size in _OPENINGS:
            if length > _PARTS * size:
                n = append(cleaned[: _cut(cleaned, size)], out, n)
                out[n] = _SPACE
                n += 1
        out_offsets[2 * text + 1] = n
        n = out_offsets[2 * text + 2] = append(data[offsets[text] : offsets[text + 1]], out, n)
        start = ends[text] + 1


@inner
def _squeeze(text: Array) -> int:
    """Leave one space between the first words, in place. Their length is returned."""
    n, after_blank = 0, False
    for byte in text:
        if _BLANK[byte]:
            after_blank = n > 0
            continue
        if after_blank:
            text[n] = _SPACE
            n, after_blank = n + 1, False
        text[n] = byte
        n += 1
        if n >= _ENOUGH:
            break
    return n


@inner
def _cut(text: Array, size: int) -> int:
    """The last place up to `size` that is inside no character, and no word of an alphabet."""
    cut = _character_at(text, size)
    while cut and _IN_WORD[text[cut]] and _IN_WORD[text[_character_at(text, cut - 1)]]:
        cut = _character_at(text, cut - 1)
    return cut


@inner
def _character_at(text: Array, at: int) -> int:
    while at and text[at] & 0xC0 == 0x80:
        at -= 1
    return at
