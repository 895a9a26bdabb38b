"""Rewrites raw texts on the host, before either device counts them.

`Rewriting` applies the steps that the options choose. `with_openings` then makes the feature
`lead`: it puts a long text's openings before it, so that their terms count again, since news and
descriptions say first what they are about.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow as pa
from numpy import ndarray as Array

from termsieve.backends.cpu.jit import inner, loop
from termsieve.core import memory
from termsieve.core.errors import TermsieveError
from termsieve.core.texts import END_BYTE, Texts
from termsieve.io.arrow import compute, from_arrow, from_strings, strings, to_arrow, within_limit
from termsieve.text.characters import FULL_WIDTH, INVISIBLE
from termsieve.text.markup import stream_of
from termsieve.text.masking import masked
from termsieve.text.screening import as_seen, screen
from termsieve.text.utf8 import SPACE, append

_WRAPPED_HAN = r"(\p{Han})[ \t]*\r?\n(\p{Han})"  # an indent or a blank line starts a paragraph
_HYPHENATED = r"([A-Za-z])-[ \t]*\r?\n[ \t]*([a-z])"
_WIDE_LETTERS = re.compile("[Ａ-Ｚａ-ｚ]+")
_ALPHANUMERIC = np.array([bytes([byte]).isalnum() for byte in range(256)])
_LONGEST_WORD = 50
# In a pattern: quoted text, an escape, a class or any one character.
_PATTERN_PART = re.compile(r"\\Q.*?(?:\\E|$)|\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^]])*\]|.", re.DOTALL)

Patterns = str | Sequence[str] | None

LEAD = "lead"
_OPENINGS = (50, 150, 450)  # in bytes, which carry about as much in Chinese as in English
_PARTS = 4  # an opening counts only in a text over so many times as long
_SHORT, _ENOUGH = _PARTS * _OPENINGS[0], _PARTS * _OPENINGS[-1] + 1
# The devices strip markup from the openings once more, so what could start any is made a blank.
_BLANK = np.array([byte <= SPACE or byte in b"<&" for byte in range(256)])
_IN_WORD = np.array([bytes([byte]).isalnum() or 0xC2 <= byte < 0xE0 for byte in range(256)])


@dataclass(frozen=True, kw_only=True)
class Rewriting:
    """The steps, in the order that they apply. Invisible characters go before them all."""

    strip: Patterns = ()  # kept as a tuple
    join_lines: bool = False
    mask: bool = True  # also composes accents; no option, and off only in what 0.1 stored
    simplify: bool = False
    stem: bool = False

    def __post_init__(self) -> None:
        given = self.strip if isinstance(self.strip, list | tuple) else [self.strip or ""]
        if not all(isinstance(pattern, str) for pattern in given):
            raise TermsieveError(
                f"Give --strip as a pattern or a list of them, not {self.strip!r}."
            )
        object.__setattr__(self, "strip", tuple(filter(None, given)))
        for pattern in self.strip or ():
            try:
                _replace(from_strings([" "]), pattern, "")
            except (pa.ArrowInvalid, UnicodeError) as error:
                raise TermsieveError(
                    f"Cannot use --strip {pattern!r}. {error}. The syntax is RE2's, which has no "
                    "look-around or back-references."
                ) from None

    def respell(self, words: list[str]) -> list[str]:
        """Stop words or dictionary entries as a rewritten text would spell them."""
        if not (self.simplify or self.stem):
            return words
        return to_arrow(self._respell(words)).to_pylist()

    def rewritten(self, texts: Texts) -> Texts:
        """The same texts in the same order."""
        within_limit(texts, 3 if self.stem or self.simplify else 1)
        seen = as_seen(texts, compose=self.mask)
        texts = seen.texts
        for pattern in self.strip or ():
            texts = _replace(texts, _visible_pattern(pattern), "")
        if self.join_lines:
            # Twice, since a line of one character is used up by the match before it.
            for pattern in (_HYPHENATED, _WRAPPED_HAN, _WRAPPED_HAN):
                texts = _replace(texts, pattern, r"\1\2")
        if self.mask:
            texts = masked(seen if texts is seen.texts else screen(texts))
        if self.simplify or self.stem:
            # Markup goes first, or <table> would become <tabl>. The devices strip it once more,
            # so what is left is escaped.
            texts = self._respell(_without_markup(texts))
            texts = _replace(_replace(texts, "&", "&amp;"), "<", "&lt;")
        return texts

    def _respell(self, texts: list[str]) -> Texts:
        if self.simplify:
            texts = list(map(_simplifier().convert, texts))
        if not self.stem:
            return from_strings(texts)
        narrow = (_WIDE_LETTERS.sub(lambda run: run[0].translate(FULL_WIDTH), t) for t in texts)
        return _stem(from_strings(narrow))


def _visible_pattern(pattern: str) -> str:
    """Without the invisible characters that were pasted in with a word, as the texts now are."""
    parts = _PATTERN_PART.findall(pattern)
    is_text = [len(part) == 1 and (part.isalnum() or not part.isascii()) for part in parts]
    seen = []
    for of_text, run in groupby(zip(is_text, parts, strict=True), itemgetter(0)):
        chars = [part for _, part in run]
        in_word = of_text and not INVISIBLE.issuperset(chars)
        seen += ["(?:)" if in_word and char in INVISIBLE else char for char in chars]
    return "".join(seen)


def _replace(texts: Texts, pattern: str, replacement: str) -> Texts:
    options = {"pattern": pattern, "replacement": replacement}
    return from_arrow(compute("replace_substring_regex", to_arrow(texts), **options))


def _without_markup(texts: Texts) -> list[str]:
    stream = stream_of(texts)[0].tobytes()
    cleaned = stream.replace(b"\0", b" ").split(bytes([END_BYTE]))[:-1]
    return [text.decode(errors="replace") for text in cleaned]


@cache
def _simplifier() -> Any:
    import opencc

    return opencc.OpenCC("t2s")


def _stem(texts: Texts) -> Texts:
    """Cut into words and gaps, stem each distinct word once, and put the pieces together again."""
    import Stemmer

    data = texts.data
    in_word = _ALPHANUMERIC[data]
    leads = np.flatnonzero((data >= 0xC3) & (data < 0xE0))  # letters of two bytes, as in "écoles"
    in_word[leads] = in_word[leads + 1] = True
    is_cut = np.zeros(len(data) + 1, np.bool_)
    is_cut[1:-1], is_cut[texts.offsets] = in_word[1:] != in_word[:-1], True
    cuts = np.flatnonzero(is_cut)
    pieces = compute("dictionary_encode", to_arrow(Texts(data, cuts)))
    stemmer = Stemmer.Stemmer("english", 0)  # threads may not share one
    stems = strings([_stem_word(piece, stemmer) for piece in pieces.dictionary.to_pylist()])
    stemmed = from_arrow(compute("take", stems, pieces.indices))
    return Texts(stemmed.data, stemmed.offsets[np.searchsorted(cuts, texts.offsets)])


def _stem_word(word: str, stemmer: Any) -> str:
    """The stem, in the word's own case: dictionary entries such as T恤 depend on it."""
    if not (word.isascii() and word.isalpha()) or len(word) > _LONGEST_WORD:
        return word
    stem = stemmer.stemWord(word.lower())
    return "".join(old if old.lower() == new else new for old, new in zip(word, stem, strict=False))


