"""The tables that say how each Unicode character folds, and whether it can be part of a term.

core/texts.py defines their entries, which are called chars.
"""

import unicodedata
from functools import cache

import numpy as np
from numpy.typing import NDArray

from termsieve.core.archive import cached_arrays
from termsieve.core.texts import CONTENT, DIGIT, HAN, MAX_POINT, STICKY, WORDLIKE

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


@cache
def raw_text_table(*, emoji: bool = True) -> NDArray[np.uint32]:
    """The char for each code point of raw text."""
    if emoji:
        return cached_arrays("chars", [unicodedata.unidata_version], _build_raw_table)["chars"]
    chars = raw_text_table().copy()
    for first, last in EMOJI_RANGES:
        chars[first : last + 1] = 0
    return chars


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
def segmented_text_table() -> NDArray[np.uint32]:
    """The char for each code point of segmented text, where only white space and NUL separate."""
    chars = np.arange(MAX_POINT + 1, dtype=np.uint32)
    chars |= CONTENT | WORDLIKE | STICKY
    for first, last in HAN_RANGES:
        chars[first : last + 1] |= HAN
    chars[[point for point in range(0x3001) if chr(point).isspace()]] = 0
    chars[0] = chars[_SURROGATES] = 0
    return chars


def normalize(word: str) -> str:
    """A word as it would be spelt as a term: half-width, and in lower case."""
    return "".join(char.lower()[0] for char in word.translate(FULL_WIDTH))


def visible(word: str) -> str:
    """A word without its invisible characters, as raw texts are read."""
    return word if INVISIBLE.isdisjoint(word) else "".join(c for c in word if c not in INVISIBLE)
