"""Several labels a text, through the commands."""

import csv
import json
from pathlib import Path

import pytest
from examples import tagged_texts
from sklearn.datasets import load_svmlight_file

import termsieve

TEXTS, LABELS = tagged_texts(200)
TAGS = sorted(set().union(*LABELS))


def write(name):
    rows, flags = list(zip(TEXTS, LABELS, strict=True)), []
    with Path(name).open("w", encoding="utf-8", newline="") as file:
        if name == "lists.jsonl":
            file.writelines(json.dumps({"text": t, "label": own}) + "\n" for t, own in rows)
        elif name == "fasttext.txt":
            file.writelines("".join(f"__label__{x} " for x in own) + f"{t}\n" for t, own in rows)
        elif name == "joined.csv":
            csv.writer(file).writerows(
                [("text", "label"), *((t, ";".join(own)) for t, own in rows)]
            )
            flags = ["--label-separator", ";"]
        else:
            cells = ([t, *(int(tag in own) for tag in TAGS)] for t, own in rows)
            csv.writer(file).writerows([("text", *TAGS), *cells])
    return flags


@pytest.mark.parametrize("name", ["lists.jsonl", "fasttext.txt", "joined.csv", "columns.csv"])
def test_every_form_gives_what_python_does(cli, name):
    flags, expected = write(name), termsieve.train(TEXTS, LABELS)
    assert cli("encode", name, "-o", "corpus", *flags).code == 0
    for data, own in ((name, flags), ("corpus", [])):
        assert cli("train", data, "-o", "model", *own).code == 0
        cells = [row["predicted"] for row in cli("predict", "model", data).rows]
        assert cells == list(map("|".join, expected.predict(TEXTS)))
        assert json.loads(cli("evaluate", "model", data, "--json").out) == expected.evaluate(
            TEXTS, LABELS
        )


def test_the_other_commands(cli):
    write("lists.jsonl")
    cli("train", "lists.jsonl", "-o", "model")
    assert "exact match" in cli("evaluate", "model", "lists.jsonl").out
    assert cli("explain", "model", "t1w1 t1w2").out.startswith("tag1 leads its threshold by")
    assert cli("vectorize", "model", "lists.jsonl", "-o", "out", "--format", "svmlight").code == 0
    _, classes = load_svmlight_file("out/matrix.svmlight", multilabel=True)
    assert [[TAGS[int(c)] for c in own] for own in classes] == LABELS
    with Path("out/rows.csv").open(encoding="utf-8") as file:
        assert [row["label"] for row in csv.DictReader(file)] == list(map("|".join, LABELS))
    assert "tf-xgb cannot take several" in cli("select", "lists.jsonl", "--scorer", "tf-xgb").err


@pytest.mark.parametrize("most", [1, 3])
def test_a_sweep_reads_its_test_set_as_evaluate_does(cli, most):
    write("lists.jsonl")
    rows = [(text, "|".join(own[:most])) for text, own in zip(*tagged_texts(90, 1), strict=True)]
    with Path("test.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *rows])
    found = termsieve.sweep("lists.jsonl", output="run", k=100, folds=2, test="test.csv")
    figures = json.loads(cli("evaluate", "run/best.model", "test.csv", "--json").out)
    assert figures["texts"] == 90
    assert found.results["test_macro_f1"].to_pylist() == [pytest.approx(figures["macro_f1"])]


def test_a_test_set_cannot_make_the_training_multi_label():
    single = [own[0] if own else None for own in LABELS]
    with pytest.raises(termsieve.TermsieveError, match="test set has several labels"):
        termsieve.sweep(TEXTS, single, k=100, test=(TEXTS, LABELS))
