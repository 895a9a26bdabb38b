"""Masks phone, card and ID numbers and e-mail addresses, on the host for both devices.

They are sought in the text without its markup. A number becomes a row of zeros, which the devices
count as the placeholder, and an address becomes spaces, as a link does.
"""

import numpy as np
from numpy import ndarray as Array

from termsieve.backends.cpu.jit import inner, loop
from termsieve.backends.cpu.jit.simd import SCAN_BYTES, copy_and_find
from termsieve.core import memory
from termsieve.core.texts import Texts
from termsieve.text.digit_groups import (
    char_at,
    char_before,
    char_set,
    is_among,
    is_digit,
    is_letter,
    start_of_word,
    word_table,
)
from termsieve.text.long_numbers import end_of_number
from termsieve.text.markup import SPARING_ADDRESSES, write_stream
from termsieve.text.screening import (
    MAY_NEED_MASK,
    Scratch,
    Screened,
    find_candidates,
    is_short_number,
)
from termsieve.text.utf8 import AMP, AT, DOT, LT, SPACE, ZERO, append

_IN_NAME, _IN_LABEL = char_set("._%+-'="), char_set("-_")
_FULL_STOP = ord("。")  # what a Chinese keyboard gives for a dot
_USUAL_ENDINGS = word_table(".com .cn .net .org .edu .gov 。com 。cn 。net 。org 。edu 。gov")
_ESCAPED_AMP = np.array(list(b"&amp;"), np.uint8)


def masked(screened: Screened) -> Texts:
    """A text with nothing to mask stays as it is. The others lose their markup too."""
    texts, flags, found, scratch = screened
    if not found & MAY_NEED_MASK:
        return texts
    stream, spans = memory.empty(texts.stream_size, np.uint8), np.zeros((len(flags), 2), np.int64)
    if not (size := _mask(texts, flags, scratch, stream, spans)):
        return texts
    room = texts.stream_size + len(_ESCAPED_AMP) * np.count_nonzero(stream[:size] == AMP)
    out, offsets = memory.empty(int(room), np.uint8), np.zeros_like(texts.offsets)
    _merge(texts, stream, spans, Texts(out, offsets))
    return Texts(out[: offsets[-1]], offsets)


@loop
def _mask(texts: Texts, flags: Array, scratch: Scratch, stream: Array, spans: Array) -> int:
    """Write the texts that change to `stream`, note their `spans` there, and return its size."""
    n = 0
    for row in range(len(flags)):
        if not flags[row] & MAY_NEED_MASK:
            continue
        size = write_stream(texts.data, texts.offsets[row : row + 2], SPARING_ADDRESSES, stream[n:])
        text, done = stream[n : n + size - 1], 0
        for block in range(0, len(text), len(scratch.marks)):
            for place in scratch.places[: find_candidates(text, block, scratch)]:
                at = block + place
                if at < done or is_short_number(text, at):
                    continue
                char = char_at(text, at)[0]
                if char == AT:
                    (start, stop), filler = _address_at(text, at), SPACE
                elif is_digit(char) and not is_digit(char_before(text, at)[0]):
                    start, stop, filler = at, end_of_number(text, at), ZERO
                else:
                    continue
                for i in range(start, stop):
                    text[i] = filler
                done = max(done, stop)
        if done:
            spans[row, 0], spans[row, 1], n = n, n + len(text), n + len(text)
    return n


@loop
def _address_at(stream: Array, at: int) -> tuple[int, int]:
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
    return start, (stop if start < at or _ends_as_usual(stream, stop) else 0)


@inner
def _end_of_domain(stream: Array, at: int) -> int:
    """After the last two or more letters that follow a dot, or 0.

    。 may as well end a sentence, so a domain with one needs a usual ending.
    """
    stop = n_dots = size = n_letters = 0
    has_full_stop = False
    while True:
        char, at = char_at(stream, at)
        if char in (DOT, _FULL_STOP) and size:
            n_dots, size, n_letters = n_dots + 1, 0, 0
            has_full_stop |= char == _FULL_STOP
        elif is_letter(char) or is_digit(char) or is_among(char, _IN_LABEL):
            size, n_letters = size + 1, n_letters + is_letter(char)
            sure = not has_full_stop or (
                not is_letter(char_at(stream, at)[0]) and _ends_as_usual(stream, at)
            )
            if n_dots and size == n_letters >= 2 and sure:
                stop = at
        else:
            return stop


@inner
def _ends_as_usual(stream: Array, stop: int) -> bool:
    return start_of_word(stream, stop, _USUAL_ENDINGS) >= 0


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
            copied = copy_and_find(piece, i, out, n, (AMP, LT))
            i, n = i + copied, n + copied
            if copied == SCAN_BYTES:
                continue
        if piece[i] == AMP:
            n = append(_ESCAPED_AMP, out, n)
        else:
            out[n] = SPACE if piece[i] == LT else piece[i]
            n += 1
        i += 1
    return n
