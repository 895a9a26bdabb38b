"""Ctrl-C and SIGTERM end a run at once, quietly, and with no draft left behind.

The main thread unwinds as from any error. If it is held up, in a library's C code or by a cluster
that is slow to close, another thread ends the process.
"""

import atexit
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from typing import NoReturn

INTERRUPTED, TERMINATED = 130, 143  # as a shell reports these signals

_CODES = {signal.SIGINT.value: INTERRUPTED, signal.SIGTERM.value: TERMINATED}
_UNWINDING, _TIDYING = 0.8, 0.4  # seconds

_leaving = threading.Lock()


def end_on_signals() -> None:
    for number in _CODES:
        if number != signal.SIGINT or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _unwind)
    # A process of Python's frees the locks of workers that we leave behind, and would say so.
    filters = [os.environ.get("PYTHONWARNINGS"), "ignore:resource_tracker"]
    os.environ["PYTHONWARNINGS"] = ",".join(filter(None, filters))
    heard, told = os.pipe()
    with suppress(AttributeError):  # Windows, before Python 3.12
        os.set_blocking(told, False)
    signal.set_wakeup_fd(told, warn_on_full_buffer=False)
    threading.Thread(target=_watch, args=(heard,), daemon=True).start()


def _unwind(number: int, _: object) -> NoReturn:
    for each in _CODES:  # a second signal would break off the tidying
        signal.signal(each, lambda *_: None)
    sys.unraisablehook = lambda _: None  # the exit may be raised where it can only be reported
    sys.exit(_CODES[number])


def _watch(heard: int) -> None:
    while (number := os.read(heard, 1)[0]) not in _CODES:
        pass
    time.sleep(_UNWINDING)
    leave(_CODES[number])


def leave(code: int) -> NoReturn:
    """Exit while other threads may still be at work, which Python's own exit is not made for."""
    try:
        _leaving.acquire()
        tidying = threading.Thread(target=_tidy, daemon=True)
        tidying.start()
        tidying.join(_TIDYING)
    finally:
        os._exit(code)


def _tidy() -> None:
    from termsieve.core.atomic import remove_drafts

    remove_drafts()
    atexit._run_exitfuncs()  # they remove temporary folders, and give a terminal its cursor back