def with_openings(texts: Texts, *, apart: bool = False) -> Texts:
    """With `apart`, each text's openings are a text of their own, which may be empty."""
    if len(texts.data) <= _SHORT or np.diff(texts.offsets).max(initial=0) <= _SHORT:
        return Texts(texts.data, texts.offsets.repeat(2)[:-1]) if apart else texts
    stream, ends = stream_of(texts)
    room = texts.stream_size * 3 // 2  # the openings are less than half of a text
    data, offsets = memory.empty(room, np.uint8), np.zeros(2 * texts.n_texts + 1, np.int64)
    _write_openings(texts.data, texts.offsets, stream, ends, data, offsets)
    return Texts(data[: offsets[-1]], offsets if apart else offsets[::2].copy())


@loop
def _write_openings(
    data: Array, offsets: Array, stream: Array, ends: Array, out: Array, out_offsets: Array
) -> None:
    n = start = 0
    for text in range(len(ends)):
        cleaned = stream[start : ends[text]]
        length = _squeeze(cleaned)
        for size in _OPENINGS:
            if length > _PARTS * size:
                n = append(cleaned[: _word_boundary(cleaned, size)], out, n)
                out[n] = SPACE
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
            text[n] = SPACE
            n, after_blank = n + 1, False
        text[n] = byte
        n += 1
        if n >= _ENOUGH:
            break
    return n


@inner
def _word_boundary(text: Array, size: int) -> int:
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
