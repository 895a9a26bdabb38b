"""Training against rivals, checked by SciPy's optimiser and by the SVM against all the rest."""

import logging
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import minimize

import termsieve
from termsieve.backends.devices import get_device
from termsieve.classifiers import registry, rivals, svm_many
from termsieve.classifiers.base import Problem
from termsieve.classifiers.sparse import SparseLinear
from termsieve.core import threads
from termsieve.core.matrices import Csr
from termsieve.core.options import Recipe
from termsieve.core.targets import Targets
from termsieve.features.selection import resolve_k


@pytest.fixture(autouse=True)
def _rivals_for_small_corpora(monkeypatch):
    monkeypatch.setattr(registry, "MANY_CELLS", 0)


def first_contests(problem):
    return rivals.contests(problem.targets, rivals.first_rivals(problem.matrix, problem.targets, 0))


def small_problem(seed, multi_label, **options):
    """Dense rows, which classes each has, and the problem made of them with random row weights."""
    random, n_docs, n_terms, n_classes = np.random.default_rng(seed), 90, 30, 9
    inside = np.arange(n_docs)[:, None] % n_classes == np.arange(n_classes)
    if multi_label:
        inside |= random.random(inside.shape) < 0.1
        inside[-3:] = False
    dense = random.random((n_docs, n_terms)) * (random.random((n_docs, n_terms)) < 0.15)
    dense[:, :n_classes] += inside * random.random(inside.shape)
    dense[40] = 0
    rows = sparse.csr_array(dense := dense.astype(np.float32))
    matrix = Csr(
        rows.indptr.astype(np.int64), rows.indices, rows.data, n_terms, np.diff(rows.indptr)
    )
    labels = [np.flatnonzero(row).tolist() for row in inside] if multi_label else inside.argmax(1)
    named = Targets.of(labels)
    targets = Targets(named.classes, named.labels, random.uniform(0.2, 3, n_docs), named.sets)
    return dense, inside, Problem(matrix, targets, Recipe(**options), get_device("cpu"))


@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_each_class_minimises_its_loss_on_the_rows_that_it_meets(monkeypatch, seed, multi_label):
    monkeypatch.setattr(rivals, "NEAREST", 2)
    dense, inside, problem = small_problem(seed, multi_label, C=0.7, class_weight={1: 4.0})
    bounds, listed = first_contests(problem)
    monkeypatch.setattr(rivals, "TOLERABLE_LOSS", np.inf)
    found = svm_many.fit(problem).expanded().coefficients
    for c in range(problem.n_classes):
        rows = np.array([~row if row < 0 else row for row in listed[bounds[c] : bounds[c + 1]]])
        x, y = dense[rows].astype(np.float64), np.where(inside[rows, c], 1, -1)
        costs = 0.7 * problem.targets.weights[rows] * np.where((y > 0) & (c == 1), 4, 1)

        def loss(w, x=x, y=y, costs=costs):
            return w @ w / 2 + costs @ np.maximum(0, 1 - y * (x @ w - 1.5)) ** 2

        best = minimize(loss, np.zeros(x.shape[1]))
        assert loss(found[:-1, c]) == pytest.approx(best.fun, rel=0.02)
        assert_allclose(found[:, c], [*best.x, -1.5], atol=0.2)


@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize("per_term", [1, 3, 48])
@pytest.mark.parametrize("seed", range(3))
def test_rivals_are_the_nearest_means(monkeypatch, seed, per_term, multi_label):
    for name, value in {"NEAREST": 2, "DRAWN": 0, "CLASSES_PER_TERM": per_term}.items():
        monkeypatch.setattr(rivals, name, value)
    dense, inside, problem = small_problem(seed, multi_label)
    means = dense.T @ (inside * problem.targets.weights[:, None])
    means /= np.linalg.norm(means, axis=0)
    means *= np.argsort(np.argsort(-means)) < per_term
    cosines = dense @ means
    near = (np.argsort(np.argsort(-cosines)) < 3 + multi_label) & (cosines > 0)
    bounds, listed = first_contests(problem)
    for c in range(problem.n_classes):
        rows = np.flatnonzero(inside[:, c] | near[:, c])
        assert_array_equal(
            listed[bounds[c] : bounds[c + 1]], np.where(inside[rows, c], ~rows, rows)
        )


def catalogue(n_classes, n_rows, seed=0):
    """A class has five words, which others have too. A title has three of them, and some noise."""
    own = np.random.default_rng(0).integers(2 * n_classes, size=(n_classes, 5))
    random, labels = np.random.default_rng(seed + 1), np.arange(n_rows) % n_classes
    noise = random.integers(2 * n_classes, size=(n_rows, 3))
    words = np.hstack([random.permuted(own[labels], axis=1)[:, :3], noise])
    return [" ".join(f"w{word}x" for word in row) for row in words.tolist()], labels


