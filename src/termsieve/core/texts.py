"""How text, the dictionary and terms are laid out in memory, for both devices.

The kernels get the integer constants of this module as macros of the same names.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# A *stream* is cleaned UTF-8 in which this byte, which UTF-8 never uses, ends each text.
END_BYTE = 0xFF

# A *char* is a folded, lower-case code point with flags above it. No flag: a separator.
POINT_MASK = (1 << 21) - 1
MAX_POINT = 0x10FFFF
CONTENT = 1 << 21  # a token that holds one of these is a term
WORDLIKE = 1 << 22  # a letter or digit of any alphabet
STICKY = 1 << 23  # wordlike, and never parted from a wordlike neighbour
DIGIT = 1 << 24  # 0 to 9
HAN = 1 << 25
TEXT_END = 1 << 26
LONG_NUMBER = 7  # so many digits in a row turn a token into the placeholder

# A *code* numbers a character that jieba segments; all others, and all above this, have code 0.
CODED_POINTS = 0xFFFF

# The dictionary is a double-array trie: the child of a node by a code sits at base + code, and
# carries that code as its label. Bases are unique, and a leaf's is 0. One node is one int64.
ROOT = 1  # the root's base
LABEL_MASK = 0xFFFF
FORCE_SPLIT = 1 << 16  # an entry of frequency 0: the HMM may not produce this word
WEIGHT_SHIFT = 17
WEIGHT_MASK = (1 << 21) - 1
BASE_SHIFT = 38

# A node's weight is an index into the log probabilities, of which the first three are fixed.
NO_WORD = 0  # -inf: only a prefix of words
UNSEEN = 1  # a frequency of 1, for a character that starts no word
BREAK = 2  # +inf, for code 0: capped at 0, it restarts the path as jieba does for each block

# A term is an exact 63-bit *key*, so a vocabulary is a hash table of integers with no strings.
# A word's first 7 bytes are a key as they stand. Each further 4 bytes extend the id of the key
# before them. Ids count up from 0, so a key only ever refers to lower ids.
HEAD_BYTES = 7
LINK_BYTES = 4
GRAM = 1 << 60  # | second code point << 21 | first
PAIR = 1 << 61  # | first word's id << 30 | second word's id
LINK = 1 << 62  # | id << 32 | bytes
ID_MASK = (1 << 30) - 1
HASH_FACTOR = 0x1E3779B97F4A7C15

# In place of a term's id:
UNKNOWN = -1  # not in a vocabulary that is closed or full
DROPPED = -2

WORDS, CHARS, BIGRAMS = 1, 2, 4
FEATURES = {"words": WORDS, "chars": CHARS, "bigrams": BIGRAMS}


class Lexicon(NamedTuple):
    """jieba's dictionary and HMM as flat arrays. HMM states are in the order B, E, M, S."""

    trie: NDArray[np.int64]
    log_probs: NDArray[np.float64]
    codes: NDArray[np.uint16]  # by code point
    hmm_start: NDArray[np.float64]  # [state]
    hmm_move: NDArray[np.float64]  # [from, to]
    hmm_emit: NDArray[np.float64]  # [code, state]


# For text that is already segmented, and not to be cleaned.
NO_LEXICON = Lexicon(
    trie=np.empty(0, np.int64),
    log_probs=np.empty(0),
    codes=np.zeros(CODED_POINTS + 1, np.uint16),
    hmm_start=np.empty(0),
    hmm_move=np.empty((0, 0)),
    hmm_emit=np.empty((0, 0)),
)


class TextRules(NamedTuple):
    """Everything that a device needs to turn texts into terms."""

    chars: NDArray[np.uint32]  # by code point
    lexicon: Lexicon
    features: int
    stopped: NDArray[np.bool_]  # by id, for the first ids of the vocabulary
    number_id: int  # the placeholder's


class Texts(NamedTuple):
    """Text `i` is the UTF-8 in `data[offsets[i]:offsets[i + 1]]`."""

    data: NDArray[np.uint8]
    offsets: NDArray[np.int64]

    @property
    def n_texts(self) -> int:
        return len(self.offsets) - 1

    @property
    def stream_size(self) -> int:
        """The most bytes that these texts can take as a stream."""
        return self.offsets.item(-1) - self.offsets.item(0) + len(self.offsets) - 1

    def trimmed(self) -> "Texts":
        """Without the bytes before and after these texts, which a pickle would take along."""
        return Texts(self.data[self.offsets[0] : self.offsets[-1]], self.offsets - self.offsets[0])

    def by_rows(self, n_texts: int) -> Iterator["Texts"]:
        """Views of at most so many texts."""
        for start in range(0, self.n_texts, n_texts):
            yield Texts(self.data, self.offsets[start : start + n_texts + 1])

    def split(self, size: int) -> Iterator["Texts"]:
        """Views of whole texts, each of about `size` bytes as a stream."""
        if self.stream_size <= size:
            yield self
            return
        position = self.offsets + np.arange(len(self.offsets))
        cuts = np.searchsorted(position, np.arange(position[0] + size, position[-1], size))
        start = 0
        for stop in [*cuts.tolist(), self.n_texts]:
            if stop > start:
                yield Texts(self.data, self.offsets[start : stop + 1])
                start = stop


def pieces_of(batches: Iterable[Texts], size: int) -> Iterator[Texts]:
    """The same texts in views of about `size` bytes, none of them empty."""
    for batch in batches:
        if batch.n_texts:
            yield from batch.split(size)
