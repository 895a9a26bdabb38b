"""However the work is cut up, the results are those of the run in memory."""

import numpy as np
import pytest
from examples import TEST_TEXTS, TRAIN_LABELS, TRAIN_TEXTS, random_counts, shuffled_texts

import termsieve
from termsieve.backends.cpu.tables import add
from termsieve.backends.devices import get_device
from termsieve.backends.sparse import counts_from
from termsieve.classifiers import svm
from termsieve.core import memory
from termsieve.core.matrices import Weighting
from termsieve.core.options import parse_size
from termsieve.core.targets import Targets
from termsieve.data.sample import TEST
from termsieve.store.opening import open_texts
from termsieve.text.settings import TextSettings


def test_raw_and_encoded_under_a_cap(data, cli, outputs, cramped, tmp_path):
    expected = outputs(data)
    cramped()
    assert outputs(data) == expected
    cli("encode", data, "-o", "corpus")
    assert termsieve.EncodedCorpus("corpus").manifest.n_shards > 5
    assert outputs("corpus") == expected
    assert [path.name for path in tmp_path.iterdir()] == ["corpus"]


def test_the_corpus_supplies_options_that_are_not_given(data, cli, cramped):
    text = "--features", "bigrams", "--stop-words", "zh+en", "--no-emoji"
    expected = cli("select", data, *text)
    cli("train", data, "-o", "raw.model", *text)
    cramped()
    cli("encode", data, "-o", "corpus", *text)
    cli("train", "corpus", "-o", "model")
    cli("train", "corpus", "-o", "auto.model", "--auto", "--trials", 2)
    cli("sweep", "corpus", "-o", "run", "--folds", 2)
    assert cli("select", "corpus") == cli("select", "corpus", *text) == expected
    assert cli("predict", "model", "corpus", "--top", 2) == cli(
        "predict", "raw.model", data, "--top", 2
    )


@pytest.mark.parametrize("rewriting", [{}, {"stem": True, "stop_words": "zh+en"}])
def test_a_default_corpus_gives_the_very_rows_of_each_choice_of_features(
    device, rewriting, tmp_path, cramped
):
    texts = ["", "短", *shuffled_texts(12, 400, 3), " ".join(TRAIN_TEXTS), "<p>" * 99 + "好"]
    cramped()
    corpus = termsieve.encode(texts, output=tmp_path / "corpus", device=device.name, **rewriting)
    assert corpus.stored.data.min() < 0

    def rows(source, features):
        settings = TextSettings.resolve(features=features, **rewriting)
        counts, vocabulary, _ = open_texts(source).count(settings, device)
        counts = counts.moved(device.download)
        names = vocabulary.spell(counts.indices).names()
        docs = np.arange(counts.n_docs).repeat(np.diff(counts.indptr)).tolist()
        entries = list(zip(docs, names, counts.data.tolist(), strict=True))
        return entries if device.name == "cpu" else sorted(entries), counts.lengths.tolist()

    for features in ("words", "chars", "words+chars"):
        for each in (features, f"{features}+lead"):
            assert rows(corpus, each) == rows(texts, each), each


def test_lead_cannot_be_added_later_or_taken_out_of_bigrams(data, cli):
    cli("encode", data, "-o", "bigrams", "--features", "words+bigrams+lead")
    cli("encode", data, "-o", "without", "--features", "words")
    assert not termsieve.EncodedCorpus("bigrams").has("words")
    assert not termsieve.EncodedCorpus("without").has("words+lead")
    assert cli("select", "bigrams") == cli("select", data, "--features", "words+lead")


def test_a_sweep_with_a_test_set(data, cli):
    cli("encode", data, "-o", "corpus")
    cli("encode", TEST, "-o", "test")
    printed = {
        cli("sweep", train, "--test", test, "-o", f"run{i}", "--k", "50,200", "--folds", 2)
        for i, (train, test) in enumerate([(data, TEST), ("corpus", TEST), ("corpus", "test")])
    }
    assert len(printed) == 1


