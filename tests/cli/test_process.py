"""What only a real process shows: signals, pipes, the locale and imports."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from subprocess import PIPE

import pytest

from termsieve.dataset.sample import TEST, TRAIN

COMMAND = [sys.executable, "-m", "termsieve"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", *arguments]
    log = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stderr
    return {line.rpartition("|")[2].strip() for line in log.splitlines()}


def test_help_loads_no_numpy():
    assert not imported_by("-m", "termsieve", "--help") & {"numpy", "pyarrow"}


def test_the_main_job_loads_only_what_it_needs(model, tmp_path):
    slow = {"pandas", "chardet", "pyarrow.compute", "python_calamine", "xlsxwriter", "sklearn"}
    slow |= {"xgboost", "cupy", "opencc"}
    train = "train", TRAIN, "-o", tmp_path / "m", "--classifier", "svm"
    for arguments in (train, ("predict", model, TEST)):
        assert not imported_by("-m", "termsieve", *arguments, "--device", "cpu") & slow


def test_standard_input_under_another_locale(tmp_path):
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    env = os.environ | locale | {"PYTHONIOENCODING": "gbk", "TMPDIR": str(tmp_path)}
    done = subprocess.run(
        [*COMMAND, "segment", "-"], input="我爱北京\n".encode(), env=env, capture_output=True
    )
    assert done.stdout.decode() == "text\n我 爱 北京\n"
    assert b"Warning" not in done.stderr and not list(tmp_path.iterdir())


@posix
def test_an_output_never_replaces_standard_input(tmp_path):
    (path := tmp_path / "a.csv").write_bytes(b"text\na\n")
    with path.open("rb") as file:
        assert subprocess.run([*COMMAND, "segment", "-", "-o", path], stdin=file).returncode == 1
    assert path.read_bytes() == b"text\na\n"


@posix
@pytest.mark.parametrize("command", ["predict", "evaluate"])
def test_a_closed_pipe_ends_quietly(model, command):
    with subprocess.Popen([*COMMAND, command, model, TEST], stdout=PIPE, stderr=PIPE) as process:
        process.stdout.close()
        err = process.stderr.read()
    assert process.returncode == 141 and b"Error" not in err and b"Exception" not in err


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_behind_stdout(model):
    with Path("/dev/full").open("wb") as full:
        done = subprocess.run([*COMMAND, "evaluate", model, TEST], stdout=full, stderr=PIPE)
    assert done.returncode == 3 and done.stderr.endswith(b"No space left on device.\n")


@posix
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_quietly_and_leaves_no_draft(tmp_path, stop):
    scorer, started, out = tmp_path / "slow.py", tmp_path / "started", tmp_path / "out"
    scorer.write_text(f"import time\nopen({str(started)!r}, 'w').close()\ntime.sleep(60)\n")
    out.mkdir()
    command = [*COMMAND, "select", TRAIN, "--scorer", f"{scorer}:f", "-o", out / "terms.csv"]

    def listen():  # a test run in the background would pass on that it ignores Ctrl-C
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(command, stderr=PIPE, preexec_fn=listen) as process:
        while not started.exists() and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(stop)
        assert not process.stderr.read().strip()
    assert process.returncode == 128 + stop and not list(out.iterdir())
