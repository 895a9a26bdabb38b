"""Counts terms on the GPU, into a CSR matrix.

A chunk of text goes through the kernels of decode.cu, cut.cu, terms.cu and tally.cu in turn. The
vocabulary is a hash table on the device.
"""

from collections.abc import Iterable
from typing import Any

import cupy as cp
import numpy as np

from termsieve.backends.cpu.hash_table import table_slots
from termsieve.backends.gpu.launch import Marks, free_bytes, launch
from termsieve.backends.gpu.rows import take_columns
from termsieve.core.matrices import Array, Csr, offsets_of
from termsieve.core.texts import CHARS, TEXT_END, UNKNOWN, WORDS, Lexicon, TextRules, Texts
from termsieve.text.feed_gpu import feed

MAX_CHUNK_BYTES = 64 << 20  # fills an H100, and leaves later chunks to overlap with
SPAN = 16  # chars for each thread of the `cut` kernel
_WORK_BYTES = 128  # of device memory for a byte of text, with a margin for the counts that pile up
_LEAST_LEAD = -64  # as int8, only the bytes that continue a UTF-8 sequence are lower


class GpuCounter:
    """Counts terms against a vocabulary that is either closed or grows as the texts come."""

    def __init__(self, rules: TextRules, keys: np.ndarray, column_of: np.ndarray | None) -> None:
        self.keys, self._rules, self._grow = keys, rules, column_of is None
        if column_of is not None:
            self._columns = cp.asarray(column_of), int(column_of.max()) + 1
        self._vocabulary = DeviceVocabulary(keys)
        self._char_table, self._stopped = cp.asarray(rules.chars), cp.asarray(rules.stopped)
        self._lexicon = Lexicon(*map(cp.asarray, rules.lexicon))
        self._raw = len(rules.lexicon.trie) > 0
        self._planes = rules.features.bit_count() + bool(rules.features & CHARS)

    def count(self, batches: Iterable[Texts]) -> Csr:
        chunk_bytes = min(MAX_CHUNK_BYTES, free_bytes() // _WORK_BYTES)
        parts = [(cp.empty(0, np.int64), *(cp.empty(0, np.int32) for _ in range(3)))]
        for streams in feed(batches, chunk_bytes, strip=self._raw):
            parts += self._count_in_halves(streams)
        if self._grow:
            self.keys = self._vocabulary.download()
        sizes, indices, counts, lengths = map(cp.concatenate, zip(*parts, strict=True))
        matrix = Csr(offsets_of(sizes, cp), indices, counts, len(self.keys), lengths)
        return matrix if self._grow else take_columns(matrix, *self._columns)

    def _count_in_halves(self, streams: list[Array]) -> list[tuple[Array, ...]]:
        """Count a chunk; if memory runs out, each half of it."""
        try:
            return [self._count_chunk(streams)]
        except MemoryError:  # CuPy's own, or that of the allocator of RAPIDS
            if len(streams) == 1:
                raise
        if self._grow:
            self._vocabulary.overflowed()
        half = len(streams) // 2
        return self._count_in_halves(streams[:half]) + self._count_in_halves(streams[half:])

    def _count_chunk(self, streams: list[Array]) -> tuple[Array, ...]:
        chars, codes = self._decode(cp.concatenate(streams))
        starts = None if self._rules.features == CHARS else self._cut(chars, codes)
        if self._grow:
            self._vocabulary.reserve(len(chars) * self._planes // 16 + 1)
        ids = self._find_terms(chars, starts)
        while self._grow and self._vocabulary.overflowed():
            ids = self._find_terms(chars, starts)
        return self._tally(chars, ids)

    def _decode(self, stream: Array) -> tuple[Array, Array]:
        leads = Marks(stream.view(np.int8), _LEAST_LEAD)
        chars, codes = cp.empty(leads.count, np.int32), cp.empty(leads.count, np.uint16)
        tables = self._char_table, self._lexicon.codes
        launch("decode", len(stream), stream, len(stream), *leads.arrays, *tables, chars, codes)
        return chars, codes

    def _cut(self, chars: Array, codes: Array) -> Array:
        n, lexicon = len(chars), self._lexicon
        if not self._raw:
            return cp.ones(n, np.uint8)
        tables = (
            lexicon.trie,
            lexicon.log_probs,
            lexicon.hmm_start,
            lexicon.hmm_move,
            lexicon.hmm_emit,
        )
        route, sizes, starts = cp.empty(n, np.float64), cp.empty(n, np.int32), cp.zeros(n, np.uint8)
        launch("cut", -(-n // SPAN), chars, codes, n, SPAN, *tables, route, sizes, starts)
        return starts

    def _find_terms(self, chars: Array, starts: Array | None) -> Array:
        n, rules, table = len(chars), self._rules, self._vocabulary.arguments
        stopped, words = (self._stopped, len(self._stopped)), None
        if starts is not None:
            words = cp.empty(n, np.int32)
            launch("find_words", n, *table, chars, starts, n, *stopped, rules.number_id, words)
        if rules.features == WORDS:
            return words
        ids = cp.empty(n * self._planes, np.int32)
        launch(
            "find_terms", n, *table, chars, words, n, *stopped, rules.features, self._planes, ids
        )
        return ids

    def _tally(self, chars: Array, ids: Array) -> tuple[Array, ...]:
        """Each row's number of entries, their indices and counts, and each text's length."""
        ends, terms = Marks(chars, TEXT_END), Marks(ids, UNKNOWN)
        bounds = cp.concatenate([cp.zeros(1, np.int64), (ends.positions() + 1) * self._planes])
        terms_before = terms.before(bounds)
        slots, repeats = cp.zeros(2 * terms.count, np.uint64), cp.zeros(2 * terms.count, np.int32)
        rows = (*ends.arrays, terms_before)
        launch("gather_repeats", len(ids), ids, len(ids), self._planes, *rows, slots, repeats)
        counts = cp.zeros(len(ids), np.int32)
        launch("place_counts", len(slots), slots, repeats, len(slots), counts)
        firsts = Marks(counts, 1)
        lengths = cp.diff(terms_before).astype(np.int32)
        return cp.diff(firsts.before(bounds)), firsts.keep(ids), firsts.keep(counts), lengths


class DeviceVocabulary:
    """Closed until it is given room."""

    def __init__(self, keys: np.ndarray) -> None:
        self.size = len(keys)
        self._rebuild(cp.asarray(keys), 0)

    @property
    def arguments(self) -> tuple[Any, ...]:
        """What the kernels of terms.cu take first."""
        return self._slots, len(self._slots) // 2, self._keys, self._size, self._limit

    def reserve(self, room: int) -> None:
        """Make sure that so many new terms fit."""
        if self.size + room > self._limit:
            self._rebuild(self._keys[: self.size], self.size + max(self.size, 2 * room))

    def overflowed(self) -> bool:
        """Catch up with the kernels. If they ran out of room, make more: they must run again."""
        self.size = min(int(self._size[0]), self._limit)
        full = self.size == self._limit
        if full:
            self.reserve(self.size)
        return full

    def download(self) -> np.ndarray:
        return self._keys[: self.size].get()

    def _rebuild(self, keys: Array, limit: int) -> None:
        n_slots = table_slots(max(limit, len(keys)))
        slots, by_id = cp.zeros(2 * n_slots, np.uint64), cp.empty(max(limit, len(keys)), np.int64)
        by_id[: len(keys)] = keys
        size = cp.asarray(np.array([len(keys)], np.int32))
        launch("insert_keys", len(keys), keys, len(keys), slots, n_slots)
        self._slots, self._keys, self._size, self._limit = slots, by_id, size, limit
