"""Runs the segmenter over texts, in arrays that each thread reuses.

`segment` and `with_spaces` give jieba's tokens as they are, with nothing cleaned, folded or
dropped. Counting calls the same loops, `read_chars` and `find_tokens`, on cleaned text.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy import ndarray as Array

from termsieve.backends.cpu.jit import i64, inner, loop, u64
from termsieve.core import memory
from termsieve.core.texts import ROOT, WORDLIKE, Lexicon, Texts, pieces_of
from termsieve.core.threads import thread_map
from termsieve.io.arrow import as_texts, compute, to_arrow, to_numpy
from termsieve.text.characters import raw_text_table
from termsieve.text.lexicon import WordSource, lines_of, load_lexicon, parse_entries
from termsieve.text.markup import write_stream
from termsieve.text.segmenter import Scratch, cut
from termsieve.text.utf8 import PADDING, SPACE, decode

PIECE_BYTES = 1 << 18  # a thread's share at a time: long enough to hide Python
LONG_BYTES = 1 << 20  # a piece of more holds a long text, whose arrays must keep to the cap
_RUN_BYTES = 1 << 12  # a loop's share at a time: short enough to leave the cache to the tables
_SHARING_BYTES = 2 << 20  # within so much text, equal tokens are one string
_CR, _LF = b"\r\n"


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


def segment(texts: Any, *, user_dict: WordSource | None = None) -> list[list[str]]:
    """Cut each text into exactly the tokens of `jieba.lcut`, on all cores.

    `texts` is a list, or a NumPy, pandas or Arrow column. `user_dict` is the path of a dictionary
    in jieba's format, or its lines.
    """
    batches, chars, lexicon = as_texts(texts), raw_text_table(), exact_lexicon(user_dict)

    def numbered(piece: Texts) -> tuple[pa.DictionaryArray, np.ndarray]:
        tokens, rows = tokenize(piece, chars, lexicon)
        return compute("dictionary_encode", to_arrow(tokens).view(pa.large_binary())), rows

    cut: list[list[str]] = []
    pieces = pieces_of(batches, _SHARING_BYTES)
    for encoded, rows in thread_map(numbered, pieces):
        distinct = [
            token.decode("utf-8", "surrogatepass") for token in encoded.dictionary.to_pylist()
        ]
        tokens = np.array(distinct, object)[to_numpy(encoded.indices)]
        cut += [tokens[start:stop].tolist() for start, stop in pairwise(rows.tolist())]
    return cut


def with_spaces(texts: Texts, lexicon: Lexicon) -> Iterator[Texts]:
    """The same texts in pieces, with a space between their tokens."""
    chars, pieces = raw_text_table(), texts.split(PIECE_BYTES)
    return thread_map(lambda piece: join_tokens(*tokenize(piece, chars, lexicon)), pieces)


def exact_lexicon(user_dict: WordSource | None) -> Lexicon:
    return load_lexicon(() if user_dict is None else parse_entries(lines_of(user_dict)), fold=False)


def tokenize(texts: Texts, char_table: Array, lexicon: Lexicon) -> tuple[Texts, Array]:
    """The tokens of all texts, as views of their bytes, and where each text's tokens start."""
    work = Workspace.for_bytes(texts.stream_size)
    offsets, rows = np.empty(texts.stream_size + 1, np.int64), np.empty_like(texts.offsets)
    n = _tokenize(texts, char_table, lexicon, work, offsets, rows)
    return Texts(texts.data, offsets[: n + 1]), rows


def join_tokens(tokens: Texts, rows: Array) -> Texts:
    """Each text's tokens, with a space between them."""
    out, offsets = np.empty(tokens.stream_size, np.uint8), np.zeros(len(rows), np.int64)
    _join(tokens.data, tokens.offsets, rows, out, offsets[1:])
    return Texts(out[: offsets[-1]], offsets)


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
    size = write_stream(texts.data, texts.offsets, i64(strip), work.stream)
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


@loop
def _tokenize(
    texts: Texts, char_table: Array, lexicon: Lexicon, work: Workspace, tokens: Array, rows: Array
) -> int:
    n, first, marks = 0, i64(0), work.scratch.marks
    while first < len(rows) - 1:
        run = next_run(texts, first)
        n_chars = read_chars(run, char_table, lexicon, True, work)
        n_tokens = find_tokens(lexicon, n_chars, work)
        for i in range(n_chars):
            marks[i] = 0
        for start in work.starts[:n_tokens]:
            marks[start] = 1
        n = _token_offsets(run, marks, tokens, rows[first:], n)
        first += len(run.offsets) - 1
    rows[first], tokens[n] = n, texts.offsets[first]
    return n


@inner
def _token_offsets(texts: Texts, marks: Array, tokens: Array, rows: Array, n: int) -> int:
    """Turn marks on chars into offsets of tokens, after `n` others. As in jieba, CR LF is one."""
    data, offsets = texts
    char = 0
    for text in range(len(offsets) - 1):
        rows[text], before = n, 0
        for i in range(offsets[text], offsets[text + 1]):
            byte = i64(data[u64(i)])
            leads = byte & 0xC0 != 0x80
            tokens[u64(n)] = i
            n += leads & marks[u64(char)] & ((byte != _LF) | (before != _CR))
            char, before = char + leads, byte
        char += 1
    return n


@loop
def _join(data: Array, tokens: Array, rows: Array, out: Array, ends: Array) -> None:
    n = 0
    for row in range(len(rows) - 1):
        for token in range(rows[row], rows[row + 1]):
            out[n] = SPACE
            n += token > rows[row]
            for i in range(tokens[token], tokens[token + 1]):
                out[u64(n)] = data[u64(i)]
                n += 1
        ends[row] = n
