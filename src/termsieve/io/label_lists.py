"""Lists of labels as text: those that other programs print, and those that we write."""

import ast
import json
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from termsieve.io.arrow import (
    LABEL_FIELD,
    UNJOINABLE,
    as_text,
    compute,
    from_numpy,
    join,
    scalar,
    strings,
    to_numpy,
)

JOINER = "|"  # between the labels in a cell that we write
NONE_APPLIES = '{"none_applies": true}'  # a row of zeros, where one cell must say so

_QUOTED = r"""(?:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')"""
_MISSING = ("null", "None", "nan", "NaN")
_VALUE = rf"{_QUOTED}|-?\d++(?:\.\d*+)?+(?:e[+-]?\d++)?+|[Tt]rue|[Ff]alse|{'|'.join(_MISSING)}"
_ITEM = re.compile(rf"np\.\w++\(({_VALUE})\)|({_VALUE})")
# As JSON, Python and NumPy print a list, and Python a tuple or a set. `(0, 5)` may be a range.
_LIST = re.compile(
    rf"\[\s*+(?:(?:{_ITEM.pattern})[\s,]*+)*+\]|[({{]\s*+(?:{_QUOTED}[\s,]*+)++[)}}]|\(\)|set\(\)"
)
_CHOICES = re.compile(r"""\{\s*["']choices["']:\s*(\[.*\])\s*\}""", re.DOTALL)  # Label Studio's


def items_of(cell: str) -> list[str] | None:
    """The labels in a cell that spells a list, with any repeats. None for any other cell."""
    inner = choices[1] if (choices := _CHOICES.fullmatch(cell := cell.strip())) else cell
    if not _LIST.fullmatch(inner):
        return None
    items = (wrapped or bare for wrapped, bare in _ITEM.findall(inner))
    labels = (_unquoted(item) for item in items if item not in _MISSING)
    return [label for label in labels if label.strip()]


def _unquoted(item: str) -> str:
    readers: dict[str, Callable[[str], str]] = {'"': json.loads, "'": ast.literal_eval}
    with suppress(ValueError, SyntaxError):
        return readers.get(item[0], str)(item)
    return item[1:-1]


def spell_list(labels: Iterable[str]) -> str:
    return json.dumps(sorted(labels), ensure_ascii=False)


def as_json(lists: pa.Array, name: Callable[[Any], Any] = lambda value: value) -> pa.Array:
    """Each list as JSON, or null. Only distinct values pass through Python, and `name`."""
    values = lists.flatten()
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    coded = compute("dictionary_encode", values, null_encoding="encode")
    spell = json.JSONEncoder(ensure_ascii=False, default=str).encode
    spelt = strings([spell(name(value)) for value in coded.dictionary.to_pylist()])
    return join([scalar("["), _joined(lists, spelt.take(coded.indices), ", "), scalar("]")])


def as_cells(column: pa.Array) -> pa.Array:
    """Any column as the cells of CSV or a sheet. Our lists of labels are joined by `JOINER`."""
    if not (pa.types.is_large_list(column.type) and column.type.value_field.name == LABEL_FIELD):
        return as_text(column)
    if column.type.value_field.metadata == UNJOINABLE:
        return as_json(column)
    return _joined(column, as_text(column.flatten()), JOINER)


def _joined(lists: pa.Array, values: pa.Array, gap: str) -> pa.Array:
    """`values` are large strings, one for each value in `lists`."""
    lengths, missing = compute("list_value_length", lists), lists.is_null()
    zero = from_numpy(np.zeros(1, np.int32))[0]
    offsets = np.append(0, np.cumsum(to_numpy(compute("coalesce", lengths, zero)), dtype=np.int64))
    rows = pa.LargeListArray.from_arrays(from_numpy(offsets), values, mask=missing)
    return compute("binary_join", rows, scalar(gap))
