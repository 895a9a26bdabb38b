"""Texts to a matrix of counts, on all cores."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy import ndarray as Array

from termsieve import memory
from termsieve.devices.cpu.keys import absorb, is_full, key_table
from termsieve.devices.cpu.segmenter import PIECE_BYTES
from termsieve.devices.cpu.terms import renumber
from termsieve.devices.cpu.worker import Worker
from termsieve.devices.matrices import Csr
from termsieve.devices.text_format import TextRules, Texts, pieces_of
from termsieve.threads import thread_map

_FIRST_ROOM = 1 << 15

_Rows = tuple[Array, ...]  # indptr, indices, counts and lengths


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

    def _count_piece(self, texts: Texts) -> tuple[Worker, Csr]:
        try:
            worker = self._idle.pop()
        except IndexError:
            table = self._closed_table or key_table(self.keys, _FIRST_ROOM)
            worker = Worker(self._rules, table, self._column_of)
        piece = worker, worker.count(texts)
        self._idle.append(worker)
        return piece

    def _merge_vocabularies(self) -> dict[Worker, Array]:
        """Fold the workers' vocabularies into the first, and say how the others' ids change."""
        workers, self._idle = self._idle, []
        if not workers:
            return {}
        table, new_ids = workers[0].table, {}
        for worker in workers[1:]:
            new_ids[worker] = np.empty(worker.table.size, np.int32)
            absorb(table, worker.table.used_keys(), new_ids[worker])
            while is_full(table):
                table = key_table(table.used_keys(), 1)
                absorb(table, worker.table.used_keys(), new_ids[worker])
        self.keys = table.used_keys()
        return new_ids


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
