"""Texts as a reader sees them, which comes before all other steps.

Invisible characters go, whether they are written out or as entities, and a letter followed by its
accent becomes the one character that it looks like.

What each Unicode character is to us: how it folds, and whether it can be part of a term.
"""

import unicodedata
from functools import cache
from html.entities import html5
from itertools import pairwise

import numpy as np
from numpy import ndarray as Array
from numpy.typing import NDArray

from termsieve.backends.cpu.jit import i64, inner, loop
from termsieve.core import memory
from termsieve.core.archive import cached_arrays
from termsieve.core.texts import CONTENT, DIGIT, HAN, MAX_POINT, STICKY, WORDLIKE, Texts
from termsieve.text.markup import read_entity
from termsieve.text.scan import append, marked_places, read_point

# Unicode's format characters (Cf) and default-ignorable code points, whatever Python's version.
INVISIBLE_RANGES = [
    (0x00AD, 0x00AD),  # soft hyphen
    (0x034F, 0x034F),  # grapheme joiner
    *[(0x0600, 0x0605), (0x061C, 0x061C), (0x06DD, 0x06DD)],  # Arabic and Syriac marks
    *[(0x070F, 0x070F), (0x0890, 0x0891), (0x08E2, 0x08E2)],
    (0x115F, 0x1160),  # Hangul fillers, as are 3164 and FFA0
    (0x17B4, 0x17B5),  # Khmer inherent vowels
    (0x180B, 0x180F),  # Mongolian selectors
    *[(0x200B, 0x200F), (0x202A, 0x202E), (0x2060, 0x206F)],  # zero widths, joiners, direction
    (0x3164, 0x3164),
    (0xFE00, 0xFE0F),  # variation selectors
    (0xFEFF, 0xFEFF),  # byte-order mark
    (0xFFA0, 0xFFA0),
    (0xFFF0, 0xFFFB),  # annotation marks
    *[(0x110BD, 0x110BD), (0x110CD, 0x110CD), (0x13430, 0x1343F)],  # Kaithi, hieroglyphs
    *[(0x1BCA0, 0x1BCA3), (0x1D173, 0x1D17A)],  # shorthand, music
    (0xE0000, 0xE0FFF),  # tags, and more variation selectors
]
INVISIBLE = frozenset(chr(p) for first, last in INVISIBLE_RANGES for p in range(first, last + 1))

_FIRSTS, _LASTS = np.array(INVISIBLE_RANGES).T.copy()
_NAMES = sorted(name for name, value in html5.items() if value in INVISIBLE and name[-1] == ";")
_ENTITIES = np.array([list(f"&{name}".encode().ljust(32, b"\0")) for name in _NAMES], np.uint8)
_AMP, _HASH, _N = b"&#n"


def as_seen(texts: Texts, *, compose: bool = True) -> Texts:
    """The very same texts, if they have nothing invisible and nothing to compose."""
    combining = np.zeros(texts.n_texts, np.bool_)
    if (once := _cut_out(texts, combining)) is not texts:
        texts = _cut_out(once, combining)  # one may have stood inside an entity
    return _composed(texts, combining) if compose and np.count_nonzero(combining) else texts


def _cut_out(texts: Texts, combining: Array) -> Texts:
    data, offsets = texts.trimmed()
    starts = marked_places(_mark_invisibles, data)
    stops = np.empty_like(starts)
    if not (n := _find(data, offsets, starts, stops, combining)):
        return texts
    out = memory.empty(len(data), np.uint8)
    return Texts(out[: _copy_the_rest(data, starts[:n], stops[:n], out, offsets)], offsets)


def _composed(texts: Texts, chosen: Array) -> Texts:
    """With the chosen texts in Unicode's form NFC."""
    parts = [texts.data[start:stop].tobytes() for start, stop in pairwise(texts.offsets.tolist())]
    for row in np.flatnonzero(chosen):
        text = unicodedata.normalize("NFC", parts[row].decode(errors="surrogateescape"))
        parts[row] = text.encode(errors="surrogateescape")
    return Texts(np.frombuffer(b"".join(parts), np.uint8), np.cumsum([0, *map(len, parts)]))


@loop
def _mark_invisibles(window: Array, marks: Array) -> None:
    """Han, its punctuation and &nbsp, which are common, go unmarked."""
    for i in range(len(marks)):
        a, b, c = window[i + 1], window[i + 2], window[i + 3]
        in_2000s = (b == 0x81) | (b == 0x80) & ((c >= 0x8B) & (c <= 0x8F) | (c >= 0xAA))
        marks[i] = (
            (a == _AMP) & (b != _N)
            | (a == 0xC2) & (b == 0xAD)
            | (a >= 0xCC) & (a <= 0xCD)
            | (a >= 0xD8) & (a <= 0xE1)
            | (a == 0xE2) & in_2000s
            | (a == 0xE3) & ((b == 0x85) | (b == 0x82) & (c >= 0x99) & (c <= 0x9A))
            | (a >= 0xEF) & (b != 0xBC)
        )


