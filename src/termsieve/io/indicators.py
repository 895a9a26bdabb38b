"""Labels as columns of 0/1, one for each label: finding them in a table, and reading them."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from termsieve.core.errors import TermsieveError
from termsieve.io.arrow import compute, from_numpy, to_numpy
from termsieve.io.label_cells import cell_of, cells_at
from termsieve.io.preview import Cells, Preview

_ZERO, _ONE, _BLANK, _OTHER = range(4)
_VALUE = re.compile(r"(0(?:[.,]0*)?|false)|(1(?:[.,]0*)?|true)|()|(.+)", re.IGNORECASE | re.DOTALL)
_KEY = re.compile(r"|index|unnamed: \d+|(.*[\W_])?id", re.IGNORECASE)  # a name that is no label's
_SPLITS = {"train", "dev", "val", "valid", "validation", "test"}
_MANY = 6  # so many 0/1 columns are the labels, whatever else recurs beside them
_OUTNUMBERED = 4  # true/false columns are flags beside so many times as many of numbers


def _meaning(cell: str | None) -> int:
    found = _VALUE.fullmatch((cell or "").strip())
    return found.lastindex - 1 if found and found.lastindex else _OTHER


def _share_of_bits(cells: Cells) -> float:
    return sum(_meaning(value) != _OTHER for value in cells.values) / max(len(cells.values), 1)


def are_bits(cells: Cells) -> bool:
    """Whether the cells are all 0 or 1, in any spelling."""
    return bool(cells.values) and all(_meaning(value) != _OTHER for value in cells.values)


class Candidates(NamedTuple):
    """The columns of a table that may be 0/1 columns of labels."""

    places: list[int]
    flags: list[int]  # true/false columns that were left out
    doubt: str | None  # why they cannot be read unasked
    rival: int | None = None  # a column that may be the labels instead


def find_indicators(
    table: Preview, free: Sequence[int], classes: Collection[str] = ()
) -> Candidates | None:
    """Among the `free` columns, if there are two or more. `classes` are a model's."""
    if not table.headed or len(free) < 2:
        return None
    columns = {i: table.column(i) for i in free if not _KEY.fullmatch(table.names[i].strip())}
    shares = {i: _share_of_bits(cells) for i, cells in columns.items()}
    places = [i for i in columns if shares[i] >= 0.8]
    # Where a blank stands for 0, the column of a rare label starts empty.
    if places and not _write_zeros(table, places):
        places = [i for i in columns if i in places or not columns[i].values]
    if len(places) < 2:
        return None
    flags = [i for i in places if columns[i].are_flags and table.names[i] not in classes]
    flags = flags if _OUTNUMBERED * len(flags) <= len(places) - len(flags) else []
    places = [i for i in places if i not in flags]
    for i in places:
        if stray := [value for value in columns[i].values if _meaning(value) == _OTHER]:
            return Candidates(places, flags, f"{table.title(i)} also holds {stray[0]!r:.40}")
    if len(places) < _MANY and sum(table.names[i] in classes for i in places) < 2:
        for i, cells in columns.items():
            is_split = {value.lower() for value in cells.values} <= _SPLITS
            if cells.recur and cells.n_distinct > 1 and not (is_split or i in places + flags):
                return Candidates(places, flags, f"{table.title(i)} looks like labels too", i)
    return Candidates(places, flags, None)


def _write_zeros(table: Preview, places: Sequence[int]) -> bool:
    return any(_meaning(value) == _ZERO for i in places for value in table.column(i).values)


@dataclass(frozen=True)
class Indicators:
    """The 0/1 columns of one table. Their names are the labels."""

    places: list[int]
    names: list[str]
    source: str
    write_zeros: bool  # if so, a row that is all blank has not been labelled

    @classmethod
    def of(cls, table: Preview, places: list[int], source: str) -> Self:
        names = [table.names[i].strip() or str(i + 1) for i in places]
        if len(set(names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise TermsieveError(f"{source} has several 0/1 columns called {twice!r}. Rename one.")
        return cls(places, names, source, _write_zeros(table, places))

    def cells(self, strings: Callable[[int], pa.Array], texts: pa.Array) -> pa.Array:
        """Each row's labels, as a `Corpus` gives them. `texts` show where a fault is."""
        # A row is a bit for each label, and one more that says whether it is labelled.
        n_labels = len(self.places)
        bits = np.zeros((n_labels // 8 + 1, len(texts)), np.uint8)
        labelled = np.full(len(texts), not self.write_zeros)
        for at, place in enumerate(self.places):
            meanings = self._meanings(strings(place), self.names[at], texts)
            bits[at // 8] |= (meanings == _ONE).view(np.uint8) << at % 8
            labelled |= meanings != _BLANK
        bits[-1] |= labelled.view(np.uint8) << n_labels % 8
        rows = np.ascontiguousarray(bits.T).view(f"V{len(bits)}").ravel()
        distinct, places = np.unique(rows, return_inverse=True)
        return cells_at([self._cell(row.tobytes()) for row in distinct], from_numpy(places))

    def _cell(self, row: bytes) -> str | None:
        ones = np.unpackbits(np.frombuffer(row, np.uint8), bitorder="little").nonzero()[0]
        return cell_of([self.names[i] for i in ones[:-1]], none_applies=True) if len(ones) else None

    def _meanings(self, column: pa.Array, name: str, texts: pa.Array) -> np.ndarray:
        coded = compute("dictionary_encode", column, null_encoding="encode")
        meanings = np.array(list(map(_meaning, coded.dictionary.to_pylist())), np.uint8)
        meanings = meanings[to_numpy(coded.indices)]
        if len(strays := np.flatnonzero(meanings == _OTHER)):
            value, text = (cells[int(strays[0])].as_py() for cells in (column, texts))
            raise TermsieveError(
                f"Column {name!r} of {self.source} holds {value!r:.40} for the text "
                f"{text or ''!r:.60}. Where each label has a column, its cells are 0 or 1, true "
                "or false, or blank. Mend the cell, or choose others with --label-column."
            )
        return meanings
