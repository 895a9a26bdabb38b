"""Converts terms between UTF-8 and the integer keys of a vocabulary.

core/texts.py defines the keys. Those of long words and bigrams hold the ids of other keys, so they
are renumbered when they move to another table.
"""

import numpy as np
from numpy import ndarray as Array

from termsieve.backends.cpu.hash_table import KeyTable, empty_table, intern, prefetch_key
from termsieve.backends.cpu.jit import i64, inner, loop
from termsieve.backends.cpu.jit.simd import AHEAD, load_four
from termsieve.core import memory
from termsieve.core.texts import (
    BIGRAMS,
    CHARS,
    GRAM,
    HEAD_BYTES,
    ID_MASK,
    LINK,
    LINK_BYTES,
    PAIR,
    POINT_MASK,
    Texts,
)
from termsieve.text.utf8 import SPACE, write_point


def key_table(keys: Array, room: int) -> KeyTable:
    """A table that gives `keys` their positions as ids. See `empty_table` for `room`."""
    table = empty_table(len(keys), room)
    absorb(table, keys, memory.empty(len(keys), np.int32))
    return table


# A word being spelt out is its key so far, the bits of it that are filled, and the bits it has.
Spelling = tuple[int, int, int]
EMPTY_WORD = (0, 0, 8 * HEAD_BYTES)


@inner
def append_byte(table: KeyTable, word: Spelling, byte: int) -> Spelling:
    key, filled, room = word
    if filled == room:
        # An UNKNOWN start makes the key negative, which no closed table holds.
        key, filled, room = LINK | intern(table, key) << 32, 0, 8 * LINK_BYTES
    return key | byte << filled, filled + 8, room


@loop
def absorb(table: KeyTable, keys: Array, ids: Array) -> None:
    """Add the keys of another table, in its order. `ids` gets their ids in this one."""
    for i in range(len(keys)):
        prefetch_key(table, keys[min(i + AHEAD, len(keys) - 1)])
        key = keys[i]
        if key >= LINK:
            key = LINK | i64(ids[key >> 32 & ID_MASK]) << 32 | key & 0xFFFFFFFF
        elif key >= PAIR:
            key = PAIR | i64(ids[key >> 30 & ID_MASK]) << 30 | ids[key & ID_MASK]
        ids[i] = intern(table, key)


@loop
def _intern_terms(
    table: KeyTable, data: Array, offsets: Array, features: Array, ids: Array
) -> None:
    for term in range(len(ids)):
        start, stop = offsets[term], offsets[term + 1]
        if features[term] == CHARS:
            key, shift = GRAM, 0
            while start < stop and shift < 42:
                size = 4 if data[start] >= 0xF0 else 3
                four = load_four(data, start)
                point = four & 0x7F >> size
                for k in range(1, size):
                    point = point << 6 | four >> 8 * k & 63
                key, shift, start = key | point << shift, shift + 21, start + size
            ids[term] = intern(table, key)
            continue
        word, first = EMPTY_WORD, -1
        for i in range(start, stop):
            if data[i] == SPACE and features[term] == BIGRAMS and first < 0:
                word, first = EMPTY_WORD, intern(table, word[0])
            else:
                word = append_byte(table, word, i64(data[i]))
        last = intern(table, word[0])
        ids[term] = last if first < 0 else intern(table, PAIR | first << 30 | last)


def keys_of(terms: Texts, features: Array) -> tuple[Array, Array]:
    """The keys of a vocabulary that holds these terms, and the id of each term."""
    table = key_table(np.empty(0, np.int64), len(terms.data) // LINK_BYTES + 3 * terms.n_texts)
    ids = np.empty(terms.n_texts, np.int32)
    _intern_terms(table, np.pad(terms.data, (0, 4)), terms.offsets, features, ids)
    return table.used_keys().copy(), ids


@inner
def _spell_word(keys: Array, key: int, out: Array, end: int) -> int:
    """Write a word so that it ends at `end`, if `out` is not empty. Return where it starts."""
    while True:
        packed = key & 0xFFFFFFFF if key >= LINK else key
        for k in range(HEAD_BYTES - 1, -1, -1):
            if packed >> 8 * k:
                end -= 1
                if len(out):
                    out[end] = packed >> 8 * k & 0xFF
        if key < LINK:
            return end
        key = keys[key >> 32 & ID_MASK]


@loop
def _spell(keys: Array, ids: Array, offsets: Array, out: Array) -> None:
    """With an empty `out`, fill `offsets`; otherwise write the terms where those say."""
    for i in range(len(ids)):
        key, start, end = keys[ids[i]], offsets[i], offsets[i + 1]
        if GRAM <= key < PAIR:
            size = 0
            for point in (key & POINT_MASK, key >> 21 & POINT_MASK):
                if point and len(out):
                    write_point(point, out, start + size)
                size += 3 * (point > 0) + (point > 0xFFFF)
        elif PAIR <= key < LINK:
            gap = _spell_word(keys, keys[key & ID_MASK], out, end) - 1
            if len(out):
                out[gap] = SPACE
            size = end - _spell_word(keys, keys[key >> 30 & ID_MASK], out, gap)
        else:
            size = end - _spell_word(keys, key, out, end)
        offsets[i + 1] = start + size


def spell(keys: Array, ids: Array) -> Texts:
    """The UTF-8 of the terms with these ids. A bigram has a space between its words."""
    ids = ids.astype(np.int64)
    offsets = np.zeros(len(ids) + 1, np.int64)
    _spell(keys, ids, offsets, np.empty(0, np.uint8))
    data = np.empty(offsets[-1], np.uint8)
    _spell(keys, ids, offsets, data)
    return Texts(data, offsets)
