"""`Vocabulary`, the integer keys that devices count, and `Terms`, their spellings.

Terms are sorted by their bytes, without making a Python object of each.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy import ndarray as Array

from termsieve.backends.cpu.jit import loop
from termsieve.core.matrices import gather_rows
from termsieve.core.texts import BIGRAMS, CHARS, FEATURES, GRAM, LINK, PAIR, WORDS, Texts
from termsieve.io.arrow import to_arrow
from termsieve.text.keys import spell


@dataclass(frozen=True)
class Terms:
    """Spellings, each with its feature: the word 好 and the character 好 are two terms."""

    spellings: Texts
    features: np.ndarray  # uint8

    def __len__(self) -> int:
        return len(self.features)

    def take(self, positions: np.ndarray) -> "Terms":
        offsets, picked = gather_rows(self.spellings.offsets, positions)
        return Terms(Texts(self.spellings.data[picked], offsets), self.features[positions])

    def order(self) -> np.ndarray:
        """The positions that sort the terms by their UTF-8 bytes, then by feature."""
        return sort_texts(self.spellings, self.features)

    def to_arrow(self) -> pa.Array:
        return to_arrow(self.spellings)

    def feature_names(self) -> list[str]:
        name_of = {bit: name for name, bit in FEATURES.items()}
        return [name_of[bit] for bit in self.features.tolist()]

    def names(self) -> list[str]:
        """The terms as strings. Character n-grams are in brackets, to tell them from words."""
        pairs = zip(self.to_arrow().to_pylist(), self.features.tolist(), strict=True)
        return [f"[{term}]" if feature == CHARS else term for term, feature in pairs]


@dataclass(frozen=True)
class Vocabulary:
    """The columns of a matrix of counts, in no fixed order. Some may never occur."""

    keys: np.ndarray

    def spell(self, columns: np.ndarray) -> Terms:
        return Terms(spell(self.keys, columns), _features(self.keys[columns]))

    def columns_with(self, feature_mask: int) -> np.ndarray:
        """For `take_columns`: each column's own number if it has one of the features, or -1."""
        if feature_mask not in self._columns_with:
            columns = np.arange(len(self.keys), dtype=np.int32)
            columns[self.features & feature_mask == 0] = -1
            self._columns_with[feature_mask] = columns
        return self._columns_with[feature_mask]

    @cached_property
    def features(self) -> np.ndarray:
        return _features(self.keys)

    @cached_property
    def _columns_with(self) -> dict[int, np.ndarray]:
        return {}


def _features(keys: np.ndarray) -> np.ndarray:
    kinds = np.array([WORDS, CHARS, BIGRAMS, WORDS], np.uint8)
    return kinds[np.searchsorted([GRAM, PAIR, LINK], keys, "right")]


def sort_texts(texts: Texts, tie_break: Array) -> Array:
    """The positions that sort texts that hold no NUL. Equal texts go by `tie_break`.

    A radix sort from the left: each round sorts, within their groups, the texts still tied.
    """
    order = np.argsort(tie_break, kind="stable")
    sizes = np.diff(texts.offsets)
    tied, keys, depth = np.arange(len(order)), np.zeros(len(order), np.int64), 0
    while len(tied) and depth < sizes[order[tied]].max():
        width = (63 - int(keys[-1]).bit_length()) // 8
        _append_bytes(texts.data, texts.offsets, order[tied], depth, width, keys)
        by_key = np.argsort(keys, kind="stable")
        order[tied], keys = order[tied][by_key], keys[by_key]
        same = np.concatenate([[False], keys[1:] == keys[:-1], [False]])
        still = same[:-1] | same[1:]
        tied, keys = tied[still], np.cumsum(~same[:-1][still])
        depth += width
    return order


@loop
def _append_bytes(
    data: Array, offsets: Array, texts: Array, depth: int, width: int, out: Array
) -> None:
    """Append to each of `out` the next `width` bytes of its text, as a big-endian number."""
    for i in range(len(texts)):
        start, stop = offsets[texts[i]] + depth, offsets[texts[i] + 1]
        for at in range(start, start + width):
            out[i] = out[i] << 8 | (data[at] if at < stop else 0)
