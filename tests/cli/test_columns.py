"""A model reads the columns that it was trained on, and labels match by value."""

import json
from datetime import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from examples import TEST_LABELS, TEST_TEXTS, TRAIN_LABELS, TRAIN_TEXTS

import termsieve

CHOSEN = ["--text-column", "title,content", "--label-column", "topic"]


def table(texts, labels):
    """Only the titles tell the classes, and `label` is a decoy."""
    return pd.DataFrame({"title": texts, "content": "the same", "topic": labels, "label": "x"})


@pytest.fixture
def trained(cli):
    table(TRAIN_TEXTS, TRAIN_LABELS).to_csv("train.csv", index=False)
    table(TEST_TEXTS, TEST_LABELS).to_csv("test.csv", index=False)
    assert cli("train", "train.csv", "-o", "m", *CHOSEN).code == 0


def accuracy(cli, *words):
    return json.loads(cli("evaluate", *words, "--json").out)["accuracy"]


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "xlsx"])
def test_a_model_remembers_its_columns(cli, trained, suffix):
    frame, path = pd.read_csv("test.csv").iloc[:, ::-1].rename(columns=str.upper), f"a.{suffix}"
    how = {"orient": "records", "lines": True} if suffix == "jsonl" else {"index": False}
    getattr(frame, {"jsonl": "to_json", "xlsx": "to_excel"}.get(suffix, f"to_{suffix}"))(
        path, **how
    )
    result = cli("predict", "m", path, "--top", 1)
    assert result.rows == cli("predict", "m", "test.csv", "--top", 1, *CHOSEN[:2]).rows
    assert "texts from 'TITLE' + 'CONTENT'" in result.err
    assert accuracy(cli, "m", path) > 0.9


def test_sweeps_and_encoded_corpora_pass_the_columns_on(cli, trained):
    assert cli("encode", "train.csv", "-o", "encoded", *CHOSEN).code == 0
    assert cli("train", "encoded", "-o", "again").code == 0
    assert Path("again").read_bytes() == Path("m").read_bytes()
    assert cli("sweep", "train.csv", "-o", "run", "--k", "300,all", *CHOSEN).code == 0
    assert accuracy(cli, "run/best.model", "test.csv") > 0.9
    assert cli("encode", "test.csv", "-o", "part").code == 0
    result = cli("predict", "m", "part")
    assert result.code == 1 and "--text-column title,content" in result.err


def test_some_of_the_columns_are_refused_and_none_are_not(cli, trained):
    pd.DataFrame({"content": TEST_TEXTS}).to_csv("some.csv", index=False)
    result = cli("predict", "m", "some.csv")
    assert result.code == 1 and "lacks title" in result.err
    assert len(cli("predict", "m", "some.csv", "--text-column", "content").rows) == len(TEST_TEXTS)
    pd.DataFrame({"text": TEST_TEXTS, "label": TEST_LABELS}).to_csv("none.csv", index=False)
    assert accuracy(cli, "m", "none.csv") > 0.9


def test_numbers_are_remembered_for_a_table_as_wide_with_no_header(cli):
    frame = table(TRAIN_TEXTS, TRAIN_LABELS)
    frame.to_csv("bare.tsv", sep="\t", index=False, header=False)
    assert cli("train", "bare.tsv", "-o", "m", "--text-column", 1, "--label-column", 3).code == 0
    assert accuracy(cli, "m", "bare.tsv") == 1
    frame.set_axis(["text", "a", "label", "b"], axis=1).iloc[:, ::-1].to_csv("b.csv", index=False)
    assert accuracy(cli, "m", "b.csv") == 1


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "xlsx"])
def test_flags_are_never_taken_for_the_texts(cli, trained, suffix):
    out = f"out.{suffix}"
    assert cli("predict", "m", "test.csv", "--carry", "title,topic", "-o", out).code == 0
    result = cli("train", out, "-o", "again", "--label-column", "topic")
    assert result.code == 1 and "only flags or numbers in 'review'" in result.err
    assert "--text-column title" in result.err


