"""Counts terms on all cores, into a CSR matrix.

Each thread's `Worker` counts pieces of text against a vocabulary of its own. `CpuCounter` then
merges the vocabularies and joins the pieces. `WordLister` lists words in order instead.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy import ndarray as Array

from termsieve.backends.cpu.hash_table import KeyTable, is_full
from termsieve.backends.cpu.jit import loop, u64
from termsieve.core import memory
from termsieve.core.matrices import Csr
from termsieve.core.texts import BIGRAMS, CHARS, ROOT, UNKNOWN, WORDS, TextRules, Texts, pieces_of
from termsieve.core.threads import thread_map
from termsieve.text.keys import absorb, key_table
from termsieve.text.terms import (
    NOT_CACHED,
    ROW_END,
    list_bigrams,
    list_chars,
    list_words,
    renumber,
    tally,
)
from termsieve.text.tokens import (
    LONG_BYTES,
    PIECE_BYTES,
    Workspace,
    allocator,
    find_tokens,
    next_run,
    read_chars,
)

_IDS_PER_BYTE = 3  # at most: the byte that ends a text also ends a row in each list
_FIRST_ROOM = 1 << 15

_Rows = tuple[Array, ...]  # indptr, indices, counts and lengths
# A vocabulary, and for each worker in it the new ids, or None if they are the same.
_Merged = tuple[KeyTable, dict["Worker", Array | None]]


class _Lists(NamedTuple):
    """The ids of a run of texts, with one list for each feature, end to end."""

    ids: Array
    cursors: Array  # where each list starts
    keys: Array  # scratch
    cache: Array  # see `list_words`


class _Buffers(NamedTuple):
    """The arrays for counting up to `n_bytes` of text."""

    n_bytes: int
    work: Workspace
    lists: _Lists
    indices: Array
    counts: Array


class CpuCounter:
    """Counts terms against a vocabulary that is either closed or grows as the texts come."""

    def __init__(self, rules: TextRules, keys: Array, column_of: Array | None) -> None:
        self.keys, self._rules, self._column_of = keys, rules, column_of
        self._closed_table = None if column_of is None else key_table(keys, 0)
        self._n_columns = 0 if column_of is None else int(column_of.max()) + 1
        self._idle: list[Worker] = []

    def count(self, batches: Iterable[Texts]) -> Csr:
        workers: list[Worker] = []

        def counted() -> Iterator[_Rows]:
            for worker, piece in thread_map(self._count_piece, pieces_of(batches, PIECE_BYTES)):
                workers.append(worker)
                yield piece.indptr, piece.indices, piece.data, piece.lengths

        pieces = memory.kept(counted())
        if self._closed_table is None:
            new_ids = self._merge_vocabularies()
            return _join(pieces, [new_ids.get(worker) for worker in workers], len(self.keys))
        if len(pieces) == 1:
            indptr, indices, counts, lengths = pieces[0]
            return Csr(indptr, indices, counts, self._n_columns, lengths)
        return _join(pieces, [None] * len(pieces), self._n_columns)

    def _count_piece(self, texts: Texts) -> tuple["Worker", Csr]:
        try:
            worker = self._idle.pop()
        except IndexError:
            table = self._closed_table or key_table(self.keys, _FIRST_ROOM)
            worker = Worker(self._rules, table, self._column_of)
        piece = worker, worker.count(texts)
        self._idle.append(worker)
        return piece

    def _merge_vocabularies(self) -> dict["Worker", Array | None]:
        """Merge the workers' vocabularies in pairs, and say how the ids of each change."""
        groups: list[_Merged] = [(worker.table, {worker: None}) for worker in self._idle]
        self._idle = []
        while len(groups) > 1:
            groups = list(
                thread_map(_merged, [groups[i : i + 2] for i in range(0, len(groups), 2)])
            )
        for table, new_ids in groups:
            self.keys = table.used_keys()
            return new_ids
        return {}


def _merged(pair: list[_Merged]) -> _Merged:
    (table, new_ids), *rest = pair
    for other, earlier in rest:
        ids = np.empty(other.size, np.int32)
        absorb(table, other.used_keys(), ids)
        while table.size == len(table.keys):  # it may have had no room for some
            table = key_table(table.used_keys(), 1)
            absorb(table, other.used_keys(), ids)
        new_ids = new_ids | {w: ids if own is None else ids[own] for w, own in earlier.items()}
    return table, new_ids


