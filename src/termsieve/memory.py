"""The cap on memory, and arrays that keep to it by living in temporary files.

A mapped array is an ordinary array to every loop, so results cannot depend on the cap. Its pages
are the system's file cache, which is given up when memory is short. The files have no name, so
they are gone however the process ends.
"""

import math
import mmap
import os
import re
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import numpy as np

from termsieve.cache import cache_folder
from termsieve.errors import TermsieveError

_FREE_SHARE = 0.8
_CONTROL_GROUPS = {  # the mount, the file with the limit, and the entry of memory.stat in use
    "": ("/sys/fs/cgroup", "memory.max", "anon"),
    "memory": ("/sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss"),
}

SMALL_BYTES = 4 << 20  # an array below this is not worth a file


@dataclass
class Budget:
    cap: int  # for the whole process
    allowance: int  # for large arrays; the rest is for libraries, and values by term or by text
    shard_bytes: int  # of text, counted at a time
    near: Path | None = None  # where temporary files had best go
    held: dict[object, int] = field(default_factory=dict)

    @classmethod
    def of(cls, cap: int) -> "Budget":
        return cls(cap, max(cap // 8, cap // 2 - (1 << 30)), min(cap // 64, 128 << 20))


_budget: Budget | None = None  # of the process, since its threads share the memory


def budget() -> Budget:
    """The budget in force. Unless one was set, it is a share of what is free."""
    global _budget
    if _budget is None:
        _budget = Budget.of(default_cap())
    return _budget


def set_budget(chosen: Budget | None) -> None:
    global _budget
    _budget = chosen


@contextmanager
def limited(chosen: Budget) -> Iterator[None]:
    before = _budget
    set_budget(chosen)
    try:
        yield
    finally:
        set_budget(before)


def fits(n_bytes: int) -> bool:
    """Whether so many more bytes of large arrays may be held in memory."""
    if n_bytes < SMALL_BYTES:
        return True
    return n_bytes + sum(budget().held.copy().values()) <= budget().allowance


def default_cap() -> int:
    """A share of the memory that is free, on the machine and in each container round us."""
    free = []
    with suppress(OSError, LookupError):
        free.append(_entry(Path("/proc/meminfo"), "MemAvailable:") << 10)
    with suppress(OSError):
        free += _free_in_containers(Path("/proc/self/cgroup").read_text())
    if not free:
        with suppress(AttributeError, ValueError):
            free.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") * 3 // 4)
    return max(int(_FREE_SHARE * min(free, default=8 << 30)), 256 << 20)


def _free_in_containers(membership: str) -> Iterator[int]:
    for kind, group in re.findall(r"^\d+:(|memory):/(.*)$", membership, re.MULTILINE):
        mount, limit, in_use = _CONTROL_GROUPS[kind]
        for folder in (Path(mount, level) for level in (group, *Path(group).parents)):
            with suppress(OSError, LookupError, ValueError):  # no limit reads "max"
                yield int((folder / limit).read_text()) - _entry(folder / "memory.stat", in_use)


def _entry(path: Path, name: str) -> int:
    return int(re.findall(rf"^{name}\s+(\d+)", path.read_text(), re.MULTILINE)[0])


def empty(shape: int | tuple[int, ...], dtype: Any) -> np.ndarray:
    return _allocate(np.empty, shape, dtype)


def zeros(shape: int | tuple[int, ...], dtype: Any) -> np.ndarray:
    return _allocate(np.zeros, shape, dtype)


def _allocate(make: Any, shape: Any, dtype: Any) -> np.ndarray:
    size = math.prod(map(int, shape)) if isinstance(shape, tuple) else shape
    if size < SMALL_BYTES // 8 or (n_bytes := int(size) * np.dtype(dtype).itemsize) < SMALL_BYTES:
        return make(shape, dtype)
    if fits(n_bytes):
        array, ticket, held = _fresh_pages(n_bytes, dtype), object(), budget().held
        held[ticket] = n_bytes
        weakref.finalize(array, held.pop, ticket)
        return array.reshape(shape)
    with scratch_file() as file, disk_explained():
        if hasattr(os, "posix_fallocate"):  # or a full disk would be a bus error
            os.posix_fallocate(file.fileno(), 0, n_bytes)
        file.truncate(n_bytes)
        return np.frombuffer(mmap.mmap(file.fileno(), n_bytes), dtype).reshape(shape)


def short_lived_copy(values: np.ndarray, dtype: Any) -> np.ndarray:
    """For many vectors that are soon dropped together."""
    if len(values) < 2 * mmap.PAGESIZE:
        return values.astype(dtype)
    copy = _fresh_pages(len(values) * np.dtype(dtype).itemsize, dtype)
    copy[:] = values
    return copy


def _fresh_pages(n_bytes: int, dtype: Any) -> np.ndarray:
    """Zeros that go back to the system when they are dropped. malloc would often keep them."""
    try:
        pages = mmap.mmap(-1, n_bytes, access=mmap.ACCESS_COPY)
    except OSError as error:
        raise MemoryError(f"Unable to allocate {n_bytes:,} bytes") from error
    with suppress(AttributeError, OSError):  # as NumPy asks for its own large arrays
        pages.madvise(mmap.MADV_HUGEPAGE if n_bytes >= SMALL_BYTES else mmap.MADV_NORMAL)
    return np.frombuffer(pages, dtype)


def kept(groups: Iterable[tuple[np.ndarray, ...]], most_bytes: int) -> list[tuple[np.ndarray, ...]]:
    """`list(groups)`, with the arrays moved to one file if so many bytes would not fit."""
    if fits(most_bytes):
        return list(groups)
    with scratch_file() as file, disk_explained():

        def write(array: np.ndarray) -> tuple[Any, ...]:
            start = file.tell()
            file.write(array.data)
            file.write(bytes(8 - array.nbytes % 8))
            return array.shape, array.dtype, start

        places = [[write(array) for array in group] for group in groups]
        file.flush()
        whole = mmap.mmap(file.fileno(), 0)
    return [tuple(np.ndarray(s, kind, whole, at) for s, kind, at in group) for group in places]


def scratch_file() -> IO[bytes]:
    """A nameless file on a disk. The system's temporary folder is often memory."""
    from tempfile import TemporaryFile

    cache = cache_folder()
    with suppress(OSError):
        cache.mkdir(mode=0o700, parents=True, exist_ok=True)
    chosen = os.environ.get("TERMSIEVE_SCRATCH")
    folders = [Path(chosen)] if chosen else [f for f in (budget().near, cache) if f]
    for folder in folders if chosen else sorted(folders, key=_is_memory):
        with suppress(OSError):
            return TemporaryFile(dir=folder)
    raise TermsieveError(
        f"The work needs temporary files, and none can be made in {folders[-1]}. Set "
        "TERMSIEVE_SCRATCH to a folder on a disk, or raise --memory."
    )


def _is_memory(folder: Path) -> bool:
    with suppress(OSError):
        device = folder.stat().st_dev
        number = f"{os.major(device)}:{os.minor(device)}"
        mounts = Path("/proc/self/mountinfo").read_text(errors="replace")
        return bool(re.search(rf"^\d+ \d+ {number} .* - (tmpfs|ramfs) ", mounts, re.MULTILINE))
    return False


@contextmanager
def disk_explained() -> Iterator[None]:
    """A nameless file cannot say which disk is full."""
    try:
        yield
    except OSError as error:
        error.filename = error.filename or "Temporary files (TERMSIEVE_SCRATCH moves them)"
        raise
