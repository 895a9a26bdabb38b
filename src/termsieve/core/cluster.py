"""Work spread over a Dask cluster, if one is in use. Nothing here imports Dask before then.

Tasks only compute and return, so one that dies with its worker can simply be run again.
"""

import logging
import os
import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property
from threading import Event
from typing import Any

from termsieve import __version__
from termsieve.core import memory
from termsieve.core.errors import TermsieveError, keeping_flags

log = logging.getLogger("termsieve")

_PATIENCE = 120  # seconds without any worker


class _Shared:
    """Travels as a recipe, and is built once on each worker that needs it."""

    def __init__(self, recipe: bytes) -> None:
        self._recipe = recipe

    @cached_property
    def value(self) -> Any:
        return pickle.loads(self._recipe)()

    def __reduce__(self) -> tuple[Any, ...]:
        return _Shared, (self._recipe,)


class _Warnings(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(record.getMessage())


def _run(terms: tuple[Any, ...], work: Any, shared: _Shared, item: bytes) -> tuple[Any, list[str]]:
    """A task, on a worker. Its warnings go back to the user with its result."""
    version, cap, threads = terms
    if version != __version__:
        raise TermsieveError(
            f"A worker has termsieve {__version__}, and this is {version}. Install the same on all."
        )
    if cap and memory.budget().cap != cap:
        memory.set_budget(memory.Budget.of(cap))
    if threads:
        os.environ["TERMSIEVE_THREADS"] = threads
    log.addHandler(warnings := _Warnings())
    try:
        with keeping_flags():  # only the caller knows whether it is the command line
            return work(shared.value, pickle.loads(item)), warnings.messages
    finally:
        log.removeHandler(warnings)


@dataclass(frozen=True)
class Cluster:
    client: Any
    cap: int | None  # for each worker; None leaves it to them
    threads: str | None  # likewise
    _news: Event = field(default_factory=Event)  # Dask's own `wait` needs a default client

    @property
    def n_workers(self) -> int:
        return max(1, len(self.client.nthreads()))

    def map[Result](
        self,
        work: Callable[[Any, Any], Result],
        build: Callable[[], Any],
        items: Iterable[Any],
        *,
        ordered: bool = True,
    ) -> Iterator[Result]:
        """`work(build(), item)` for each item. Few are in flight, so items may be large."""
        from cloudpickle import dumps

        shared = self.client.submit(_Shared, dumps(build), pure=False)
        pending: deque[Any] = deque()
        try:
            for item in items:
                task = (__version__, self.cap, self.threads), work, shared, dumps(item)
                pending.append(self.client.submit(_run, *task, pure=False))
                pending[-1].add_done_callback(lambda _: self._news.set())
                while len(pending) > 2 * self.n_workers:
                    yield self._next(pending, ordered)
            while pending:
                yield self._next(pending, ordered)
        finally:
            for future in (*pending, shared):
                future.release()

    def _next(self, pending: deque[Any], ordered: bool) -> Any:
        from concurrent.futures import CancelledError

        from distributed import KilledWorker

        try:
            while not (done := [f for f in ([pending[0]] if ordered else pending) if f.done()]):
                if not self._news.wait(5):
                    self.require_workers()
                self._news.clear()
            pending.remove(done[0])
            result, warnings = done[0].result()
        except KilledWorker as error:
            raise TermsieveError(
                "A task ended one worker after another, most likely for want of memory. Use "
                "fewer workers, or a lower --memory."
            ) from error
        except CancelledError as error:
            raise TermsieveError(
                "The scheduler went away. Start it and run the command again."
            ) from error
        for message in warnings:
            log.warning("%s", message)
        return result

    def require_workers(self) -> None:
        try:
            self.client.wait_for_workers(1, timeout=_PATIENCE)
        except TimeoutError as error:
            raise TermsieveError(
                f"The cluster has had no worker for {_PATIENCE} s. Start some with `dask worker`."
            ) from error


_current: ContextVar[Cluster | None] = ContextVar("cluster", default=None)


def current() -> Cluster | None:
    return _current.get()


@contextmanager
def using(cluster: Cluster | None) -> Iterator[None]:
    token = _current.set(cluster)
    try:
        yield
    finally:
        _current.reset(token)
