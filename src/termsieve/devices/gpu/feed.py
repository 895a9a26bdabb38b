"""Gets text onto the device while the device works.

Each host thread cleans a piece straight into pinned memory and copies it on a stream of its own.
The threads run ahead of the kernels, so cleaning, copying and counting overlap. Segmented text that
is on the device already becomes a stream there.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import cupy as cp
import numpy as np

from termsieve.devices.cpu.clean import write_stream
from termsieve.devices.gpu.strings import join_stream
from termsieve.devices.matrices import Array
from termsieve.devices.text_format import Texts, pieces_of
from termsieve.threads import thread_count, thread_map

PIECE_BYTES = 3 << 20
_PINNED_BYTES = 4 << 20  # a piece ends with a whole text, so it runs a little over

_idle_lanes: list[tuple[Any, np.ndarray]] = []  # pinning is slow, so lanes are kept


def _upload(texts: Texts, strip: bool, device_id: int) -> Array:
    cp.cuda.Device(device_id).use()  # each new thread starts on device 0
    if isinstance(texts.data, cp.ndarray):
        assert not strip, "raw text is cleaned on the host"
        return join_stream(texts)
    try:
        stream, pinned = _idle_lanes.pop()
    except IndexError:
        stream = cp.cuda.Stream(non_blocking=True)
        pinned = np.frombuffer(cp.cuda.alloc_pinned_memory(_PINNED_BYTES), np.uint8, _PINNED_BYTES)
    host = pinned if texts.stream_size <= len(pinned) else np.empty(texts.stream_size, np.uint8)
    size = write_stream(texts.data, texts.offsets, strip, host)
    with stream:
        piece = cp.empty(size, np.uint8)
        piece.set(host[:size], stream=stream)
    stream.synchronize()
    _idle_lanes.append((stream, pinned))
    return piece


def feed(batches: Iterable[Texts], chunk_bytes: int, *, strip: bool) -> Iterator[list[Array]]:
    """Lists of streams on the device, each list of about `chunk_bytes`.

    A stream's memory goes back to a copying thread when it is dropped, so the caller must wait for
    the kernels that read it before asking for the next list.
    """
    size, device_id = min(PIECE_BYTES, chunk_bytes // thread_count() + 1), cp.cuda.Device().id
    pieces = pieces_of(batches, size)
    chunk, held = [], 0
    for stream in thread_map(lambda piece: _upload(piece, strip, device_id), pieces):
        chunk.append(stream)
        held += len(stream)
        if held >= chunk_bytes:
            yield chunk
            chunk, held = [], 0
    if chunk:
        yield chunk
