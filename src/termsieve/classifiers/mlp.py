"""A perceptron with one hidden layer of rectified units."""

import logging
import warnings
from dataclasses import dataclass

import numpy as np

from termsieve.checks import expect, expect_array
from termsieve.classifiers.base import Classifier, Problem, Scoring
from termsieve.classifiers.linear import Linear
from termsieve.classifiers.solvers import fit_estimator
from termsieve.devices.base import Device
from termsieve.devices.matrices import dense_rows

SETTINGS = {
    "hidden_layer_sizes": (100,),
    "learning_rate_init": 0.01,  # a step is a pass over terms times units, so take few, long ones
    "tol": 1e-3,
    "n_iter_no_change": 5,
    "max_iter": 300,
}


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

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network = fit_estimator(MLPClassifier(**SETTINGS), problem)
    if network.n_iter_ == network.max_iter:
        logging.getLogger("termsieve").warning(
            "The network was still learning when it stopped, after %d passes.", network.n_iter_
        )
    layers = zip(network.coefs_, network.intercepts_, strict=True)
    return Network(*(Linear.of(weights.T, bias).coefficients for weights, bias in layers))
