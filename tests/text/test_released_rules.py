"""What version 0.1 stored masks no grouped number, and works beside what does."""

import csv
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import termsieve
from termsieve.cli.app import run

FIXTURES = Path(__file__).parents[1] / "fixtures"
ADDED = "电话 138-1234-5678 zhang@example.com"


@pytest.fixture(params=["v1", "v2"])
def old(request, tmp_path, monkeypatch):
    """A released corpus, with rows appended. Gives its features."""
    monkeypatch.chdir(shutil.copytree(FIXTURES / request.param, tmp_path / "stored"))
    with Path("texts.csv").open("a", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("food", ADDED)] * 3)
    features = termsieve.EncodedCorpus("corpus").settings.features
    termsieve.encode("texts.csv", output="corpus", features=features)
    return features


def output(capsys, *arguments):
    capsys.readouterr()
    assert run(list(map(str, arguments))) == 0
    return capsys.readouterr().out


def test_a_released_corpus_grows_under_its_own_rules(old, capsys, caplog):
    assert any("encode the texts again" in one.getMessage() for one in caplog.get_records("setup"))
    assert not termsieve.EncodedCorpus("corpus").settings.mask
    from_corpus, from_texts = (output(capsys, "select", data) for data in ("corpus", "texts.csv"))
    for piece in ("5678", "zhang"):
        assert piece in from_corpus and piece not in from_texts


def test_training_from_it_says_so_once_and_keeps_its_rules(old, capsys, caplog):
    output(capsys, "train", "corpus", "-o", "model")
    assert caplog.text.count("encode the texts again") == 1
    predict = "predict", "model", "--top", 2
    assert output(capsys, *predict, "corpus") == output(capsys, *predict, "texts.csv")
    assert caplog.text.count("masked") == 1


def test_models_and_corpora_of_either_age_go_together(old, capsys):
    output(capsys, "train", "texts.csv", "-o", "new.model", "--features", old)
    output(capsys, "encode", "texts.csv", "-o", "new", "--features", old)
    output(capsys, "train", "corpus", "-o", "old.model")
    released = [FIXTURES / "v1/kernel.model"] * ("lead" in old)
    for model in ("new.model", "old.model", *released):
        expected = output(capsys, "predict", model, "texts.csv").splitlines()[:-3]
        for corpus in ("corpus", "new"):
            assert output(capsys, "predict", model, corpus).splitlines()[:-3] == expected
            output(capsys, "evaluate", model, corpus)
            output(capsys, "vectorize", model, corpus, "-o", "vectors")
    output(capsys, "sweep", "corpus", "-o", "swept", "--k", "20,50", "--folds", 2)


def test_a_released_model_masks_nothing_new_and_reads_past_invisibles():
    model = termsieve.load(FIXTURES / "v1/linear.model")
    with (FIXTURES / "v1/texts.csv").open(encoding="utf-8", newline="") as file:
        texts = [row["text"] for row in csv.DictReader(file)]
    addresses = [f"{text}@example.com" for text in texts]
    expected = model.assess([f"{text} example com" for text in texts]).scores
    assert (model.assess(addresses).scores == expected).all()
    assert (model.assess(["\u200b".join(text) for text in addresses]).scores == expected).all()
    masking = replace(model, settings=replace(model.settings, mask=True))
    assert (masking.assess(addresses).scores != expected).any()
