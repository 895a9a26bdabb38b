"""Texts to chars and tokens, in arrays that one thread uses again and again."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray as Array

from termsieve import memory
from termsieve.devices.cpu.clean import write_stream
from termsieve.devices.cpu.cut import Scratch, cut
from termsieve.devices.cpu.jit import i64, inner, loop, u64
from termsieve.devices.cpu.utf8 import PADDING, decode
from termsieve.devices.text_format import ROOT, WORDLIKE, Lexicon, Texts

PIECE_BYTES = 1 << 18  # a thread's share at a time: long enough to hide Python
LONG_BYTES = 1 << 20  # a piece of more holds a long text, whose arrays must keep to the cap
_RUN_BYTES = 1 << 12  # a loop's share at a time: short enough to leave the cache to the tables


class Workspace(NamedTuple):
    """Only the starts of its arrays are ever touched, unless one text is very long."""

    stream: Array
    chars: Array
    codes: Array
    starts: Array  # by token, and then where the last ends
    slots: Array  # by token
    scratch: Scratch

    @classmethod
    def for_bytes(cls, stream_size: int) -> "Workspace":
        size, kinds = stream_size + PADDING, (np.uint8, np.uint32, np.uint16, np.uint32, np.uint32)
        empty = allocator(stream_size)
        stream, chars, codes, starts, slots = (empty(size, kind) for kind in kinds)
        scratch = Scratch(*(empty(size, one.dtype) for one in Scratch.for_chars(0)))
        return cls(stream, chars, codes, starts, slots, scratch)


def allocator(stream_size: int) -> Callable[[int, Any], Array]:
    """For arrays with room for so much text, of which short texts touch only the start."""
    return np.empty if stream_size <= LONG_BYTES else memory.empty


@inner
def next_run(texts: Texts, first: int) -> Texts:
    """A few texts from `first` on, and at least one."""
    offsets, stop = texts.offsets, first + 1
    while stop + 1 < len(offsets) and offsets[stop] - offsets[first] + stop - first < _RUN_BYTES:
        stop += 1
    return Texts(texts.data, offsets[first : stop + 1])


@loop
def read_chars(
    texts: Texts, char_table: Array, lexicon: Lexicon, verbatim: bool, work: Workspace
) -> int:
    """Fill the chars and codes, with a TEXT_END char after each text, and count them.

    Unless `verbatim`, raw text loses its markup, and a row of separators becomes one.
    """
    strip = not verbatim and len(lexicon.trie) > 0
    size = write_stream(texts.data, texts.offsets, strip, work.stream)
    return decode(work.stream, size, char_table, lexicon.codes, verbatim, work.chars, work.codes)


@loop
def find_tokens(lexicon: Lexicon, n_chars: int, work: Workspace) -> int:
    """Fill the starts and slots, and return the number of tokens."""
    chars, starts, slots = work.chars[:n_chars], work.starts, work.slots
    if len(lexicon.trie):
        n = cut(lexicon, chars, work.codes[:n_chars], work.scratch, starts, slots)
    else:
        n = before = 0
        for i in range(n_chars):
            starts[u64(n)], slots[u64(n)] = i, ROOT
            n += chars[i] & before & WORDLIKE == 0
            before = i64(chars[i])
    starts[n] = n_chars
    return n
