"""One pass over raw texts that finds the few which need rewriting, and the first rewrites.

Most texts have nothing invisible, no accent to compose and nothing to mask. A vectorised loop marks
the bytes at which any of those could start, and only these candidates are examined. The loops that
rewrite a text run, and are compiled, only once one needs them.
"""

import unicodedata
from html.entities import html5
from string import ascii_letters
from typing import NamedTuple

import numpy as np
from numpy import ndarray as Array

from termsieve.backends.cpu.jit import i64, inner, loop, u64
from termsieve.core import memory
from termsieve.core.matrices import offsets_of
from termsieve.core.texts import LONG_NUMBER, Texts
from termsieve.text.characters import INVISIBLE, INVISIBLE_RANGES
from termsieve.text.digit_groups import (
    LONGEST_GAP,
    char_at,
    gap_at,
    group_at,
    is_digit,
    starts_date,
)
from termsieve.text.markup import read_entity
from termsieve.text.utf8 import AMP, AT, HASH, LT, NINE, SPACE, ZERO, append, find_all, read_point

HAS_INVISIBLE, HAS_COMBINING, MAY_NEED_MASK = 1, 2, 4  # the flags of a text

_BLOCK_BYTES = 1 << 13  # marked at a time, so that the marks stay in the first-level cache
_FIRSTS, _LASTS = np.array(INVISIBLE_RANGES).T.copy()
_NAMES = sorted(name for name, value in html5.items() if value in INVISIBLE and name[-1] == ";")
_ENTITIES = np.array([list(f"&{name}".encode().ljust(32, b"\0")) for name in _NAMES], np.uint8)
_H, _N, _T, _W = b"hntw"
# Bytes that end a row of digit groups: those that lead Han, and letters that start no link.
_ENDS_ROW = np.isin(np.arange(256), [*range(0xE4, 0xEA), *b",%:", *ascii_letters.encode()])
_MAY_START_MARKUP = np.isin(np.arange(256), [*b"&<hHwW"])
_ENDS_ROW[_MAY_START_MARKUP] = False


class Scratch(NamedTuple):
    """For `find_candidates`."""

    marks: Array
    places: Array

    @classmethod
    def for_bytes(cls, n_bytes: int) -> "Scratch":
        size = min(n_bytes + 1, _BLOCK_BYTES)
        return cls(np.empty(size, np.uint8), np.empty(size, np.int64))


class Screened(NamedTuple):
    texts: Texts
    flags: Array  # by text
    found: int  # the flags of all texts together
    scratch: Scratch


def screen(texts: Texts) -> Screened:
    flags, scratch = np.zeros(texts.n_texts, np.uint8), Scratch.for_bytes(len(texts.data))
    return Screened(texts, flags, _screen(texts, scratch, flags), scratch)


def as_seen(texts: Texts, *, compose: bool = True) -> Screened:
    """The texts without invisible characters or their entities, and with accents composed.

    They are not copied if there is nothing to change.
    """
    seen = screen(texts)
    for _ in range(2):  # one may have stood inside an entity
        if seen.found & HAS_INVISIBLE:
            out = Texts(memory.empty(texts.stream_size, np.uint8), np.zeros_like(texts.offsets))
            found = _copy_visible(seen.texts, seen.flags, seen.scratch, out)
            seen = seen._replace(texts=out.trimmed(), found=found)
    if compose and seen.found & HAS_COMBINING:
        return seen._replace(texts=_composed(seen.texts, seen.flags & HAS_COMBINING))
    return seen


@loop
def find_candidates(data: Array, start: int, scratch: Scratch) -> int:
    """List the candidates in a block of `data`, counting from its `start`. Returns their number.

    They are a first digit or an @ in either width, an entity other than &nbsp, and the lead bytes
    of invisible and combining characters. Han and its punctuation are not marked.
    """
    block = data[start : start + len(scratch.marks)]
    marks = scratch.marks[: len(block)]
    for i in range(len(block) - 3):  # LLVM vectorises this only while it has no branch
        before, a, b, c = block[i], block[i + 1], block[i + 2], block[i + 3]
        in_2000s = (b == 0x81) | (b == 0x80) & ((c >= 0x8B) & (c <= 0x8F) | (c >= 0xAA))
        marks[i + 1] = (
            (a >= ZERO) & (a <= NINE) & ((before < ZERO) | (before > NINE))
            | (a == AT)
            | (a == AMP) & (b != _N)
            | (a == 0xC2) & (b == 0xAD)
            | (a >= 0xCC) & (a <= 0xCD)
            | (a >= 0xD8) & (a <= 0xE1)
            | (a == 0xE2) & in_2000s
            | (a == 0xE3) & ((b == 0x85) | (b == 0x82) & (c >= 0x99) & (c <= 0x9A))
            | (a >= 0xEF) & ((b != 0xBC) | (c >= 0x90) & (c <= 0x99) | (c == 0xA0))
        )
    marks[0] = marks[len(block) - 1] = marks[max(len(block) - 2, 0)] = 1  # they lack a neighbour
    return find_all(marks, 1, scratch.places)


