"""How an encoded corpus serves both with `lead` and without it.

A stored row has the entries of the text's openings, with negative counts, and then those of the
text. Either way the counts come out as counting would give them, and in the CPU's order.
"""

import numpy as np
from numpy import ndarray as Array

from termsieve import memory
from termsieve.devices.cpu.jit import loop, u64
from termsieve.devices.matrices import Csr
from termsieve.devices.text_format import BIGRAMS, CHARS, WORDS
from termsieve.text.settings import TextSettings


def can_stay_apart(settings: TextSettings) -> bool:
    """Bigrams run from an opening into the text, so with them `lead` is part of the counts."""
    return settings.lead and not settings.feature_mask & BIGRAMS


def pack(pairs: Csr) -> Csr:
    """Rows to store, from a row for each text's openings and then one for the text."""
    signs = np.resize(np.array([-1, 1], np.int8), pairs.n_docs)
    data = pairs.data * signs.repeat(np.diff(pairs.indptr))
    return Csr(
        pairs.indptr[::2].copy(), pairs.indices, data, pairs.n_terms, pairs.lengths[1::2].copy()
    )


def unpack(stored: Csr, features: Array, wanted: TextSettings) -> Csr:
    """The counts with the features that are wanted. `features` has each column's."""
    indptr, lengths = memory.zeros(stored.n_docs + 1, np.int64), np.zeros(stored.n_docs, np.int32)
    indices, data = (memory.empty(len(stored.data), np.int32) for _ in range(2))
    old, new = (stored.indptr, stored.indices, stored.data), (indptr, indices, data, lengths)
    entry_of = memory.zeros(stored.n_terms, np.int64)
    _unpack(old, features, wanted.feature_mask, wanted.lead, entry_of, new)
    return Csr(indptr, indices[: indptr[-1]], data[: indptr[-1]], stored.n_terms, lengths)


@loop
def _unpack(
    old: tuple[Array, ...],
    features: Array,
    mask: int,
    lead: bool,
    entry_of: Array,
    new: tuple[Array, ...],
) -> None:
    """`entry_of` is one past the entry that each term last got from an opening."""
    (indptr, indices, counts), (new_indptr, new_indices, new_counts, lengths) = old, new
    n = 0
    for row in range(len(lengths)):
        for feature in (WORDS, CHARS):
            for p in range(indptr[row], indptr[row + 1] if feature & mask else 0):
                term, count = u64(indices[u64(p)]), counts[u64(p)]
                if features[term] != feature or (count < 0 and not lead):
                    continue
                lengths[row] += abs(count)
                if lead and entry_of[term] > new_indptr[row]:
                    new_counts[u64(entry_of[term] - 1)] += abs(count)
                    continue
                new_indices[u64(n)], new_counts[u64(n)] = term, abs(count)
                n += 1
                if count < 0:
                    entry_of[term] = n
        new_indptr[row + 1] = n
