"""NBSVM (Wang and Manning 2012): each class's SVM sees terms scaled by their naive Bayes ratio.

We scale by the root of the ratio's size, which is steadier with more than two classes. Each class
has a matrix of its own, so this takes several times as long as `svm`.
"""

import numpy as np

from termsieve.classifiers import svm
from termsieve.classifiers.base import Problem
from termsieve.classifiers.linear import Linear
from termsieve.devices.matrices import TF_COUNT, Weighting
from termsieve.threads import thread_map

_SMOOTHING = 0.2  # about what one occurrence weighs in a short text's row of unit length


def fit(problem: Problem) -> Linear:
    device, (targets, costs) = problem.device, svm.one_against_rest(problem)
    sums = problem.class_sums(problem.matrix)
    np.maximum(sums, 0, out=sums)
    total, smoothing = sums.sum(axis=0), _SMOOTHING * problem.options.smoothing

    def fit_one(at: int) -> np.ndarray:
        inside = sums[targets[at]]
        scales = _scales(inside + smoothing, total - inside + smoothing)
        matrix = device.weigh(problem.matrix, Weighting(device.upload(scales), TF_COUNT, False))
        fitted = svm.solve(problem, matrix, targets[at : at + 1], costs[at : at + 1])
        return fitted * np.append(scales, 1).astype(np.float32)[:, None]

    each = thread_map if device.name == "cpu" else map
    return Linear(np.hstack(list(each(fit_one, range(len(targets))))))


def _scales(inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
    """Their mean square over the corpus is 1, so that C means what it does for `svm`."""
    sizes = np.abs(np.log(inside / inside.sum()) - np.log(outside / outside.sum()))
    mean = np.average(sizes, weights=inside + outside)
    return np.sqrt(sizes / mean) if mean > 0 else np.ones_like(sizes)
