"""Threads for work that releases the GIL: compiled loops, NumPy and Arrow."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

from termsieve.errors import TermsieveError

Item = TypeVar("Item")
Result = TypeVar("Result")

_worker = threading.local()  # in a pool's thread, `share` is how many cores its item may use


def thread_count() -> int:
    """The cores this process may use, or TERMSIEVE_THREADS if that is set."""
    if hasattr(_worker, "share"):
        return _worker.share
    if chosen := os.environ.get("TERMSIEVE_THREADS"):
        if not chosen.isdecimal() or int(chosen) < 1:
            raise TermsieveError(f"TERMSIEVE_THREADS is {chosen!r}. Set it to 1 or more.")
        return int(chosen)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def thread_map(
    work: Callable[[Item], Result], items: Iterable[Item], *, bulky: bool = False
) -> Iterator[Result]:
    """Like `map`, on all cores. Results keep their order, and few items are in flight at once:
    two for each core, or one if the results are `bulky`."""
    items = iter(items)
    first = list(islice(items, 2))
    if len(first) < 2 or (n_threads := thread_count()) == 1:
        yield from map(work, chain(first, items))
        return
    first += islice(items, n_threads - 2)
    share = n_threads // len(first)
    items = chain(iter(first), items)
    del first  # or they would be kept to the end
    n_ahead = n_threads - 1 if bulky else 2 * n_threads
    yield from _in_pool(work, items, n_threads, share, n_ahead=n_ahead)


def read_ahead(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, an item at a time, while the caller draws the next and uses the last result."""
    n_threads = thread_count()
    return map(work, items) if n_threads == 1 else _in_pool(work, items, 1, n_threads, n_ahead=1)


def _in_pool(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    n_threads: int,
    share: int,
    *,
    n_ahead: int,
) -> Iterator[Result]:
    pool = ThreadPoolExecutor(n_threads, initializer=setattr, initargs=(_worker, "share", share))
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > n_ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
