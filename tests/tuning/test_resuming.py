"""A sweep's folder: what is kept, what is run again, and what is refused."""

import errno
import json
import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from examples import TRAIN_LABELS, TRAIN_TEXTS

import termsieve
from termsieve import TermsieveError
from termsieve.data import sample
from termsieve.model.validation import Trial
from termsieve.tuning import sweeping
from termsieve.tuning.store import Store

AXES = {"k": "10:60:10", "classifier": "svm,nb"}  # 60 cells
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals")

SIGNALLED = f"""
import itertools, os, sys, termsieve
from termsieve.tuning.store import Store
save, calls = Store.save, itertools.count(1)
def save_then_signal(*arguments):
    save(*arguments)
    if next(calls) == 20:
        os.kill(os.getpid(), int(sys.argv[3]))
Store.save = save_then_signal
termsieve.sweep(sys.argv[1], output=sys.argv[2], **{AXES})
"""


def sweep(folder, **options):
    return termsieve.sweep(sample.TRAIN, output=folder, **AXES | options)


def assert_goes_on(folder, n_left):
    whole = folder.with_name("whole")
    assert sweep(folder).n_run in n_left
    assert sweep(whole).n_run == 60
    for name in ("results.csv", "classes.csv", "best.json"):
        assert (folder / name).read_bytes() == (whole / name).read_bytes()


@posix
@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT"])
def test_a_stopped_sweep_goes_on(tmp_path, name):
    number, run = getattr(signal, name), tmp_path / "run"
    script = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)" + SIGNALLED
    command = [sys.executable, "-c", script, sample.TRAIN, run, str(int(number))]
    environment = os.environ | {"TERMSIEVE_THREADS": "2"}
    assert subprocess.run(command, capture_output=True, env=environment).returncode == -number
    assert_goes_on(run, range(1, 41))


def test_a_full_disk_loses_no_finished_cell(tmp_path, monkeypatch):
    """SQLite's limit on pages gives the very error of a full disk."""
    claim = Store._claim

    def claim_a_small_disk(store):
        claim(store)
        store._db.execute("PRAGMA max_page_count = 8")

    with monkeypatch.context() as patch:
        patch.setattr(Store, "_claim", claim_a_small_disk)
        with pytest.raises(OSError, match="same command") as caught:
            sweep(tmp_path / "run")
    assert caught.value.errno == errno.ENOSPC
    assert_goes_on(tmp_path / "run", range(1, 60))


def test_a_wider_grid_runs_only_its_new_cells(tmp_path):
    assert sweep(tmp_path, features="words").n_run == 60
    assert sweep(tmp_path, features="words", C="1").n_run == 0
    assert sweep(tmp_path, features="words", k="10:70:10").n_run == 10
    assert sweep(tmp_path, features="chars,words").n_run == 60
    assert sweep(tmp_path, features="words", repeats=2).n_run == 60
    assert sweep(tmp_path, features="words+chars,words").n_run == 60


def test_a_new_version_alone_runs_nothing_again(tmp_path):
    sweep(tmp_path, k=10)
    script = (
        "import sys, termsieve; termsieve.__version__ = '99.0';"
        f"print(termsieve.sweep(sys.argv[1], output=sys.argv[2], **{AXES | {'k': 10}}).n_run)"
    )
    command = [sys.executable, "-c", script, sample.TRAIN, tmp_path]
    assert subprocess.run(command, capture_output=True, check=True).stdout.split() == [b"0"]
    assert json.loads((tmp_path / "best.json").read_text("utf-8"))["termsieve"] == "99.0"


def test_a_new_results_number_runs_every_cell_again(tmp_path, monkeypatch, caplog):
    sweep(tmp_path, k=10)
    with monkeypatch.context() as patch:
        patch.setattr(sweeping, "RESULTS", sweeping.RESULTS + 1)
        assert sweep(tmp_path, k=10).n_run == 10
        assert "10 of the folder's cells are from a release" in caplog.text
        assert "other data" not in caplog.text
        caplog.clear()
        assert sweep(tmp_path, k=10).n_run == 0
        assert "from a release" not in caplog.text
    assert sweep(tmp_path, k=10).n_run == 0


