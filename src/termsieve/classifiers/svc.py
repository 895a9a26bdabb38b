"""The kernel SVM: one class against the rest, with LIBSVM's objective.

A document's cost is C times its class's weight. The kernels are x.y, exp(-gamma |x - y|^2) and
(gamma x.y + 1)^3, with gamma as scikit-learn's `scale`.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from termsieve.backends.devices import Device
from termsieve.classifiers.base import Classifier, Linear, Problem, Scoring, solver_for
from termsieve.classifiers.svm import one_against_rest
from termsieve.core.archive import expect, expect_rows
from termsieve.core.matrices import Array, Csr, dense_rows
from termsieve.core.options import KERNELS

DEGREE, OFFSET = 3, 1.0  # of the polynomial
_BLOCK_DOCS = 128
_BLOCK_CELLS = 1 << 24


@dataclass(frozen=True)
class KernelMachine(Classifier):
    """A linear model over a document's kernel values with the support vectors."""

    indptr: np.ndarray  # the support vectors of all classes, each once
    indices: np.ndarray
    data: np.ndarray
    n_inputs: int
    coefficients: np.ndarray  # float32 [support vector, class], and a last row of intercepts
    kernel: str
    gamma: float

    def on(self, device: Device) -> Scoring:
        xp, n_supports = device.xp, len(self.indptr) - 1
        lengths = np.zeros(n_supports, np.int32)
        supports = Csr(self.indptr, self.indices, self.data, self.n_inputs, lengths)
        supports = supports.moved(device.upload)
        support_norms = _squared_norms(supports, device)
        combine = Linear(self.coefficients).on(device)
        step = max(1, min(_BLOCK_DOCS, _BLOCK_CELLS // (self.n_inputs + n_supports)))

        def score(matrix: Csr) -> np.ndarray:
            scores = np.empty((matrix.n_docs, max(2, self.coefficients.shape[1])))
            norms = _squared_norms(matrix, device)
            for first in range(0, matrix.n_docs, step):
                stop = min(first + step, matrix.n_docs)
                block = _as_columns(matrix.take(xp.arange(first, stop), xp), xp)
                products = device.multiply(supports, block).T
                values = self._kernel(products, norms[first:stop], support_norms.T, xp)
                scores[first:stop] = combine(dense_rows(values, xp))
            return scores

        return score

    def _kernel(self, products: Array, norms: Array, support_norms: Array, xp: Any) -> Array:
        if self.kernel == "rbf":
            return xp.exp(self.gamma * (2 * products - norms - support_norms))
        return (self.gamma * products + OFFSET) ** DEGREE if self.kernel == "poly" else products

    def check(self, n_inputs: int, n_classes: int) -> None:
        expect_rows(self.indptr, self.indices, self.data, n_inputs, "support vectors")
        Linear(self.coefficients).check(len(self.indptr) - 1, n_classes)
        expect(type(self.n_inputs) is int and self.n_inputs == n_inputs, "inputs")
        expect(self.kernel in KERNELS, "the kernel")
        expect(type(self.gamma) is float and 0 < self.gamma < math.inf, "gamma")


def _as_columns(matrix: Csr, xp: Any) -> Array:
    """Dense float32 [input, document], with the last row of zeros that `multiply` adds."""
    dense = xp.zeros((matrix.n_terms + 1, matrix.n_docs), np.float32)
    dense[matrix.indices, xp.repeat(xp.arange(matrix.n_docs), xp.diff(matrix.indptr))] = matrix.data
    return dense


def _row_sums(matrix: Csr, device: Device) -> Array:
    """As float64 [document, 1]."""
    ones = device.xp.ones((matrix.n_terms + 1, 1), np.float32)
    ones[-1] = 0
    return device.multiply(matrix, ones)


def _squared_norms(matrix: Csr, device: Device) -> Array:
    return _row_sums(replace(matrix, data=matrix.data * matrix.data), device)


def _gamma(matrix: Csr, device: Device) -> float:
    """1 / (the number of inputs * the variance of all cells), or 1 if they do not vary."""
    total, squares = (float(f(matrix, device).sum()) for f in (_row_sums, _squared_norms))
    spread = squares - total**2 / (matrix.n_docs * matrix.n_terms)
    return matrix.n_docs / spread if spread > 1e-6 * squares else 1.0


def fit(problem: Problem) -> KernelMachine:
    matrix, device, kernel = problem.matrix, problem.device, problem.options.kernel
    solver, gamma = solver_for(problem), _gamma(matrix, device)
    parameters = {"kernel": kernel, "gamma": gamma, "degree": DEGREE, "coef0": OFFSET}
    parameters["C"], weights = float(problem.options.C), problem.doc_weights

    def fit_one(target: int) -> tuple[np.ndarray, np.ndarray, float]:
        inside = (problem.labels == target).astype(np.int32)
        model = solver.fit("svm.SVC", parameters, y=inside, sample_weight=weights)
        duals = model.dual_coef_
        duals = duals.toarray() if hasattr(duals, "toarray") else duals
        return model.support_, duals[0], model.intercept_[0]

    machines = list(solver.map(fit_one, one_against_rest(problem)[0]))
    docs = np.unique(np.concatenate([support for support, _, _ in machines]))
    coefficients = np.zeros((len(docs) + 1, len(machines)), np.float32)
    for column, (support, duals, intercept) in zip(coefficients.T, machines, strict=True):
        column[np.searchsorted(docs, support)], column[-1] = duals, intercept
    kept = matrix.take(device.upload(docs), device.xp).moved(device.download)
    rows = kept.indptr, kept.indices, kept.data, kept.n_terms
    return KernelMachine(*rows, coefficients, kernel, gamma)