def test_a_column_of_numbers_gives_way_to_one_of_texts(cli):
    frame = pd.DataFrame(
        {"text": range(len(TRAIN_TEXTS)), "body": TRAIN_TEXTS, "label": TRAIN_LABELS}
    )
    frame.to_csv("a.csv", index=False)
    assert "texts from 'body'" in cli("train", "a.csv", "-o", "m").err
    frame[["text", "label"]].to_csv("b.csv", index=False)
    assert cli("train", "b.csv", "-o", "m").code == 1


IS_FOOD = pd.Series(TRAIN_LABELS) == "food"


@pytest.mark.parametrize(
    ("labels", "typed"),
    [
        (IS_FOOD, ("false", "true")),
        (IS_FOOD, ("FALSE", "TRUE")),
        (IS_FOOD, ("0", "1")),
        (IS_FOOD.astype(float).mask(IS_FOOD.index == 3), ("0", "1")),
        (IS_FOOD * 7, ("000", "007")),
        (IS_FOOD * 1, ("0.0", "1.0")),
        (IS_FOOD * 1.5, ("0", "1.50")),
        (pd.to_datetime(IS_FOOD * 1, unit="D"), ("1970-01-01", "1970-01-02")),
        (IS_FOOD.map({False: b"no", True: b"yes"}), (" no", "YES")),
    ],
)
def test_labels_match_by_value(cli, labels, typed):
    termsieve.train(TRAIN_TEXTS, labels).save("m")
    pd.DataFrame({"text": TRAIN_TEXTS, "label": np.take(typed, IS_FOOD * 1)}).to_csv("a.csv")
    assert accuracy(cli, "m", "a.csv") > 0.98
    assert cli("vectorize", "m", "a.csv", "-o", "vectors").code == 0
    assert pd.read_csv("vectors/rows.csv")["class"].tolist() == (IS_FOOD * 1).tolist()
    assert cli("explain", "m", "salt", "--label", typed[1]).code == 0
    assert cli("evaluate", "m", "a.csv", "--report", "page.html").code == 0


def test_evaluate_fails_if_no_label_is_known(cli, trained):
    result = cli("evaluate", "m", "test.csv", "--label-column", "label")
    assert result.code == 1 and "knows none of these labels ('x')" in result.err


@pytest.mark.parametrize("slip", [" sport ", "ｓｐｏｒｔ", "SPORT", "sport\u200b", "Sport\u3000"])
def test_a_slip_in_a_label_gives_the_clean_files_result(cli, slip):
    labels = list(TRAIN_LABELS)
    for name in ("clean", "slip"):
        pd.DataFrame({"label": labels, "text": TRAIN_TEXTS}).to_csv(f"{name}.csv", index=False)
        said = cli("train", f"{name}.csv", "-o", name).err
        labels[labels.index("sport")] = slip
    assert f"{slip!r} as 'sport' (1)" in said
    assert Path("slip").read_bytes() == Path("clean").read_bytes()
    assert cli("encode", "slip.csv", "-o", "encoded").code == 0
    terms = [cli("select", data).rows for data in ("clean.csv", "slip.csv", "encoded")]
    assert terms[0] == terms[1] == terms[2]
    assert cli("evaluate", "clean", "slip.csv").out == cli("evaluate", "clean", "clean.csv").out


def test_a_model_of_two_columns_never_guesses_one(cli):
    frame = pd.DataFrame({"label": TRAIN_LABELS, "a": TRAIN_TEXTS, "b": TRAIN_TEXTS})
    frame["b"] *= 3
    frame.to_csv("a.csv", index=False, header=False)
    frame[["a", "b"]].to_csv("b.csv", index=False, header=False)
    assert cli("train", "a.csv", "-o", "m", "--text-column", "2,3", "--label-column", 1).code == 0
    result = cli("predict", "m", "b.csv")
    assert result.code == 1 and "--text-column 1,2" in result.err
    assert (
        cli("predict", "m", "b.csv", "--text-column", "1,2").rows
        == cli("predict", "m", "a.csv").rows
    )


