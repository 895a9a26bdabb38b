"""What only a real process shows: signals, pipes, the locale and imports."""

import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path
from subprocess import PIPE

import pytest

from termsieve.cli.app import app
from termsieve.data.sample import TEST, TRAIN

COMMAND = [sys.executable, "-m", "termsieve"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", *arguments]
    log = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stderr
    return {line.rpartition("|")[2].strip() for line in log.splitlines()}


def test_help_loads_no_numpy():
    assert not imported_by("-m", "termsieve", "sweep", "--help") & {"numpy", "pyarrow"}


def test_help_gives_the_common_options_first_and_the_rest_by_stage(cli):
    sections = dict(re.findall(r"^(\w[\w ]+):\n((?: .*\n)+)", cli("train", "--help").out, re.M))
    flags = {
        title: re.findall(r"^  (?:-\w, )?--([\w-]+)", s, re.M) for title, s in sections.items()
    }
    assert list(flags)[:4] == [
        "Common options",
        "Reading files",
        "Text to terms",
        "Selecting terms",
    ]
    assert {"output", "k", "auto"} < set(flags["Common options"]) and "min-df" in flags[
        "Selecting terms"
    ]
    assert len(flags["Common options"]) < 10
    assert sum(map(len, flags.values())) == len(app.commands["train"].params)  # -h, and not DATA


def test_the_main_job_loads_only_what_it_needs(model, tmp_path):
    slow = {"pandas", "chardet", "python_calamine", "xlsxwriter", "sklearn"}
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

    assert stopped(command, started, stop) == (128 + stop, b"") and not list(out.iterdir())


def stopped(command, started, stop):
    """The exit code and the messages after the start, for a signal once a file has appeared."""

    def listen():  # a test run in the background would pass on that it ignores Ctrl-C
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(command, stderr=PIPE, preexec_fn=listen) as process:
        while not started.exists() and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(stop)
        try:
            lines = process.communicate(timeout=30)[1].splitlines()
        finally:
            process.kill()
    faults = (b"Traceback", b"Exception", b"Error", b"Abort", b"Fatal", b"terminate")
    return process.returncode, b"".join(line for line in lines if line.startswith(faults))


# Runs the command line with an import that takes long.
SLOW_START = """
import pathlib, runpy, sys, time

class Slow:
    def find_spec(self, name, *_):
        if name == "click":
            pathlib.Path(sys.argv[1]).touch()
            time.sleep(600)

sys.meta_path.insert(0, Slow())
runpy.run_module("termsieve", run_name="__main__")
"""


@posix
def test_ctrl_c_during_the_first_imports_ends_quietly(tmp_path):
    command = [sys.executable, "-c", SLOW_START, tmp_path / "started"]
    assert stopped(command, tmp_path / "started", signal.SIGINT) == (130, b"")


# Runs the command line with a function that never returns, and is as deaf as a library's C code.
STUCK = """
import pathlib, pkgutil, signal, sys, time
from termsieve.cli import main

owner, _, name = sys.argv.pop(1).rpartition(".")
started = pathlib.Path(sys.argv.pop(1))

def stuck(*_, **__):
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGTERM])
    started.touch()
    time.sleep(600)

setattr(pkgutil.resolve_name(owner), name, stuck)
main()
"""


@posix
@pytest.mark.parametrize(
    ("function", "classifier", "stop"),
    [
        ("sklearn.svm.SVC.fit", "svc", signal.SIGINT),
        ("sklearn.linear_model.LogisticRegression.fit", "logreg", signal.SIGTERM),
        ("sklearn.neural_network.MLPClassifier._backprop", "mlp", signal.SIGINT),
        ("numpy.save", "svm", signal.SIGTERM),  # on the main thread, with a draft open
    ],
)
def test_a_signal_waits_for_no_library(cli, tmp_path, function, classifier, stop):
    (out := tmp_path / "out").mkdir()
    train = "train", TRAIN, "-o", out / "model", "--classifier", classifier, "--device", "cpu"
    cli(*train)  # or the cache would be what is saved first
    (out / "model").unlink()
    command = [sys.executable, "-c", STUCK, function, tmp_path / "started", *train]
    assert stopped(command, tmp_path / "started", stop) == (128 + stop, b"")
    assert not list(out.iterdir())


@posix
@pytest.mark.parametrize(("threads", "stop"), [("1", signal.SIGINT), ("2", signal.SIGTERM)])
def test_a_stopped_sweep_keeps_its_finished_cells(cli, tmp_path, monkeypatch, threads, stop):
    monkeypatch.setenv("TERMSIEVE_THREADS", threads)
    grid = "--k 50 --scorer chi --classifier nb,svc --folds 2 --device cpu"
    sweep = "sweep", TRAIN, "-o", tmp_path / "run", *grid.split()
    command = [sys.executable, "-c", STUCK, "sklearn.svm.SVC.fit", tmp_path / "started", *sweep]
    assert stopped(command, tmp_path / "started", stop) == (128 + stop, b"")
    assert re.search("4 cells, of which [23] are still to run", cli(*sweep).err)
