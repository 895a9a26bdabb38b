"""Texts to counts, under given settings, on either device."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from termsieve.backends.devices import Device
from termsieve.core.matrices import Array, Csr, offsets_of
from termsieve.core.texts import CHARS, HAN, NO_LEXICON, WORDS, TextRules, Texts, pieces_of
from termsieve.core.threads import thread_map
from termsieve.io.arrow import from_strings
from termsieve.text.characters import raw_text_table, segmented_text_table
from termsieve.text.counter_cpu import CpuCounter, WordLister
from termsieve.text.keys import absorb, key_table, keys_of
from termsieve.text.lexicon import load_lexicon
from termsieve.text.rewriting import with_openings
from termsieve.text.settings import TextSettings
from termsieve.text.vocabulary import Terms, Vocabulary

NUMBER_PLACEHOLDER = "<number>"

_PIECE_BYTES = 2 << 20


def prepared(
    batches: Iterable[Texts], settings: TextSettings, *, openings_apart: bool = False
) -> Iterable[Texts]:
    """The same texts in the same order, rewritten and with their openings, on all cores."""

    def prepare(texts: Texts) -> Texts:
        texts = settings.rewritten(texts)
        return with_openings(texts, apart=openings_apart) if settings.lead else texts

    return batches if settings.segmented else thread_map(prepare, pieces_of(batches, _PIECE_BYTES))


def _counter(
    device: Device, rules: TextRules, keys: np.ndarray, column_of: np.ndarray | None
) -> Any:
    """A counter whose vocabulary starts as `keys`, and grows.

    With `column_of` (int32), it is closed, and each key has that column, or none for -1.
    """
    if device.name == "cpu":
        return CpuCounter(rules, keys, column_of)
    from termsieve.text.counter_gpu import GpuCounter

    return GpuCounter(rules, keys, column_of)


def count_all(
    batches: Iterable[Texts],
    settings: TextSettings,
    device: Device,
    *,
    openings_apart: bool = False,
) -> tuple[Csr, Vocabulary]:
    """Count every term of the texts. `openings_apart` gives each text's a row before its own."""
    rules, keys, _ = prepare(settings, Terms(from_strings([]), np.empty(0, np.uint8)))
    counter = _counter(device, rules, keys, None)
    counts = counter.count(prepared(batches, settings, openings_apart=openings_apart))
    return counts, Vocabulary(counter.keys)


def keep_features(
    counts: Csr, vocabulary: Vocabulary, settings: TextSettings, device: Device
) -> Csr:
    """The counts as if only the features of `settings` had been counted. Columns stay."""
    column_of = device.upload(vocabulary.columns_with(settings.feature_mask))
    counts = device.take_columns(counts, column_of, counts.n_terms)
    return replace(counts, lengths=counts.row_sums(device.xp).astype(np.int32))


class KnownTerms:
    """Counts the given terms alone, with a column for each in their order."""

    def __init__(self, terms: Terms, settings: TextSettings, device: Device) -> None:
        rules, keys, ids = prepare(settings, terms)
        column_of = np.full(len(keys), -1, np.int32)
        column_of[ids] = np.arange(len(ids))
        self.device, self.settings, self._n_terms = device, settings, len(terms)
        self._column_of = column_of
        self._counter = _counter(device, rules, keys, column_of)
        self._last: tuple[Vocabulary, Array] | None = None

    def count(self, batches: Iterable[Texts]) -> Csr:
        return self._counter.count(prepared(batches, self.settings))

    def pick(self, counts: Csr, vocabulary: Vocabulary) -> Csr:
        """The same from counts of every term, in the columns of `vocabulary`."""
        if self._last is None or self._last[0] is not vocabulary:
            ids = np.empty(len(vocabulary.keys), np.int32)
            absorb(key_table(self._counter.keys, 0), vocabulary.keys, ids)
            column_of = np.append(self._column_of, np.int32(-1))
            self._last = vocabulary, self.device.upload(column_of[ids])
        return self.device.take_columns(counts, self._last[1], self._n_terms)


def prepare(settings: TextSettings, terms: Terms) -> tuple[TextRules, np.ndarray, np.ndarray]:
    """The rules, the keys that a vocabulary starts with, and the ids of `terms` among them."""
    chars = segmented_text_table() if settings.segmented else raw_text_table(emoji=settings.emoji)
    lexicon = NO_LEXICON if settings.segmented else load_lexicon(settings.entries, fold=True)
    words = settings.respell([word for word in settings.stop_words if "\0" not in word])
    grams = [word for word in words if len(word) <= 2 and all(chars[ord(c)] & HAN for c in word)]
    fixed = from_strings([NUMBER_PLACEHOLDER, *words, *grams])
    features = np.repeat(np.array([WORDS, CHARS], np.uint8), [1 + len(words), len(grams)])
    spellings = Texts(
        np.concatenate([fixed.data, terms.spellings.data]),
        np.concatenate([fixed.offsets[:-1], terms.spellings.offsets + len(fixed.data)]),
    )
    keys, ids = keys_of(spellings, np.concatenate([features, terms.features]))
    stopped = np.zeros(ids[: fixed.n_texts].max() + 1, np.bool_)
    stopped[ids[1 : fixed.n_texts]] = True
    rules = TextRules(chars, lexicon, settings.feature_mask, stopped, int(ids[0]))
    return rules, keys, ids[fixed.n_texts :]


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
