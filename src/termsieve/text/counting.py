"""Texts to counts, under given settings, on either device."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from termsieve.devices.base import Device
from termsieve.devices.cpu.keys import absorb, key_table, keys_of
from termsieve.devices.matrices import Array, Csr
from termsieve.devices.text_format import CHARS, HAN, NO_LEXICON, WORDS, TextRules, Texts
from termsieve.text.batches import counted_rows, for_counter
from termsieve.text.characters import raw_text_table, segmented_text_table
from termsieve.text.columns import from_strings
from termsieve.text.lexicon import load_lexicon
from termsieve.text.settings import TextSettings
from termsieve.text.vocabulary import Terms, Vocabulary

NUMBER_PLACEHOLDER = "<number>"


def count_all(
    batches: Iterable[Texts],
    settings: TextSettings,
    device: Device,
    *,
    openings_apart: bool = False,
) -> tuple[Csr, Vocabulary]:
    """Count every term of the texts. `openings_apart` gives each text's a row before its own."""
    if rows := counted_rows(batches):
        return rows.counts_for(settings, device), rows.corpus.vocabulary
    rules, keys, _ = prepare(settings, Terms(from_strings([]), np.empty(0, np.uint8)))
    counter = device.counter(rules, keys, None)
    counts = counter.count(for_counter(batches, settings, device, openings_apart=openings_apart))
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
        self._device, self._n_terms, self._settings = device, len(terms), settings
        self._column_of = column_of
        self._counter = device.counter(rules, keys, column_of)
        self._last: tuple[Vocabulary, Array] | None = None

    def count(self, batches: Iterable[Texts]) -> Csr:
        if counted_rows(batches):
            counts, vocabulary = count_all(batches, self._settings, self._device)
            return self._device.take_columns(counts, self._columns_in(vocabulary), self._n_terms)
        return self._counter.count(for_counter(batches, self._settings, self._device))

    def _columns_in(self, vocabulary: Vocabulary) -> Array:
        """Our column, or -1, for each of another vocabulary's."""
        if self._last is None or self._last[0] is not vocabulary:
            ids = np.empty(len(vocabulary.keys), np.int32)
            absorb(key_table(self._counter.keys, 0), vocabulary.keys, ids)
            column_of = np.append(self._column_of, np.int32(-1))
            self._last = vocabulary, self._device.upload(column_of[ids])
        return self._last[1]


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
