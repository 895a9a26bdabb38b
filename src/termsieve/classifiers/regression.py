"""Logistic regression and the linear least squares fit, by scikit-learn or cuML."""

import logging
import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge

from termsieve.backends import rapids
from termsieve.backends.sparse import to_scipy
from termsieve.classifiers.base import Linear, Problem, ScikitLearn, one_blas_thread, solver_for
from termsieve.classifiers.svm import one_against_rest

TOLERANCE = 1e-6  # on the mean gradient, where a rare term's share shrinks as the corpus grows
MAX_STEPS = 1000


def _solver(problem: Problem) -> Any:
    """cuML's loss for more than two classes ignores the weights."""
    if problem.n_classes == 2 or np.ptp(problem.doc_weights) == 0:
        return solver_for(problem)
    if rapids.offers(problem.device, "cuml"):
        logging.getLogger("termsieve").info(
            "cuML cannot weigh more than two classes, so scikit-learn fits the regression."
        )
    return ScikitLearn(problem)


def fit_logreg(problem: Problem) -> Linear:
    """Multinomial: minimise |w|^2 / 2 + C * the weighted sum of the log losses."""
    cost, weights = float(problem.options.C), problem.doc_weights
    # cuML divides the losses by the sum of the weights, and the penalty by the number of documents.
    # With a mean weight of 1, its objective is scikit-learn's.
    if not np.isclose(mean := float(weights.mean()), 1, rtol=1e-9, atol=0):
        cost, weights = cost * mean, weights / mean
    parameters = {"C": cost, "tol": TOLERANCE, "max_iter": MAX_STEPS}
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


_BLOCK_TARGETS = 1 << 20  # texts times classes


def fit_llsf(problem: Problem) -> Linear:
    """Ridge regression onto +1 for a text's class and -1 for the others.

    It minimises |w|^2 / 2 + C (squared error), so that C means what it does for the SVM.
    """
    matrix, classes = to_scipy(problem.matrix, problem.device), one_against_rest(problem)[0]
    coefficients = np.empty((matrix.shape[1] + 1, len(classes)), np.float32)
    step = max(1, _BLOCK_TARGETS // matrix.shape[0])
    with one_blas_thread():
        for block in (slice(first, first + step) for first in range(0, len(classes), step)):
            inside = problem.labels[:, None] == classes[block]
            ridge = Ridge(alpha=0.5 / problem.options.C, solver="lsqr", tol=1e-5)
            ridge.fit(matrix, inside * np.float32(2) - 1, sample_weight=problem.doc_weights)
            coefficients[:-1, block] = np.atleast_2d(ridge.coef_).T
            coefficients[-1, block] = ridge.intercept_
    return Linear(coefficients)
