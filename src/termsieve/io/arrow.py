"""Arrow arrays to and from NumPy, Python strings and `Texts`, and batches of them.

PyArrow's own conversions import pandas, which takes longer than a small run does.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, Literal, Self

import numpy as np
import pyarrow as pa

from termsieve.backends.rapids import is_cudf
from termsieve.core import memory
from termsieve.core.errors import TermsieveError
from termsieve.core.labels import label_text
from termsieve.core.texts import Texts

BATCH_BYTES = 4 << 20
MAX_ROW_BYTES = 256 << 20
MAX_TEXT_BYTES = 200_000_000

LABEL_FIELD = "label"  # the name of the values in our own lists of labels
UNJOINABLE = {b"cells": b"json"}  # that field's metadata, if `a|b` would not read back the same
_MISREAD = re.compile(r"""[|｜]|^\s*([\[({]\s*(["'\])]|$)|\[.*\]\s*$|set\(\)|'[=+\-@\t\r])""")

# How a reader gives labels: as a table's cells, as cells that are all lists, from fastText's lines,
# or read already.
LabelForm = Literal["cells", "lists", "fasttext", "read"]


@dataclass(frozen=True)
class Batch:
    """Consecutive rows of a corpus."""

    texts: pa.StringArray | pa.LargeStringArray
    """Valid UTF-8 with no nulls: a missing text is empty."""
    labels: pa.StringArray | pa.LargeStringArray | None
    """From a `Corpus`, cells for `labels_of`, or null for "not labelled". None if not asked for."""
    done: float
    """The share of the input read so far."""
    carried: pa.Table | None = None
    """Other columns, as they are in the input, if any were asked for."""
    label_form: LabelForm = "cells"

    @classmethod
    def of(
        cls,
        texts: Sequence[pa.Array],
        labels: pa.Array | None,
        done: float,
        carried: pa.Table | None,
        label_form: LabelForm = "cells",
    ) -> Self:
        """From string columns that may hold nulls. Several texts become paragraphs."""
        parts = [without_nulls(column) for column in texts]
        whole = parts[0] if len(parts) == 1 else join(list(map(as_strings, parts)), "\n\n")
        return cls(whole, labels, done, carried, label_form)


def runs[Item](sized: Iterable[tuple[Item, int]], limit: int) -> Iterator[list[Item]]:
    """Gather (item, size) pairs, in order, into lists that each just reach `limit`."""
    run: list[Item] = []
    total = 0
    for item, size in sized:
        run.append(item)
        total += size
        if total >= limit:
            yield run
            run, total = [], 0
    if run:
        yield run


def compute(name: str, *arguments: Any, **options: Any) -> Any:
    """Call a function of `pyarrow.compute`, which is slow to import and which some runs skip."""
    import pyarrow.compute as pc

    return getattr(pc, name)(*arguments, **options)


def as_strings(array: pa.Array) -> pa.LargeStringArray:
    return array if array.type == pa.large_string() else array.cast(pa.large_string())


def as_text(column: pa.Array) -> pa.LargeStringArray:
    """Any column as strings. What Arrow cannot spell, such as a list, is given as JSON."""
    try:
        return as_strings(column)
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
        spell = json.JSONEncoder(ensure_ascii=False, default=str).encode
        return strings(["" if cell is None else spell(cell) for cell in column.to_pylist()])


def without_nulls(array: pa.Array) -> pa.Array:
    """Strings, with the missing ones empty."""
    return compute("coalesce", as_strings(array), scalar("")) if array.null_count else array


def join(parts: Sequence[pa.Array | pa.Scalar], gap: str = "") -> pa.LargeStringArray:
    """Large strings, joined row by row."""
    return compute("binary_join_element_wise", *parts, scalar(gap))


def to_numpy(array: pa.Array) -> np.ndarray:
    """A read-only view of a numeric array, or a copy of a boolean one. It must hold no nulls."""
    if array.null_count:
        raise ValueError("An array with nulls has no NumPy form.")
    start, stop = array.offset, array.offset + len(array)
    data = array.buffers()[1] or b""
    if pa.types.is_boolean(array.type):
        bits = np.unpackbits(np.frombuffer(data, np.uint8), count=stop, bitorder="little")
        return bits[start:].view(np.bool_)
    kind = "i" if pa.types.is_signed_integer(array.type) else "u"
    dtype = f"{'f' if pa.types.is_floating(array.type) else kind}{array.type.byte_width}"
    view = np.frombuffer(data, dtype, stop)[start:]
    view.flags.writeable = False
    return view


def from_numpy(values: np.ndarray) -> pa.Array:
    """A one-dimensional numeric or boolean array, sharing memory where it can."""
    if values.ndim != 1 or values.dtype.kind not in "biuf":
        raise ValueError(f"Expected a vector of numbers, not {values.dtype} {values.shape}.")
    data = np.packbits(values, bitorder="little") if values.dtype == np.bool_ else values
    buffer = pa.py_buffer(np.ascontiguousarray(data))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, buffer])


def strings(texts: Sequence[str]) -> pa.LargeStringArray:
    """Python strings as one array. A lone surrogate, which UTF-8 cannot hold, becomes `?`."""
    encoded = [text.encode(errors="replace") for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(encoded), buffers)


def table_of(columns: dict[str, pa.Array]) -> pa.Table:
    return pa.Table.from_arrays(list(columns.values()), list(columns))


def scalar(text: str) -> pa.LargeStringScalar:
    """A string as an argument for a compute function."""
    return strings([text])[0]


def is_utf8(data: bytes) -> bool:
    """Whether `data` is valid UTF-8, found without a copy and without holding the GIL."""
    buffers = [None, pa.py_buffer(np.array([0, len(data)], np.int64)), pa.py_buffer(data)]
    try:
        pa.Array.from_buffers(pa.large_string(), 1, buffers).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def require_column(column: Any) -> None:
    if isinstance(column, str | bytes | set | dict) or not isinstance(column, Iterable):
        remedy = " Use [text]." if isinstance(column, str) else ""
        raise TermsieveError(f"Expected a list of texts, not {type(column).__name__}.{remedy}")
    if getattr(column, "ndim", 1) != 1 or isinstance(column, pa.Table):
        raise TermsieveError("Expected one column of texts, not a table. Pass the text column.")


def on_host(column: Any) -> Any:
    """A cuDF column as Arrow's, and anything else as it is."""
    return column.to_arrow() if is_cudf(column) and column.ndim == 1 else column


def as_texts(column: Any) -> list[Texts]:
    """Batches from a list, or a NumPy, pandas, Arrow or cuDF column. A missing text is empty."""
    require_column(column)
    column = on_host(column)
    if hasattr(getattr(column, "array", None), "__arrow_array__"):  # pandas
        column = pa.array(column)
    if isinstance(column, pa.Array):
        column = pa.chunked_array([column])
    if isinstance(column, pa.ChunkedArray):
        if column.type in (pa.string(), pa.large_string()):
            return [from_arrow(chunk) for chunk in column.chunks]
        column = column.to_pylist()
    return [from_strings(column)]


def from_strings(strings: Iterable[Any]) -> Texts:
    encoded = [_encode(text) for text in strings]
    offsets = np.fromiter(accumulate(map(len, encoded), initial=0), np.int64, len(encoded) + 1)
    return within_limit(Texts(np.frombuffer(b"".join(encoded), np.uint8), offsets))


def from_arrow(array: pa.Array) -> Texts:
    """A view of an Arrow string array."""
    if array.null_count:
        array = array.fill_null("")
    if not len(array):
        return from_strings([])
    _, offsets, data = array.buffers()
    offsets = np.frombuffer(offsets, np.int32 if array.type == pa.string() else np.int64)
    offsets = offsets[array.offset : array.offset + len(array) + 1].astype(np.int64)
    return within_limit(Texts(np.frombuffer(data or b"", np.uint8), offsets))


def to_arrow(texts: Texts) -> pa.Array:
    buffers = [None, pa.py_buffer(texts.offsets), pa.py_buffer(texts.data)]
    return pa.Array.from_buffers(pa.large_string(), texts.n_texts, buffers)


def _encode(text: Any) -> bytes:
    if isinstance(text, str):
        return text.encode("utf-8", "surrogatepass")
    if text is None or type(text).__name__ == "NAType" or text != text:
        return b""
    raise TermsieveError(f"Texts must be strings, but one is {type(text).__name__}: {text!r:.60}")


def within_limit(texts: Texts, cost: int = 1) -> Texts:
    """Refuse a text that is too long, for any run or for the memory of this one.

    `cost` is for work that takes so many times the memory that reading does.
    """
    limit = min(MAX_TEXT_BYTES, memory.budget().longest_text // cost)
    if len(texts.data) > limit and (longest := int(np.diff(texts.offsets).max())) > limit:
        if longest > MAX_TEXT_BYTES:
            raise TermsieveError(
                f"A text has {longest:,} bytes, and the limit is {MAX_TEXT_BYTES:,}. Split it."
            )
        enough = memory.cap_for(lambda budget: budget.longest_text >= cost * longest)
        raise TermsieveError(
            f"A text has {longest:,} bytes, and memory has room for {limit:,}. Split it, or use "
            f"--memory {enough}."
        )
    return texts


def label_column(classes: np.ndarray, numbers: np.ndarray) -> pa.Array:
    """The labels with these numbers, as an Arrow array of numbers, booleans or text."""
    texts = classes.dtype == object
    names = strings(list(map(label_text, classes))) if texts else from_numpy(classes)
    return names.take(from_numpy(numbers))


def label_list_column(classes: np.ndarray, offsets: np.ndarray, numbers: np.ndarray) -> pa.Array:
    """A list of labels for each row: row i has those of `numbers[offsets[i] : offsets[i + 1]]`."""
    values = label_column(classes, numbers)
    misread = classes.dtype == object and any(map(_MISREAD.search, map(label_text, classes)))
    field = pa.field(LABEL_FIELD, values.type, metadata=UNJOINABLE if misread else None)
    starts = from_numpy(np.asarray(offsets, np.int64))
    return pa.LargeListArray.from_arrays(starts, values, type=pa.large_list(field))
