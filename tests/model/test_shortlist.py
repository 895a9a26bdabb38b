"""With many classes, a text is scored for its best ones alone. Nothing else may change."""

import pickle

import numpy as np
import pytest
from examples import tagged_texts
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import f1_score

import termsieve


def titles(n_texts, seed, n_classes=1100):
    random = np.random.default_rng(seed)
    labels = random.permutation(n_texts) % n_classes
    words = np.where(
        random.random((n_texts, 4)) < 0.4,
        labels[:, None],
        random.integers(n_classes, size=(n_texts, 4)),
    )
    return [" ".join(f"w{word}" for word in row) for row in words], labels


TEXTS, LABELS = titles(2000, 1)


@pytest.fixture(scope="module")
def model():
    return pickle.loads(pickle.dumps(termsieve.train(*titles(9000, 0), calibrate=True)))


def test_the_shortlist_has_the_best_of_all_scores(model):
    scores = model.assess(TEXTS).scores
    assert np.isfinite(scores).all()
    assert_array_equal(model.predict(TEXTS), scores.argmax(axis=1))
    assert_array_equal(
        model.predict_table(TEXTS, top=40)["predicted_40"], np.argsort(-scores, stable=True)[:, 39]
    )


def test_probabilities_sum_to_one_and_are_calibrated(model):
    chances = model.predict_proba(TEXTS)
    assert_allclose(chances.sum(axis=1), 1)
    assert_array_equal(chances.argmax(axis=1), model.predict(TEXTS))
    table = model.predict_table(TEXTS, top=40)
    assert_allclose(table["probability"], chances.max(axis=1), atol=1e-6)
    assert_allclose(table["probability_40"], chances.min(axis=1), atol=2e-4)
    assert model.evaluate(TEXTS, LABELS)["calibration_error"] < 0.06


def test_evaluate_lists_only_the_filled_cells(model):
    figures, given = model.evaluate(TEXTS, LABELS), model.predict(TEXTS)
    assert figures["macro_f1"] == pytest.approx(f1_score(LABELS, given, average="macro"))
    cells = np.array(figures["confusion_cells"])
    pairs, sizes = np.unique(np.column_stack([LABELS, given]), axis=0, return_counts=True)
    assert_array_equal(cells, np.column_stack([pairs, sizes]))


def test_the_first_ranked_label_is_given_however_many_are_asked_for():
    model = termsieve.train(*tagged_texts(3000, n_labels=300, least=1))
    texts = ["unheard of", *tagged_texts(100, seed=1, n_labels=300)[0]]
    few, all_ = (model.predict_table(texts, top=top) for top in (2, 300))
    assert few == all_.select(few.column_names)
    assert few["predicted_1"].to_pylist() == [own[0] for own in model.predict(texts)]


def test_many_labels_several_a_text():
    model = termsieve.train(*tagged_texts(4000, n_labels=300))
    texts, labels = tagged_texts(300, seed=1, n_labels=300)
    assert model.evaluate(texts, labels)["micro_f1"] > 0.85
    assert (
        model.predict_table(texts, top=100)["predicted"].to_pylist()
        == model.predict(texts).tolist()
    )
