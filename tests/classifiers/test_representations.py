"""LSA against NumPy's SVD, and word2vec's sentences against the counts and jieba."""

import sys
from collections import Counter

import jieba
import numpy as np
import pytest
from examples import TRAIN_LABELS, TRAIN_TEXTS, counted, shuffled_texts
from numpy.testing import assert_allclose, assert_array_equal

from termsieve import TermsieveError, TextClassifier
from termsieve.backends.devices import get_device
from termsieve.features.dense import Sentences, train_vectors
from termsieve.store.dataset import count_corpus
from termsieve.store.opening import open_texts
from termsieve.store.sources import TextSource
from termsieve.text.settings import TextSettings

CPU = get_device("cpu")


def train(texts=TRAIN_TEXTS, labels=TRAIN_LABELS, **options):
    options = {"features": "words", "k": "all", "min_df": 1, "dimensions": 8} | options
    return TextClassifier(**options).fit(texts, labels).model_


def dataset_of(texts, **options):
    """From a source of several batches."""
    parts = [open_texts(texts[start : start + 50]) for start in range(0, len(texts), 50)]
    source = TextSource(lambda _: (part for one in parts for part in one.parts()), 0)
    return count_corpus(
        source.given(np.arange(len(texts)) % 2), TextSettings.resolve(**options), CPU
    )


def test_lsa_keeps_as_much_as_the_exact_svd():
    model = train(represent="lsa")
    weights, axes = model.vectorize(TRAIN_TEXTS).toarray(), model.head.projection[:-1]
    assert_allclose(axes.T @ axes, np.eye(8), atol=1e-5)
    exact = np.linalg.svd(weights, compute_uv=False)[:8]
    assert_allclose(np.linalg.norm(weights @ axes, axis=0), exact, rtol=0.02)


def test_lsa_stops_at_the_rank():
    model = train(["gold oil", "goal ball"] * 3, [0, 1] * 3, represent="lsa")
    assert model.head.projection.shape == (5, 2)
    assert model.predict(["ball", "oil"]).tolist() == [1, 0]


@pytest.mark.parametrize("represent", ["lsa", "word2vec"])
def test_vectors_depend_on_the_seed_and_not_on_the_threads(represent, monkeypatch):
    if represent == "word2vec":
        pytest.importorskip("gensim")

    def vectors(seed, n_threads):
        monkeypatch.setenv("TERMSIEVE_THREADS", n_threads)
        return train(represent=represent, seed=seed).head.projection

    assert_array_equal(first := vectors(1, "1"), vectors(1, "3"))
    assert (first != vectors(2, "1")).any()


def test_sentences_keep_the_order_of_the_words():
    texts = ["南京市长江大桥很长很长", "研究生命起源"]
    assert list(Sentences.of(dataset_of(texts))) == [jieba.lcut(text) for text in texts]


@pytest.mark.parametrize(
    "options", [{}, {"stop_words": "zh+en"}, {"segmented": True}, {"strip": "[我的]|word"}]
)
def test_sentences_hold_exactly_the_counted_words(options):
    texts = shuffled_texts(200, 30, seed=0)
    sentences = Sentences.of(dataset_of(texts, features="words+chars+bigrams", **options))
    expected = counted(texts, CPU, features="words", **options)
    assert list(map(Counter, sentences)) == [words for words in expected if words]


def test_held_out_texts_do_not_reach_the_vectors():
    pytest.importorskip("gensim")
    own = np.arange(0, len(TRAIN_TEXTS), 3)
    from_part = train_vectors(dataset_of(TRAIN_TEXTS).take(own[::-1]), 8, seed=0)
    np.testing.assert_equal(from_part, train_vectors(dataset_of(TRAIN_TEXTS[::3]), 8, seed=0))


@pytest.mark.parametrize("header", ["", "4 2\n"])
def test_vectors_are_read_from_a_file_without_gensim(header, tmp_path, monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "gensim.models", None)
    path = tmp_path / "vectors.txt"
    path.write_text(header + "Gold 9 9\ngold 1 0\nNBA 0 2 \n足球 0.5 1\n", encoding="utf-8")
    model = train(["gold oil", "NBA 足球"], [0, 1], represent="word2vec", vectors=path)
    assert model.terms.names() == ["gold", "nba", "oil", "足球"]
    assert model.head.projection.tolist() == [[1, 0], [0, 2], [0, 0], [0.5, 1], [0, 0]]
    assert "1 of the 4 kept terms have no vector" in caplog.text


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (None, "Cannot read vectors"),
        ("", "none of the"),
        ("zzzz 1 2\n", "none of the"),
        ("1 3\ngold 1 2\n", "does not have 3 finite numbers"),
        ("gold 1 nan\n", "does not have 2 finite numbers"),
        ("gold one two\n", "Cannot read vectors"),
    ],
)
def test_a_bad_file_of_vectors_is_refused(content, reason, tmp_path):
    if content is not None:
        (tmp_path / "vectors").write_text(content)
    with pytest.raises(TermsieveError, match=reason):
        train(represent="word2vec", vectors=tmp_path / "vectors")


def test_senseless_requests_are_refused_with_the_reason(monkeypatch):
    with pytest.raises(TermsieveError, match="no kept term is one"):
        train(represent="word2vec", features="chars")
    with pytest.raises(TermsieveError, match=" vectors"):
        train(represent="lsa", vectors="vectors.txt")
    monkeypatch.setitem(sys.modules, "gensim.models", None)
    with pytest.raises(TermsieveError, match="`word2vec` extra"):
        train(represent="word2vec")
