"""Texts as sequences of terms, for methods that need the order of the words."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from termsieve.devices.cpu.sequences import WordLister
from termsieve.devices.matrices import offsets_of
from termsieve.devices.text_format import Texts
from termsieve.text.batches import prepared
from termsieve.text.counting import prepare
from termsieve.text.settings import TextSettings
from termsieve.text.vocabulary import Terms


def word_sequences(
    batches: Iterable[Texts], rows: np.ndarray, words: Terms, settings: TextSettings
) -> tuple[np.ndarray, np.ndarray]:
    """The texts at `rows`, in the order of `batches`, as positions in `words`; and their offsets.

    Words that are not among `words` are left out.
    """
    rules, keys, ids = prepare(settings, words)
    position_of = np.full(len(keys), -1, np.int32)
    position_of[ids] = np.arange(len(ids))
    lister, rows, first = WordLister(rules, keys), np.unique(rows), 0
    sequences, lengths = [], []
    for batch in prepared(batches, replace(settings, features="words")):
        start, stop = np.searchsorted(rows, [first, first + batch.n_texts])
        wanted = np.bincount(rows[start:stop] - first, minlength=batch.n_texts) > 0
        found, texts = lister.list(batch)
        kept = wanted[texts] & (position_of[found] >= 0)
        sequences.append(position_of[found[kept]])
        lengths.append(np.bincount(texts[kept], minlength=batch.n_texts)[wanted])
        first += batch.n_texts
    return np.concatenate(sequences), offsets_of(np.concatenate(lengths))
