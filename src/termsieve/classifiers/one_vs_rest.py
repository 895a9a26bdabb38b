"""Several labels a text for a linear classifier that knows only one: a fit for each label."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from termsieve.classifiers.base import Linear, Problem
from termsieve.core.targets import Targets

_NO_YES = np.array([0, 1])


def fit_each_label(fit: Callable[[Problem], Linear], problem: Problem) -> Linear:
    """A label's score is its lead over the rest, so 0 is the boundary."""
    targets, rows = problem.targets, "plain"
    coefficients = np.zeros((problem.matrix.n_terms + 1, problem.n_classes), np.float32)
    for c, (outside, inside) in enumerate(problem.label_weights.tolist()):
        has = targets.inside(np.array([c]))[targets.labels, 0].astype(np.int32)
        if has.all():
            coefficients[-1, c] = 1
            continue
        options = replace(problem.options, class_weight={0: outside, 1: inside})
        fitted = fit(
            replace(problem, targets=Targets(_NO_YES, has, targets.weights), options=options)
        )
        own, rows = fitted.coefficients, fitted.rows
        coefficients[:, c] = own[:, 0] if own.shape[1] == 1 else own[:, 1] - own[:, 0]
    return Linear(coefficients, rows)
