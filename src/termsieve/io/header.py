"""How a text table is cut into cells, and whether and where it has a header."""

import csv
import logging
import re
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from statistics import median

from termsieve.core.errors import TermsieveError
from termsieve.io.columns import Columns, fold
from termsieve.io.indicators import are_bits
from termsieve.io.preview import Cells, Preview
from termsieve.io.request import Request

HEADER_LINES = 30
SAMPLE_LINES = 2000
CSV_DELIMITERS = (",", ";")  # with any other, many programs write no quoting at all

_LINE_CHARS = 100_000  # within the csv module's limit on a field
_ONE_BYTE = "\x1f"  # stands in for a delimiter that the parsers cannot take
_NAME = re.compile(r"[\w .:#/()-]{0,30}")
_HEADING_CHARS = 100  # a survey's question can be that long
_UNUSUAL = re.compile(r"_[|!^~$@#]_|[|^\x01-\x08\x1c-\x1f]+|[$@#:]{2,}")


@dataclass(frozen=True)
class Header:
    table: Preview
    delimiter: str
    line: int  # from 1; 0 if the table has no header
    named: bool  # whether it has the names of the wanted columns
    spaced: bool  # whether a space follows each delimiter, as in `text, label`

    @property
    def byte(self) -> str:
        """The delimiter as the parsers see it."""
        return self.delimiter if len(self.delimiter.encode()) == 1 else _ONE_BYTE


def choose_header(lines: list[str], request: Request, delimiters: list[str]) -> Header:
    """The delimiter and the header, as a table's first lines show them."""
    if not any(map(_is_filled, lines[:HEADER_LINES])):
        raise TermsieveError(
            f"{request.name} is empty, or has no header in its first {HEADER_LINES} lines."
        )
    named = None if request.header is False else find_header(lines, request.columns, delimiters)
    delimiter = named[1] if named else steadiest(lines, delimiters)[0]
    start = named[0] if named else _first_row(lines, delimiter)
    first = _cells(lines[start], delimiter)
    below = [line for line in lines[start + 1 :] if line.lstrip("\ufeff") != lines[start]]
    rows = [row for row in _rows(below, delimiter) if len(row) == len(first)]
    headed = bool(named) or request.header
    if headed is None and (headed := _is_header(first, rows, request.columns.classes)):
        request.say(
            f"line {start + 1} is unlike the rows below it, and is taken for the header. If it is "
            "a text, give --header no."
        )
    if headed and any(map(_is_filled, lines[:start])):
        request.say(f"skipped the text above line {start + 1}.", logging.WARNING)
    spaced = re.compile(f'[^"]*{re.escape(delimiter)} "')
    is_spaced = any(map(spaced.match, lines[:HEADER_LINES])) and delimiter in CSV_DELIMITERS
    if headed:
        is_spaced = is_spaced or f"{delimiter} " in lines[start]
        return Header(Preview.of_rows(first, rows), delimiter, start + 1, bool(named), is_spaced)
    numbers = [str(i + 1) for i in range(len(first))]
    return Header(Preview.of_rows(numbers, [first, *rows], False), delimiter, 0, False, is_spaced)


def find_header(
    lines: list[str], columns: Columns, delimiters: list[str]
) -> tuple[int, str] | None:
    """The first line that names the wanted columns, counting from 0, and its delimiter."""
    candidates = [
        (at, delimiter, _cells(line, delimiter))
        for at, line in enumerate(lines[:HEADER_LINES])
        if _is_filled(line)
        for delimiter in delimiters
    ]
    for at, delimiter, names in candidates:
        if not (texts := columns.texts_in(names)):
            continue
        # One familiar word is likelier a cell than a name below a line as full, or if it recurs.
        full = max(_n_filled(names), 2)
        if columns.labels_in(names) or not any(
            _n_filled(cells) >= full and (other < at or names[texts[0]] in cells)
            for other, its_delimiter, cells in candidates
            if its_delimiter == delimiter and other != at
        ):
            return at, delimiter
    return None


def steadiest(lines: list[str], delimiters: list[str]) -> tuple[str, float]:
    """The delimiter that cuts most rows into one number of cells, and the share of those rows.

    Among those that cut nearly all rows so, a tab comes first, as texts seldom hold one, and then
    one that gives a column like labels.
    """

    def merit(delimiter: str) -> tuple[bool, bool, float]:
        rows = _rows(lines[:200], delimiter)
        widths = Counter(len(row) for row in rows if len(row) > 1)
        width, n_rows = widths.most_common(1)[0] if widths else (0, 0)
        share = n_rows / max(len(rows), 1)
        columns = map(Cells.of, zip(*(row for row in rows if len(row) == width), strict=True))
        steady = share >= 0.9
        return steady and delimiter == "\t", steady and any(c.recur for c in columns), share

    merits = {one: merit(one) for one in sorted(delimiters, key=lambda one: one != "\t")}
    best = max(merits, key=merits.__getitem__)
    share = merits[best][-1]
    return (best, share) if share >= 0.5 else (delimiters[0], 0.0)