@loop
def _find(data: Array, offsets: Array, starts: Array, stops: Array, combining: Array) -> int:
    """Keep the `starts` of invisible characters, fill their `stops`, and count them.

    `combining` gets the texts with an accent, a Hangul vowel or a kana's mark that stands apart.
    """
    n = text = 0
    for at in starts:
        while offsets[text + 1] <= at:
            text += 1
        end = _end_of_invisible(data, i64(at), offsets[text + 1])
        if end:
            starts[n], stops[n] = at, end
            n += 1
        elif data[at] >= 0xCC:
            point = read_point(data, i64(at), offsets[text + 1])[0]
            if 0x300 <= point < 0x370 or 0x1161 <= point < 0x1200 or 0x3099 <= point <= 0x309A:
                combining[text] = True
    return n


@inner
def _end_of_invisible(data: Array, at: int, stop: int) -> int:
    if data[at] != _AMP:
        point, end = read_point(data, at, stop)
    elif at + 1 < stop and data[at + 1] == _HASH:
        point, end = read_entity(data, at, stop)
    else:
        for row in range(len(_ENTITIES)):
            k = 1
            while at + k < stop and _ENTITIES[row, k] and data[at + k] == _ENTITIES[row, k]:
                k += 1
            if not _ENTITIES[row, k]:
                return at + k
        return 0
    for k in range(len(_LASTS)):
        if point <= _LASTS[k]:
            return end if point >= _FIRSTS[k] else 0
    return 0


@loop
def _copy_the_rest(data: Array, starts: Array, stops: Array, out: Array, offsets: Array) -> int:
    """Move the offsets to match, and return the new size."""
    n = done = k = 0
    for text in range(1, len(offsets)):
        while k < len(starts) and starts[k] < offsets[text]:
            n, done, k = append(data[done : starts[k]], out, n), stops[k], k + 1
        offsets[text] -= done - n
    return append(data[done:], out, n)


# Han and emoji go by range, so that the newest of them work under any version of Python.
HAN_RANGES = [(0x3007, 0x3007), (0x3400, 0x4DBF), (0x4E00, 0x9FFF), (0xF900, 0xFAFF)]
HAN_RANGES += [(0x20000, 0x3FFFF)]
EMOJI_RANGES = [(0x2300, 0x23FF), (0x2600, 0x27BF), (0x2B00, 0x2BFF), (0x1F000, 0x1F3FA)]
EMOJI_RANGES += [(0x1F400, 0x1FAFF)]

FULL_WIDTH = {point: point - 0xFEE0 for point in range(0xFF01, 0xFF5F)}

_LETTER_CATEGORIES = {"Lu", "Ll", "Lt", "Lm", "Lo", "Mn", "Mc", "Nd", "Nl"}
_VARIATION_SELECTORS = slice(0xFE00, 0xFE10)
_SURROGATES = slice(0xD800, 0xE000)
_LAST_LETTER = 0x1FFFF


def normalize(word: str) -> str:
    """A word as it would be spelt as a term: half-width, and in lower case."""
    return "".join(char.lower()[0] for char in word.translate(FULL_WIDTH))


def visible(word: str) -> str:
    """A word without its invisible characters, as raw texts are read."""
    return word if INVISIBLE.isdisjoint(word) else "".join(c for c in word if c not in INVISIBLE)


def _build_raw_table() -> dict[str, NDArray[np.uint32]]:
    chars = np.arange(MAX_POINT + 1, dtype=np.uint32)
    for point in range(_LAST_LETTER):
        char = chr(point)
        if unicodedata.category(char) in _LETTER_CATEGORIES:
            flags = CONTENT | WORDLIKE | (DIGIT * char.isdigit() if char.isascii() else STICKY)
            chars[point] = ord(char.lower()[0]) | flags
    chars[_VARIATION_SELECTORS] = 0
    for ranges, flags in ((HAN_RANGES, CONTENT | HAN), (EMOJI_RANGES, CONTENT)):
        for first, last in ranges:
            chars[first : last + 1] = np.arange(first, last + 1) | flags
    chars[list(FULL_WIDTH)] = chars[list(FULL_WIDTH.values())]
    return {"chars": chars}


@cache
def raw_text_table(*, emoji: bool = True) -> NDArray[np.uint32]:
    """The char for each code point of raw text."""
    if emoji:
        return cached_arrays("chars", [unicodedata.unidata_version], _build_raw_table)["chars"]
    chars = raw_text_table().copy()
    for first, last in EMOJI_RANGES:
        chars[first : last + 1] = 0
    return chars


@cache
def segmented_text_table() -> NDArray[np.uint32]:
    """The char for each code point of segmented text, where only white space and NUL separate."""
    chars = np.arange(MAX_POINT + 1, dtype=np.uint32)
    chars |= CONTENT | WORDLIKE | STICKY
    for first, last in HAN_RANGES:
        chars[first : last + 1] |= HAN
    chars[[point for point in range(0x3001) if chr(point).isspace()]] = 0
    chars[0] = chars[_SURROGATES] = 0
    return chars
