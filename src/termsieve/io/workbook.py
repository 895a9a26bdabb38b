"""Excel workbooks, in and out. A sheet is read as the CSV that Excel would save of it."""

import csv
import io
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import pyarrow as pa

from termsieve.core.errors import TermsieveError, require_choice
from termsieve.io.arrow import Batch
from termsieve.io.columns import listing
from termsieve.io.delimited import parse_delimited
from termsieve.io.header import HEADER_LINES, find_header
from termsieve.io.label_lists import as_cells
from termsieve.io.lines import Block
from termsieve.io.request import Request

MAX_ROWS, MAX_COLUMNS, MAX_CELL_CHARS = 1_048_576, 16_384, 32_767


def read_workbook(request: Request) -> Iterator[Batch]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with request.path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            if request.sheet is not None:
                require_choice("--sheet", request.sheet, book.sheet_names)
            sheets = {
                name: _as_csv(book.get_sheet_by_name(name, load_merged_cells=False))
                for name in book.sheet_names
                if request.sheet in (None, name)
            }
    except CalamineError as error:
        raise request.damaged(error) from error
    name = _choose_sheet(sheets, request)
    request.say(f"read the sheet {name!r}.")
    return parse_delimited(iter([sheets[name]]), replace(request, quotes=True), ",")


def _choose_sheet(sheets: dict[str, Block], request: Request) -> str:
    """The one that names the columns, unless it is so much the smaller that it may be a legend."""
    n_rows = {name: sheet.data.count(b'"\n') for name, sheet in sheets.items() if sheet.data}
    least = 0 if request.columns.chosen else max(n_rows.values(), default=0) / 3
    fitting = [
        name
        for name in n_rows
        if find_header(sheets[name].lines(HEADER_LINES), request.columns, [","])
    ]
    names = fitting if any(n_rows[name] >= least for name in fitting) else list(n_rows)
    if len(names) > 1:
        raise TermsieveError(
            f"{request.name} has several sheets ({listing(names)}). Choose one with --sheet."
        )
    return (names or list(sheets))[0]


def _as_csv(sheet: Any) -> Block:
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n", quoting=csv.QUOTE_ALL)
    writer.writerows(map(_spell, row) for row in sheet.to_python(skip_empty_area=False))
    return Block(out.getvalue().replace("\r\n", "\n").replace("\r", "\n").encode(), 1, 1.0)


def _spell(cell: Any) -> str:
    """As the sheet shows it: the label 7 is stored as 7.0."""
    if isinstance(cell, bool):
        return str(cell).upper()
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell)


def write_workbook(tables: Iterable[pa.Table], file: BinaryIO) -> None:
    """Every cell is a string, so that Excel runs no formula and keeps `007` as it is."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        packed = io.BytesIO()
        book = Workbook(packed, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        sheet = book.add_worksheet()
        try:
            for row, cells in enumerate(_rows(tables)):
                for column, cell in enumerate(cells):
                    _write_cell(sheet, row, column, cell or "")
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None
        finally:
            with suppress(OSError):
                sheet.row_data_fh.close()
    file.write(packed.getbuffer())


def _rows(tables: Iterable[pa.Table]) -> Iterator[Iterable[str | None]]:
    n_rows = 0
    for table in tables:
        header = [] if n_rows else [table.column_names]
        n_rows += len(header) + len(table)
        if n_rows > MAX_ROWS or table.num_columns > MAX_COLUMNS:
            raise _too_large(f"A sheet holds {MAX_ROWS - 1:,} rows and {MAX_COLUMNS:,} columns")
        columns = (as_cells(column.combine_chunks()).to_pylist() for column in table.columns)
        yield from chain(header, zip(*columns, strict=True))


def _write_cell(sheet: Any, row: int, column: int, text: str) -> None:
    if 2 * len(text) > MAX_CELL_CHARS and len(text.encode("utf-16-le")) > 2 * MAX_CELL_CHARS:
        raise _too_large(f"A sheet's cell holds {MAX_CELL_CHARS:,} characters (an emoji is two)")
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take it for its own XML
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    else:
        sheet.write_string(row, column, text)


def _too_large(limit: str) -> TermsieveError:
    return TermsieveError(f"{limit}, and the result has more. Write .csv or .parquet instead.")
