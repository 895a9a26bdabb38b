"""The adapters for cuML, over its stand-in, against the CPU."""

import json
import logging
import subprocess
import sys
from importlib import import_module

import numpy as np
import pytest
from classifiers.test_own_classifiers import make_data, placed, scores_of
from examples import TEST_TEXTS, TRAIN_LABELS, TRAIN_TEXTS
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.preprocessing import normalize

from termsieve import TextClassifier
from termsieve.backends import rapids
from termsieve.backends.devices import get_device
from termsieve.classifiers.registry import CLASSIFIERS, engine_of

pytestmark = [pytest.mark.rapids, pytest.mark.usefixtures("cudf")]

NAMES = [name for name, method in CLASSIFIERS.items() if method.with_cuml]


def assert_as_on_the_cpu(device, data, **options):
    expected = scores_of(get_device("cpu"), *data, **options)
    assert_allclose(scores_of(device, *data, **options), expected, rtol=1e-4, atol=1e-4)


def untied(n_classes):
    """Data in which no two neighbours are equally near, but rows may be empty."""
    train, labels, test = make_data(60, n_classes, norm=None)
    train.data *= np.random.default_rng(0).uniform(1, 2, train.nnz).astype(np.float32)
    kept = np.diff(train.indptr) != 1
    train, labels = train[kept], labels[kept]
    train.data[: train.indptr[1]] = test.data[: test.indptr[1]] = 0
    return train, labels, test


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("class_weight", ["balanced", "none"])
@pytest.mark.parametrize("name", NAMES)
def test_scores_are_the_cpus(emulated, used, name, class_weight, n_classes):
    options = {"class_weight": class_weight, "C": 3, "smoothing": 0.3, "neighbours": 4}
    assert_as_on_the_cpu(emulated, untied(n_classes), classifier=name, **options)
    takes_weights = name in ("svc", "knn") or (name, n_classes) == ("logreg", 2)
    assert used("cuml") == (class_weight == "none" or takes_weights)


@pytest.mark.parametrize(("n_docs", "k"), [(10_003, 7), (20_001, 2), (10_999, 1000), (10_000, 7)])
def test_neighbours_in_a_short_last_batch(emulated, used, n_docs, k):
    random = np.random.default_rng(0)
    known, queries = (normalize(random.random((n, 4), np.float32)) for n in (n_docs, 5))
    queries[-1] = known[-1]
    index = emulated.index(placed(sparse.csr_array(known), emulated))
    nearest, nearness = index.nearest(placed(sparse.csr_array(queries), emulated), k)
    cosines = queries @ known.T
    assert_allclose(nearness, -np.sort(-cosines)[:, :k], atol=1e-6)
    assert_allclose(np.take_along_axis(cosines, nearest, 1), nearness, atol=1e-6)
    assert used("cuml")


def test_naive_bayes_keeps_negative_weights_from_cuml(emulated, used):
    train, labels, test = untied(3)
    train.data[-1] = -0.01
    assert_as_on_the_cpu(emulated, (train, labels, test), classifier="nb", class_weight="none")
    assert not used("cuml")


def test_naive_bayes_counts_beyond_float32(emulated, used):
    train, labels, test = untied(3)
    train.data[train.indptr[1]] = 2**30  # the complement is a difference of sums
    options = {"classifier": "complement-nb", "class_weight": "none"}
    assert_as_on_the_cpu(emulated, (train, labels, test), **options)
    assert used("cuml")


@pytest.mark.parametrize("name", NAMES)
def test_what_cuml_cannot_index_is_done_without_it(emulated, used, monkeypatch, caplog, name):
    monkeypatch.setattr(import_module("termsieve.backends.gpu.estimators"), "INDEX_LIMIT", 140)
    train, labels, test = untied(3)
    caplog.set_level(logging.INFO, "termsieve")
    assert_as_on_the_cpu(emulated, (train, labels, test), classifier=name, class_weight="none")
    assert not used("cuml")
    assert "cuML cannot take" in caplog.text


def test_the_engine_is_named_truly(emulated, monkeypatch):
    assert all(engine_of(name, emulated).startswith("cuML") for name in NAMES)
    assert engine_of("svm", emulated) == "CUDA kernels"
    assert engine_of("svc", get_device("cpu")) == "scikit-learn"
    monkeypatch.setitem(sys.modules, "cuml", None)
    assert [engine_of(n, emulated) for n in ("knn", "svc")] == ["CUDA kernels", "scikit-learn"]


def test_a_broken_cuml_is_reported_and_leaves_the_allocator(emulated, monkeypatch, caplog):
    cuda = emulated.xp.cuda
    cuda.set_allocator(allocator := object())

    def fail(name):
        cuda.set_allocator(object())
        raise ImportError("libcuml.so is missing")

    monkeypatch.setattr(rapids, "import_module", fail)
    assert_as_on_the_cpu(emulated, untied(2), classifier="logreg")
    assert "libcuml.so is missing" in caplog.text
    assert engine_of("logreg", emulated) == "scikit-learn"
    assert cuda.get_allocator() is allocator


_PREDICT = """
import json, sys
sys.modules.update(dict.fromkeys(["cupy", "cupyx", "cudf", "cuml", "sklearn"]))
import termsieve
texts = json.load(sys.stdin)
print(json.dumps([termsieve.load(path).predict(texts).tolist() for path in sys.argv[1:]]))
"""


def test_models_give_the_cpus_labels_with_none_of_the_libraries(used, tmp_path):
    paths, expected = [tmp_path / name for name in NAMES], []
    for path in paths:
        options = {"classifier": path.name, "class_weight": "none"}
        on_gpu, on_cpu = (
            TextClassifier(device=device, **options).fit(TRAIN_TEXTS, TRAIN_LABELS)
            for device in ("gpu", "cpu")
        )
        expected.append(on_cpu.predict(TEST_TEXTS).tolist())
        assert on_gpu.predict(TEST_TEXTS).tolist() == expected[-1]
        on_gpu.save(path)
    assert used("cuml")
    command = [sys.executable, "-c", _PREDICT, *paths]
    output = subprocess.check_output(command, input=json.dumps(TEST_TEXTS), text=True)
    assert json.loads(output) == expected
