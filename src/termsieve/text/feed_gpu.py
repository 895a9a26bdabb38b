"""Gets text onto the GPU while its kernels run.

Each host thread cleans a piece straight into pinned memory and copies it on a CUDA stream of its
own. The threads run ahead of the kernels, so cleaning, copying and counting overlap.

Segmented text in a cuDF column is on the GPU already, and only its offsets come to the host.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import cupy as cp
import numpy as np

from termsieve.backends.devices import current_card, on_current_card
from termsieve.core.matrices import Array
from termsieve.core.texts import END_BYTE, Texts, pieces_of
from termsieve.core.threads import thread_count, thread_map
from termsieve.text.markup import write_stream
from termsieve.text.utf8 import SPACE

PIECE_BYTES = 3 << 20
_PINNED_BYTES = 4 << 20  # a piece ends with a whole text, so it runs a little over

Lane = tuple[Any, np.ndarray]  # a stream, which belongs to one card, and pinned memory

_idle_lanes: dict[int, list[Lane]] = defaultdict(list)  # by card; pinning is slow, so they are kept


def feed(batches: Iterable[Texts], chunk_bytes: int, *, strip: bool) -> Iterator[list[Array]]:
    """Lists of streams on the device, each list of about `chunk_bytes`.

    A stream's memory goes back to a copying thread when it is dropped, so the caller must wait for
    the kernels that read it before asking for the next list.
    """
    pieces = pieces_of(batches, min(PIECE_BYTES, chunk_bytes // thread_count() + 1))
    upload = on_current_card(partial(_upload, strip=strip, idle=_idle_lanes[current_card()]))
    chunk, held = [], 0
    for stream in thread_map(upload, pieces):
        chunk.append(stream)
        held += len(stream)
        if held >= chunk_bytes:
            yield chunk
            chunk, held = [], 0
    if chunk:
        yield chunk


def _upload(texts: Texts, strip: bool, idle: list[Lane]) -> Array:
    if isinstance(texts.data, cp.ndarray):
        assert not strip, "raw text is cleaned on the host"
        return join_stream(texts)
    try:
        stream, pinned = idle.pop()
    except IndexError:
        stream = cp.cuda.Stream(non_blocking=True)
        pinned = np.frombuffer(cp.cuda.alloc_pinned_memory(_PINNED_BYTES), np.uint8, _PINNED_BYTES)
    host = pinned if texts.stream_size <= len(pinned) else np.empty(texts.stream_size, np.uint8)
    size = write_stream(texts.data, texts.offsets, strip, host)
    with stream:
        piece = cp.empty(size, np.uint8)
        piece.set(host[:size], stream=stream)
    stream.synchronize()
    idle.append((stream, pinned))
    return piece


def join_stream(texts: Texts) -> Array:
    """What `write_stream` makes on the host of texts that are not to be cleaned."""
    start, stop = texts.offsets[[0, -1]].tolist()
    body = texts.data[start:stop]
    inside = cp.ones(texts.stream_size, np.bool_)
    inside[cp.asarray(texts.offsets[1:] - start + np.arange(texts.n_texts))] = False
    stream = cp.full(texts.stream_size, END_BYTE, np.uint8)
    stream[inside] = cp.where(body == END_BYTE, np.uint8(SPACE), body)
    return stream


def view_strings(series: Any) -> Texts:
    """A view of a cuDF column of strings. A missing text is an empty one."""
    column, _ = series.to_pylibcudf()
    if column.null_count():
        column, _ = series.fillna("").to_pylibcudf()
    if not column.size():  # it may have no offsets at all
        return Texts(cp.empty(0, np.uint8), np.zeros(1, np.int64))
    child = column.child(0)
    wide = child.type().id().name == "INT64"
    first = child.offset() + column.offset()
    offsets = _view(child, np.int64 if wide else np.int32)[first : first + column.size() + 1]
    return Texts(_view(column, np.uint8), offsets.get().astype(np.int64))


def _view(column: Any, dtype: type) -> Array:
    span = column.data()
    if span is None or not span.size:
        return cp.empty(0, dtype)
    memory = cp.cuda.UnownedMemory(span.ptr, span.size, column)
    length = span.size // np.dtype(dtype).itemsize
    return cp.ndarray((length,), dtype, cp.cuda.MemoryPointer(memory, 0))


def is_utf8(texts: Texts) -> bool:
    """Whether each text is well-formed, by table 3-7 of the Unicode Standard."""
    start, stop = texts.offsets[[0, -1]].tolist()
    padded = cp.zeros(stop - start + 4, np.uint8)
    padded[3:-1] = texts.data[start:stop]
    byte, one_back, two_back, three_back = padded[3:], padded[2:-1], padded[1:-2], padded[:-3]
    continues = (byte & 0xC0) == 0x80
    wrong = continues != ((one_back >= 0xC0) | (two_back >= 0xE0) | (three_back >= 0xF0))
    wrong |= (byte == 0xC0) | (byte == 0xC1) | (byte > 0xF4)
    wrong |= ((one_back == 0xE0) & (byte < 0xA0)) | ((one_back == 0xED) & (byte > 0x9F))
    wrong |= ((one_back == 0xF0) & (byte < 0x90)) | ((one_back == 0xF4) & (byte > 0x8F))
    return not (wrong.any() or continues[cp.asarray(texts.offsets - start)].any())
