"""Kills, full disks, folders that cannot be written, and the limits."""

import os
import subprocess
import sys

import numpy as np
import pytest

from termsieve.core import memory
from termsieve.core.archive import write_archive
from termsieve.core.errors import TermsieveError
from termsieve.core.targets import Targets
from termsieve.io import arrow

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")

FULL_DISK = "import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))\n"
LOOP = """
from termsieve.backends.cpu.jit import loop
@loop
def double(x):
    return 2 * x
assert double(2) == 4
"""


def python(*arguments, **env):
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=os.environ | env, capture_output=True, text=True)


def test_importing_the_package_loads_nothing_heavy():
    script = "import sys, termsieve; termsieve.load, termsieve.segment; print(*sys.modules)"
    loaded = set(python("-c", script).stdout.split())
    assert "termsieve" in loaded
    assert not loaded & {"cupy", "cuda", "cuml", "numba", "sklearn", "xgboost"}


def test_a_kill_leaves_the_earlier_file(tmp_path):
    (path := tmp_path / "out").write_bytes(b"old")
    script = """
import sys, time
from termsieve.core.atomic import atomic_write
with atomic_write(sys.argv[1]) as file:
    file.write(bytes(100_000))
    print(flush=True)
    time.sleep(60)
"""
    with subprocess.Popen([sys.executable, "-c", script, path], stdout=subprocess.PIPE) as process:
        assert process.stdout.readline()
        process.kill()
    assert path.read_bytes() == b"old"


@linux
def test_a_full_disk_leaves_the_earlier_files(tmp_path):
    names = ["a.csv", "a.jsonl", "a.parquet", "a.xlsx", "a.model"]
    for name in names:
        (tmp_path / name).write_bytes(b"old")
    script = """
import pathlib, sys, numpy
from termsieve.core.archive import write_archive
from termsieve.io import arrow
from termsieve.io.writing import write_table
numbers = numpy.arange(9999)
for path in pathlib.Path(sys.argv[1]).iterdir():
    try:
        if path.suffix == ".model":
            write_archive(path, {}, {"n": numbers})
        else:
            write_table([arrow.table_of({"n": arrow.from_numpy(numbers)})], path)
    except OSError as error:
        print(pathlib.Path(error.filename).name)
"""
    done = python("-B", "-c", FULL_DISK + script, tmp_path)
    assert sorted(done.stdout.split()) == sorted(names) and not done.stderr
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"] * len(names)


@linux
@pytest.mark.parametrize("trouble", ["read-only", "full"])
def test_loops_compile_where_they_cannot_be_cached(tmp_path, trouble):
    script, cache = tmp_path / "loops.py", tmp_path / "cache"
    script.write_text(FULL_DISK * (trouble == "full") + LOOP)
    if trouble == "read-only":
        cache.touch()  # a file in the way stops root too, which permissions do not
    done = python("-B", script, TERMSIEVE_CACHE=str(cache))
    assert done.returncode == 0, done.stderr


def test_two_first_runs_at_once(tmp_path):
    table = """
import numpy, sys
from termsieve.core.archive import cached_arrays
assert cached_arrays("test", 1, lambda: {"n": numpy.arange(10**6)})["n"][-1] == 10**6 - 1
print("numba" in sys.modules)
"""
    (script := tmp_path / "loops.py").write_text(LOOP + table)
    place = {"TERMSIEVE_CACHE": str(tmp_path / "cache")}
    runs = [subprocess.Popen([sys.executable, script], env=os.environ | place) for _ in range(2)]
    assert [run.wait() for run in runs] == [0, 0]
    assert python(script, **place).stdout == "False\n"


def test_limits(monkeypatch):
    monkeypatch.setattr(arrow, "MAX_TEXT_BYTES", 10)
    with pytest.raises(TermsieveError, match="11 bytes, and the limit is 10"):
        arrow.as_texts(["a" * 10, "a" * 11])
    with pytest.raises(TermsieveError, match="100,001 classes"):
        Targets.of(np.arange(10**6) % 100_001).require_learnable()


def test_spilling_needs_no_call_that_only_unix_has(monkeypatch, tmp_path):
    for name in ("major", "minor", "posix_fallocate", "sysconf", "sched_getaffinity"):
        monkeypatch.delattr(os, name, raising=False)
    monkeypatch.delenv("TERMSIEVE_SCRATCH", raising=False)
    with memory.limited(memory.Budget(memory.default_cap(), 0, 1 << 20, tmp_path)):
        assert not memory.zeros(memory.SMALL_BYTES, np.uint8).any() and not memory.budget().held


def test_windows_writes_the_same_archive(monkeypatch, tmp_path):
    for platform in ("linux", "win32"):
        monkeypatch.setattr(sys, "platform", platform)
        write_archive(tmp_path / platform, {}, {"n": np.arange(3)})
    assert (tmp_path / "linux").read_bytes() == (tmp_path / "win32").read_bytes()
