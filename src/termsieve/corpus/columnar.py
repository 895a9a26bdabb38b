"""Parquet and Arrow files. Row groups are decoded on all cores; a lone or huge one is streamed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

import pyarrow as pa
import pyarrow.parquet as pq

from termsieve import memory
from termsieve.corpus import batch
from termsieve.corpus.batch import Batch, runs
from termsieve.corpus.preview import PREVIEW_ROWS
from termsieve.corpus.request import Request
from termsieve.corpus.typed import TypedTable
from termsieve.threads import thread_map

WAVE_BYTES = 1 << 30  # row groups are decoded ahead of the consumer only within such a wave
MAX_BATCH_ROWS = 1 << 17  # stored sizes say little about text that repeats


def read_arrow(request: Request) -> Iterator[Batch]:
    """Arrow's file format, which Feather is, or its stream format, which Hugging Face saves."""

    def stored() -> tuple[pa.Schema, Iterator[tuple[pa.RecordBatch, float]]]:
        file = pa.memory_map(str(request.path))
        if file.read_at(6, 0) == b"ARROW1":
            whole = pa.ipc.open_file(file)
            n = whole.num_record_batches
            return whole.schema, ((whole.get_batch(i), (i + 1) / n) for i in range(n))
        file.seek(0)
        stream = pa.ipc.open_stream(file)
        return stream.schema, ((rows, file.tell() / file.size()) for rows in stream)

    def first_values(name: str) -> pa.Array:
        parts = (rows[name][:PREVIEW_ROWS] for rows, _ in stored()[1] if len(rows))
        return next(parts, pa.nulls(0))

    def batches() -> Iterator[Batch]:
        for rows, done in parts:
            rows.select(list(table.names)).validate()
            step = max(1, len(rows) * batch.BATCH_BYTES // max(rows.nbytes, 1))
            yield from (table.batch(rows[at : at + step], done) for at in range(0, len(rows), step))
        table.damage.report()

    schema, parts = stored()
    table = TypedTable(request, schema, first_values)
    return batches()


def read_parquet(request: Request) -> Iterator[Batch]:
    return _Reader(request, *open_parquet(request)).batches()


def open_parquet(request: Request) -> tuple[pq.FileMetaData, TypedTable]:
    with pq.ParquetFile(request.path.absolute()) as file:
        metadata, schema = file.metadata, file.schema_arrow

    def first_values(name: str) -> pa.Array:
        with _open(request, metadata) as file:
            parts = file.iter_batches(PREVIEW_ROWS, columns=[name], use_threads=False)
            return next((rows.column(0) for rows in parts), pa.nulls(0))

    return metadata, TypedTable(request, schema, first_values)


def _open(request: Request, metadata: pq.FileMetaData) -> pq.ParquetFile:
    return pq.ParquetFile(
        request.path.absolute(),  # or a name with a colon could pass for a URI
        metadata=metadata,
        buffer_size=1 << 20,
        pre_buffer=False,
        page_checksum_verification=True,
    )


@dataclass(frozen=True)
class _Reader:
    request: Request
    metadata: pq.FileMetaData
    table: TypedTable

    def batches(self) -> Iterator[Batch]:
        n_rows = 0
        for part in self._parts():
            n_rows += len(part.texts)
            yield replace(part, done=n_rows / max(self.metadata.num_rows, n_rows))
        self.table.damage.report()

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
        with _open(self.request, self.metadata) as file:
            names = list(self.table.names.values())
            yield from map(
                self.table.batch, file.iter_batches(n_rows, groups, names, use_threads=False)
            )

    def _n_rows(self, groups: list[int]) -> int:
        return sum(self.metadata.row_group(i).num_rows for i in groups)

    def _n_bytes(self, groups: list[int]) -> int:
        """The size of the wanted columns, once decompressed."""
        chunks = (
            group.column(i)
            for group in map(self.metadata.row_group, groups)
            for i in range(group.num_columns)
        )
        wanted = set(self.table.names.values())
        own = (c for c in chunks if {c.path_in_schema, c.path_in_schema.split(".")[0]} & wanted)
        return sum(chunk.total_uncompressed_size for chunk in own)
