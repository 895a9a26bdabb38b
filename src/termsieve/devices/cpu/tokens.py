"""Tokens as strings, for people to read."""

import numpy as np
from numpy import ndarray as Array

from termsieve.devices.cpu.jit import i64, inner, loop, u64
from termsieve.devices.cpu.segmenter import Workspace, find_tokens, next_run, read_chars
from termsieve.devices.text_format import Lexicon, Texts

_CR, _LF, _SPACE = b"\r\n "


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


def tokenize(texts: Texts, char_table: Array, lexicon: Lexicon) -> tuple[Texts, Array]:
    """The tokens of all texts, as views of their bytes, and where each text's tokens start."""
    work = Workspace.for_bytes(texts.stream_size)
    offsets, rows = np.empty(texts.stream_size + 1, np.int64), np.empty_like(texts.offsets)
    n = _tokenize(texts, char_table, lexicon, work, offsets, rows)
    return Texts(texts.data, offsets[: n + 1]), rows


@loop
def _join(data: Array, tokens: Array, rows: Array, out: Array, ends: Array) -> None:
    n = 0
    for row in range(len(rows) - 1):
        for token in range(rows[row], rows[row + 1]):
            out[n] = _SPACE
            n += token > rows[row]
            for i in range(tokens[token], tokens[token + 1]):
                out[u64(n)] = data[u64(i)]
                n += 1
        ends[row] = n


def join_tokens(tokens: Texts, rows: Array) -> Texts:
    """Each text's tokens, with a space between them."""
    out, offsets = np.empty(tokens.stream_size, np.uint8), np.zeros(len(rows), np.int64)
    _join(tokens.data, tokens.offsets, rows, out, offsets[1:])
    return Texts(out[: offsets[-1]], offsets)
