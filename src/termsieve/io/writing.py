"""Tables out: CSV, TSV, JSON Lines, Parquet or xlsx, a piece at a time."""

import codecs
import json
import math
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from termsieve.core.atomic import atomic_write
from termsieve.core.errors import TermsieveError
from termsieve.io.arrow import compute, join, scalar, strings, without_nulls
from termsieve.io.label_cells import FORMULA
from termsieve.io.label_lists import as_cells
from termsieve.io.workbook import write_workbook

NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


def write_table(tables: Iterable[pa.Table], path: Path | None) -> None:
    """Write tables of one schema as one, in the format that the suffix of `path` names.

    With no path, CSV goes to stdout as UTF-8, every cell verbatim. A .csv or .tsv file is
    made for Excel. The header comes from the first table, which may have no rows.
    """
    if path is None:
        sys.stdout.flush()
        write_plain_csv(tables, sys.stdout.buffer)
        sys.stdout.buffer.flush()
        return
    if (write := WRITERS.get(path.suffix.lower())) is None:
        raise TermsieveError(
            f"Cannot tell what format to write to {path}. "
            f"End its name in one of: {', '.join(WRITERS)}."
        )
    with atomic_write(path) as file:
        write(tables, file)


def write_plain_csv(tables: Iterable[pa.Table], file: BinaryIO) -> None:
    """UTF-8 for other programs: no byte-order mark, and every cell verbatim."""
    _write_delimited(tables, file, delimiter=",", for_excel=False)


def _write_delimited(
    tables: Iterable[pa.Table], file: BinaryIO, *, delimiter: str, for_excel: bool
) -> None:
    if for_excel:
        file.write(codecs.BOM_UTF8)
    for i, table in enumerate(tables):
        if i == 0:
            names = [strings([name]) for name in table.column_names]
            file.write(format_rows(names, delimiter, for_excel=for_excel))
        for rows in table.to_batches():
            file.write(format_rows(rows.columns, delimiter, for_excel=for_excel))


def format_rows(columns: Sequence[pa.Array], delimiter: str, *, for_excel: bool) -> bytes:
    """UTF-8 lines, quoted only where needed. Arrow's own writer quotes every string."""
    if not len(columns[0]):
        return b""
    # A lone empty cell would be a blank line, which most readers skip.
    special = rf'[{delimiter}"\r\n]' + ("|^$" if len(columns) == 1 else "")
    rows = join([_cells(column, special, for_excel) for column in columns], delimiter)
    _, offsets, data = join([rows, scalar("\n")]).buffers()
    return data[: np.frombuffer(offsets, np.int64)[len(rows)]].to_pybytes()


def _cells(column: pa.Array, special: str, for_excel: bool) -> pa.Array:
    cells = without_nulls(as_cells(column))
    is_number = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
    if is_number and not column.null_count:
        return cells
    coded = compute("dictionary_encode", cells)  # labels repeat, and regular expressions are slow
    cells, indices = coded.dictionary, coded.indices
    del coded  # each step copies the cells, and one may be a long text
    if for_excel:
        risky = compute("and_not", _matching(cells, FORMULA), _matching(cells, NUMBER))
        cells = compute("if_else", risky, join([scalar("'"), cells]), cells)
    quoted = compute("replace_substring", cells, pattern='"', replacement='""')
    quoted = join([scalar('"'), quoted, scalar('"')])
    cells = compute("if_else", _matching(cells, special), quoted, cells)
    del quoted
    return compute("take", cells, indices)


def _matching(cells: pa.Array, pattern: str) -> pa.Array:
    return compute("match_substring_regex", cells, pattern=pattern)


def _write_jsonl(tables: Iterable[pa.Table], file: BinaryIO) -> None:
    encode = json.JSONEncoder(ensure_ascii=False, default=str).encode
    for rows in chain.from_iterable(table.to_batches(10_000) for table in tables):
        records = ({key: _finite(value) for key, value in row.items()} for row in rows.to_pylist())
        file.write("".join(f"{encode(record)}\n" for record in records).encode())


def _finite(value: object) -> object:
    """JSON has no NaN or infinity."""
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _write_parquet(tables: Iterable[pa.Table], file: BinaryIO) -> None:
    tables = iter(tables)
    first = next(tables, None)
    with pq.ParquetWriter(file, pa.schema([]) if first is None else first.schema) as writer:
        for table in chain([] if first is None else [first], tables):
            writer.write_table(table)


WRITERS: dict[str, Callable[[Iterable[pa.Table], BinaryIO], None]] = {
    ".csv": partial(_write_delimited, delimiter=",", for_excel=True),
    ".tsv": partial(_write_delimited, delimiter="\t", for_excel=True),
    ".jsonl": _write_jsonl,
    ".parquet": _write_parquet,
    ".xlsx": write_workbook,
}
