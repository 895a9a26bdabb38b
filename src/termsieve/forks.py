"""A fork copies no thread but its own, so a lock that another holds is never released in the child.

A fork therefore waits until no other thread is setting termsieve up: compiling or linking a loop,
or importing a module on first use.
"""

import _imp
import logging  # noqa: F401 (its hooks must run after ours, or an import could wait for its lock)
import os
import sys
import threading
import time
from functools import cached_property
from types import FrameType

_PATIENCE = 60  # seconds, in case the import that we wait for is waiting for the fork

setting_up = threading.RLock()  # held while LLVM, which has locks of its own, is in use


def _hold() -> None:
    deadline = time.monotonic() + _PATIENCE
    while True:
        setting_up.acquire()
        _imp.acquire_lock()  # so that no import starts between the look and the fork
        others = (frame for i, frame in sys._current_frames().items() if i != threading.get_ident())
        if not any(map(_is_importing, others)) or time.monotonic() > deadline:
            return
        _release()
        time.sleep(0.005)


def _is_importing(frame: FrameType | None) -> bool:
    """Whether a thread is importing one of our modules, or any module for our code."""
    importing = False
    while frame:
        name = str(frame.f_globals.get("__name__"))
        if _is_ours(name) and (importing or frame.f_code.co_name == "<module>"):
            return True
        importing |= frame.f_code.co_filename.startswith("<frozen importlib")
        frame = frame.f_back
    return False


def _is_ours(module: str) -> bool:
    return module.partition(".")[0] == "termsieve"


def _release() -> None:
    _imp.release_lock()
    setting_up.release()


def _renew() -> None:
    """Python 3.11 has a lock for each cached property, which all instances share."""
    _release()
    for module in [module for name, module in sys.modules.copy().items() if _is_ours(name)]:
        for kind in (value for value in vars(module).values() if isinstance(value, type)):
            for member in vars(kind).values():
                if isinstance(member, cached_property) and hasattr(member, "lock"):
                    member.lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_hold, after_in_parent=_release, after_in_child=_renew)
