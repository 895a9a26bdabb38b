"""Cells of labels that hold none, a list, or several labels run together."""

import ast
import json
import re
from collections.abc import Collection, Iterable
from contextlib import suppress

import numpy as np
import pyarrow as pa

from termsieve.core.errors import TermsieveError
from termsieve.io.arrow import compute, from_numpy, strings, to_numpy

FORMULA = r"^[=+\-@\t\r]"  # what Excel would run, unless `'` stands before it
WHOLE = "none"  # as --label-separator: a cell is one label, whatever it holds

_ITEM = r"""(?:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|-?\d++(?:\.\d*+)?+)"""
_LIST = re.compile(rf"\[\s*+(?:{_ITEM}[\s,]*+)*+\]")  # as JSON, Python and NumPy print one
_CHOICES = re.compile(r"""\{\s*["']choices["']:\s*(\[.*\])\s*\}""")  # Label Studio's list
_LISTING = "|,;#，；、"  # these seldom stand inside the name of a class
_SEPARATORS = f"{_LISTING}/+& "
_REMEDY = (
    "termsieve learns one label for each text: keep the main one in each cell, or give "
    f"--label-separator {WHOLE} to make each combination a class of its own."
)


class LabelCells:
    """Reads the label column of one corpus, batch after batch."""

    def __init__(self, separator: str | None) -> None:
        self._separator = separator
        self._seen: set[str] = set()

    def read(self, cells: pa.Array, source: str, first_row: int) -> pa.Array:
        """Each cell's one label, or null."""
        coded = compute("dictionary_encode", cells, null_encoding="encode")
        typed = coded.dictionary.to_pylist()
        lists = [self._labels_in(cell or "") for cell in typed]
        if several := [i for i, labels in enumerate(lists) if len(labels) > 1]:
            row = first_row + int((to_numpy(coded.indices) == several[0]).argmax())
            raise TermsieveError(
                f"{source}, row {row + 1:,}: {typed[several[0]]!r:.80} is several labels. {_REMEDY}"
            )
        names = [labels[0] if labels else None for labels in lists]
        self._seen.update(filter(None, names))
        if names == typed:
            return cells
        choices = [strings([name or "" for name in names]), pa.nulls(1, pa.large_string())]
        places = np.where([name is None for name in names], len(names), np.arange(len(names)))
        labels = compute("take", pa.concat_arrays(choices), from_numpy(places))
        return compute("take", labels, coded.indices)

    def finish(self, source: str) -> None:
        """Refuse cells that are plainly made of other labels. That shows only among them all."""
        if self._separator is None and (joined := _made_of_others(self._seen)):
            raise TermsieveError(
                f"{source} has {len(joined):,} label(s) that are made of other labels, such as "
                f"{joined[0]!r:.80}. {_REMEDY}"
            )

    def _labels_in(self, cell: str) -> list[str]:
        if cell.startswith("'") and re.match(FORMULA, cell[1:]):  # as we write it for Excel
            cell = cell[1:]
        parts = [cell]
        if self._separator != WHOLE and (listed := _list_in(cell)):
            parts = [_unquoted(item) for item in re.findall(_ITEM, listed)]
        elif self._separator not in (None, WHOLE):
            parts = cell.split(self._separator)
        return list(dict.fromkeys(part for part in parts if part.strip()))


def were_kept_whole(classes: Collection[str]) -> bool:
    """Whether a model with these classes takes lists and combinations as labels."""
    return any(map(_list_in, classes)) or bool(_made_of_others(classes))


def _list_in(cell: str) -> str | None:
    inner = choices[1] if (choices := _CHOICES.fullmatch(cell := cell.strip())) else cell
    return inner if _LIST.fullmatch(inner) else None


def _unquoted(item: str) -> str:
    with suppress(ValueError, SyntaxError):
        return {'"': json.loads, "'": ast.literal_eval}.get(item[0], str)(item)  # type: ignore[operator]
    return item[1:-1]


def _made_of_others(cells: Iterable[str]) -> list[str]:
    labels = {cell.strip() for cell in cells}
    for separator in _SEPARATORS:
        parts = {
            label: [part.strip() for part in label.split(separator) if part.strip()]
            for label in labels
            if separator in label
        }
        parts = {label: own for label, own in parts.items() if len(set(own)) > 1}
        joined = [label for label, own in parts.items() if labels.issuperset(own)]
        if separator in _LISTING:  # in `0,27` one known part is enough, but not in `Yes, often`
            tight = (label for label in parts if f"{separator} " not in label)
            joined = joined or [label for label in tight if not labels.isdisjoint(parts[label])]
        if joined:
            return sorted(joined)
        # No label need stand alone. Unlike the levels of a hierarchy, the parts then change places.
        first = {own[0] for own in parts.values()}
        later = {part for own in parts.values() for part in own[1:]}
        if separator in _LISTING and first & later and len(first | later) <= len(labels):
            return sorted(parts)
    return []
