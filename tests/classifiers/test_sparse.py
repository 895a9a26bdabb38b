"""The sparse linear classifier, against dense products and a full sort."""

import io
from dataclasses import replace

import numpy as np
import pytest
from examples import TEST_TEXTS, TRAIN_LABELS, TRAIN_TEXTS
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse as scipy_sparse

import termsieve
from termsieve.backends.cpu.postings import Cells
from termsieve.classifiers import base, sparse
from termsieve.classifiers.base import Linear
from termsieve.classifiers.sparse import SparseLinear, pruned
from termsieve.core.matrices import Csr


def random_case(seed):
    """Small whole numbers, so that sums are exact and many scores tie."""
    random = np.random.default_rng(seed)
    n_terms, n_classes = int(random.integers(1, 40)), int(random.choice([2, 9, 300]))
    dense = random.integers(-3, 4, (n_terms, n_classes)).astype(np.float32)
    dense *= random.random(dense.shape) < random.choice([0, 0.02, 0.5])
    intercepts = random.integers(-2, 2, n_classes) * random.integers(2)
    terms, classes = (places.astype(np.int32) for places in np.nonzero(dense))
    fitted = SparseLinear.of(Cells(terms, classes, dense[terms, classes]), n_terms, intercepts)
    fitted.check(n_terms, n_classes)
    rows = random.integers(-1, 3, (random.integers(30), n_terms)).astype(np.float32)
    rows = scipy_sparse.csr_array(rows * (random.random(rows.shape) < 0.2))
    matrix = Csr(
        rows.indptr.astype(np.int64), rows.indices, rows.data, n_terms, np.diff(rows.indptr)
    )
    return fitted, matrix, rows @ dense + intercepts, random


@pytest.mark.parametrize("most_dense", [0, 1 << 20], ids=["sparse", "expanded"])
def test_scores_and_best_classes_are_those_of_the_dense_product(device, monkeypatch, most_dense):
    monkeypatch.setitem(sparse._DENSE_CELLS, device.name, most_dense)
    for seed in range(60):
        fitted, matrix, expected, random = random_case(seed)
        matrix = matrix.moved(device.upload)
        assert_array_equal(fitted.on(device)(matrix), expected)
        offsets = random.integers(4, size=expected.shape[1]) / 8
        order = np.argsort(-(expected + offsets), axis=1, kind="stable")
        for n in (1, 5, 32, 300):
            classes, scores = fitted.best_on(device, offsets)(matrix, n)
            assert_array_equal(classes, order[:, :n])
            assert_array_equal(scores, np.take_along_axis(expected + offsets, order[:, :n], 1))


@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
@pytest.mark.parametrize("block", [7, 1 << 19])
def test_the_largest_coefficients_stay(monkeypatch, multi_label, scale, block):
    monkeypatch.setattr(sparse, "number_kept", lambda _: 200)
    monkeypatch.setattr(sparse, "_BLOCK_CELLS", block)
    given = (np.random.default_rng(0).normal(1, 1, (301, 7)) * scale).astype(np.float32)
    expected = given.copy()
    if not multi_label:
        expected[:-1] -= np.median(given[:-1], axis=1, keepdims=True)
    expected[:-1] *= abs(expected[:-1]) >= np.sort(abs(expected[:-1]), axis=None)[-200]
    found = pruned(Linear(given), multi_label=multi_label)
    found.check(300, 7)
    assert_allclose(found.expanded().coefficients, expected, rtol=2**-11)


@pytest.mark.parametrize(
    "change",
    [
        {"sizes": np.array([2, 0], np.uint8)},
        {"sizes": np.array([2, 1, 1], np.uint8)},
        {"sizes": np.array([2, 2, -1], np.int8)},
        {"classes": np.array([0, 3, 1], np.uint8)},
        {"classes": np.array([2, 2, 1], np.uint8)},
        {"classes": np.array([-1, 2, 1], np.int32)},
        {"classes": None},
        {"values": np.array([1, np.inf, 1], np.float16)},
        {"values": np.ones(2, np.float16)},
        {"intercepts": np.ones(2, np.float32)},
        {"exponent": 128},
        {"exponent": 1.0},
    ],
)
def test_every_array_is_checked(change):
    cells = Cells(np.int32([0, 0, 2]), np.int32([0, 2, 1]), np.float32([1, 2, 3]))
    fitted = SparseLinear.of(cells, 3, np.zeros(3))
    fitted.check(3, 3)
    with pytest.raises(ValueError, match="not as it should be"):
        replace(fitted, **change).check(3, 3)


def test_a_pruned_blend_is_smaller_agrees_and_survives_saving(device, monkeypatch):
    whole = termsieve.train(TRAIN_TEXTS, TRAIN_LABELS, device=device.name)
    monkeypatch.setattr(base, "FEWEST_KEPT", whole.head.classifier.coefficients.size // 4)
    monkeypatch.setattr(base, "KEPT_PER_CLASS", 0)
    small = termsieve.train(TRAIN_TEXTS, TRAIN_LABELS, device=device.name)
    whole.save(before := io.BytesIO())
    small.save(after := io.BytesIO())
    assert len(after.getvalue()) < 0.7 * len(before.getvalue())
    assert (small.predict(TEST_TEXTS) == whole.predict(TEST_TEXTS)).mean() > 0.9
    loaded = termsieve.load(io.BytesIO(after.getvalue()), device=device.name)
    assert_array_equal(loaded.assess(TEST_TEXTS).scores, small.assess(TEST_TEXTS).scores)
    textbook = termsieve.train(TRAIN_TEXTS, TRAIN_LABELS, classifier="svm", device=device.name)
    assert isinstance(textbook.head.classifier, Linear)
