"""What `import cuml` gives with RAPIDS emulated: scikit-learn, with cuML's limits."""

from importlib import import_module
from types import SimpleNamespace

import numpy as np
from scipy import sparse
from sklearn.metrics import pairwise_distances

from .calls import Use, record_call, uses
from .cupy import asarray
from .sparse import csr_matrix


def _downloaded(X):
    if not isinstance(X, csr_matrix):
        raise TypeError("The matrix should be on the device already.")
    host = X.get()
    if not (X.indices.dtype == X.indptr.dtype == np.int32 and host.has_canonical_format):
        raise ValueError("cuML takes int32 indices, sorted and without duplicates.")
    return host


def _nearest_in_batches(distances, k, batch_rows):
    """cuVS's sparse search: the best `k` of each batch of known rows, merged with those so far.

    A batch of fewer than `k` rows writes shorter rows into the buffer that the merge reads as `k`
    wide, over what the batch before it left there.
    """
    n_queries = len(distances)
    found, rows = np.zeros((n_queries, k), distances.dtype), np.zeros((n_queries, k), np.int64)
    best = np.empty((n_queries, 0), distances.dtype), np.empty((n_queries, 0), np.int64)
    for first in range(0, distances.shape[1], batch_rows):
        batch = distances[:, first : first + batch_rows]
        order = batch.argsort(axis=1, kind="stable")[:, :k]
        found.flat[: order.size] = np.take_along_axis(batch, order, 1).ravel()
        rows.flat[: order.size] = order.ravel()
        both = np.hstack([best[0], found]), np.hstack([best[1], rows + first])
        order = both[0].argsort(axis=1, kind="stable")[:, :k]
        best = tuple(np.take_along_axis(values, order, 1) for values in both)
    return best


class _Estimator:
    def __init__(self, **parameters):
        record_call(f"{self._path}.__init__", (self,), parameters)
        self._output_type = parameters.pop("output_type", None)
        self._batch_rows = parameters.pop("algo_params", {}).get("batch_size_index", 10_000)
        self._model = self._reference(**parameters)

    def fit(self, X, *args, **kwargs):
        record_call(f"{self._path}.fit", (self, X, *args), kwargs)
        X = _downloaded(X)
        if "naive_bayes" in self._path and ("sample_weight" in kwargs or X.min() < 0):
            raise ValueError("Naive Bayes takes neither sample weights nor negative values.")
        if "LogisticRegression" in self._path and len(np.unique(kwargs["y"])) > 2:
            kwargs.pop("sample_weight", None)  # the softmax loss takes them, and never reads them
        self._model.fit(X, *args, **kwargs)
        self._known = X
        self._empty = abs(X).sum(axis=1).A1 == 0
        return self

    def kneighbors(self, X, *, n_neighbors):
        record_call(f"{self._path}.kneighbors", (self, X), {"n_neighbors": n_neighbors})
        X = _downloaded(X)
        distances = pairwise_distances(X, self._known, self._model.metric)
        distances, nearest = _nearest_in_batches(distances, n_neighbors, self._batch_rows)
        # The worst that could be made of 0 / 0: two rows of zeros are identical.
        if self._empty.any():
            empty = abs(X).sum(axis=1).A1 == 0
            distances[empty, 0], nearest[empty, 0] = 0, self._empty.argmax()
        return self._output(distances), self._output(nearest.astype(np.int32))

    def __getattr__(self, name):
        uses.add(Use(f"{self._path}.{name}"))
        return self._output(getattr(self._model, name))

    def _output(self, array):
        array = array.toarray() if sparse.issparse(array) else array
        return array if self._output_type == "numpy" else asarray(array)


def _module(module: str, *names: str) -> SimpleNamespace:
    def estimator(name: str) -> type:
        reference = getattr(import_module(f"sklearn.{module}"), name)
        return type(
            name, (_Estimator,), {"_path": f"cuml.{module}.{name}", "_reference": reference}
        )

    return SimpleNamespace(**{name: estimator(name) for name in names})


svm = _module("svm", "SVC")
linear_model = _module("linear_model", "LogisticRegression")
naive_bayes = _module("naive_bayes", "MultinomialNB", "BernoulliNB", "ComplementNB")
neighbors = _module("neighbors", "NearestNeighbors")
