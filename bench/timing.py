"""How the benchmarks time things."""

import os
import platform
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from termsieve.core.threads import thread_count

TERMSIEVE = (sys.executable, "-m", "termsieve")
# Starts a command from a small process: a child's peak memory includes its parent's at the fork.
_METER = """
import resource, subprocess, sys, time
start = time.perf_counter()
code = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(code)
"""


@dataclass(frozen=True)
class Timing:
    runs: list[float]
    megabytes: float = 0  # peak resident memory, for a whole process

    @property
    def seconds(self) -> float:
        return statistics.median(self.runs)

    def __str__(self) -> str:
        spread = f" ({min(self.runs):.3g} to {max(self.runs):.3g})" * (len(self.runs) > 1)
        return f"{self.seconds:.3g} s{spread}" + f", {self.megabytes:.0f} MB" * bool(self.megabytes)


def time_call(work: Callable[[], object], repeats: int = 5, *, warm_up: bool = True) -> Timing:
    runs = []
    for _ in range(warm_up + repeats):
        start = time.perf_counter()
        work()
        runs.append(time.perf_counter() - start)
    return Timing(runs[warm_up:])


def time_process(
    *command: object, repeats: int = 3, warm_up: bool = True, limit: float | None = None
) -> Timing:
    """Wall time from start to exit, and the peak memory of the largest process.

    Past `limit` seconds, the command and its children are stopped, and TimeoutExpired is raised.
    """
    runs, peak = [], 0
    for _ in range(warm_up + repeats):
        with tempfile.TemporaryDirectory() as fresh:  # what {fresh} in an argument stands for
            words = [str(word).replace("{fresh}", fresh) for word in command]
            seconds, peak = _meter(words, limit, fresh)
        runs.append(seconds)
    return Timing(runs[warm_up:], peak / (1e6 if sys.platform == "darwin" else 1e3))


def _meter(words: list[str], limit: float | None, scratch: str) -> list[float]:
    how = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "process_group": 0}
    environment = os.environ | {"JOBLIB_TEMP_FOLDER": scratch}  # a stopped peer leaves files
    with subprocess.Popen([sys.executable, "-c", _METER, *words], env=environment, **how) as meter:
        try:
            figures, messages = meter.communicate(timeout=limit)
        except BaseException:
            os.killpg(meter.pid, signal.SIGKILL)
            raise
    if meter.returncode:
        raise RuntimeError(f"{' '.join(words)} failed:\n{messages[-2000:]}")
    return list(map(float, figures.split()))


def watch_process(*command: object, threads: int | None = None) -> Timing:
    """One run's wall time and peak anonymous memory, sampled every 10 ms. It needs Linux."""
    words, peak, start = list(map(str, command)), 0, time.perf_counter()
    environment = os.environ | ({"TERMSIEVE_THREADS": str(threads)} if threads else {})
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=log, env=environment)
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak = max([peak, *map(int, re.findall(r"RssAnon:\s*(\d+)", status))])
            time.sleep(0.01)
        if process.returncode:
            log.seek(0)
            raise RuntimeError(f"{' '.join(words)} failed:\n{log.read().decode()[-2000:]}")
    return Timing([time.perf_counter() - start], peak * 1024 / 1e6)


def host() -> str:
    info = Path("/proc/cpuinfo")
    named = info.exists() and re.search(r"model name\s*: (.*)", info.read_text())
    return (
        f"{named[1] if named else platform.processor()}, {thread_count()} of {os.cpu_count()} cores"
    )