def test_from_python_on_each_device(device, tmp_path, cramped):
    options = {"device": device.name, "k": 200, "classifier": "nb"}
    expected = termsieve.TextClassifier(**options).fit(TRAIN_TEXTS, TRAIN_LABELS)
    cramped()
    corpus = termsieve.encode(TRAIN_TEXTS, TRAIN_LABELS, output=tmp_path / "a", device=device.name)
    unlabelled = termsieve.encode(TEST_TEXTS, output=tmp_path / "b")
    assert corpus.labels.tolist() == TRAIN_LABELS
    fitted = termsieve.TextClassifier(**options).fit(corpus, corpus.labels)
    assert (fitted.decision_function(unlabelled) == expected.decision_function(TEST_TEXTS)).all()


def test_patterns_and_source_rows(tmp_path):
    for name, n_rows in (("b", 2), ("a", 3), ("c", 0)):
        (tmp_path / f"{name}.csv").write_text("label,text\n" + f"{name},some text\n" * n_rows)
    corpus = termsieve.encode(tmp_path / "*.csv", output=tmp_path / "corpus")
    assert corpus.labels.tolist() == list("aaabb")
    assert corpus.origin(4) == (str(tmp_path / "b.csv"), 1)


def test_a_corpus_with_no_rows(cli, data, tmp_path):
    (tmp_path / "none.csv").write_text("label,text\n")
    cli("encode", "none.csv", "-o", "corpus")
    cli("train", data, "-o", "model")
    assert cli("predict", "model", "corpus") == cli("predict", "model", "none.csv")
    assert "no text with a label" in cli("select", "corpus", fails=True)


def test_tables_add_up():
    cpu, (matrix, labels) = get_device("cpu"), random_counts(300, 80, 7)
    counts = counts_from(matrix, cpu)
    parts = [cpu.tabulate(counts.rows(a, b), labels[a:b], 7) for a, b in ((0, 20), (20, 300))]
    for name, values in vars(cpu.tabulate(counts, labels, 7)).items():
        assert np.array_equal(getattr(add(*parts), name), values), name


def test_arrays_go_to_disk_past_the_allowance_and_give_it_back(tmp_path, monkeypatch):
    files, open_file = [], memory.scratch_file
    monkeypatch.setattr(memory, "scratch_file", lambda: files.append(open_file()) or files[-1])
    with memory.limited(memory.Budget(1 << 30, 12 << 20, 1 << 20, tmp_path)):
        first, second = memory.zeros(8 << 20, np.uint8), memory.zeros((1 << 20, 2), np.int32)
        assert len(files) == 1 and not second.any()
        del first
        memory.empty(8 << 20, np.uint8)
        assert len(files) == 1


@pytest.mark.parametrize(
    ("text", "size"), [("2GB", 2 * 10**9), ("1.5 GiB", 3 << 29), ("800m", 8 * 10**8), ("x", None)]
)
def test_sizes(text, size):
    assert parse_size(text) == size


def test_the_svm_on_runs_of_short_rows_sorted_by_class(monkeypatch):
    matrix, labels = random_counts(20_000, 2000, 4, length=12)
    cpu, order = get_device("cpu"), np.argsort(labels, kind="stable")
    weights = cpu.weigh(counts_from(matrix[order], cpu), Weighting(np.ones(2000)))
    problem = weights, Targets.of(labels[order]), np.arange(4, dtype=np.int32), np.ones((4, 2)), 0
    expected, _ = svm.fit_svm(*problem)
    monkeypatch.setattr("termsieve.classifiers.svm_dual._MANY_ROWS", 1000)
    found, converged = svm.fit_svm(*problem)
    said = [cpu.multiply(weights, fitted).argmax(axis=1) for fitted in (expected, found)]
    assert converged and (said[0] == said[1]).mean() > 0.995
