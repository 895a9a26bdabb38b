"""Counts the bytes that device arrays hold, and runs out of them on request."""

import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from .cards import machine, thread

TOTAL_BYTES = 4 << 30
# As an integer or a float of any width this is huge and positive, so it survives sums and maxima.
POISON = 0x7F


class OutOfMemoryError(MemoryError):
    def __init__(self, size: int, total: int, limit: int = 0):
        super().__init__(
            f"Out of memory allocating {size:,} bytes "
            f"(allocated so far: {total:,} bytes, limit set to: {limit:,} bytes)."
        )


class MemoryPool:
    """Keeps no free blocks: memory goes back as soon as its last view is dropped."""

    def __init__(self) -> None:
        self.limit = TOTAL_BYTES
        self.reported_free: int | None = None
        self._live: dict[int, int] = {}
        self._cards: dict[int, int] = {}
        self._lock = threading.Lock()

    def malloc(self, n_bytes: int) -> None:
        """What CuPy's allocator is at first. Arrays here are NumPy's, and never call it."""

    def used_bytes(self) -> int:
        return sum(self._live.copy().values())

    total_bytes = used_bytes

    def free_bytes(self) -> int:
        return 0

    def free_all_blocks(self) -> None:
        pass

    def require(self, n_bytes: int) -> None:
        if n_bytes and (used := self.used_bytes()) + n_bytes > self.limit:
            raise OutOfMemoryError(n_bytes, used, self.limit)

    def track(self, array: np.ndarray) -> int:
        """Count the allocation behind `array` for as long as it lives. Returns its card."""
        while isinstance(array.base, np.ndarray):
            array = array.base
        with self._lock:
            if id(array) not in self._live:
                self.require(array.nbytes)
                self._live[id(array)], self._cards[id(array)] = array.nbytes, thread.card
                machine.used.add(thread.card)
                weakref.finalize(array, self._forget, id(array))
            return self._cards[id(array)]

    def _forget(self, key: int) -> None:
        del self._live[key], self._cards[key]

    def free_and_total(self) -> tuple[int, int]:
        if self.reported_free is None:
            return max(self.limit - self.used_bytes(), 0), self.limit
        return self.reported_free, max(self.reported_free, self.limit)


pool = MemoryPool()


@contextmanager
def memory(*, limit: int | None = None, reported_free: int | None = None) -> Iterator[None]:
    """Allow `limit` live bytes beyond those held now, and have memGetInfo say `reported_free`.

    Without `reported_free`, memGetInfo tells the truth.
    """
    before = pool.limit, pool.reported_free
    if limit is not None:
        pool.limit = pool.used_bytes() + limit
    pool.reported_free = reported_free
    try:
        yield
    finally:
        pool.limit, pool.reported_free = before
