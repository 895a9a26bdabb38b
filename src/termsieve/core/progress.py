"""The library reports its progress here. Nothing is shown unless a display is installed."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Report = Callable[[float], None]  # takes the share of a stage that is done
Display = Callable[[str], AbstractContextManager[Report]]

_display: ContextVar[Display | None] = ContextVar("display", default=None)


def stage(title: str) -> AbstractContextManager[Report]:
    display = _display.get()
    return display(title) if display else nullcontext(lambda share: None)


@contextmanager
def shown_by(display: Display | None) -> Iterator[None]:
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)