def test_a_model_remembers_its_delimiter(cli):
    rows = zip(TRAIN_TEXTS, TRAIN_LABELS, strict=True)
    Path("a.txt").write_text("".join(f"{text}@{label}\n" for text, label in rows), "utf-8")
    Path("b.txt").write_text("write to me@home\nor not\nat all\n")
    assert cli("train", "a.txt", "-o", "m", "--delimiter", "@").code == 0
    for name, texts in {
        "a.txt": TRAIN_TEXTS,
        "b.txt": ["write to me@home", "or not", "at all"],
    }.items():
        assert [
            row["1"] if "1" in row else row["text"]
            for row in cli("predict", "m", name, "--carry", 1).rows
        ] == texts
    assert accuracy(cli, "m", "a.txt") == 1


@pytest.mark.parametrize("name", ["predicted", "review"])
def test_a_model_is_not_scored_against_its_own_answers(cli, name):
    pd.DataFrame({"text": TRAIN_TEXTS, name: TRAIN_LABELS}).to_csv("a.csv", index=False)
    pd.DataFrame({"text": TRAIN_TEXTS, name: "food"}).to_csv("b.csv", index=False)
    assert cli("train", "a.csv", "-o", "m", "--label-column", name).code == 0
    assert cli("predict", "m", "b.csv", "--carry", "all", "-o", "out.csv").code == 0
    assert accuracy(cli, "m", "out.csv") == accuracy(cli, "m", "b.csv") < 0.6


def test_another_label_column_than_the_models_is_named(cli, trained):
    pd.DataFrame({"text": TEST_TEXTS, "label": TEST_LABELS}).to_csv("a.csv", index=False)
    assert "'topic', which is missing" in cli("evaluate", "m", "a.csv").err
    assert "is missing" not in cli("evaluate", "m", "test.csv").err


def test_a_sweeps_test_set_is_read_by_the_columns_of_its_data(cli):
    """Read by itself, the test set would give its `text`, which tells nothing."""
    pd.DataFrame({"content": TRAIN_TEXTS, "label": TRAIN_LABELS}).to_csv("train.csv", index=False)
    test = {"text": "the same", "content": TEST_TEXTS, "label": TEST_LABELS}
    pd.DataFrame(test).to_csv("test.csv", index=False)
    assert (
        termsieve.sweep("train.csv", test="test.csv", k=300).results["test_macro_f1"][0].as_py()
        > 0.9
    )


def test_an_encoded_corpus_is_added_to_by_its_own_columns(cli, trained):
    assert cli("encode", "train.csv", "-o", "encoded", *CHOSEN).code == 0
    assert cli("encode", "train.csv", "test.csv", "-o", "encoded").code == 0
    assert termsieve.EncodedCorpus("encoded").labels.tolist() == [*TRAIN_LABELS, *TEST_LABELS]
    assert "encoded with texts from 'title' + 'content'" in cli("predict", "m", "encoded").err


@pytest.mark.parametrize(
    "classes",
    [np.float32([0.1, 0.2, 0.3, 0.7]), [time(h, 30) for h in range(4)], [b"a", b"b", b"c", b"d"]],
    ids=["float32", "time", "bytes"],
)
def test_labels_match_as_pandas_writes_them(cli, classes):
    new = dict(zip(sorted(set(TRAIN_LABELS)), classes, strict=True))
    termsieve.train(TRAIN_TEXTS, pd.Series(TRAIN_LABELS).map(new.get)).save("m")
    test = pd.DataFrame({"text": TEST_TEXTS, "label": [new[label] for label in TEST_LABELS]})
    test.to_csv("test.csv", index=False)
    assert accuracy(cli, "m", "test.csv") > 0.9


def test_vectorize_leaves_no_matrix_beside_the_rows_of_another(cli, trained):
    assert cli("vectorize", "m", "train.csv", "-o", "out").code == 0
    result = cli("vectorize", "m", "test.csv", "-o", "out", "--format", "svmlight")
    assert result.code and "matrix.npz would no longer go with" in result.err
    assert len(pd.read_csv("out/rows.csv")) == len(TRAIN_TEXTS)
