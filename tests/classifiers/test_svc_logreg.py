"""The kernel SVM and logistic regression, against scikit-learn's on dense float64 input."""

from dataclasses import replace

import numpy as np
import pytest
from classifiers.test_own_classifiers import make_data, placed, scores_of
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_sample_weight

from termsieve.backends.devices import get_device
from termsieve.classifiers import regression, svc
from termsieve.classifiers.base import Problem
from termsieve.core.options import KERNELS, ClassifierOptions
from termsieve.core.targets import Targets


def problem_of(device, train, labels):
    return Problem(placed(train, device), Targets.of(labels), ClassifierOptions(), device)


def weights_of(class_weight, labels):
    return compute_sample_weight(None if class_weight == "none" else class_weight, labels)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(
    ("n_classes", "class_weight", "norm"),
    [(2, "balanced", "l2"), (4, "balanced", None), (3, "none", "l2")],
)
def test_svc_is_libsvms_one_against_the_rest(device, kernel, n_classes, class_weight, norm):
    train, labels, test = make_data(90, n_classes, norm=norm)
    options = {"kernel": kernel, "C": 0.5}
    scores = scores_of(
        device, train, labels, test, classifier="svc", class_weight=class_weight, **options
    )
    for target in range(n_classes):
        theirs = SVC(gamma="scale", coef0=1, tol=1e-6, **options)
        theirs.fit(train.toarray(), labels == target, weights_of(class_weight, labels))
        assert_allclose(scores[:, target], theirs.decision_function(test.toarray()), atol=0.03)


def test_svc_stores_each_support_vector_once():
    train, labels, _ = make_data(120, 5)
    machine = svc.fit(problem_of(get_device("cpu"), train, labels))
    machine.check(train.shape[1], 5)
    assert len(machine.indptr) - 1 <= 120 < np.count_nonzero(machine.coefficients)
    assert len(machine.data) <= train.nnz


def test_svc_scores_do_not_depend_on_the_blocks(device, monkeypatch):
    train, labels, test = make_data(30, 3)
    machine = svc.fit(problem_of(device, train, labels))
    whole = machine.on(device)(placed(test, device))
    monkeypatch.setattr(svc, "_BLOCK_DOCS", 7)
    assert_allclose(machine.on(device)(placed(test, device)), whole, atol=1e-6)
    assert machine.on(device)(placed(test[:0], device)).shape == (0, 3)


@pytest.mark.parametrize("name", ["svc", "logreg"])
@pytest.mark.parametrize("value", [0, 0.1])
def test_documents_that_are_all_alike(device, name, value):
    train = sparse.csr_array(np.full((6, 3), value, np.float32))
    labels = np.arange(6, dtype=np.int32) % 3
    assert np.isfinite(scores_of(device, train, labels, train, classifier=name)).all()


@pytest.mark.parametrize(
    "damage",
    [
        lambda m: {"indices": m.indices + 150},
        lambda m: {"coefficients": m.coefficients[1:]},
        lambda m: {"n_inputs": 3},
        lambda m: {"kernel": "sigmoid"},
        lambda m: {"gamma": -1.0},
    ],
)
def test_a_damaged_machine_is_refused(damage):
    train, labels, _ = make_data(30, 3)
    machine = svc.fit(problem_of(get_device("cpu"), train, labels))
    with pytest.raises(ValueError, match="not as it should be"):
        replace(machine, **damage(machine)).check(150, 3)


@pytest.mark.parametrize(
    ("n_classes", "class_weight", "cost"),
    [(2, "balanced", 1), (3, "none", 0.3), (7, "balanced", 5)],
)
def test_logreg_reaches_the_optimum(device, n_classes, class_weight, cost):
    train, labels, test = make_data(200, n_classes)
    scores = scores_of(
        device, train, labels, test, classifier="logreg", C=cost, class_weight=class_weight
    )
    theirs = LogisticRegression(C=cost, solver="newton-cg", tol=1e-10)
    theirs.fit(train.toarray().astype(float), labels, weights_of(class_weight, labels))
    scores = scores[:, 1] if n_classes == 2 else scores
    assert_allclose(scores, theirs.decision_function(test), atol=0.02)


def test_logreg_says_when_it_stops_early(monkeypatch, caplog, recwarn):
    monkeypatch.setattr(regression, "MAX_STEPS", 2)
    scores_of(get_device("cpu"), *make_data(50, 3), classifier="logreg")
    assert "before it had converged" in caplog.text
    assert not recwarn.list


@pytest.mark.parametrize("name", ["svc", "logreg"])
def test_threads_change_nothing(name, monkeypatch):
    data, runs = make_data(80, 6), []
    for n_threads in "13":
        monkeypatch.setenv("TERMSIEVE_THREADS", n_threads)
        runs.append(scores_of(get_device("cpu"), *data, classifier=name))
    assert (runs[0] == runs[1]).all()