def test_changed_data_is_noticed(tmp_path, caplog):
    def n_run(texts, labels):
        return termsieve.sweep(texts, labels, output=tmp_path, k=20).n_run

    assert n_run(TRAIN_TEXTS, TRAIN_LABELS) == 5
    assert "other data" not in caplog.text
    assert n_run([*TRAIN_TEXTS[:-1], TRAIN_TEXTS[-1][::-1]], TRAIN_LABELS) == 5
    assert "other data" in caplog.text
    assert n_run(TRAIN_TEXTS, TRAIN_LABELS[::-1]) == 5
    assert n_run(TRAIN_TEXTS, TRAIN_LABELS) == 0


SCORER = "def helper(t):\n    return t.{}\n\ndef mine(t, xp):\n    return helper(t)\n"


@pytest.mark.parametrize(
    ("option", "suffix", "before", "after"),
    [
        ("user_dict", "", "云计算 5", "下调利率 5"),
        ("stop_words", "", "的", "了"),
        ("scorer", ":mine", SCORER.format("A"), SCORER.format("B")),
    ],
)
def test_a_changed_file_gives_no_stale_cell(tmp_path, option, suffix, before, after):
    file = tmp_path / "given.py"
    for content, expected in ((before, 10), (before, 0), (after, 10)):
        file.write_text(content, "utf-8")
        assert sweep(tmp_path / "run", k=20, **{option: f"{file}{suffix}"}).n_run == expected


def test_a_scorer_edited_midway_reaches_no_cell(tmp_path, monkeypatch):
    file, save = tmp_path / "mine.py", Store.save
    file.write_text(SCORER.format("A"))
    expected = sweep(None, scorer=f"{file}:mine").results
    monkeypatch.setattr(Store, "save", lambda *a: (save(*a), file.write_text(SCORER.format("B"))))
    monkeypatch.setenv("TERMSIEVE_THREADS", "1")
    assert sweep(None, scorer=f"{file}:mine").results == expected


def test_a_failing_cell_is_recorded_and_tried_again(tmp_path, monkeypatch):
    fit = Trial.fit

    def fit_or_fail(trial, recipe, **how):
        if (recipe.k, recipe.classifier) == (20, "svm"):
            raise MemoryError("none left")
        return fit(trial, recipe, **how)

    with monkeypatch.context() as patch:
        patch.setattr(Trial, "fit", fit_or_fail)
        rows = sweep(tmp_path / "run").results.to_pylist()
    assert [row["error"] for row in rows] == [None] * 11 + ["MemoryError: none left"]
    assert rows[-1]["macro_f1"] is None
    assert_goes_on(tmp_path / "run", [5])


def test_a_second_sweep_at_once_is_refused(tmp_path):
    sweep(tmp_path, k=10)
    with closing(Store(tmp_path / "sweep.sqlite")), pytest.raises(TermsieveError, match="Another"):
        sweep(tmp_path)


def test_files_of_others_are_left_alone(tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(TermsieveError, match="exists, with no sweep"):
        sweep(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    with pytest.raises(TermsieveError, match="overlaps the input"):
        termsieve.sweep(tmp_path, output=tmp_path / "run")
    (tmp_path / "sweep.sqlite").write_text("not a database at all")
    with pytest.raises(TermsieveError, match="damaged"):
        sweep(tmp_path)


def test_another_format_is_refused(tmp_path):
    sweep(tmp_path, k=10)
    with closing(sqlite3.connect(tmp_path / "sweep.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(TermsieveError, match="has format 99"):
        sweep(tmp_path)


def test_a_sweep_imports_nothing_heavy(tmp_path):
    script = (
        "import sys, termsieve; termsieve.sweep(sys.argv[1], output=sys.argv[2], baseline='chi');"
        "print(*{'sklearn', 'pandas', 'scipy.stats', 'plotly'} & sys.modules.keys(), end='')"
    )
    command = [sys.executable, "-c", script, sample.TRAIN, tmp_path]
    assert subprocess.run(command, capture_output=True, check=True).stdout == b""
