"""One thread's part in counting: a piece of text goes in, and rows of counts come out."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray as Array

from termsieve import memory
from termsieve.devices.cpu.jit import loop, u64
from termsieve.devices.cpu.keys import KeyTable, is_full, key_table
from termsieve.devices.cpu.segmenter import (
    LONG_BYTES,
    Workspace,
    allocator,
    find_tokens,
    next_run,
    read_chars,
)
from termsieve.devices.cpu.terms import NOT_CACHED, list_bigrams, list_chars, list_words, tally
from termsieve.devices.matrices import Csr
from termsieve.devices.text_format import BIGRAMS, CHARS, ROOT, UNKNOWN, WORDS, TextRules, Texts

_IDS_PER_BYTE = 3  # at most: the byte that ends a text also ends a row in each list


class _Lists(NamedTuple):
    """The ids of a run of texts, with one list for each feature, end to end."""

    ids: Array
    cursors: Array  # where each list starts
    keys: Array  # scratch
    cache: Array  # see `list_words`


class _Room(NamedTuple):
    """What it takes to count so many bytes of text."""

    n_bytes: int
    work: Workspace
    lists: _Lists
    indices: Array
    counts: Array


@loop
def _list_terms(
    texts: Texts, rules: TextRules, table: KeyTable, work: Workspace, lists: _Lists
) -> int:
    """Returns the lists' length."""
    ids, cursors, keys, cache = lists
    n_chars = read_chars(texts, rules.chars, rules.lexicon, False, work)
    end = cursors[0] = 0
    if rules.features & (WORDS | BIGRAMS):
        n_tokens = find_tokens(rules.lexicon, n_chars, work)
        end = list_words(table, rules, work, n_tokens, cache, ids)
    if rules.features & BIGRAMS:
        cursors[int(rules.features & WORDS != 0)] = end
        end += list_bigrams(table, ids[:end], ids[end:])
    if rules.features & CHARS:
        cursors[len(cursors) - 1] = end
        end += list_chars(table, work.chars[:n_chars], rules.stopped, keys, ids[end:])
    return end


@loop
def _count(
    texts: Texts,
    first: int,
    rules: TextRules,
    table: KeyTable,
    column_of: Array,
    work: Workspace,
    lists: _Lists,
    entry_of: Array,
    rows: tuple[Array, ...],
) -> int:
    """Count the texts from `first` on, until a growing table is full. Returns how far it got."""
    indptr, indices, _, lengths = rows
    stop = first
    while stop < len(lengths):
        run = next_run(texts, stop)
        end = _list_terms(run, rules, table, work, lists)
        if len(column_of):
            for i, term in enumerate(lists.ids[:end]):
                lists.ids[i] = min(term, 0) + (term >= 0) * column_of[u64(max(term, 0))]
        elif is_full(table):
            break
        start, stop = stop, stop + len(run.offsets) - 1
        tally(lists.ids[:end], lists.cursors, entry_of, start, stop, rows)
    for term in indices[indptr[first] : indptr[stop]]:
        entry_of[u64(term)] = 0
    return stop


class Worker:
    """One thread's arrays and vocabulary. Threads share nothing that changes, so none waits."""

    def __init__(self, rules: TextRules, table: KeyTable, column_of: Array | None) -> None:
        self.table, self._rules = table, rules
        self._column_of = np.empty(0, np.int32) if column_of is None else column_of
        self._cache = np.full(max(len(rules.lexicon.trie), ROOT + 1), NOT_CACHED, np.int32)
        n_columns = len(table.keys) if column_of is None else column_of.max() + 1
        self._entry_of = np.zeros(n_columns, np.int32)
        self._room: _Room | None = None

    def count(self, texts: Texts) -> Csr:
        """Without `column_of`, the columns are the ids of `table`, and counts may be narrow."""
        n_texts, done, (_, work, lists, indices, counts) = texts.n_texts, 0, self._room_for(texts)
        indptr, lengths = np.zeros(n_texts + 1, np.int64), np.empty(n_texts, np.int32)
        while True:
            state = self.table, self._column_of, work, lists, self._entry_of
            done = _count(texts, done, self._rules, *state, (indptr, indices, counts, lengths))
            if done == n_texts:
                break
            self._enlarge()
        n = indptr.item(-1)
        # While a vocabulary grows, a whole corpus of pieces waits to be joined.
        kind = np.int32 if len(self._column_of) else np.min_scalar_type(counts[:n].max(initial=0))
        indices, counts = (
            memory.short_lived_copy(indices[:n], np.int32),
            memory.short_lived_copy(counts[:n], kind),
        )
        return Csr(indptr, indices, counts, len(self._entry_of), lengths)

    def list_terms(self, texts: Texts) -> Array:
        """The list of the only feature, for a closed vocabulary."""
        room = self._room_for(texts)
        n = _list_terms(texts, self._rules, self.table, room.work, room.lists)
        return room.lists.ids[:n].copy()

    def _room_for(self, texts: Texts) -> _Room:
        """The arrays are kept, since fresh memory would fault in page by page each time. A long
        text's are not: they may be files, which a forked process would share."""
        size = texts.stream_size
        if self._room and size <= self._room.n_bytes:
            return self._room
        size = max(size, min(size + size // 4, LONG_BYTES))
        empty, n_features = allocator(size), self._rules.features.bit_count()
        ids = empty(_IDS_PER_BYTE * size + 1, np.int32)
        lists = _Lists(ids, np.empty(n_features, np.int64), empty(size + 1, np.int64), self._cache)
        work, entries = Workspace.for_bytes(size), (empty(len(ids), np.int32) for _ in range(2))
        room = _Room(size, work, lists, *entries)
        if size <= LONG_BYTES:
            self._room = room
        return room

    def _enlarge(self) -> None:
        self.table = key_table(self.table.used_keys(), 1)
        self._entry_of = np.zeros(len(self.table.keys), np.int32)
        self._cache[self._cache == UNKNOWN] = NOT_CACHED  # they found no room
