"""Parquet. Row groups are decoded on all cores; a lone or huge one is streamed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

import pyarrow as pa
import pyarrow.parquet as pq

from termsieve import memory
from termsieve.corpus import batch
from termsieve.corpus.arrow import as_strings, strings
from termsieve.corpus.batch import Batch, runs
from termsieve.corpus.columns import Layout
from termsieve.corpus.decoding import MARK_ERRORS, Damage
from termsieve.corpus.request import Request
from termsieve.errors import TermsieveError
from termsieve.threads import thread_map

WAVE_BYTES = 1 << 30  # row groups are decoded ahead of the consumer only within such a wave
MAX_BATCH_ROWS = 1 << 17  # stored sizes say little about text that repeats


def read_parquet(request: Request) -> Iterator[Batch]:
    with pq.ParquetFile(request.path) as file:
        metadata, schema = file.metadata, file.schema_arrow
    layout = request.columns.locate(schema.names, request.name)
    for field in map(schema.field, layout.read):
        if pa.types.is_nested(field.type):
            raise TermsieveError(
                f"Column {field.name!r} of {request.name} holds {field.type}, not one value a row. "
                "Choose others with --text-column and --label-column."
            )
    names = {i: schema.names[i] for i in layout.positions}
    return _Reader(request, metadata, layout, names, Damage(request.name)).batches()


@dataclass(frozen=True)
class _Reader:
    request: Request
    metadata: pq.FileMetaData
    layout: Layout
    names: dict[int, str]  # of the wanted columns, by position
    damage: Damage

    def batches(self) -> Iterator[Batch]:
        n_rows = 0
        for part in self._parts():
            n_rows += len(part.texts)
            yield replace(part, done=n_rows / max(self.metadata.num_rows, n_rows))
        self.damage.report()

    def _parts(self) -> Iterator[Batch]:
        groups = (i for i in range(self.metadata.num_row_groups) if self._n_rows([i]))
        tasks = runs(((i, self._n_bytes([i])) for i in groups), batch.BATCH_BYTES)
        sized = [(task, self._n_bytes(task)) for task in tasks]
        limit = WAVE_BYTES if len(sized) < 2 else min(WAVE_BYTES, memory.budget().cap // 8)
        for wave in runs(sized, limit):
            # Only the task that closes a wave can be larger than one.
            streamed = len(wave) == 1 or self._n_bytes(wave[-1]) > limit
            ahead = wave[:-1] if streamed else wave
            decoded = thread_map(lambda task: list(self._read(task)), ahead, bulky=True)
            yield from chain.from_iterable(decoded)
            if streamed:
                yield from self._read(wave[-1])

    def _read(self, groups: list[int]) -> Iterator[Batch]:
        n_batches = max(self._n_bytes(groups) // batch.BATCH_BYTES, 1)
        n_rows = min(-(-self._n_rows(groups) // n_batches), MAX_BATCH_ROWS)
        with pq.ParquetFile(
            self.request.path,
            metadata=self.metadata,
            buffer_size=1 << 20,
            pre_buffer=False,
            page_checksum_verification=True,
        ) as file:
            names = list(self.names.values())
            yield from map(self._batch, file.iter_batches(n_rows, groups, names, use_threads=False))

    def _batch(self, rows: pa.RecordBatch) -> Batch:
        names = self.names
        return self.layout.batch(
            lambda i: self._strings(rows[names[i]], names[i]), 0, lambda i: rows[names[i]]
        )

    def _strings(self, column: pa.Array, name: str) -> pa.Array:
        """Any flat column as valid strings. Parquet does not check that its strings are UTF-8."""
        if pa.types.is_dictionary(column.type):
            column = column.dictionary_decode()
        if pa.types.is_floating(column.type):
            return strings(
                [repr(x) if x is not None and x == x else "" for x in column.to_pylist()]
            )
        try:
            valid = column if column.type == pa.string() else as_strings(column)
            valid.validate(full=True)
        except pa.ArrowInvalid:
            cells = column.cast(pa.large_binary()).to_pylist()
            encoding = self.request.encoding or "utf-8"
            texts = ((cell or b"").decode(encoding, MARK_ERRORS) for cell in cells)
            return strings([self.damage.mend(text, f"column {name!r}") for text in texts])
        return valid

    def _n_rows(self, groups: list[int]) -> int:
        return sum(self.metadata.row_group(i).num_rows for i in groups)

    def _n_bytes(self, groups: list[int]) -> int:
        """The size of the wanted columns, once decompressed."""
        chunks = (
            group.column(i)
            for group in map(self.metadata.row_group, groups)
            for i in range(group.num_columns)
        )
        wanted = self.names.values()
        return sum(c.total_uncompressed_size for c in chunks if c.path_in_schema in wanted)