def unusual_delimiter(lines: list[str]) -> str | None:
    """Marks such as `|` or `_!_` that every line has equally often, between cells that recur."""
    lines = [line for line in lines[:200] if line.strip()]
    if len(lines) < 5:
        return None
    for mark in sorted(set(_UNUSUAL.findall(lines[0])), key=lambda mark: (-len(mark), mark)):
        rows = [line.split(mark) for line in lines]
        if sum(len(row) == len(rows[0]) for row in rows) >= 0.9 * len(rows):
            columns = [Cells.of(column) for column in zip(*rows, strict=False)]
            if any(
                c.are_numbers or (c.recurring_share > 0.5 and c.n_distinct > 1) for c in columns
            ):
                return mark
    return None


def _is_header(first: list[str], rows: list[list[str]], classes: Collection[str]) -> bool:
    """Whether a first row with no familiar name is a header all the same."""
    # pandas numbers columns from 0, and leaves the cell above its row numbers empty.
    if [name for name in first if name] == [str(i) for i in range(_n_filled(first))]:
        return len(first) > 1 or bool(rows)
    if len(first) == 1:  # a name cannot be told from a short text
        return False
    if not rows or any(len(cell) > _HEADING_CHARS for cell in first):
        return False
    if not first[0] and all(row[0] == str(i) for i, row in enumerate(rows)):
        return True
    pairs = [(name.strip(), Cells.of(column)) for name, *column in zip(first, *rows, strict=True)]
    filled = [(name, cells) for name, cells in pairs if name and cells.values]
    for name, cells in filled:
        known = () if are_bits(cells) else classes  # a class may head its column of 0/1
        if fold(name) in map(fold, {*cells.values, *known}):
            return False
    over_numbers = [
        Cells.of([name]).are_numbers or Cells.of([name]).are_flags
        for name, cells in filled
        if not cells.may_be_texts
    ]
    if over_numbers:
        return not any(over_numbers)
    name, texts = max(pairs, key=lambda pair: pair[1].size)
    if not texts.values or _is_sentence_like(name, texts.values):
        return False
    recurring = max((cells.recurring_share for _, cells in filled), default=0)
    if recurring >= 0.95 and len(rows) >= 10:
        return True
    # With few rows or many rare labels, it must look like names too: far shorter than the texts.
    if not all(map(_NAME.fullmatch, first)):
        return False
    if recurring >= 0.5:
        return len(name) < min(map(len, texts.values)) or 2 * len(name) <= median(
            map(len, texts.values)
        )
    return len(rows) >= 5 and 2 * len(name.encode()) <= min(
        len(text.encode()) for text in texts.values
    )


def _is_sentence_like(cell: str, texts: list[str]) -> bool:
    """Whether a cell ends as many texts do, or is as long as most and no name or question."""
    if cell.endswith(tuple(".!?。！？")) and sum(t[-1] == cell[-1] for t in texts) > len(texts) / 4:
        return True
    is_heading = _NAME.fullmatch(cell) or cell.endswith(tuple("?？:：)）"))
    return not is_heading and len(cell) >= median(map(len, texts))


def _first_row(lines: list[str], delimiter: str) -> int:
    """The first line that is no title, counting from 0."""
    filled = [at for at, line in enumerate(lines[:HEADER_LINES]) if _is_filled(line)]
    if not steadiest(lines, [delimiter])[1]:
        return filled[0]
    rows = ((at, _cells(lines[at], delimiter)) for at in filled)
    return next(
        (at for at, row in rows if _n_filled(row) > 1 or (len(row) == 2 and row[1])), filled[0]
    )


def _rows(lines: list[str], delimiter: str) -> list[list[str]]:
    """The lines cut roughly into cells, which is enough to show what the columns hold."""
    if delimiter not in CSV_DELIMITERS:
        return [_cells(line, delimiter) for line in lines if line.strip()]
    rows: list[list[str]] = []
    with suppress(csv.Error):  # a cell over its limit
        rows.extend(filter(None, csv.reader(lines, delimiter=delimiter, skipinitialspace=True)))
    return rows


def _cells(line: str, delimiter: str) -> list[str]:
    if delimiter not in CSV_DELIMITERS:
        cells = (cell.lstrip(" ") for cell in line.split(delimiter))
        return [
            cell[1:-1] if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell for cell in cells
        ]
    return next(csv.reader([line[:_LINE_CHARS]], delimiter=delimiter, skipinitialspace=True))


def _is_filled(line: str) -> bool:
    return bool(line.strip(',;\t "'))


def _n_filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)
