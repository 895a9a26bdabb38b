"""The ways that callers hold texts, turned into UTF-8 with offsets."""

from collections.abc import Iterable
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa

from termsieve import memory
from termsieve.devices.rapids import is_cudf
from termsieve.devices.text_format import Texts
from termsieve.errors import TermsieveError

MAX_TEXT_BYTES = 200_000_000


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


def within_limit(texts: Texts) -> Texts:
    """Refuse a text that is too long, for any run or for the memory of this one."""
    limit = min(MAX_TEXT_BYTES, memory.budget().longest_text)
    if len(texts.data) > limit and (longest := int(np.diff(texts.offsets).max())) > limit:
        if longest > MAX_TEXT_BYTES:
            raise TermsieveError(
                f"A text has {longest:,} bytes, and the limit is {MAX_TEXT_BYTES:,}. Split it."
            )
        enough = memory.cap_for(lambda budget: budget.longest_text >= longest)
        raise TermsieveError(
            f"A text has {longest:,} bytes, and memory has room for {limit:,}. Split it, or use "
            f"--memory {enough}."
        )
    return texts
