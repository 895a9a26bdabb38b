"""The command that a sweep recommends, run as it is shown."""

import csv
import io
import json
import os
import shlex
import shutil
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import pytest
import xlsxwriter
from examples import TEST_TEXTS, TRAIN_LABELS, TRAIN_TEXTS

import termsieve
from termsieve.backends import devices
from termsieve.cli.app import run
from termsieve.data import sample

# Read by the usual names, this table trains too, and gives another model.
HEADER = ["-title", "text", "label", "the topic", "part"]
ROWS = [
    [text[:8], text[8:], "ab"[i % 2], label, ("train", "dev", "test")[i % 3]]
    for i, (text, label) in enumerate(zip(TRAIN_TEXTS, TRAIN_LABELS, strict=True))
]
SCORER = "def mine(t, xp, p):\n    return t.A**p / (t.B + 1)\n"
GRID = """
text-column = ["-title", "text"]
label-column = "the topic"
split-column = "part"
seed = 4
strip = "-?市场,|'  '"
stem = [true]
emoji = false
"""


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, encoding in {"d.csv": "utf-8", "-a  'b' $c.dat": "gb18030"}.items():
        with Path(name).open("w", encoding=encoding, newline="") as file:
            csv.writer(file).writerows([HEADER, *ROWS])
    with xlsxwriter.Workbook("d.xlsx") as book:
        for sheet, rows in (("first", ROWS[:50]), ("2nd one", ROWS[50:])):
            page = book.add_worksheet(sheet)
            for i, row in enumerate([HEADER, *rows]):
                page.write_row(i, 0, row)
    shutil.copy(sample.TRAIN, "train.csv")
    shutil.copy(sample.TEST, "test.csv")
    for name, content in {"-my scorer.py": SCORER, "grid.toml": GRID, "zh": "比赛\n"}.items():
        Path(name).write_text(content, "utf-8")


def best():
    return json.loads(Path("run/best.json").read_text("utf-8"))


def trained_again():
    program, *arguments = shlex.split(best()["command"])
    assert (program, run(arguments)) == ("termsieve", 0)
    return Path("MODEL")


@pytest.mark.parametrize(
    "arguments",
    [
        "d.csv --text-column=-title,text --label-column 'the topic'",
        "d.csv --text-column text --text-column=-title --label-column 4 --split-column part",
        "d.csv --split-column part --group-column=-title --calibrate --seed 7 --min-df 0",
        "d.csv --grid grid.toml",
        "train.csv test.csv --strip 市场 --strip=-?公司 --header yes",
        "'t*.csv' --delimiter ,",
        "d.xlsx --sheet '2nd one' --label-column 'the topic'",
        """ "./-a  'b' $c.dat" --input-format csv --encoding gb18030""",
        "train.csv --test test.csv --k 30% --max-df 0.2 --weight bm25 --classifier knn",
        "train.csv --test test.csv --represent lsa --dimensions 5 --classifier svm --seed 3",
        "train.csv --scorer='-my scorer.py:mine' --param p=1.5,2 --threshold=-1",
        "train.csv --stop-words ./zh --no-emoji --class-weight none --C 2 --device cpu",
    ],
)
def test_the_command_gives_the_best_model(capsys, arguments):
    more = [] if "--k " in arguments else ["--k", "30,90"]
    assert run(["sweep", "-o", "run", "--folds", "2", *shlex.split(arguments), *more]) == 0
    assert best()["command"] in capsys.readouterr().err.splitlines()
    assert best()["command"].endswith(best()["flags"])
    assert trained_again().read_bytes() == Path("run/best.model").read_bytes()


@pytest.mark.parametrize(
    "options",
    [
        {"data": "-a  'b' $c.dat", "input_format": "csv", "encoding": "gb18030"},
        {"data": Path("train.csv"), "stop_words": Path("zh"), "k": "all"},
        {"data": "d.csv", "text_column": ["text", "-title"], "segmented": True},
    ],
)
def test_a_sweep_from_python_has_a_command_too(options):
    found = termsieve.sweep(**{"output": "run", "k": 50, "folds": 2} | options)
    assert found.command == best()["command"]
    assert trained_again().read_bytes() == Path("run/best.model").read_bytes()


@pytest.mark.parametrize("spellings", [("1", "1.0"), ("1.0", "1")])
def test_the_test_set_does_not_respell_the_classes(spellings):
    for name, one, rows in zip(("a.csv", "b.csv"), spellings, (ROWS[:40], ROWS[40:]), strict=True):
        labelled = [[row[1], one if row[2] == "a" else "2"] for row in rows]
        with Path(name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([["text", "label"], *labelled])
    termsieve.sweep("a.csv", test="b.csv", output="run", k=50, folds=2)
    assert trained_again().read_bytes() == Path("run/best.model").read_bytes()


@pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")
def test_a_shell_reads_the_command_as_it_is_meant():
    reading = {"input_format": "csv", "encoding": "gb18030", "grid": "grid.toml"}
    found = termsieve.sweep("-a  'b' $c.dat", output="run", k=50, folds=2, **reading)
    program = f'termsieve() {{ {shlex.quote(sys.executable)} -m termsieve "$@"; }}'
    subprocess.run(["sh", "-c", f"{program}\n{found.command}"], check=True)
    assert Path("MODEL").read_bytes() == Path("run/best.model").read_bytes()


@pytest.mark.parametrize(
    "arguments", ["train", "train --test test.csv", "train --test test", "train.csv --test test"]
)
def test_an_encoded_corpus_passes_its_settings_on(arguments):
    settings = ["--features", "words", "--stem", "--no-emoji", "--strip", "市场"]
    for name in ("train", "test"):
        assert run(["encode", f"{name}.csv", "-o", name, *settings]) == 0
    assert run(["sweep", *arguments.split(), "-o", "run", "--k", "300", "--folds", "2"]) == 0
    again, model = termsieve.load(trained_again()), termsieve.load("run/best.model")
    assert again.settings == model.settings
    assert (again.assess(TEST_TEXTS).scores == model.assess(TEST_TEXTS).scores).all()


@pytest.mark.kernels
def test_the_command_names_a_device_that_train_would_not_take(emulated, monkeypatch):
    options = {"k": 20, "folds": 2, "classifier": "nb", "features": "words"}
    assert "--device" not in termsieve.sweep("train.csv", **options).command
    assert "--device gpu" in termsieve.sweep("train.csv", device="gpu", **options).command
    monkeypatch.setattr(devices, "GPU_WORTHY_BYTES", Path("train.csv").stat().st_size + 1)
    assert "--device gpu" in termsieve.sweep("train.csv", test="test.csv", **options).command


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"data": TRAIN_TEXTS, "labels": TRAIN_LABELS}, "texts were given from Python"),
        ({"split": ["train", "test"] * 80}, "split was given from Python"),
        ({"scorer": lambda t, xp: t.A}, "value of scorer"),
        ({"stop_words": [["的", "了"]]}, "value of stop_words"),
        (
            {"scorer": "-my scorer.py:mine", "scorer_params": {"p": Fraction(1, 2)}},
            "value of scorer_params",
        ),
        ({"strip": "\x1b"}, "value of strip"),
        ({"data": "-", "input_format": "csv"}, "through a pipe"),
    ],
)
def test_where_no_command_can_the_sweep_says_so(monkeypatch, options, reason):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(sample.TRAIN.read_bytes())))
    found = termsieve.sweep(**{"data": "train.csv", "output": "run", "k": 50, "folds": 2} | options)
    assert found.command is best()["command"] is None
    assert reason in best()["note"]
    assert "Use best.model" in best()["note"]
