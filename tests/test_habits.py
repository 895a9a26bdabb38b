"""What scikit-learn's users are in the habit of: weights, `random_state` and pickles."""

import io
import pickle

import numpy as np
import pytest
from examples import TEST_TEXTS, TRAIN_LABELS, TRAIN_TEXTS, random_counts
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import termsieve
from termsieve import TermSelector, TermsieveError, TextClassifier

TEXTS, LABELS = TRAIN_TEXTS[:130], TRAIN_LABELS[:130]  # classes of unequal sizes
WEIGHTS = np.arange(len(TEXTS)) % 3 + 0.5
RANDOM = {"k": 200, "classifier": "svm", "represent": "lsa", "dimensions": 5}


def saved(model):
    model.save(file := io.BytesIO())
    return file.getvalue()


def scores(sample_weight=None, **options):
    fitted = TextClassifier(k=200, **options).fit(TEXTS, LABELS, sample_weight)
    return fitted.decision_function(TEST_TEXTS)


def test_no_class_weight_is_none():
    assert_array_equal(scores(class_weight=None), scores(class_weight="none"))
    assert not np.allclose(scores(class_weight=None), scores())


@pytest.mark.parametrize("classifier", ["nb", "logreg"])
def test_a_dict_of_class_weights_weighs_the_rows_of_those_classes(classifier):
    by_row = [5 if label == LABELS[0] else 1 for label in LABELS]
    expected = scores(by_row, classifier=classifier, class_weight=None)
    assert_allclose(scores(classifier=classifier, class_weight={LABELS[0]: 5}), expected, atol=0.01)
    assert not np.allclose(scores(classifier=classifier, class_weight=None), expected, atol=0.01)


def test_weights_mean_what_they_do_to_a_linear_svc():
    by_class = {LABELS[0]: 5}
    model = termsieve.train(
        TEXTS, LABELS, sample_weight=WEIGHTS, classifier="svm", class_weight=by_class
    )
    theirs = LinearSVC(class_weight=by_class, dual=False, tol=1e-7)
    theirs.fit(model.vectorize(TEXTS).toarray(), LABELS, WEIGHTS)
    expected = theirs.decision_function(model.vectorize(TEST_TEXTS).toarray())
    assert_allclose(model.assess(TEST_TEXTS).scores, expected, atol=0.02)


def test_sample_weight_means_what_it_does_to_scikit_learn():
    model = termsieve.train(
        TEXTS, LABELS, sample_weight=WEIGHTS, classifier="nb", class_weight=None
    )
    theirs = MultinomialNB().fit(model.vectorize(TEXTS), LABELS, WEIGHTS)
    expected = theirs.predict_joint_log_proba(model.vectorize(TEST_TEXTS))
    assert_allclose(model.assess(TEST_TEXTS).scores, expected, rtol=1e-4)


def test_sample_weight_goes_through_a_pipeline_and_a_search():
    pipeline = make_pipeline(TextClassifier())
    search = GridSearchCV(pipeline, {"textclassifier__k": [200]}, cv=2, error_score="raise")
    search.fit(TEXTS, LABELS, textclassifier__sample_weight=WEIGHTS)
    assert_array_equal(search.decision_function(TEST_TEXTS), scores(WEIGHTS))
    assert not np.allclose(scores(WEIGHTS), scores())


def test_random_state_gives_the_model_of_that_seed():
    def trained(**seed):
        return saved(termsieve.train(TEXTS, LABELS, **RANDOM, **seed))

    assert trained(random_state=7) == trained(seed=7) != trained() == trained(random_state=None)
    estimator = clone(TextClassifier(**RANDOM).set_params(random_state=7)).fit(TEXTS, LABELS)
    assert saved(estimator) == trained(seed=7)
    assert (estimator.get_params()["random_state"], estimator.seed) == (7, 0)


def test_random_state_seeds_a_sweep():
    found = termsieve.sweep(TEXTS, LABELS, k=50, folds=2, random_state=7)
    assert "--seed 7" in found.flags


@pytest.mark.parametrize(
    "call",
    [
        lambda **both: termsieve.train(TEXTS, LABELS, **both),
        lambda **both: termsieve.select_terms(TEXTS, LABELS, **both),
        lambda **both: termsieve.sweep(TEXTS, LABELS, **both),
        lambda **both: termsieve.score_terms(*random_counts(60, 30, 3), **both),
        lambda **both: TextClassifier(**both).fit(TEXTS, LABELS),
        lambda **both: TermSelector(**both).fit(*random_counts(60, 30, 3)),
    ],
)
def test_two_different_seeds_are_refused(call):
    with pytest.raises(TermsieveError, match="seed=1 and random_state=2"):
        call(seed=1, random_state=2)


def test_file_objects_and_pickles_hold_the_model_file(tmp_path):
    estimator = TextClassifier(k=200, class_weight={LABELS[0]: 2}).fit(TEXTS, LABELS)
    estimator.save(tmp_path / "model")
    with (tmp_path / "model").open("rb") as file:
        loaded = termsieve.load(file)
    unpickled = pickle.loads(pickle.dumps(estimator))
    assert saved(loaded) == saved(unpickled) == (tmp_path / "model").read_bytes()
    assert_array_equal(unpickled.predict(TEST_TEXTS), estimator.predict(TEST_TEXTS))
    assert b"termsieve.model" not in pickle.dumps(loaded)
