"""What the commands write must neither destroy a user's table nor confuse a later command."""

import csv
import gzip

import pytest
from examples import TRAIN_LABELS, TRAIN_TEXTS
from python_calamine import CalamineWorkbook

import termsieve
from termsieve.cli.app import run


@pytest.fixture(params=["內容", "review"])
def trained(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with (tmp_path / "data.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(
            [(request.param, "類別"), *zip(TRAIN_TEXTS, TRAIN_LABELS, strict=True)]
        )
    assert run(["train", "data.csv", "-o", "model"]) == 0
    return tmp_path


def test_predictions_with_carried_columns_train_the_same_model(trained):
    assert run(["predict", "model", "data.csv", "-o", "out.csv", "--carry", "all"]) == 0
    assert run(["train", "out.csv", "-o", "again"]) == 0
    first, second = (termsieve.load(name).assess(TRAIN_TEXTS).scores for name in ("model", "again"))
    assert (first == second).all()


OUTPUTS = [
    "train data.csv -o",
    "evaluate model data.csv --report",
    "predict model data.csv --summary",
]
PRECIOUS = {
    "mine.csv": b"label,text\na,b\n",
    "mine.json": b'{"rows": 3, "text": "a"}\n',
    "mine.csv.gz": gzip.compress(b"label,text\n"),
    "mine.html": b"<!doctype html><title>mine</title>",
    "mine": b"__label__a b\n",
}


@pytest.mark.parametrize("command", OUTPUTS)
def test_an_output_replaces_only_an_empty_file_or_its_own_kind(trained, command):
    for other in OUTPUTS:
        own = trained / other.split()[0]
        own.touch()
        assert run([*other.split(), own.name]) == 0
        before = own.read_bytes()
        assert run([*command.split(), own.name]) == (other != command)
        assert own.read_bytes() == before
    for name, content in PRECIOUS.items():
        (trained / name).write_bytes(content)
        assert run([*command.split(), name]) == 1
        assert (trained / name).read_bytes() == content


def test_save_does_not_replace_a_corpus(trained):
    with pytest.raises(termsieve.TermsieveError, match="is no model"):
        termsieve.load("model").save("data.csv")


@pytest.mark.parametrize("name", ["rows.csv", "vocabulary.csv", "matrix.npz"])
def test_vectorize_replaces_only_its_own_files(trained, name):
    command = ["vectorize", "model", "data.csv", "-o"]
    assert run([*command, "own"]) == run([*command, "own"]) == 0
    (trained / name).write_text("row\n1\n")
    assert run([*command, "."]) == 1
    assert (trained / name).read_text() == "row\n1\n"


def test_excel_counts_an_emoji_as_two(trained):
    for n_emoji, code in ((16_383, 0), (16_384, 1)):
        (trained / "a.lines").write_text("😀" * n_emoji, "utf-8")
        assert run(["predict", "model", "a.lines", "--carry", "all", "-o", "a.xlsx"]) == code
    assert (
        CalamineWorkbook.from_path("a.xlsx")
        .get_sheet_by_index(0, load_merged_cells=False)
        .to_python()[1][0]
        == "😀" * 16_383
    )
