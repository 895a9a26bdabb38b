"""The cores and the memory that this process may have, in a container too.

joblib knows a container's quota, but importing it would add a third to a short run.
"""

import math
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from termsieve.errors import TermsieveError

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
