"""Sorts strings by their bytes, without making an object of each."""

import numpy as np
from numpy import ndarray as Array

from termsieve.devices.cpu.jit import loop
from termsieve.devices.text_format import Texts


@loop
def _digits(data: Array, offsets: Array, texts: Array, depth: int, width: int, out: Array) -> None:
    """Append to each of `out` the next `width` bytes of its text, as a big-endian number."""
    for i in range(len(texts)):
        start, stop = offsets[texts[i]] + depth, offsets[texts[i] + 1]
        for at in range(start, start + width):
            out[i] = out[i] << 8 | (data[at] if at < stop else 0)


def sort_texts(texts: Texts, tie_break: Array) -> Array:
    """The positions that sort texts that hold no NUL. Equal texts go by `tie_break`.

    A radix sort from the left: each round sorts, within their groups, the texts still tied.
    """
    order = np.argsort(tie_break, kind="stable")
    sizes = np.diff(texts.offsets)
    tied, keys, depth = np.arange(len(order)), np.zeros(len(order), np.int64), 0
    while len(tied) and depth < sizes[order[tied]].max():
        width = (63 - int(keys[-1]).bit_length()) // 8
        _digits(texts.data, texts.offsets, order[tied], depth, width, keys)
        by_key = np.argsort(keys, kind="stable")
        order[tied], keys = order[tied][by_key], keys[by_key]
        same = np.concatenate([[False], keys[1:] == keys[:-1], [False]])
        still = same[:-1] | same[1:]
        tied, keys = tied[still], np.cumsum(~same[:-1][still])
        depth += width
    return order
