"""Texts that cuDF holds or reads, left on the GPU. Labels go to the host, as Arrow arrays."""

import logging
import re
from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa

from termsieve.backends import rapids
from termsieve.backends.devices import Device
from termsieve.core.errors import TermsieveError
from termsieve.core.progress import stage
from termsieve.core.texts import Texts
from termsieve.io.arrow import as_texts, require_column, runs, within_limit
from termsieve.io.columnar import TypedTable, open_parquet, read_parquet
from termsieve.io.reading import Corpus

Parts = Iterator[tuple[Texts, Any]]

READ_BYTES = 256 << 20  # of row groups, decoded at a time
_STRINGS = (pa.string(), pa.large_string())
_NOT_LITERAL = re.compile(r"[*?[]|::")  # cuDF takes a path as a pattern, or a chain of URLs

log = logging.getLogger("termsieve")


def column_readers(series: Any) -> tuple[Callable[[], Parts], Callable[[Device], Parts]]:
    """A cuDF column for the host and for the GPU. Nothing is copied until the host asks."""
    require_column(series)

    def on_host() -> Parts:
        return ((texts, None) for texts in as_texts(series))

    def on_gpu(device: Device) -> Parts:
        from termsieve.text.feed_gpu import view_strings

        cudf = rapids.load(device, "cudf")
        if cudf and cudf.api.types.is_string_dtype(series):
            return iter([(within_limit(view_strings(series)), None)])
        return on_host()

    return on_host, on_gpu


def parquet_reader(
    corpus: Corpus, on_host: Callable[[], Parts]
) -> Callable[[Device], Parts] | None:
    """Reads a corpus with cuDF, if it is one Parquet file.

    From any trouble on, the host takes over: it can mend and explain faults.
    """

    def on_gpu(device: Device) -> Parts:
        n_read = 0
        try:
            for texts, labels in _read_with_cudf(corpus, device):
                n_read += texts.n_texts
                yield texts, labels
        except (TermsieveError, MemoryError, OSError, RuntimeError, ValueError) as error:
            log.info("PyArrow reads from row %d on, since cuDF cannot: %s", n_read + 1, error)
            yield from _after(n_read, on_host())

    return on_gpu if [file.reader for file in corpus.files] == [read_parquet] else None


def _read_with_cudf(corpus: Corpus, device: Device) -> Parts:
    from termsieve.text.feed_gpu import is_utf8, view_strings

    request, cells = corpus.files[0].request, corpus.label_cells()
    if _NOT_LITERAL.search(path := str(request.path.absolute())):
        raise ValueError("it would take the path for a pattern")
    metadata, table = open_parquet(request)
    names = _plain_columns(table)
    if not (cudf := rapids.load(device, "cudf")):
        raise ValueError("it fails to load")
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    sizes = [(i, group.total_byte_size) for i, group in enumerate(groups) if group.num_rows]
    log.info("cuDF reads %s.", request.name)
    with stage(f"Reading {request.path.name}") as report:
        for run in runs(sizes, READ_BYTES):
            with rapids.room_for("cuDF", device):
                frame = cudf.read_parquet(
                    path,
                    columns=names,
                    row_groups=run,
                    use_pandas_metadata=False,
                    dataset_kwargs={"partitioning": None},  # or a folder `label=x` sets the labels
                )
            texts, labels = within_limit(view_strings(frame[names[0]])), None
            if not is_utf8(texts):
                raise ValueError("a text is not UTF-8")
            if len(names) > 1:
                labels = cells.read(_host_labels(frame[names[1]]), request.name)
            yield texts, labels
            report((run[-1] + 1) / metadata.num_row_groups)
    cells.finish(request.name)


def _plain_columns(table: TypedTable) -> list[str]:
    """The names of the text column and any label column, if they need no work on the host."""
    layout, schema = table.layout, table.schema
    if len(layout.texts) > 1 or layout.indicators or layout.carried:
        raise ValueError("columns are to be joined or carried")
    for position in layout.read:
        field = schema.field(position)
        kind = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
        if not (kind in _STRINGS or (position == layout.label and pa.types.is_integer(kind))):
            raise ValueError(f"column {field.name!r} holds {field.type}")
        if field.name in table.class_names:
            raise ValueError(f"the names of column {field.name!r} are in the metadata")
    return [schema.names[position] for position in layout.read]


def _host_labels(series: Any) -> pa.Array:
    labels = series.to_arrow().cast(pa.large_string())
    labels.validate(full=True)
    return labels


def _after(n_rows: int, parts: Parts) -> Parts:
    for texts, labels in parts:
        skipped = min(n_rows, texts.n_texts)
        n_rows -= skipped
        if skipped < texts.n_texts:
            rest = None if labels is None else labels[skipped:]
            yield Texts(texts.data, texts.offsets[skipped:]), rest
