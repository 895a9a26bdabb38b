"""The start of a table, and what its columns appear to hold."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

PREVIEW_ROWS = 200

_FLAG = re.compile(r"true|false", re.IGNORECASE)
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|\.\d+)(e[+-]?\d+)?|nan", re.IGNORECASE)
_LABEL_BYTES = 15  # the mean length of labels is seldom more
_N_SHOWN, _CELL_CHARS = 20, 40


@dataclass(frozen=True)
class Cells:
    """The cells of one column that are not blank."""

    values: list[str]

    @classmethod
    def of(cls, cells: Sequence[str | None]) -> Self:
        return cls([value for cell in cells if cell and (value := cell.strip())])

    @property
    def are_flags(self) -> bool:
        return bool(self.values) and all(map(_FLAG.fullmatch, self.values))

    @property
    def are_numbers(self) -> bool:
        return bool(self.values) and all(map(_NUMBER.fullmatch, self.values))

    @property
    def may_be_texts(self) -> bool:
        """A text or two may well be a number."""
        return not (self.are_flags or (self.are_numbers and len(self.values) > 2))

    @property
    def are_words(self) -> bool:
        """Whether each is one ASCII word, as numbers, IDs and URLs are."""
        return all(value.isascii() and " " not in value for value in self.values)

    @property
    def are_ids(self) -> bool:
        """Whether they number the rows, or name each by a code."""
        coded = self.are_words and all(re.search(r"\d", value) for value in self.values)
        return coded and self.n_distinct == len(self.values) >= 10

    @property
    def are_prose(self) -> bool:
        return not (self.are_words or self.recur)

    @property
    def recur(self) -> bool:
        """As labels do."""
        return self.recurring_share >= 0.5

    @property
    def recurring_share(self) -> float:
        """The share of the cells whose value is in another too. It is high for labels."""
        counts = Counter(self.values).values()
        return sum(count for count in counts if count > 1) / max(len(self.values), 1)

    @property
    def n_distinct(self) -> int:
        return len(set(self.values))

    @property
    def size(self) -> int:
        """The bytes of the distinct values. It is high for texts."""
        return len("".join(set(self.values)).encode(errors="replace"))


@dataclass(frozen=True)
class Preview:
    """The names and the first cells of a table's columns."""

    names: list[str]  # with no header, the numbers from 1
    first_cells: Callable[[int], Sequence[str | None]]  # of the column at a position
    headed: bool = True

    @classmethod
    def of_rows(cls, names: list[str], rows: Sequence[Sequence[str]], headed: bool = True) -> Self:
        return cls(names, lambda i: [row[i] for row in rows], headed)

    def column(self, position: int) -> Cells:
        return Cells.of(self.first_cells(position))

    def title(self, position: int) -> str:
        """How a message names a column."""
        return repr(self.names[position]) if self.headed else f"column {position + 1}"

    def text_of_pair(self) -> int | None:
        """In a table of two columns, the one that plainly holds the texts."""
        if len(self.names) != 2:
            return None
        columns = self.column(0), self.column(1)

        def outweighs(text: Cells, other: Cells) -> bool:
            if text.are_words and other.are_prose:  # however long a URL is
                return False
            if text.are_prose and other.are_words and other.values:
                return not self.headed or not other.may_be_texts or other.recur or other.are_ids
            fewer = 2 * other.n_distinct <= text.n_distinct
            if not other.may_be_texts:  # then this must not be the labels
                return not text.recur or text.size > _LABEL_BYTES * text.n_distinct
            shorter = 2 * other.size <= text.size
            if self.headed:  # a question beside its answer is shorter too
                return fewer or (shorter and other.recur)
            return fewer or shorter

        sides = [
            i for i in (0, 1) if columns[i].may_be_texts and outweighs(columns[i], columns[1 - i])
        ]
        return sides[0] if len(sides) == 1 else None

    def only_prose(self, positions: list[int]) -> int | None:
        """Among these columns, the one that holds sentences, if no other does."""
        wordy = [i for i in positions if not self.column(i).are_words]
        prose = [i for i in wordy if self.column(i).are_prose] or wordy
        return prose[0] if len(prose) == 1 else None

    def likely_text(self) -> int | None:
        columns = {i: self.column(i) for i in range(len(self.names))}
        sizes = {i: (c.are_prose, c.size) for i, c in columns.items() if c.may_be_texts}
        return max(sizes, key=sizes.__getitem__, default=None)

    def likely_labels(self) -> list[int]:
        """The columns whose values recur, the likeliest first."""
        columns = {i: self.column(i) for i in range(len(self.names))}
        return sorted(
            (i for i, cells in columns.items() if cells.recur),
            key=lambda i: (
                columns[i].n_distinct < 2,
                not columns[i].may_be_texts,
                -columns[i].n_distinct,
            ),
        )

    def contents(self) -> str:
        """A line for each column, with some of its values."""
        lines = []
        for i, name in enumerate(self.names[:_N_SHOWN]):
            cells = self.column(i)
            some = ", ".join(map(_shortened, list(dict.fromkeys(cells.values))[:2]))
            holds = f"{cells.n_distinct:,} value(s) in {len(cells.values):,} cells, such as {some}"
            heading = f" {_shortened(name)}" * self.headed
            lines.append(f"  {i + 1}{heading}: {holds if cells.values else 'empty'}")
        return "\n".join([*lines, *["  ..."] * (len(self.names) > _N_SHOWN)])


def _shortened(cell: str) -> str:
    return repr(cell if len(cell) <= _CELL_CHARS else f"{cell[:_CELL_CHARS]}...")
