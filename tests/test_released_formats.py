"""What a release stored must open in every later one. Never remake a fixture; add a version."""

import csv
import json
import shutil
from pathlib import Path

import pytest

import termsieve


def each_version_with(name):
    """The folder vN holds whatever has a format version N."""
    folders = [path.parent for path in Path(__file__).parent.glob(f"fixtures/v*/{name}")]
    assert folders
    return pytest.mark.parametrize("stored", sorted(folders), indirect=True, ids=lambda f: f.name)


@pytest.fixture
def stored(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "stored")


@each_version_with("scores.json")
def test_models_give_the_scores_they_gave(stored):
    expected = json.loads((stored / "scores.json").read_text("utf-8"))
    assert {path.name for path in stored.glob("*.model")} == set(expected["scores"])
    for name, scores in expected["scores"].items():
        found = termsieve.load(stored / name).assess(expected["texts"]).scores
        assert found.ravel().tolist() == pytest.approx(scores, abs=1e-4), name


@each_version_with("corpus")
def test_an_encoded_corpus_equals_its_texts(stored):
    with (stored / "texts.csv").open(encoding="utf-8", newline="") as file:
        labels, texts = zip(*list(csv.reader(file))[1:], strict=True)
    corpus = termsieve.EncodedCorpus(stored / "corpus")
    assert tuple(corpus.labels) == labels
    for features in ("words", corpus.settings.features):
        options = {"features": features, "scorer": "tf-chi"}
        expected = termsieve.select_terms(texts, labels, **options)
        assert termsieve.select_terms(corpus, labels, **options) == expected


@each_version_with("run")
def test_a_sweep_folder_goes_on_with_the_same_results(stored):
    before = (stored / "run/results.csv").read_text("utf-8")
    options = json.loads((stored / "sweep.json").read_text("utf-8"))
    termsieve.sweep(stored / "texts.csv", output=stored / "run", **options)

    def figures(text):
        return [
            (row["scorer"], row["macro_f1"])
            for row in csv.DictReader(text.lstrip("\ufeff").splitlines())
        ]

    assert figures((stored / "run/results.csv").read_text("utf-8")) == figures(before)
