"""CSV and TSV: find the header, then let Arrow parse blocks of rows on all cores."""

import logging
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np
import pyarrow as pa

from termsieve.core.errors import TermsieveError
from termsieve.core.threads import thread_map
from termsieve.io.arrow import Batch, compute, from_numpy, to_numpy
from termsieve.io.columns import USUAL_NAMES, Layout
from termsieve.io.header import (
    CSV_DELIMITERS,
    SAMPLE_LINES,
    Header,
    choose_header,
    steadiest,
    unusual_delimiter,
)
from termsieve.io.lines import Block
from termsieve.io.quoting import whole_rows, without_spaces_before_quotes
from termsieve.io.request import Request


def parse_delimited(blocks: Iterator[Block], request: Request, delimiters: str) -> Iterator[Batch]:
    first = next(blocks, Block(b"", 1, 1.0))
    lines = first.lines(SAMPLE_LINES)
    header = choose_header(
        lines, request, [request.delimiter] if request.delimiter else [*delimiters]
    )
    _refuse_wrong_cut(lines, request, header)
    layout = request.locate(header.table)
    body = first.after(sum(len(line.encode()) + 1 for line in lines[: header.line]))
    return _Parser(request, header, layout).batches(chain([body], blocks))


def _refuse_wrong_cut(lines: list[str], request: Request, header: Header) -> None:
    """Say why the lines did not fall into the columns of a table, if they did not."""
    columns, table = request.columns, header.table
    lone = len(table.names) == 1
    if header.named and not (lone and columns.labelled):
        return
    if lone or (header.delimiter in CSV_DELIMITERS and not request.quotes):
        steady = steadiest(lines, [header.delimiter])[1] >= 0.9
        refuse_unusual_delimiter(lines, request, wider_than=len(table.names) * steady)
    if lone and request.delimiter and (columns.labelled or request.header is None):
        raise TermsieveError(
            f"{request.name} has no {request.delimiter!r} between cells. Check --delimiter."
        )
    if columns.labelled and (lone or not (columns.chosen or table.likely_labels())):
        words = [line.split(maxsplit=1)[0] for line in lines if " " in line.strip()]
        if len(words) >= 5 * len(set(words)) > 5:
            raise TermsieveError(
                f"{request.name} seems to start each line with its label, such as "
                f"{words[0]!r:.40}, and a space. Put a tab there instead, as this does: "
                "sed 's/ /\\t/' FILE > table.tsv"
            )
    if lone and columns.labelled:
        raise TermsieveError(
            f"{request.name} has one column, and so no labels. Give a table with a column of "
            "labels (with --delimiter if need be), or for each class a .txt file with a text a "
            "line and no header."
        )
    if lone and not (table.headed or columns.chosen or request.header is False):
        raise TermsieveError(
            f"{request.name} has one column. If {table.first_cells(0)[0]!r:.60} is its header, "
            "give --header yes. If that is a text, give --header no, or for a file with no "
            "quoting --input-format lines."
        )


def refuse_unusual_delimiter(lines: list[str], request: Request, wider_than: int = 1) -> None:
    """Refuse lines that a mark such as `_!_` cuts into more columns than they have without it."""
    if request.delimiter or not (mark := unusual_delimiter(lines)):
        return
    table = choose_header(lines, request, [mark]).table
    if len(table.names) <= wider_than:
        return
    remedy = f"Give --delimiter {shlex.quote(mark.encode('unicode_escape').decode())}"
    try:
        request.columns.locate(table, request.name)
    except TermsieveError:
        remedy += f". {request.columns.advice(table)}"
    if not request.columns.labelled:
        remedy = f"If each line is one text, give --input-format lines. {remedy}"
    raise TermsieveError(
        f"{request.name} seems to be a table with {mark!r} between its cells. "
        f"{remedy}:\n{table.contents()}"
    )


