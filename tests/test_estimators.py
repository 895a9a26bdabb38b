"""The four estimators, used as scikit-learn's users would."""

import joblib
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from examples import TEST_TEXTS, TRAIN_LABELS, TRAIN_TEXTS, random_counts
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from termsieve import (
    TermSelector,
    TermsieveError,
    TermWeighter,
    TextClassifier,
    TextVectorizer,
    train,
)

COLUMNS = {
    "tuple": tuple,
    "numpy-str": np.array,
    "numpy-object": lambda values: np.array(values, object),
    "numpy-string": lambda values: np.array(values, np.dtypes.StringDType()),
    "pandas": lambda values: pd.Series(values, index=range(len(values), 0, -1)),
    "pandas-object": lambda values: pd.Series(values, dtype=object),
    "pandas-category": lambda values: pd.Series(values, dtype="category"),
    "arrow": lambda values: pa.array(["", *values])[1:],
    "arrow-chunked": lambda values: pa.chunked_array([values[:7], values[7:]], pa.large_string()),
    "arrow-dictionary": lambda values: pa.array(values).dictionary_encode(),
}


def steps():
    return make_pipeline(
        TextVectorizer(features="words"),
        TermSelector(scorer="tf-chi", k=200),
        TermWeighter(weight="tf-rf"),
        MultinomialNB(),
    )


def whole(**options):
    chosen = {"features": "words", "scorer": "tf-chi", "k": 200, "weight": "tf-rf"}
    return TextClassifier(**chosen | {"classifier": "nb", "class_weight": "none"} | options)


@estimator_checks.parametrize_with_checks(
    [TermSelector(k=2), TermWeighter(weight="tfidf"), TermWeighter(weight="tf-rf")]
)
def test_scikit_learns_checks_on_matrices(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", [TextVectorizer(), TextClassifier()], ids=repr)
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_estimator_cloneable,
        estimator_checks.check_estimator_repr,
        estimator_checks.check_no_attributes_set_in_init,
        estimator_checks.check_parameters_default_constructible,
        estimator_checks.check_get_params_invariance,
        estimator_checks.check_set_params,
        estimator_checks.check_do_not_raise_errors_in_init_or_set_params,
        estimator_checks.check_mixin_order,
        estimator_checks.check_valid_tag_types,
    ],
)
def test_scikit_learns_checks_that_feed_no_numbers(estimator, check):
    check(type(estimator).__name__, estimator)


def test_the_steps_equal_the_whole():
    pipeline, model = (one.fit(TRAIN_TEXTS, TRAIN_LABELS) for one in (steps(), whole()))
    assert pipeline[:-1].get_feature_names_out().tolist() == model.model_.terms.names()
    expected = pipeline[-1].predict_joint_log_proba(pipeline[:-1].transform(TEST_TEXTS))
    assert_allclose(model.decision_function(TEST_TEXTS), expected, rtol=1e-5)


def test_counts_and_weights_equal_scikit_learns():
    theirs = CountVectorizer(analyzer=str.split).fit(TRAIN_TEXTS)
    ours = TextVectorizer(features="words", segmented=True).fit(TRAIN_TEXTS)
    assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())
    counts = ours.transform(TEST_TEXTS)
    assert_array_equal(counts.toarray(), theirs.transform(TEST_TEXTS).toarray())
    weights = TermWeighter(weight="tfidf", tf="log", idf="smooth").fit_transform(counts)
    expected = TfidfTransformer(sublinear_tf=True).fit_transform(counts)
    assert_allclose(weights.toarray(), expected.toarray(), rtol=1e-6)


@pytest.mark.parametrize("column", COLUMNS.values(), ids=COLUMNS)
def test_every_kind_of_column_gives_the_same(column):
    expected = whole().fit(TRAIN_TEXTS, TRAIN_LABELS).predict(TEST_TEXTS)
    model = whole().fit(column(TRAIN_TEXTS), column(TRAIN_LABELS))
    assert_array_equal(model.predict(column(TEST_TEXTS)), expected)
    weights = steps()[:-1].fit_transform(column(TRAIN_TEXTS), column(TRAIN_LABELS))
    assert (weights != steps()[:-1].fit_transform(TRAIN_TEXTS, TRAIN_LABELS)).nnz == 0


@pytest.mark.parametrize("column", [list, np.array, pd.Series, pa.array])
def test_grid_search_scores_the_steps_and_the_whole_alike(column):
    # scikit-learn gives a tie to the first class, so that is made the largest.
    rows = [*range(len(TRAIN_TEXTS)), *[TRAIN_LABELS.index(min(TRAIN_LABELS))] * 6]
    texts, labels = column([TRAIN_TEXTS[i] for i in rows]), [TRAIN_LABELS[i] for i in rows]
    grid = [3, 300]
    search = GridSearchCV(whole(), {"k": grid}, cv=3, error_score="raise")
    piped = GridSearchCV(steps(), {"termselector__k": grid}, cv=3, error_score="raise")
    scores = [one.fit(texts, labels).cv_results_["mean_test_score"] for one in (search, piped)]
    assert_allclose(*scores)
    assert search.best_params_ == {"k": 300}


