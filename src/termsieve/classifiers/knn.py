"""k nearest neighbours by cosine. Each votes with its similarity."""

from dataclasses import dataclass

import numpy as np

from termsieve.backends.devices import Device
from termsieve.classifiers.base import Classifier, Problem, Scoring, rescale
from termsieve.core.archive import expect, expect_array, expect_indices, expect_rows
from termsieve.core.matrices import Csr


@dataclass(frozen=True)
class Neighbours(Classifier):
    indptr: np.ndarray  # the training documents, scaled to unit length
    indices: np.ndarray
    data: np.ndarray
    n_inputs: int
    labels: np.ndarray
    class_weights: np.ndarray
    k: int
    row_weights: np.ndarray | None = None

    def on(self, device: Device) -> Scoring:
        lengths = np.zeros(len(self.labels), np.int32)
        known = Csr(self.indptr, self.indices, self.data, self.n_inputs, lengths)
        index = device.index(known.moved(device.upload))
        return lambda matrix: self._vote(*index.nearest(rescale(matrix, device), self.k))

    def _vote(self, nearest: np.ndarray, nearness: np.ndarray) -> np.ndarray:
        n_docs, n_classes = len(nearest), len(self.class_weights)
        cells = self.labels[nearest] + n_classes * np.arange(n_docs)[:, None]
        say = np.maximum(nearness, 0) * (
            1 if self.row_weights is None else self.row_weights[nearest]
        )
        votes = np.bincount(cells.ravel(), say.ravel(), n_docs * n_classes)
        return votes.reshape(n_docs, n_classes) * self.class_weights

    def check(self, n_inputs: int, n_classes: int) -> None:
        expect_rows(self.indptr, self.indices, self.data, n_inputs, "neighbours")
        expect_indices(self.labels, len(self.indptr) - 1, n_classes, "labels")
        expect_array(self.class_weights, np.float64, (n_classes,), "class weights")
        if self.row_weights is not None:
            expect_array(self.row_weights, np.float64, (len(self.labels),), "row weights")
        expect(type(self.n_inputs) is int and self.n_inputs == n_inputs, "inputs")
        expect(type(self.k) is int and 1 <= self.k <= len(self.labels), "k")


def fit(problem: Problem) -> Neighbours:
    known = rescale(problem.matrix, problem.device).moved(problem.device.download)
    k = min(int(problem.options.neighbours), known.n_docs)
    rows = known.indptr, known.indices, known.data, known.n_terms
    return Neighbours(*rows, problem.labels, problem.class_weights, k, problem.targets.weights)
