"""Segmentation for its own sake: jieba's tokens, with nothing cleaned, folded or dropped."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from termsieve.corpus.arrow import compute, to_numpy
from termsieve.devices.cpu.segmenter import PIECE_BYTES
from termsieve.devices.cpu.tokens import join_tokens, tokenize
from termsieve.devices.text_format import Lexicon, Texts, pieces_of
from termsieve.text.characters import raw_text_table
from termsieve.text.columns import as_texts, to_arrow
from termsieve.text.lexicon import load_lexicon
from termsieve.text.user_dict import WordSource, lines_of, parse_entries
from termsieve.threads import thread_map

_SHARING_BYTES = 2 << 20  # within so much text, equal tokens are one string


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
