"""Tokens to term ids, and term ids to rows of counts.

A *list* holds the ids of one kind of feature, text after text, with ROW_END after each text.
"""

from numpy import ndarray as Array

from termsieve.devices.cpu.jit import i64, inner, loop, u64
from termsieve.devices.cpu.jit.simd import AHEAD, prefetch
from termsieve.devices.cpu.keys import BLANK, KeyTable, append_byte, expect_key, intern
from termsieve.devices.cpu.utf8 import encode
from termsieve.devices.text_format import (
    CONTENT,
    DIGIT,
    DROPPED,
    GRAM,
    HAN,
    LONG_NUMBER,
    PAIR,
    POINT_MASK,
    ROOT,
    STICKY,
    TEXT_END,
    UNKNOWN,
    WORDLIKE,
)

ROW_END = -3
NOT_CACHED = -4


@inner
def _unless_stopped(term: int, stopped: Array) -> int:
    return DROPPED if 0 <= term < len(stopped) and stopped[u64(term)] else term


@inner
def _word_id(
    table: KeyTable, chars: Array, start: int, stop: int, number_id: int
) -> tuple[int, int]:
    """A token's id, and the flags of all its chars."""
    flags = digits = 0
    for i in range(start, stop):
        flags |= chars[u64(i)]
        digits = (digits + 1) * (chars[u64(i)] & DIGIT != 0)
        if digits == LONG_NUMBER:
            return number_id, flags
    if not flags & CONTENT:
        return (ROW_END if flags & TEXT_END else DROPPED), flags
    word = BLANK
    for i in range(start, stop):
        packed = encode(chars[u64(i)] & POINT_MASK)[0]
        while packed:
            word = append_byte(table, word, packed & 0xFF)
            packed >>= 8
    return intern(table, word[0]), flags


@loop
def list_words(
    table: KeyTable,
    chars: Array,
    starts: Array,
    nodes: Array,
    stopped: Array,
    number_id: int,
    cache: Array,
    tokens: Array,
    out: Array,
) -> int:
    """List the words, and return the list's length.

    `cache` holds the id for each trie slot seen so far, so most Chinese words are never hashed.
    """
    n_tokens = before = 0
    for i in range(len(chars)):
        char = i64(chars[i])
        stuck = (char & before & WORDLIKE != 0) & ((char | before) & STICKY != 0)
        tokens[u64(n_tokens)] = i
        n_tokens += starts[i] & ~stuck
        before = char
    tokens[n_tokens] = len(chars)
    n = 0
    for token in range(n_tokens):
        prefetch(cache, nodes[tokens[min(token + AHEAD, n_tokens - 1)]])
        start = tokens[token]
        node = i64(nodes[start])
        # All uncoded chars share a slot, which can only speak for those without a flag.
        node *= (node != ROOT) | (chars[start] <= POINT_MASK)
        term = i64(cache[u64(node)])
        if term == NOT_CACHED:
            term, flags = _word_id(table, chars, start, tokens[token + 1], number_id)
            term = _unless_stopped(term, stopped)
            if node and not flags & WORDLIKE:  # a wordlike end may stick to a neighbour
                cache[node] = term
        out[u64(n)] = term
        n += term != DROPPED
    return n


@loop
def list_bigrams(table: KeyTable, words: Array, out: Array) -> int:
    """List the pairs of consecutive words, and return the list's length."""
    n, before = 0, ROW_END
    for word in words:
        if word == ROW_END:
            out[n] = ROW_END
            n += 1
        elif before != ROW_END:
            known = before != UNKNOWN and word != UNKNOWN
            out[n] = intern(table, PAIR | before << 30 | word) if known else UNKNOWN
            n += 1
        before = i64(word)
    return n


@loop
def list_chars(table: KeyTable, chars: Array, stopped: Array, keys: Array, out: Array) -> int:
    """List the Han characters and their pairs, and return the list's length."""
    n_keys = 0
    for i in range(len(chars)):
        char, after = i64(chars[i]), i64(chars[min(i + 1, len(chars) - 1)])
        keys[u64(n_keys)] = (GRAM | char & POINT_MASK) * (char & HAN != 0)
        n_keys += char & (HAN | TEXT_END) != 0
        keys[u64(n_keys)] = GRAM | (after & POINT_MASK) << 21 | char & POINT_MASK
        n_keys += char & after & HAN != 0
    n = 0
    for i in range(n_keys):
        expect_key(table, keys, i)
        term = _unless_stopped(intern(table, keys[i]), stopped) if keys[i] else ROW_END
        out[u64(n)] = term
        n += term != DROPPED
    return n


@loop
def tally(
    lists: Array,
    cursors: Array,
    entry_of: Array,
    row_ends: Array,
    indices: Array,
    counts: Array,
    lengths: Array,
) -> int:
    """Count each text's terms, in order of first occurrence, and return the number of entries.

    The lists start at `cursors`. `entry_of`, by id, is all zeros before and after. `lengths` gets
    each text's number of terms, unknown ones included.
    """
    n = 0
    for row in range(len(lengths)):
        row_start, length = n, 0
        for feature in range(len(cursors)):
            i = cursors[feature]
            while lists[u64(i)] != ROW_END:
                prefetch(entry_of, lists[u64(min(i + AHEAD, len(lists) - 1))])
                term = lists[u64(i)]
                if term != UNKNOWN:
                    entry = i64(entry_of[u64(term)])  # one past its position
                    new = entry <= row_start
                    counts[u64(n)] = 0
                    n += new
                    entry += new * (n - entry)
                    entry_of[u64(term)] = entry
                    indices[u64(entry - 1)] = term
                    counts[u64(entry - 1)] += 1
                i += 1
            length += i - cursors[feature]
            cursors[feature] = i + 1
        row_ends[row], lengths[row] = n, length
    for term in indices[:n]:
        entry_of[u64(term)] = 0
    return n


@loop
def renumber(indices: Array, ids: Array, out: Array) -> None:
    for i in range(len(indices)):
        out[i] = ids[u64(indices[i])]
