"""A 64-bit hash of each text, by which a changed input is noticed."""

import numpy as np
from numpy import ndarray as Array

from termsieve.devices.cpu.jit import i64, loop
from termsieve.devices.cpu.jit.simd import load_four
from termsieve.devices.text_format import HASH_FACTOR, Texts


@loop
def _hash(data: Array, offsets: Array, out: Array) -> None:
    for text in range(len(out)):
        at, stop = offsets[text], offsets[text + 1]
        state = stop - at
        while at < stop:
            if at + 8 <= stop:
                word, at = i64(load_four(data, at)) ^ i64(load_four(data, at + 4)) << 32, at + 8
            else:
                word, at = i64(data[at]), at + 1
            state = (state ^ word) * HASH_FACTOR
            state ^= state >> 32 & 0xFFFFFFFF
        out[text] = state


def hash_texts(texts: Texts) -> Array:
    out = np.empty(texts.n_texts, np.int64)
    _hash(texts.data, texts.offsets, out)
    return out
