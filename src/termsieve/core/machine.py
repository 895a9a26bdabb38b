"""What this process may use of the machine, in a container too, and how it forks safely."""

import _imp
import math
import os
import re
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from types import FrameType

from termsieve.core.errors import TermsieveError

_PROC, _CONTROL_GROUPS = Path("/proc"), Path("/sys/fs/cgroup")


def cores() -> int:
    """TERMSIEVE_THREADS, or those that we may run on and that a container's quota keeps busy."""
    if chosen := os.environ.get("TERMSIEVE_THREADS"):
        if not chosen.isdecimal() or int(chosen) < 1:
            raise TermsieveError(f"TERMSIEVE_THREADS is {chosen!r}. Set it to 1 or more.")
        return int(chosen)
    if hasattr(os, "sched_getaffinity"):
        return min([len(os.sched_getaffinity(0)), *_quotas()])
    return os.cpu_count() or 1


@cache
def _quotas() -> list[int]:
    """joblib knows these too, but importing it would add a third to a short run."""
    quotas = []
    for folder in _groups("cpu"):
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with suppress(OSError, ValueError):  # no limit reads "max", or -1 in version 1
                quota, period = map(int, " ".join((folder / n).read_text() for n in names).split())
                if quota > 0:
                    quotas.append(math.ceil(quota / period))
    return quotas


def free_memory() -> int | None:
    """In bytes, on the machine and in each container round us, if the system tells."""
    free = []
    with suppress(OSError, LookupError):
        free.append(_entry(_PROC / "meminfo", "MemAvailable:") << 10)
    for folder in _groups("memory"):
        for limit, in_use in (("memory.max", "anon"), ("memory.limit_in_bytes", "total_rss")):
            with suppress(OSError, LookupError, ValueError):  # no limit reads "max"
                allowed = int((folder / limit).read_text())
                free.append(allowed - _entry(folder / "memory.stat", in_use))
    if not free:
        with suppress(AttributeError, ValueError):
            free.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") * 3 // 4)
    return min(free, default=None)


def is_in_memory(folder: Path) -> bool:
    """Whether the folder's files are held in memory, and not on a disk."""
    with suppress(OSError, AttributeError):  # Windows has no device numbers
        device = folder.stat().st_dev
        number = f"{os.major(device)}:{os.minor(device)}"
        mounts = (_PROC / "self/mountinfo").read_text(errors="replace")
        return bool(re.search(rf"^\d+ \d+ {number} .* - (tmpfs|ramfs) ", mounts, re.MULTILINE))
    return False


def _groups(controller: str) -> Iterator[Path]:
    """The folders of our control group and of those round it. Version 2 names no controller."""
    with suppress(OSError):
        membership = (_PROC / "self/cgroup").read_text(errors="replace")
        for names, group in re.findall(r"^\d+:([^:]*):/(.*)$", membership, re.MULTILINE):
            if not names or controller in names.split(","):
                mount = _CONTROL_GROUPS / (controller if names else "")
                yield from (mount / level for level in (group, *Path(group).parents))


def _entry(path: Path, name: str) -> int:
    return int(re.findall(rf"^{name}\s+(\d+)", path.read_text(), re.MULTILINE)[0])


_PATIENCE = 60  # seconds, in case the import that we wait for is waiting for the fork

setting_up = threading.RLock()  # held while LLVM, which has locks of its own, is in use


def _hold() -> None:
    """Hold a fork back until no other thread is compiling a loop or importing a module for us.

    A fork copies no thread but its own, so the child could never take a lock that another holds.
    """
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
