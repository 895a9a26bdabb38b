"""A perceptron with one hidden layer of rectified units."""

import logging
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from termsieve.backends.devices import Device
from termsieve.classifiers.base import (
    Classifier,
    Linear,
    Problem,
    Scoring,
    fit_estimator,
    one_blas_thread,
)
from termsieve.core.archive import expect, expect_array
from termsieve.core.matrices import dense_rows

SETTINGS = {
    "hidden_layer_sizes": (100,),
    "learning_rate_init": 0.01,  # a step is a pass over terms times units, so take few, long ones
    "tol": 1e-3,
    "n_iter_no_change": 5,
    "max_iter": 300,
}
_BLOCK_TARGETS = 1 << 22  # scikit-learn spells out the labels as texts times classes


@dataclass(frozen=True)
class Network(Classifier):
    hidden: np.ndarray  # float32 [input, unit], and a last row of intercepts
    output: np.ndarray  # the coefficients of a `Linear` over the units

    def on(self, device: Device) -> Scoring:
        hidden, output, xp = device.upload(self.hidden), Linear(self.output).on(device), device.xp
        return lambda matrix: output(dense_rows(xp.maximum(device.multiply(matrix, hidden), 0), xp))

    def check(self, n_inputs: int, n_classes: int) -> None:
        expect_array(self.hidden, np.float32, (n_inputs + 1, None), "the hidden layer")
        expect(self.hidden.size, "the hidden layer")
        Linear(self.output).check(self.hidden.shape[1], n_classes)


def fit(problem: Problem) -> Network:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    network = MLPClassifier(**SETTINGS)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        if problem.matrix.n_docs * problem.n_classes <= _BLOCK_TARGETS:
            n_passes = fit_estimator(network, problem).n_iter_
        else:
            n_passes = _fit_in_blocks(network, problem)
    if n_passes == network.max_iter:
        logging.getLogger("termsieve").warning(
            "The network was still learning when it stopped, after %d passes.", n_passes
        )
    layers = zip(network.coefs_, network.intercepts_, strict=True)
    return Network(*(Linear.of(weights.T, bias).coefficients for weights, bias in layers))


def _fit_in_blocks(network: Any, problem: Problem) -> int:
    """As `network.fit` does, with a random block of texts at a time. Returns the passes made."""
    from termsieve.backends.sparse import to_scipy

    matrix, classes = to_scipy(problem.matrix, problem.device), np.arange(problem.n_classes)
    labels, weights = problem.labels, problem.doc_weights
    n_blocks = -(-len(labels) * len(classes) // _BLOCK_TARGETS)
    random = np.random.default_rng(problem.options.seed)
    network.set_params(random_state=int(problem.options.seed), shuffle=False)
    n_passes, n_idle, best = 0, 0, np.inf
    with one_blas_thread():
        while n_passes < network.max_iter and n_idle <= network.n_iter_no_change:
            loss = 0.0
            for rows in np.array_split(random.permutation(len(labels)), n_blocks):
                network.partial_fit(matrix[rows], labels[rows], weights[rows], classes)
                loss += network.loss_ / n_blocks
            n_idle = n_idle + 1 if loss > best - network.tol else 0
            n_passes, best = n_passes + 1, min(best, loss)
    return n_passes
