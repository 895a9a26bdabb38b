"""The cards and the driver of the emulated machine, and which card each thread is using."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

RUNTIME_VERSION = 13000
OLDEST_TARGET = 75  # of NVRTC 13


@dataclass
class Machine:
    capabilities: tuple[str, ...] = ("75",)
    driver: int = RUNTIME_VERSION  # the newest CUDA that it runs, or 0 if there is none
    used: set[int] = field(default_factory=set)  # the cards that have been given an array


class _Thread(threading.local):
    card = 0  # each new thread starts here, whatever its parent chose


machine, thread = Machine(), _Thread()


@contextmanager
def cards(*capabilities: str, driver: int = RUNTIME_VERSION) -> Iterator[Machine]:
    """A machine with a card for each compute capability, such as "90"."""
    before = dict(vars(machine))
    vars(machine).update(vars(Machine(capabilities, driver)))
    try:
        yield machine
    finally:
        vars(machine).update(before)


def require_current(card: int, what: str) -> None:
    if card != thread.card:
        raise RuntimeError(f"{what} is on card {card}, and the current card is {thread.card}.")
