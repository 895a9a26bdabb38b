"""What every classifier is given, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from typing import Any

import numpy as np

from termsieve import memory
from termsieve.classifiers import CLASSIFIERS
from termsieve.classifiers.needs import need_of, need_of_thread
from termsieve.devices import get_device, rapids
from termsieve.devices.base import Device
from termsieve.devices.matrices import TF_COUNT, Csr, Weighting
from termsieve.options import ClassifierOptions
from termsieve.threads import interruptibly, thread_count

Scoring = Callable[[Csr], np.ndarray]  # weights on the device -> float64 [document, class]


@dataclass(frozen=True)
class Problem:
    matrix: Csr  # float32 weights, on the device
    labels: np.ndarray  # int32; every class has a document
    options: ClassifierOptions
    device: Device

    @cached_property
    def class_sizes(self) -> np.ndarray:
        return np.bincount(self.labels)

    @property
    def n_classes(self) -> int:
        return len(self.class_sizes)

    @cached_property
    def class_weights(self) -> np.ndarray:
        """The weight of a document of each class."""
        if self.options.class_weight == "none":
            return np.ones(self.n_classes)
        return len(self.labels) / (self.n_classes * self.class_sizes)

    @property
    def doc_weights(self) -> np.ndarray:
        return self.class_weights[self.labels]

    def class_sums(self, matrix: Csr) -> np.ndarray:
        return self.device.download(self.device.class_sums(matrix, self.labels, self.n_classes))


class Classifier(ABC):
    """A fitted classifier: a dataclass of host arrays and plain values, stored as they are."""

    @abstractmethod
    def on(self, device: Device) -> Scoring:
        """The function that scores documents there. The highest score wins."""

    @abstractmethod
    def check(self, n_inputs: int, n_classes: int) -> None:
        """Raise ValueError unless the arrays fit each other, and every index is in range."""


def locate(path: str) -> Any:
    module, name = path.split(".")
    return getattr(import_module(f"{__package__}.{module}"), name)


def fitting_function(classifier: str) -> Callable[[Problem], Classifier]:
    return locate(CLASSIFIERS[classifier].fit)


def fit_classifier(problem: Problem) -> Classifier:
    """Within the cap on memory, however many threads call this, and so that Ctrl-C is heard."""
    options, matrix, device = problem.options, problem.matrix, problem.device
    fit, size = fitting_function(options.classifier), (matrix.n_terms, len(matrix.data))
    if device.name == "gpu":
        if engine_of(options.classifier, device) != "scikit-learn":
            return fit(problem)  # a new thread would not have the caller's card and stream
        problem = replace(problem, matrix=matrix.moved(device.download), device=get_device("cpu"))
    n_bytes = need_of(options, matrix.n_docs, problem.n_classes, on_host=True).total(*size)
    more = need_of_thread(options, matrix.n_docs).total(*size)
    spare = max(memory.budget().training_bytes - n_bytes, 0)
    n_threads = min(thread_count(), 1 + spare // more)
    with memory.reserving(n_bytes + (n_threads - 1) * more):
        return interruptibly(fit, problem, n_threads)


def engine_of(classifier: str, device: Device) -> str:
    """What trains this classifier on this device. If cuML turns out unfit, the log says so."""
    method = CLASSIFIERS[classifier]
    if method.with_cuml and rapids.offers(device, "cuml"):
        return method.with_cuml
    return method.library or device.engine


def rescale(matrix: Csr, device: Device, *, local: int = TF_COUNT, unit_rows: bool = True) -> Csr:
    """The matrix with another local factor or with unit rows, and no factor for each term."""
    return device.weigh(matrix, Weighting(device.xp.ones(matrix.n_terms), local, unit_rows))
