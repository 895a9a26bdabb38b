"""What users of other tools have tripped over, where no other test asserts it."""

import tracemalloc

import numpy as np
import pytest
from examples import TEST_TEXTS, TRAIN_LABELS, TRAIN_TEXTS, counted, random_counts

import termsieve
from termsieve.backends.devices import get_device
from termsieve.core.errors import TermsieveError
from termsieve.core.matrices import offsets_of
from termsieve.core.options import Recipe
from termsieve.model import training
from termsieve.model.folds import copy_groups, stratified_folds
from termsieve.store.dataset import count_corpus
from termsieve.store.opening import open_files, open_texts
from termsieve.text.settings import TextSettings

PINNED = {"features": "words", "scorer": "chi", "k": "all", "classifier": "svm", "device": "cpu"}


def trained(texts=TRAIN_TEXTS, labels=TRAIN_LABELS, **options):
    return training.train(open_texts(texts, labels), Recipe(**PINNED | options))


def peak_bytes(work):
    work()  # compiling is not the point
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def random_texts(n_texts, n_words, seed):
    words = np.random.default_rng(seed).integers(n_words, size=(n_texts, 20))
    return [" ".join(f"w{word}" for word in row) for row in words]


def test_one_class_is_named():
    with pytest.raises(TermsieveError, match="only one class, '体育'"):
        trained(["好", "差"], ["体育", "体育"])


def test_held_out_scores_of_random_labels_are_at_chance():
    texts, labels = random_texts(300, 2000, seed=0), np.arange(300) % 2
    model = trained(texts, labels, k=300, calibrate=True)
    assert np.mean(model.predict(texts) == labels) > 0.85
    assert model.predict_proba(texts).max(axis=1).mean() < 0.7


def test_copies_stay_in_one_fold():
    source = open_texts(TRAIN_TEXTS * 2, TRAIN_LABELS * 2)
    dataset = count_corpus(source, TextSettings(), get_device("cpu"))
    folds = stratified_folds(dataset.targets.labels, copy_groups(dataset.counts), 5, seed=0)
    assert folds[:160].tolist() == folds[160:].tolist() and len(set(folds)) == 5


def test_a_stop_list_saved_on_windows(tmp_path):
    (tmp_path / "stop.txt").write_bytes("的\r\nthe\r\n".encode("utf-8-sig"))
    rows = counted(["the 好 的"], get_device("cpu"), stop_words=tmp_path / "stop.txt")
    assert rows == [{"好": 1}]


def test_a_dictionary_holds_for_any_number_of_workers(monkeypatch):
    monkeypatch.setattr("termsieve.text.tokens.PIECE_BYTES", 100)
    for n_threads in "14":
        monkeypatch.setenv("TERMSIEVE_THREADS", n_threads)
        tokens = termsieve.segment(["北京天安门"] * 200, user_dict=["北京天安门"])
        assert tokens == [["北京天安门"]] * 200


def test_every_row_is_kept_and_those_with_no_known_term_are_flagged():
    table = trained().predict_table(["球队\n比赛", "", None, "qqq", "股市\r\n上涨"])
    assert table["review"].to_pylist() == [False, True, True, True, False]
    assert table["predicted"].to_pylist()[::4] == ["sport", "finance"]


def test_any_string_is_a_label(tmp_path):
    labels, texts = ["007", "NA", "1.0", "two words"], ["red", "green", "blue", "black"]
    lines = map(",".join, zip(["label", *labels], ["text", *texts], strict=True))
    (tmp_path / "a.csv").write_text("\n".join(lines))
    source = open_files(tmp_path / "a.csv", labelled=True)
    training.train(source, Recipe(**PINNED)).save(tmp_path / "m")
    assert termsieve.load(tmp_path / "m").predict(texts).tolist() == labels


def test_small_classes_are_protected_by_default():
    texts, labels = ["sign"] * 16 + ["other"] * 200, ["rare"] * 6 + ["common"] * 210
    assert trained(texts, labels).predict(["sign"]) == ["rare"]
    assert trained(texts, labels, class_weight="none").predict(["sign"]) == ["common"]


def test_the_same_model_at_any_thread_count(monkeypatch, tmp_path):
    monkeypatch.setattr("termsieve.text.counter_cpu.PIECE_BYTES", 1000)
    for n_threads in "14":
        monkeypatch.setenv("TERMSIEVE_THREADS", n_threads)
        trained(k=500).save(tmp_path / n_threads)
    assert (tmp_path / "1").read_bytes() == (tmp_path / "4").read_bytes()


def test_margins_are_not_called_probabilities():
    model = trained()
    assert model.predict_table(TEST_TEXTS, top=1).column_names == ["predicted", "score", "review"]
    with pytest.raises(TermsieveError, match="calibrate=True"):
        model.predict_proba(TEST_TEXTS)
    with pytest.raises(TermsieveError, match="calibrate=True"):
        model.predict_table(TEST_TEXTS, min_confidence=0.5)


def test_many_classes_need_no_dense_table(monkeypatch):
    monkeypatch.setenv("TERMSIEVE_THREADS", "2")
    counts, labels = random_counts(3000, 100_000, 1000)
    dense_bytes = 100_000 * 1000 * 8
    assert (
        peak_bytes(lambda: termsieve.score_terms(counts, labels, device="cpu")) < dense_bytes / 10
    )


def test_knn_builds_no_dense_distance_matrix(monkeypatch):
    monkeypatch.setenv("TERMSIEVE_THREADS", "2")
    texts = random_texts(10_000, 20_000, seed=1)
    model = trained(texts, np.arange(10_000) % 2, classifier="knn")
    assert peak_bytes(lambda: model.predict(texts)) < 10_000**2 * 4 / 10


def test_offsets_have_64_bits(device):
    assert offsets_of(np.full(3, 2**30, np.int32))[-1] == 3 * 2**30
    dataset = count_corpus(open_texts(["好", "差"], ["a", "b"]), TextSettings(), device)
    assert dataset.counts.indptr.dtype == np.int64