def test_parameters_may_be_numpys(tmp_path):
    grid = {"k": np.arange(100, 300, 100), "C": np.logspace(0, 1, 2), "seed": np.arange(1)}
    search = GridSearchCV(whole(classifier="svm"), grid, cv=2, error_score="raise")
    search.fit(TRAIN_TEXTS, TRAIN_LABELS).best_estimator_.save(tmp_path / "model")


@pytest.mark.parametrize("make", [steps, whole])
def test_joblib_keeps_the_fit_and_clone_drops_it(make, tmp_path):
    model = make().fit(TRAIN_TEXTS, TRAIN_LABELS)
    expected = model.predict(TEST_TEXTS)
    joblib.dump(model, tmp_path / "model")
    for mmap_mode in (None, "r"):
        loaded = joblib.load(tmp_path / "model", mmap_mode=mmap_mode)
        assert_array_equal(loaded.predict(TEST_TEXTS), expected)
    with pytest.raises(NotFittedError):
        clone(model).predict(TEST_TEXTS)
    assert_array_equal(clone(model).fit(TRAIN_TEXTS, TRAIN_LABELS).predict(TEST_TEXTS), expected)


def test_a_scorer_of_ones_own_survives_clone_and_worker_processes():
    model = whole(scorer=lambda t, xp, power: t.tpr**power - t.fpr, scorer_params={"power": 2})
    serial = cross_val_score(model, TRAIN_TEXTS, TRAIN_LABELS, cv=2)
    assert_array_equal(cross_val_score(model, TRAIN_TEXTS, TRAIN_LABELS, cv=2, n_jobs=2), serial)


@pytest.mark.parametrize("kind", [bool, int, float, str])
def test_two_classes_keep_their_type_and_have_one_score(kind):
    labels = [kind(label == TRAIN_LABELS[0]) for label in TRAIN_LABELS]
    model = whole(classifier="svm", class_weight="balanced").fit(TRAIN_TEXTS, labels)
    predicted = model.predict(TEST_TEXTS)
    assert set(map(type, predicted.tolist())) == {kind}
    assert_array_equal(model.classes_[(model.decision_function(TEST_TEXTS) > 0) * 1], predicted)
    assert cross_val_score(model, TRAIN_TEXTS, labels, cv=2, scoring="roc_auc").min() > 0.6


def test_probabilities_come_with_calibration():
    assert not hasattr(whole(), "predict_proba")
    model = whole(calibrate=True)
    chances = cross_val_predict(model, TRAIN_TEXTS, TRAIN_LABELS, cv=2, method="predict_proba")
    assert_allclose(chances.sum(axis=1), 1)


def test_a_text_column_of_a_frame():
    frame = pd.DataFrame({"text": [*TRAIN_TEXTS, None], "stars": 1})
    columns = ColumnTransformer([("text", TextVectorizer(), "text")], remainder="passthrough")
    matrix = columns.fit_transform(frame)
    assert matrix.shape == (len(frame), len(columns.get_feature_names_out()))
    assert matrix[[-1]].sum() == 1


def test_a_frame_of_counts_keeps_its_names():
    frame = pd.DataFrame({"the": [1, 1, 1, 1], "gold": [2, 1, 0, 0]})
    selector = TermSelector(scorer="chi", k=1).set_output(transform="pandas")
    assert selector.fit_transform(frame, [0, 0, 1, 1]).equals(frame[["gold"]])


def test_a_column_vector_of_labels_is_taken_with_a_warning():
    counts, labels = random_counts(60, 30, 3)
    with pytest.warns(UserWarning, match="column-vector"):
        scores = TermSelector().fit(counts, labels[:, None]).scores_
    assert_array_equal(scores, TermSelector().fit(counts, labels).scores_)
    with pytest.warns(UserWarning, match="column-vector"):
        model = whole().fit(TRAIN_TEXTS, pd.DataFrame({"label": TRAIN_LABELS}))
    assert model.classes_.tolist() == sorted(set(TRAIN_LABELS))


def test_a_wrong_setting_fails_at_fit_by_name():
    with pytest.raises(TermsieveError, match="Unknown scorer 'chi2'"):
        TextClassifier(scorer="chi2").fit(TRAIN_TEXTS, TRAIN_LABELS)


def test_train_gives_the_estimators_model(tmp_path):
    options = {"k": 300, "auto": True, "trials": 2}
    train(TRAIN_TEXTS, TRAIN_LABELS, **options).save(tmp_path / "plain")
    TextClassifier(**options).fit(TRAIN_TEXTS, TRAIN_LABELS).save(tmp_path / "estimator")
    assert (tmp_path / "plain").read_bytes() == (tmp_path / "estimator").read_bytes()
