"""CSV and TSV: find the header, then let Arrow parse blocks of rows on all cores."""

import logging
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from itertools import chain

import pyarrow as pa

from termsieve.core.errors import TermsieveError
from termsieve.core.threads import thread_map
from termsieve.io.arrow import Batch, compute, scalar, to_numpy
from termsieve.io.columns import Layout
from termsieve.io.header import SAMPLE_LINES, Header, choose_header, unusual_delimiter
from termsieve.io.lines import Block
from termsieve.io.quoting import whole_rows, without_spaces_before_quotes
from termsieve.io.request import Request

_ROUND_A_NAME = '\ufeff" '


def parse_delimited(blocks: Iterator[Block], request: Request, delimiters: str) -> Iterator[Batch]:
    first = next(blocks, Block(b"", 1, 1.0))
    lines = first.lines(SAMPLE_LINES)
    header = choose_header(
        lines, request, [request.delimiter] if request.delimiter else [*delimiters]
    )
    try:
        layout = request.locate(header.table)
    except TermsieveError:
        if len(header.table.names) == 1:
            _refuse_lone_column(lines, request, header.table.headed)
        raise
    body = first.after(sum(len(line.encode()) + 1 for line in lines[: header.line]))
    parser = _Parser(request, header, layout, lines[header.line - 1] if header.line else "")
    return parser.batches(chain([body], blocks))


def _refuse_lone_column(lines: list[str], request: Request, headed: bool) -> None:
    """Say why a file that should be a table did not fall into columns."""
    refuse_unusual_delimiter(lines, request)
    if request.delimiter:
        raise TermsieveError(
            f"{request.name} has no {request.delimiter!r} between cells. Check --delimiter."
        )
    if not request.columns.labelled:
        if not (request.columns.chosen or headed):
            raise TermsieveError(
                f"{request.name} has one column. If {lines[0]!r:.60} is its header, give --header "
                "yes. If that is a text, give --input-format lines."
            )
        return
    words = [line.split(maxsplit=1)[0] for line in lines if line.strip()]
    if len(words) >= 5 * len(set(words)) > 5:
        raise TermsieveError(
            f"{request.name} seems to start each line with its label, such as {words[0]!r:.40}, "
            "and a space. Put a tab there instead, as this does: sed 's/ /\\t/' FILE > table.tsv"
        )
    raise TermsieveError(
        f"{request.name} has one column, and so no labels. Give a table with a column of labels "
        "(with --delimiter if need be), or several files of texts, one for each class."
    )


def refuse_unusual_delimiter(lines: list[str], request: Request) -> None:
    if not request.delimiter and (mark := unusual_delimiter(lines)):
        typed = shlex.quote(mark.encode("unicode_escape").decode())
        header = choose_header(lines, request, [mark])
        remedy = f"Give --delimiter {typed}"
        try:
            request.columns.locate(header.table, request.name)
        except TermsieveError:
            remedy += f". {request.columns.advice(header.table)}"
        lines_too = (
            ""
            if request.columns.labelled
            else " If each line is one text, give --input-format lines."
        )
        raise TermsieveError(
            f"{request.name} seems to be a table with {mark!r} between its cells.{lines_too} "
            f"{remedy}:\n{header.table.contents()}"
        )


@dataclass
class _Parser:
    request: Request
    header: Header
    layout: Layout
    heading: str  # the header's line
    n_repeats: list[int] = field(default_factory=list)  # of the header, by block

    def batches(self, blocks: Iterator[Block]) -> Iterator[Batch]:
        delimiter, byte = self.header.delimiter.encode(), self.header.byte.encode()
        if byte != delimiter:
            blocks = (
                replace(b, data=b.data.replace(byte, b" ").replace(delimiter, byte)) for b in blocks
            )
            self.heading = self.heading.replace(self.header.delimiter, self.header.byte)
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
        repeats = width > 1 and self.heading and f"{self.heading}\n".encode() in block.data
        table = self._parse(block, quoted, list(range(width)) if repeats else self.layout.positions)
        if repeats:
            table = self._without_headers(table)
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
        same = (
            compute(
                "equal",
                compute("utf8_trim", cells, characters=_ROUND_A_NAME),
                scalar(name.strip(_ROUND_A_NAME)),
            )
            for cells, name in zip(table.columns, self.header.table.names, strict=True)
        )
        rows = compute("filter", table, compute("invert", reduce(partial(compute, "and_"), same)))
        self.n_repeats.append(table.num_rows - rows.num_rows)
        return rows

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
            other = rf" ?[^{gap}\n{'' if wordy else ' '}]{{0,{longest}}}"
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