@inner
def is_short_number(text: Array, at: int) -> bool:
    """A quick test that settles most digits: their row ends too soon to hold anything to mask."""
    if not is_digit(i64(text[u64(at)])):
        return False
    for k in range(at + 1, min(at + LONG_NUMBER + 1, len(text))):
        if _ENDS_ROW[text[u64(k)]] | _MAY_START_MARKUP[text[u64(k)]]:
            return _ENDS_ROW[text[u64(k)]]
    return False


@loop
def _screen(texts: Texts, scratch: Scratch, flags: Array) -> int:
    """Set each text's flags, and return them all together."""
    data, offsets = texts.data[: texts.offsets[len(flags)]], texts.offsets
    row = found = done = 0  # up to `done`, there is nothing more to learn about masking
    for start in range(offsets[0], len(data), len(scratch.marks)):
        for place in scratch.places[: find_candidates(data, start, scratch)]:
            at = start + place
            if is_short_number(data, at):
                continue
            while offsets[row + 1] <= at:
                row += 1
            text, flag = data[: offsets[row + 1]], 0
            if data[at] == AMP or data[at] >= 0xC2:
                flag = _flag_of_char(text, at)
            if at >= done:
                done = _skip_unmasked(text, at)
                if done < 0:
                    flag, done = flag | MAY_NEED_MASK, len(text)
            flags[row] |= flag
            found |= flag
    for row in range(1, len(flags)):  # a first digit right after another text's last is not marked
        at = offsets[row]
        if 0 < at < len(data) and is_digit(i64(data[at - 1])):
            flag = MAY_NEED_MASK * (_skip_unmasked(data[: offsets[row + 1]], at) < 0)
            flags[row] |= flag
            found |= flag
    return found


@inner
def _flag_of_char(text: Array, at: int) -> int:
    """Combining characters are accents, Hangul vowels and kana marks that stand apart."""
    if _end_of_invisible(text, at, len(text)):
        return HAS_INVISIBLE
    point = read_point(text, at, len(text))[0]
    combines = 0x300 <= point < 0x370 or 0x1161 <= point < 0x1200 or 0x3099 <= point <= 0x309A
    return HAS_COMBINING * combines


@loop
def _skip_unmasked(text: Array, at: int) -> int:
    """How far from `at` there is nothing to mask, or -1 if there may be something."""
    char, after = char_at(text, at)
    if not is_digit(char):
        return -1 if char == AT or (char == AMP and char_at(text, after)[0] == HASH) else at
    start, n_digits, gap = at, 0, 1
    while gap:
        group = group_at(text, at)
        n_digits, (gap, at) = n_digits + group.size, gap_at(text, group.stop)
        if n_digits >= LONG_NUMBER and group.stop - start > n_digits:  # not ASCII digits alone
            return start + 1 if starts_date(text, start) else -1
    return -1 if _may_join_groups(text, at) else group.stop


@inner
def _may_join_groups(text: Array, at: int) -> bool:
    """Whether a tag, an entity or a link is at `at`, which may become a gap between two groups."""
    if at + 1 >= len(text):
        return False
    if text[at] != AMP:
        first, second = text[at] | 0x20, text[at + 1] | 0x20
        return text[at] == LT or (first == _H and second == _T) or first == second == _W
    for _ in range(LONGEST_GAP + 1):
        if at + 1 < len(text) and text[at] == AMP and text[at + 1] != HASH:
            at = read_entity(text, at, len(text))[1]
        elif at < len(text) and text[at] <= SPACE:
            at += 1
        else:
            return at < len(text) and not _ENDS_ROW[text[at]]
        if not at:
            break
    return False


@loop
def _end_of_invisible(data: Array, at: int, stop: int) -> int:
    """The end of the invisible character or entity at `at`, or 0."""
    if data[at] != AMP:
        point, end = read_point(data, at, stop)
    elif at + 1 < stop and data[at + 1] == HASH:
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
def _copy_visible(texts: Texts, flags: Array, scratch: Scratch, out: Texts) -> int:
    """Copy the texts without their invisible characters, and screen those that change again."""
    n = found = 0
    for row in range(len(flags)):
        text, done = texts.data[texts.offsets[row] : texts.offsets[row + 1]], 0
        for start in range(0, len(text) * (flags[row] & HAS_INVISIBLE), len(scratch.marks)):
            for place in scratch.places[: find_candidates(text, start, scratch)]:
                end = _end_of_invisible(text, start + place, len(text))
                if end:
                    n, done = append(text[done : start + place], out.data, n), end
        n = out.offsets[row + 1] = append(text[done:], out.data, n)
        if done:
            flags[row] = 0
            _screen(Texts(out.data, out.offsets[row : row + 2]), scratch, flags[row : row + 1])
        found |= flags[row]
    return found


def _composed(texts: Texts, chosen: Array) -> Texts:
    """With the chosen texts in Unicode's form NFC."""
    (data, offsets), parts, done = texts, [], texts.offsets[0]
    sizes = np.diff(offsets)
    for row in np.flatnonzero(chosen):
        text = data[offsets[row] : offsets[row + 1]].tobytes().decode(errors="surrogateescape")
        new = unicodedata.normalize("NFC", text).encode(errors="surrogateescape")
        parts += [data[done : offsets[row]], np.frombuffer(new, np.uint8)]
        sizes[row], done = len(new), offsets[row + 1]
    return Texts(np.concatenate([*parts, data[done : offsets[-1]]]), offsets_of(sizes))