@pytest.mark.parametrize("classifier", ["blend", "svm"])
def test_rivals_are_as_good_as_all_the_rest(monkeypatch, classifier):
    train, (texts, labels) = catalogue(300, 1500), catalogue(300, 1500, seed=1)
    model = termsieve.train(*train, classifier=classifier, device="cpu")
    assert isinstance(model.head.classifier, SparseLinear)
    monkeypatch.setattr(registry, "MANY_CLASSES", 300)
    dense = termsieve.train(*train, classifier="svm", device="cpu")
    assert not isinstance(dense.head.classifier, SparseLinear)
    assert (model.predict(texts) == labels).mean() > (dense.predict(texts) == labels).mean() - 0.02


def test_a_small_corpus_is_trained_against_all_the_rest(monkeypatch):
    monkeypatch.undo()
    monkeypatch.setattr(svm_many, "fit", None)
    assert termsieve.train(*catalogue(300, 900)).predict(catalogue(300, 1)[0]).tolist() == [0]


def with_filler(sizes, seed, length, share):
    """Each class has ten words of its own, among common ones of Zipf's frequencies."""
    random, labels = np.random.default_rng(seed), np.arange(len(sizes)).repeat(sizes)
    own = np.random.default_rng(0).integers(20_000, size=(len(sizes), 10))
    picks = np.take_along_axis(own[labels], random.integers(10, size=(len(labels), length)), 1)
    words = np.where(
        random.random(picks.shape) < share, picks, 20_000 ** random.random(picks.shape)
    )
    return [" ".join(f"w{word}x" for word in row) for row in words.astype(int).tolist()], labels


@pytest.mark.parametrize(
    ("sizes", "shape", "weight"),
    [([20] * 260, (100, 0.05), "tf"), ([3000] + [3] * 259, (12, 0.3), "tfidf-lr")],
    ids=["common terms weigh much", "one giant class"],
)
def test_rivals_hold_up_on_awkward_corpora(monkeypatch, sizes, shape, weight):
    train, test = with_filler(sizes, 1, *shape), with_filler([4] * 260, 2, *shape)
    found = termsieve.train(*train, weight=weight).evaluate(*test)["accuracy"]
    monkeypatch.undo()
    assert found > termsieve.train(*train, weight=weight).evaluate(*test)["accuracy"] - 0.07


def test_calibration_holds_where_the_folds_have_fewer_classes_than_many():
    (texts, labels), (new, truth) = catalogue(260, 1560), catalogue(260, 1560, seed=1)
    kept = np.flatnonzero((labels < 220) | (np.arange(1560) < 260))  # 40 classes have one text
    model = termsieve.train([texts[row] for row in kept], labels[kept], calibrate=True)
    shares = model.predict_proba(new)[truth < 220]
    right = model.classes[shares.argmax(axis=1)] == truth[truth < 220]
    assert shares.max(axis=1).mean() == pytest.approx(right.mean(), abs=0.1)


def test_several_labels_among_many():
    def paired(seed):
        texts, labels = catalogue(300, 3000, seed)
        pairs = np.random.default_rng(seed).permutation(3000).reshape(-1, 2)
        return [f"{texts[a]} {texts[b]}" for a, b in pairs], [
            set(labels[p].tolist()) for p in pairs
        ]

    (texts, labels), (new, truth) = paired(0), paired(1)
    model = termsieve.train(texts, list(map(sorted, labels)), device="cpu")
    assert isinstance(model.head.classifier, SparseLinear)
    said = list(map(set, model.predict(new)))
    n_right = sum(len(one & other) for one, other in zip(said, truth, strict=True))
    assert 2 * n_right / sum(map(len, said + truth)) > 0.8


def test_the_model_depends_on_the_seed_and_not_on_the_threads(monkeypatch):
    monkeypatch.setattr(svm_many, "number_kept", lambda _: 2000)  # so that the floor keeps rising
    monkeypatch.setattr(svm_many, "_BLOCK_ROWS", 200)

    def coefficients(n_threads, seed):
        monkeypatch.setattr(threads, "thread_count", lambda: n_threads)
        model = termsieve.train(*catalogue(300, 1500), seed=seed, device="cpu")
        return model.head.classifier.expanded().coefficients

    assert_array_equal(coefficients(5, 0), first := coefficients(1, 0))
    assert np.count_nonzero(first[:-1]) == 2000
    assert (coefficients(1, 1) != first).any()


def test_every_device_gives_the_labels_and_says_where_it_trained(device, caplog):
    texts, labels = catalogue(300, 900)
    with caplog.at_level(logging.INFO, "termsieve"):
        model = termsieve.train(texts, labels, device=device.name)
    assert ("trains blend on the CPU" in caplog.text) == (device.name == "gpu")
    assert (model.predict(texts) == labels).mean() > 0.97


def test_memory_is_far_below_terms_times_classes():
    data = catalogue(10_000, 30_000)
    termsieve.train(*catalogue(300, 900), device="cpu")  # compiling takes memory too
    tracemalloc.start()
    try:
        model = termsieve.train(*data, device="cpu")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < len(model.terms) * len(model.classes) / 2


@pytest.mark.parametrize(
    ("k", "n_classes", "expected"),
    [("auto", 2, 80_000), ("auto", 1000, 300_000), ("auto", 50_000, 10**6), (80_000, 1000, 80_000)],
)
def test_only_an_automatic_k_grows_with_the_classes(k, n_classes, expected):
    assert resolve_k(k, n_classes) == expected
