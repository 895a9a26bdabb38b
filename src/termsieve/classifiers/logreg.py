"""Multinomial logistic regression: |w|^2 / 2 + C * the weighted sum of the log losses.

cuML divides the losses by the sum of the weights, and the penalty by the number of documents. Our
weights sum to that number, so its objective is scikit-learn's. That holds for two classes. Its loss
for more ignores the weights, so it gets such a problem only if they are all equal.
"""

import logging
import warnings
from typing import Any

from sklearn.exceptions import ConvergenceWarning

from termsieve.classifiers.base import Problem
from termsieve.classifiers.linear import Linear
from termsieve.classifiers.solvers import ScikitLearn, one_blas_thread, solver_for
from termsieve.devices import rapids

TOLERANCE = 1e-6  # on the mean gradient, where a rare term's share shrinks as the corpus grows
MAX_STEPS = 1000


def _solver(problem: Problem) -> Any:
    if problem.n_classes == 2 or (problem.class_weights == 1).all():
        return solver_for(problem)
    if rapids.offers(problem.device, "cuml"):
        logging.getLogger("termsieve").info(
            "cuML cannot weigh more than two classes, so scikit-learn fits the regression."
        )
    return ScikitLearn(problem)


def fit(problem: Problem) -> Linear:
    parameters = {"C": float(problem.options.C), "tol": TOLERANCE, "max_iter": MAX_STEPS}
    weights = problem.doc_weights
    with (
        one_blas_thread(),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        model = _solver(problem).fit(
            "linear_model.LogisticRegression", parameters, y=problem.labels, sample_weight=weights
        )
    if model.n_iter_.max() >= MAX_STEPS:
        logging.getLogger("termsieve").warning(
            "The regression stopped before it had converged. Use --norm l2, or a smaller --C."
        )
    return Linear.of(model.coef_, model.intercept_)
