"""Gets text onto the device while the device works.

Each host thread cleans a piece straight into pinned memory and copies it on a stream of its own.
The threads run ahead of the kernels, so cleaning, copying and counting overlap. Segmented text that
is on the device already becomes a stream there.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import cupy as cp
import numpy as np

from termsieve.devices import current_card, on_current_card
from termsieve.devices.cpu.clean import write_stream
from termsieve.devices.gpu.strings import join_stream
from termsieve.devices.matrices import Array
from termsieve.devices.text_format import Texts, pieces_of
from termsieve.threads import thread_count, thread_map

PIECE_BYTES = 3 << 20
_PINNED_BYTES = 4 << 20  # a piece ends with a whole text, so it runs a little over

Lane = tuple[Any, np.ndarray]  # a stream, which belongs to one card, and pinned memory

_idle_lanes: dict[int, list[Lane]] = defaultdict(list)  # by card; pinning is slow, so they are kept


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
