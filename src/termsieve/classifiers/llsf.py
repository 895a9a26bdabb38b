"""Linear least squares fit: ridge regression onto +1 for a text's class and -1 for the others."""

import numpy as np
from sklearn.linear_model import RidgeClassifier

from termsieve.classifiers.base import Problem
from termsieve.classifiers.linear import Linear
from termsieve.classifiers.solvers import fit_estimator


def fit(problem: Problem) -> Linear:
    """Minimise |w|^2 / 2 + C (squared error), so that C means what it does for the SVM."""
    ridge = RidgeClassifier(alpha=0.5 / problem.options.C, solver="lsqr", tol=1e-5)
    ridge = fit_estimator(ridge, problem)
    return Linear.of(np.atleast_2d(ridge.coef_), ridge.intercept_)
