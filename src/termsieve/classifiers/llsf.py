"""Linear least squares fit: ridge regression onto +1 for a text's class and -1 for the others."""

import numpy as np
from sklearn.linear_model import Ridge

from termsieve.classifiers.base import Problem
from termsieve.classifiers.linear import Linear
from termsieve.classifiers.solvers import one_blas_thread
from termsieve.classifiers.svm import one_against_rest
from termsieve.devices.sparse import to_scipy

_BLOCK_TARGETS = 1 << 20  # texts times classes


def fit(problem: Problem) -> Linear:
    """Minimise |w|^2 / 2 + C (squared error), so that C means what it does for the SVM."""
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
