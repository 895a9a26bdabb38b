"""The classifiers that we write ourselves, against scikit-learn's."""

import numpy as np
import pytest
from examples import random_counts
from numpy.testing import assert_allclose
from sklearn import naive_bayes
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.svm import LinearSVC
from sklearn.utils.class_weight import compute_sample_weight

from termsieve.classifiers.base import Problem
from termsieve.classifiers.registry import fit_classifier
from termsieve.core.matrices import Csr
from termsieve.core.options import ClassifierOptions
from termsieve.core.targets import Targets


def make_data(n_docs, n_classes, **options):
    """Training weights and labels, and as many test rows."""
    counts, labels = random_counts(n_docs, 150, n_classes)
    test, _ = random_counts(n_docs, 150, n_classes, seed=1)
    tfidf = TfidfTransformer(**options).fit(counts)
    train, test = (tfidf.transform(part).astype(np.float32) for part in (counts, test))
    train.indices, train.indptr = train.indices.astype(np.int32), train.indptr.astype(np.int32)
    return train, labels, test


def placed(matrix, device):
    arrays = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data
    return Csr(*arrays, matrix.shape[1], np.zeros(matrix.shape[0], np.int32)).moved(device.upload)


def scores_of(device, train, labels, test, **options):
    problem = Problem(
        placed(train, device), Targets.of(labels), ClassifierOptions(**options).check(), device
    )
    return fit_classifier(problem).on(device)(placed(test, device))


@pytest.mark.parametrize(
    ("n_classes", "class_weight", "cost"),
    [(2, "balanced", 1), (3, "none", 0.3), (11, "balanced", 2)],
)
def test_svm_agrees_with_liblinear(device, n_classes, class_weight, cost):
    train, labels, test = make_data(400, n_classes)
    scores = scores_of(device, train, labels, test, C=cost, class_weight=class_weight)
    weights = None if class_weight == "none" else class_weight
    theirs = LinearSVC(C=cost, class_weight=weights, tol=1e-7, dual=False).fit(train, labels)
    assert (scores.argmax(axis=1) == theirs.predict(test)).mean() >= 0.995
    assert_allclose(
        scores[:, 1] if n_classes == 2 else scores, theirs.decision_function(test), atol=0.05
    )


def test_svm_repeats_exactly(device, monkeypatch):
    data, runs = make_data(100, 10), []
    for n_threads in "13":
        monkeypatch.setenv("TERMSIEVE_THREADS", n_threads)
        runs.append(scores_of(device, *data, seed=5))
    assert (runs[0] == runs[1]).all()


@pytest.mark.parametrize("class_weight", ["balanced", "none"])
@pytest.mark.parametrize(
    ("name", "oracle"),
    [
        ("nb", naive_bayes.MultinomialNB),
        ("bernoulli-nb", naive_bayes.BernoulliNB),
        ("complement-nb", naive_bayes.ComplementNB),
    ],
)
def test_naive_bayes_is_scikit_learns(device, name, oracle, class_weight):
    train, labels, test = make_data(200, 5)
    scores = scores_of(
        device, train, labels, test, classifier=name, smoothing=0.3, class_weight=class_weight
    )
    weights = compute_sample_weight("balanced", labels) if class_weight == "balanced" else None
    theirs = oracle(alpha=0.3).fit(train, labels, sample_weight=weights)
    assert_allclose(scores, theirs.predict_joint_log_proba(test), rtol=1e-5)


def test_rocchio_is_the_cosine_to_each_mean(device):
    train, labels, test = make_data(200, 40, norm=None)
    means = np.array([train[labels == c].toarray().mean(axis=0) for c in range(40)])
    scores = scores_of(device, train, labels, test, classifier="rocchio")
    assert_allclose(scores, cosine_similarity(test, means), atol=1e-6)


@pytest.mark.parametrize(("n_docs", "k"), [(300, 7), (21, 1), (5, 9)])
def test_neighbours_vote_with_their_cosines(device, n_docs, k):
    train, labels, test = make_data(n_docs, 3, norm=None)
    test, cosines = test[:43], cosine_similarity(test[:43], train).round(6)
    expected = np.zeros((len(cosines), 3))
    for row, votes in zip(cosines, expected, strict=True):
        nearest = np.argsort(-row, kind="stable")[:k]
        np.add.at(votes, labels[nearest], row[nearest])
    scores = scores_of(
        device, train, labels, test, classifier="knn", neighbours=k, class_weight="none"
    )
    assert_allclose(scores, expected, atol=1e-4)