@dataclass
class _Parser:
    request: Request
    header: Header
    layout: Layout
    n_repeats: list[int] = field(default_factory=list)  # of the header, by block

    def batches(self, blocks: Iterator[Block]) -> Iterator[Batch]:
        delimiter, byte = self.header.delimiter.encode(), self.header.byte.encode()
        if byte != delimiter:
            blocks = (
                replace(b, data=b.data.replace(byte, b" ").replace(delimiter, byte)) for b in blocks
            )
        pieces = whole_rows(blocks, self.header, self.request)
        yield from thread_map(lambda piece: self._batch(*piece), (p for p in pieces if p[0].data))
        if n_repeats := sum(self.n_repeats):
            self.request.say(
                f"dropped {n_repeats:,} row(s) that repeat the header.", logging.WARNING
            )

    def _batch(self, block: Block, quoted: bool) -> Batch:
        header, width = self.header, len(self.header.table.names)
        if quoted and header.spaced:
            block = replace(block, data=without_spaces_before_quotes(block.data, header.byte))
        table = self._parse(block, quoted, self.layout.positions)
        if header.line and width > 1 and self._like_header(table, self.layout.texts[0]).any():
            table = self._without_headers(self._parse(block, quoted, list(range(width))))
        if quoted and width > 1 and self.request.quotes is None and b'"' in block.data:
            self._report_swallowed_rows(table, block)

        def column(position: int) -> pa.Array:
            cells = table[str(position)].combine_chunks()
            if quoted and header.byte != header.delimiter:
                cells = compute(
                    "replace_substring", cells, pattern=header.byte, replacement=header.delimiter
                )
            return compute("ascii_ltrim", cells, characters=" ") if header.spaced else cells

        return self.layout.batch(column, block.done)

    def _without_headers(self, table: pa.Table) -> pa.Table:
        """Files that were joined with `cat` each bring their own."""
        layout, names = self.layout, self.header.table.names
        labels = layout.labels or self.request.columns.labels_in(names)
        telling = [*layout.texts, *labels] if labels else range(len(names))
        repeats = np.logical_and.reduce([self._like_header(table, i) for i in telling])
        self.n_repeats.append(int(repeats.sum()))
        return table.filter(from_numpy(~repeats))

    def _like_header(self, table: pa.Table, position: int) -> np.ndarray:
        """Which cells of a column are its name, or a usual one for it, in any case."""
        usual = USUAL_NAMES["text" if position in self.layout.texts else "label"]
        names = [self.header.table.names[position].strip(), *" ".join(usual).split()]
        pattern = f'(?i)^[\ufeff" ]*({"|".join(map(re.escape, names))})[" ]*$'
        cells = table[str(position)].combine_chunks()
        return to_numpy(compute("match_substring_regex", cells, pattern=pattern))

    def _report_swallowed_rows(self, table: pa.Table, block: Block) -> None:
        """Two stray quotes make valid CSV, in which one text holds all the rows between them."""
        gap, shapes = re.escape(self.header.byte), self._shapes()
        for at in self.layout.texts:
            between = "".join(
                [*(gap + s for s in shapes[at + 1 :]), r"\n", *(s + gap for s in shapes[:at])]
            )
            cells = table[str(at)].combine_chunks()
            found = compute("match_substring_regex", cells, pattern=rf"^[^\n]*({between}[^\n]*)+$")
            if len(rows := to_numpy(found).nonzero()[0]):
                text = cells[int(rows[0])].as_py()
                start = block.data.find(b'"' + text.partition("\n")[0].replace('"', '""').encode())
                self.request.say(
                    f"a quoted cell from line {block.line_at(max(start, 0))} on holds "
                    f"{text.count(chr(10)):,} more line(s) shaped like the table's rows, and is "
                    "read as one text. If they are rows, mend the quotes or give --quotes no.",
                    logging.WARNING,
                )

    def _shapes(self) -> list[str]:
        """For each column, a pattern that its cells fit."""
        shapes, gap = [], re.escape(self.header.byte)
        for cells in map(self.header.table.column, range(len(self.header.table.names))):
            wordy = any(" " in value for value in cells.values)
            longest = min(max(map(len, cells.values), default=0) + 8, 200)
            foreign = r"\x{80}-\x{10FFFF}" * all(map(str.isascii, cells.values))
            other = rf" ?[^{gap}\n{foreign}{'' if wordy else ' '}]{{0,{longest}}}"
            shapes.append(r" ?[-+.\deE]*" if cells.are_numbers else other)
        return shapes

    def _parse(self, block: Block, quoted: bool, positions: list[int]) -> pa.Table:
        from pyarrow import csv

        ragged, byte = [], self.header.byte

        def on_ragged(row: csv.InvalidRow) -> str:
            if row.text.strip(f"{byte} \t"):
                ragged.append(row)
                return "error"
            return "skip"

        names = [str(i) for i in range(len(self.header.table.names))]
        wanted = [names[i] for i in positions]
        try:
            return csv.read_csv(
                pa.BufferReader(block.data),
                csv.ReadOptions(
                    column_names=names, block_size=len(block.data) + 1, use_threads=False
                ),
                csv.ParseOptions(
                    delimiter=byte,
                    quote_char='"' if quoted else False,
                    newlines_in_values=quoted,
                    ignore_empty_lines=len(names) > 1,  # in a lone column, they are empty texts
                    invalid_row_handler=on_ragged,
                ),
                csv.ConvertOptions(
                    include_columns=wanted,
                    column_types=dict.fromkeys(wanted, pa.large_string()),
                    check_utf8=False,
                ),
            )
        except pa.ArrowInvalid:
            if not ragged:
                raise
            row = ragged[0]
            line = block.line_at(max((b"\n" + block.data).find(f"\n{row.text}\n".encode()), 0))
            raise TermsieveError(
                f"{self.request.name}, line {line}: found {row.actual_columns} cell(s) where the "
                f"table has {row.expected_columns}. Mend the row, and put in quotes any text that "
                f"holds {self.header.delimiter!r} or a line break."
            ) from None
