"""A linear SVM with the squared hinge loss, by Newton's method with conjugate gradients.

It minimises what the CPU's solver does, |w|^2 / 2 + sum of cost * max(0, 1 - y w.x)^2, for many
classes at once. Coordinate descent is serial; this is all products over the documents, and gives
the same bits on every run. Dense arrays are [class, document] or [class, term].
"""

from dataclasses import replace

import cupy as cp
import numpy as np

from termsieve.backends.gpu.launch import free_bytes
from termsieve.backends.gpu.rows import largest_value, multiply, sum_weighted
from termsieve.core.matrices import Array, Csr
from termsieve.core.targets import Targets

# The objective's curvature is at least 1, so |gradient| / |w| bounds the relative error of w.
TOLERANCE = 0.02
MAX_NEWTON_STEPS = 100
MAX_CG_STEPS = 200
_CG_GAIN = 0.2  # an inner solve ends once its residual is this share of the gradient
_CELL_BYTES = 160  # the dense arrays alive at once, with a margin


def fit_svm(
    matrix: Csr, targets: Targets, classes: np.ndarray, costs: np.ndarray, seed: int
) -> tuple[np.ndarray, bool]:
    ones = cp.ones((matrix.n_terms + 1, 1), np.float32)
    squared_norms = multiply(replace(matrix, data=matrix.data * matrix.data), ones).ravel()
    step = max(1, free_bytes() // (_CELL_BYTES * (matrix.n_docs + matrix.n_terms)))
    device_labels, blocks, converged = cp.asarray(targets.labels), [], True
    for first in range(0, len(classes), step):
        has = np.ascontiguousarray(targets.inside(classes[first : first + step]).T)
        inside = cp.take(cp.asarray(has), device_labels, axis=1)
        pair = cp.asarray(costs[first : first + step])
        cost = cp.where(inside, pair[:, 1:], pair[:, :1])
        if targets.weights is not None:
            cost *= cp.asarray(targets.weights)
        weights, settled = _newton(matrix, squared_norms, cp.where(inside, 1.0, -1.0), cost)
        blocks.append(weights.astype(np.float32).get())
        converged &= settled
    return np.ascontiguousarray(np.concatenate(blocks).T), converged


def _dot(a: Array, b: Array) -> Array:
    return (a * b).sum(axis=1)


def _newton(matrix: Csr, squared_norms: Array, signs: Array, cost: Array) -> tuple[Array, bool]:
    largest = largest_value(matrix)
    weights = cp.zeros((len(signs), matrix.n_terms + 1), np.float64)
    slack = cp.ones(signs.shape, np.float64)  # 1 - y w.x
    for _ in range(MAX_NEWTON_STEPS):
        curvature = 2 * cost * (slack > 0)
        pull = curvature * slack
        gradient = weights - sum_weighted(matrix, pull * signs, None, pull.sum(axis=1) * largest)
        goal = cp.maximum(TOLERANCE**2 * _dot(weights, weights), 1e-12)
        unsettled = _dot(gradient, gradient) > goal
        if not unsettled.any():
            return weights, True
        gradient *= unsettled[:, None]
        direction = _solve(matrix, curvature, _dot(curvature, squared_norms), -gradient, goal / 2)
        change = signs * multiply(matrix, direction.T, transposed=True)
        step = _step_sizes(weights, direction, _dot(gradient, direction), slack, change, cost)
        weights += step * direction
        slack -= step * change
    return weights, False


def _solve(matrix: Csr, curvature: Array, gain: Array, residual: Array, goal: Array) -> Array:
    """Roughly solve (I + X.T diag(curvature) X) d = residual. `gain` bounds the product's norm."""
    solution, search, size = cp.zeros_like(residual), residual.copy(), _dot(residual, residual)
    enough = cp.maximum(_CG_GAIN**2 * size, goal)
    for _ in range(MAX_CG_STEPS):
        going = size > enough
        if not going.any():
            break
        bounds = going * gain * cp.sqrt(_dot(search, search))
        image = search + sum_weighted(matrix, curvature, search, bounds)
        stride = (going * size / cp.maximum(_dot(search, image), 1e-300))[:, None]
        solution += stride * search
        residual -= stride * image
        size, before = _dot(residual, residual), size
        search = residual + (going * size / cp.maximum(before, 1e-300))[:, None] * search
    return solution


def _step_sizes(
    weights: Array, direction: Array, slope: Array, slack: Array, change: Array, cost: Array
) -> Array:
    """Halve each class's step until its objective falls enough (Armijo's rule)."""

    def loss(step: Array) -> Array:
        return _dot(cost, cp.maximum(slack - step[:, None] * change, 0) ** 2)

    along, length = _dot(weights, direction), _dot(direction, direction)
    step = cp.ones(len(weights), np.float64)
    start = loss(0 * step)
    for _ in range(30):
        rise = step * along + step * step * length / 2 + loss(step) - start
        too_far = rise > 0.01 * step * slope
        if not too_far.any():
            break
        step = cp.where(too_far, step / 2, step)
    return step[:, None]
