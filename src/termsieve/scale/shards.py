"""Counts a corpus a run of rows at a time, and gives all the runs one vocabulary."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

import numpy as np

from termsieve import cluster, memory
from termsieve.corpus.batch import runs
from termsieve.devices import get_device, on_current_card
from termsieve.devices.cpu.keys import absorb, key_table
from termsieve.devices.cpu.terms import renumber
from termsieve.devices.matrices import Csr
from termsieve.devices.text_format import Texts, pieces_of
from termsieve.scale import openings
from termsieve.scale.columns import COUNTS, Arrays, Columns, as_matrix
from termsieve.scale.hashing import hash_texts
from termsieve.text.counting import count_all
from termsieve.text.settings import TextSettings
from termsieve.text.vocabulary import Vocabulary
from termsieve.threads import read_ahead


class Shard(NamedTuple):
    counts: Csr  # on the host, with a column for each of `keys`
    keys: np.ndarray
    hashes: np.ndarray


def count_shards(
    batches: Iterable[Texts], settings: TextSettings, device: str, *, openings_apart: bool = False
) -> Iterator[Shard]:
    """The shards in order: from the cluster, or counted while the caller stores the last."""
    size = memory.budget().shard_bytes
    pieces = pieces_of(batches, size)
    each = runs(((piece.trimmed(), piece.stream_size) for piece in pieces), size)
    how = settings, device, openings_apart
    if workers := cluster.current():
        return workers.map(_count, lambda: how, each)
    count = partial(_count, how)
    return read_ahead(on_current_card(count) if device == "gpu" else count, each)


def _count(how: tuple[TextSettings, str, bool], run: list[Texts]) -> Shard:
    settings, device, apart = how[0], get_device(how[1]), how[2]
    counts, vocabulary = count_all(run, settings, device, openings_apart=apart)
    counts = counts.moved(device.download)
    hashes = np.concatenate([hash_texts(texts) for texts in run])
    return Shard(openings.pack(counts) if apart else counts, vocabulary.keys, hashes)


class Joiner:
    """Appends shards to columns. A term's id is its position among all the keys so far."""

    def __init__(self, columns: Columns, keys: np.ndarray) -> None:
        self._columns = columns
        self._table = key_table(keys, 1)

    def append(self, counts: Csr, keys: np.ndarray) -> Arrays:
        """Returns what was added to each column."""
        n_known = self._table.size
        if n_known + len(keys) > len(self._table.keys):
            known = self._table.used_keys()
            del self._table  # its slots go before the new ones come
            self._table = key_table(known, len(keys))
        ids, indices = np.empty(len(keys), np.int32), memory.empty(len(counts.indices), np.int32)
        absorb(self._table, keys, ids)
        renumber(counts.indices, ids, indices)
        added = {
            "ends": counts.indptr[1:] + self._columns.sizes["indices"],
            "lengths": counts.lengths,
            "indices": indices,
            "counts": counts.data,
            "keys": self._table.used_keys()[n_known:],
        }
        self._columns.append(**added)
        return added


def count_to_disk(
    batches: Iterable[Texts], settings: TextSettings, device: str
) -> tuple[Csr, Vocabulary]:
    """What `count_all` gives, on the host and mapped from temporary files."""
    shards = count_shards(batches, settings, device)
    return join_on_disk((shard.counts, Vocabulary(shard.keys)) for shard in shards)


def join_on_disk(parts: Iterable[tuple[Csr, Vocabulary]]) -> tuple[Csr, Vocabulary]:
    """The rows of several matrices on the host, each with its own vocabulary, as one."""
    with ExitStack() as stack:
        columns = Columns({name: stack.enter_context(memory.scratch_file()) for name in COUNTS})
        joiner = Joiner(columns, np.empty(0, np.int64))
        for counts, vocabulary in parts:
            with memory.disk_explained():
                joiner.append(counts, vocabulary.keys)
        arrays = columns.mapped()
    return as_matrix(arrays), Vocabulary(arrays["keys"])