def _join(pieces: list[_Rows], new_ids: list[Array | None], n_terms: int) -> Csr:
    entry_at = np.cumsum([0] + [len(piece[1]) for piece in pieces])
    row_at = np.cumsum([0] + [len(piece[3]) for piece in pieces])
    indptr, lengths = memory.zeros(row_at[-1] + 1, np.int64), np.empty(row_at[-1], np.int32)
    indices, counts = memory.empty(entry_at[-1], np.int32), memory.empty(entry_at[-1], np.int32)
    waiting = dict(enumerate(pieces))
    pieces.clear()  # each is freed once it is copied

    def place(i: int) -> None:
        entries, rows = slice(entry_at[i], entry_at[i + 1]), slice(row_at[i], row_at[i + 1])
        starts, terms, counts[entries], lengths[rows] = waiting.pop(i)
        if (ids := new_ids[i]) is None:
            indices[entries] = terms
        else:
            renumber(terms, ids, indices[entries])
        indptr[1:][rows] = starts[1:] + entry_at[i]

    list(thread_map(place, range(len(waiting))))
    return Csr(indptr, indices, counts, n_terms, lengths)


class WordLister:
    """Lists the words of a closed vocabulary, and skips all others."""

    def __init__(self, rules: TextRules, keys: Array) -> None:
        self._worker = Worker(rules._replace(features=WORDS), key_table(keys, 0), None)

    def list(self, texts: Texts) -> tuple[Array, Array]:
        """Each word's id, and the number of its text."""
        ids = np.concatenate([*map(self._worker.list_terms, texts.split(PIECE_BYTES))])
        return ids[ids >= 0], np.cumsum(ids == ROW_END)[ids >= 0]


class Worker:
    """One thread's arrays and vocabulary. Threads share nothing that changes, so none waits."""

    def __init__(self, rules: TextRules, table: KeyTable, column_of: Array | None) -> None:
        self.table, self._rules = table, rules
        self._column_of = np.empty(0, np.int32) if column_of is None else column_of
        self._cache = np.full(max(len(rules.lexicon.trie), ROOT + 1), NOT_CACHED, np.int32)
        n_columns = len(table.keys) if column_of is None else column_of.max() + 1
        self._entry_of = np.zeros(n_columns, np.int32)
        self._buffers: _Buffers | None = None

    def count(self, texts: Texts) -> Csr:
        """Without `column_of`, the columns are the ids of `table`, and counts may be narrow."""
        n_texts, done, (_, work, lists, indices, counts) = (
            texts.n_texts,
            0,
            self._buffers_for(texts),
        )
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
        buffers = self._buffers_for(texts)
        n = _list_terms(texts, self._rules, self.table, buffers.work, buffers.lists)
        return buffers.lists.ids[:n].copy()

    def _buffers_for(self, texts: Texts) -> _Buffers:
        """The arrays are kept, since fresh memory would fault in page by page each time. A long
        text's are not: they may be files, which a forked process would share."""
        size = texts.stream_size
        if self._buffers and size <= self._buffers.n_bytes:
            return self._buffers
        size = max(size, min(size + size // 4, LONG_BYTES))
        empty, n_features = allocator(size), self._rules.features.bit_count()
        ids = empty(_IDS_PER_BYTE * size + 1, np.int32)
        lists = _Lists(ids, np.empty(n_features, np.int64), empty(size + 1, np.int64), self._cache)
        work, entries = Workspace.for_bytes(size), (empty(len(ids), np.int32) for _ in range(2))
        buffers = _Buffers(size, work, lists, *entries)
        if size <= LONG_BYTES:
            self._buffers = buffers
        return buffers

    def _enlarge(self) -> None:
        self.table = key_table(self.table.used_keys(), 1)
        self._entry_of = np.zeros(len(self.table.keys), np.int32)
        self._cache[self._cache == UNKNOWN] = NOT_CACHED  # they found no room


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


@loop
def _list_terms(
    texts: Texts, rules: TextRules, table: KeyTable, work: Workspace, lists: _Lists
) -> int:
    """Fill the lists of ids for some texts, and return their total length."""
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
