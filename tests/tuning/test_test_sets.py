"""However a test set is given, it has no say in the model."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from examples import TEST_LABELS, TEST_TEXTS, TRAIN_LABELS, TRAIN_TEXTS

import termsieve
from termsieve.cli.app import run

OPTIONS = {"k": 30, "folds": 2}
FIGURES = ["macro_f1", "test_macro_f1"]


def write(path, texts, labels):
    pd.DataFrame({"label": labels, "text": texts}).to_csv(path, index=False)
    return path


def test_test_rows_do_not_choose_the_spelling_of_a_class():
    texts, labels = TEST_TEXTS * 5, [label.upper() for label in TEST_LABELS] * 5
    apart = termsieve.sweep(TRAIN_TEXTS, TRAIN_LABELS, test=(texts, labels), **OPTIONS)
    split = ["train"] * len(TRAIN_TEXTS) + ["test"] * len(texts)
    marked = termsieve.sweep(TRAIN_TEXTS + texts, TRAIN_LABELS + labels, split=split, **OPTIONS)
    assert marked.results.select(FIGURES) == apart.results.select(FIGURES)
    score = marked.model.evaluate(texts, labels)["macro_f1"]
    assert marked.results["test_macro_f1"][0].as_py() == pytest.approx(score)


def test_an_unmasked_test_set_leaves_the_data_masked(tmp_path):
    data = write(tmp_path / "a.csv", [f"{t} bob@finmail.com" for t in TRAIN_TEXTS], TRAIN_LABELS)
    old = Path(__file__).parents[1] / "fixtures/v2/corpus"
    found = termsieve.sweep(data, test=termsieve.EncodedCorpus(old), k="all", folds=2)
    assert "finmail" not in found.model.terms.names()
    assert run(shlex.split(found.command.replace("MODEL", str(tmp_path / "m")))[1:]) == 0


def test_labels_of_another_type_match_by_value(tmp_path):
    classes, numbers = np.unique(TRAIN_LABELS, return_inverse=True)
    test = TEST_TEXTS, [*np.searchsorted(classes, TEST_LABELS)[:-1].tolist(), 9]
    expected = termsieve.sweep(TRAIN_TEXTS, numbers, test=test, **OPTIONS).results.select(FIGURES)
    corpus = termsieve.encode(TRAIN_TEXTS, numbers, output=tmp_path / "train")
    for data, held in (
        (corpus, write(tmp_path / "test.csv", *test)),
        (
            write(tmp_path / "a.csv", TRAIN_TEXTS, numbers),
            termsieve.encode(*test, output=tmp_path / "t"),
        ),
    ):
        assert termsieve.sweep(data, test=held, **OPTIONS).results.select(FIGURES) == expected


def test_a_model_records_the_settings_of_its_encoded_corpus(tmp_path):
    corpus = termsieve.encode(TRAIN_TEXTS, TRAIN_LABELS, stem=True, output=tmp_path / "c")
    assert termsieve.train(corpus, corpus.labels).facts["recipe"]["stem"] is True
