"""Trains other libraries' estimators: scikit-learn's on the host, and cuML's where it has them."""

from importlib import import_module
from inspect import signature
from typing import TYPE_CHECKING, Any

import numpy as np

from termsieve.classifiers.base import Problem
from termsieve.devices import rapids
from termsieve.threads import thread_map

if TYPE_CHECKING:
    from termsieve.devices.gpu.estimators import Cuml


def one_blas_thread() -> Any:
    """More would reorder the sums, and results would depend on the number of cores."""
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1, "blas")


def fit_estimator(estimator: Any, problem: Problem) -> Any:
    """One that only scikit-learn has, with the problem's seed and class weights."""
    estimator.set_params(random_state=int(problem.options.seed))
    with one_blas_thread():
        return estimator.fit(_on_host(problem), problem.labels, sample_weight=problem.doc_weights)


def _on_host(problem: Problem) -> Any:
    from termsieve.devices.sparse import to_scipy  # naive Bayes has no need of SciPy

    return to_scipy(problem.matrix, problem.device)


class ScikitLearn:
    """Fits the estimators that cuML has too, under the same names and parameters."""

    map = staticmethod(thread_map)

    def __init__(self, problem: Problem) -> None:
        self._matrix = _on_host(problem).astype(np.float64)

    def fit(self, estimator: str, parameters: dict[str, Any], **data: np.ndarray) -> Any:
        module, name = estimator.split(".")
        kind, parameters = getattr(import_module(f"sklearn.{module}"), name), dict(parameters)
        if "alpha" in signature(kind).parameters:  # scikit-learn 1.10 retires the regression's C
            parameters["alpha"] = 1 / parameters.pop("C")
        return kind(**parameters).fit(self._matrix, **data)


def cuml_for(problem: Problem) -> "Cuml | None":
    """cuML, if the problem's device has it and it can take the problem."""
    if not rapids.offers(problem.device, "cuml"):
        return None
    from termsieve.devices.gpu.estimators import cuml_on

    return cuml_on(problem.matrix, problem.device, problem.n_classes)


def solver_for(problem: Problem) -> "Cuml | ScikitLearn":
    return cuml_for(problem) or ScikitLearn(problem)
