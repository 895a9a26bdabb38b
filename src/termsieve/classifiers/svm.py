"""The linear SVM: one class against the rest, with LIBLINEAR's objective and class weights.

The CPU's solver is dual coordinate descent with the squared hinge loss (Hsieh et al. 2008). One
pass over a row serves a *panel* of up to eight classes, one in each lane of a vector. Panels are
independent, and how classes fall into them depends only on their number, so the result is the same
for any number of threads. svm_gpu.py has the GPU's solver.
"""

import logging

import numpy as np
from numpy import ndarray as Array

from termsieve.backends.cpu.jit import loop, u64
from termsieve.backends.cpu.jit.simd import (
    LANES,
    above,
    any_lane,
    greatest,
    least,
    load,
    prefetch,
    store,
)
from termsieve.backends.cpu.rows import aligned_panel, row_add, row_dot
from termsieve.classifiers.base import Linear, Problem
from termsieve.core import memory
from termsieve.core.matrices import TF_COUNT, Csr, Weighting
from termsieve.core.targets import Targets
from termsieve.core.threads import thread_map


def one_against_rest(problem: Problem, balance: float = 1.0) -> tuple[np.ndarray, np.ndarray]:
    """The classes that get a model, and for each the cost of an error outside and inside it.

    The class weights are raised to the power `balance`.
    """
    if problem.targets.multi_label:
        costs = problem.options.C * problem.label_weights**balance
        return np.arange(problem.n_classes, dtype=np.int32), costs
    weights = problem.class_weights**balance
    if problem.n_classes == 2:
        return np.array([1], np.int32), problem.options.C * weights[None]
    costs = np.column_stack([np.ones_like(weights), weights])
    return np.arange(problem.n_classes, dtype=np.int32), problem.options.C * costs


def fit(problem: Problem, balance: float = 1.0) -> Linear:
    return Linear(solve(problem, problem.matrix, *one_against_rest(problem, balance)))


def solve(problem: Problem, matrix: Csr, targets: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Coefficients as [term, target], with a last row of intercepts."""
    solver = fit_svm
    if problem.device.name == "gpu":
        from termsieve.classifiers.svm_gpu import fit_svm as solver
    coefficients, converged = solver(matrix, problem.targets, targets, costs, problem.options.seed)
    if not converged:
        warn_unconverged()
    return coefficients


def warn_unconverged() -> None:
    logging.getLogger("termsieve").warning(
        "The SVM stopped before it had converged. Use --norm l2, or a smaller --C."
    )


_SMOOTHING = 0.2  # about what one occurrence weighs in a short text's row of unit length


def fit_nbsvm(problem: Problem) -> Linear:
    """NBSVM (Wang and Manning 2012): each class's SVM sees terms scaled by their naive Bayes ratio.

    We scale by the root of the ratio's size, which is steadier with more than two classes. Each
    class has a matrix of its own, so this takes several times as long as `svm`.
    """
    device, (targets, costs) = problem.device, one_against_rest(problem)
    sums = problem.class_sums(problem.matrix)
    np.maximum(sums, 0, out=sums)
    total, smoothing = sums.sum(axis=0), _SMOOTHING * problem.options.smoothing
    if problem.targets.multi_label:
        total = np.maximum(
            problem.all_rows_as_one().class_sums(problem.matrix)[0], sums.max(axis=0)
        )

    def fit_one(at: int) -> np.ndarray:
        inside = sums[targets[at]]
        scales = _scales(inside + smoothing, total - inside + smoothing)
        matrix = device.weigh(problem.matrix, Weighting(device.upload(scales), TF_COUNT, False))
        fitted = solve(problem, matrix, targets[at : at + 1], costs[at : at + 1])
        return fitted * np.append(scales, 1).astype(np.float32)[:, None]

    each = thread_map if device.name == "cpu" else map
    return Linear(np.hstack(list(each(fit_one, range(len(targets))))))


def _scales(inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
    """Their mean square over the corpus is 1, so that C means what it does for `svm`."""
    sizes = np.abs(np.log(inside / inside.sum()) - np.log(outside / outside.sum()))
    mean = np.average(sizes, weights=inside + outside)
    return np.sqrt(sizes / mean) if mean > 0 else np.ones_like(sizes)


TOLERANCE = 0.05  # on the spread of the projected gradient; LIBLINEAR's default is 0.1
MAX_PASSES = 1000  # over the whole data, or as much work on the active rows
_AHEAD = 8  # rows; a short one takes less time than a cache miss
_MANY_ROWS = 1 << 19  # beyond this, a jump to a random row costs far more than the work on it
_RUN_ENTRIES, _WINDOW_RUNS = 512, 128
# The rows of a panel's state. The last two are the range of the last sweep's projected gradient.
_MARGIN, _RIDGE, _LOWEST, _HIGHEST = 0, 1, 3, 4


@loop
def _squared_norms(indptr: Array, data: Array, out: Array) -> None:
    for row in range(len(out)):
        total = 1.0  # the intercept's column
        for value in data[indptr[row] : indptr[row + 1]]:
            total += value * value
        out[row] = total


def squared_norms(matrix: Csr) -> Array:
    """Of the rows, with a 1 for the intercept."""
    norms = memory.empty(matrix.n_docs, np.float64)
    _squared_norms(matrix.indptr, matrix.data, norms)
    return norms


@loop
def _sweep(
    data: tuple[Array, ...], has: Array, state: Array, active: Array, alphas: Array, panel: Array
) -> int:
    """Visit the active rows once, move those that stay active to the front, and count them.

    `has` is 1 where a row's label, or set of labels, has the class of a lane.
    """
    indptr, indices, values, labels, norms, inverse_weights = data
    margin = load(state, _MARGIN)
    ridge_outside, ridge_inside = load(state, _RIDGE), load(state, _RIDGE + 1)
    bar, intercepts = load(state, _HIGHEST), load(panel, len(panel) - 1)
    lowest = highest = margin * 0
    n_active, last = 0, len(active) - 1
    for k in range(len(active)):
        far, near = u64(active[min(k + 2 * _AHEAD, last)]), u64(active[min(k + _AHEAD, last)])
        prefetch(indptr, far)
        prefetch(labels, near)
        prefetch(norms, near)
        prefetch(alphas, near * u64(LANES))
        for at in (indptr[near], indptr[near] + 15):
            prefetch(indices, at)
            prefetch(values, at)
        row = u64(active[k])
        start, stop = indptr[row], indptr[row + u64(1)]
        inside, alpha = load(has, labels[row]), load(alphas, row)
        sign, ridge = inside * 2 - 1, inside * ridge_inside + (1 - inside) * ridge_outside
        if len(inverse_weights):
            ridge = ridge * inverse_weights[row]
        scores = row_dot(indices, values, start, stop, panel, intercepts)
        gradient = sign * scores - margin + ridge * alpha
        lowest, highest = least(lowest, gradient), greatest(highest, gradient * above(alpha, 0))
        moved = greatest(alpha - gradient / (ridge + norms[row]), 0)
        step = sign * (moved - alpha)
        if any_lane(step):
            store(alphas, row, moved)
            intercepts = intercepts + step
            row_add(indices, values, start, stop, panel, step)
        active[u64(n_active)] = row
        n_active += any_lane(alpha + (1 - above(gradient, bar)))
    store(panel, len(panel) - 1, intercepts)
    store(state, _LOWEST, lowest)
    store(state, _HIGHEST, highest)
    return n_active


def _shuffle(active: Array, run: int, random: np.random.Generator) -> None:
    """Into an order that is random within windows, each made of random runs of neighbours.

    A window stays in the cache. One run after another would not converge on rows sorted by class.
    """
    if run < 4 or len(active) <= _MANY_ROWS // 4:
        random.shuffle(active)
        return
    active.sort()
    active[:] = np.roll(active, random.integers(len(active)))
    runs = active[: len(active) // run * run].reshape(-1, run)
    runs[:] = runs[random.permutation(len(runs))]
    for start in range(0, len(active), _WINDOW_RUNS * run):
        random.shuffle(active[start : start + _WINDOW_RUNS * run])


def _fit_panel(
    data: tuple[Array, ...], n_terms: int, inside: Array, costs: Array, seed: int
) -> tuple[Array, bool]:
    n_docs, width = len(data[0]) - 1, len(costs)
    panel, alphas = aligned_panel(n_terms + 1), memory.zeros((n_docs, LANES), np.float32)
    state, random = np.ones((_HIGHEST + 1, LANES), np.float32), np.random.default_rng(seed)
    has = aligned_panel(len(inside))
    has[:, :width], state[_RIDGE : _RIDGE + 2, :width] = inside, 0.5 / costs.T
    state[_MARGIN, width:] = -1e9  # every row clears this, so a spare lane stays idle
    state[_HIGHEST] = np.inf
    active, visits = np.arange(n_docs), 0
    run = _RUN_ENTRIES * n_docs // (len(data[1]) + n_docs) if n_docs > _MANY_ROWS else 1
    while visits < MAX_PASSES * n_docs:
        _shuffle(active, run, random)
        n_visited = len(active)
        active = active[: _sweep(data, has, state, active, alphas, panel)]
        visits += max(n_visited, n_docs // 20)
        if (state[_HIGHEST] - state[_LOWEST]).max() <= TOLERANCE:
            if n_visited == n_docs:
                return panel[:, :width], True
            active = np.arange(n_docs)  # check the rows that were set aside
    return panel[:, :width], False


def fit_svm(
    matrix: Csr, targets: Targets, classes: Array, costs: Array, seed: int
) -> tuple[Array, bool]:
    """An SVM for each of `classes` against the rest, and whether all converged.

    `costs` is [class, (C for the rest, C for the class)], and is multiplied by any row weights.
    """
    labels, row_weights = targets.labels, targets.weights
    norms = squared_norms(matrix)
    inverse_weights = np.empty(0) if row_weights is None else 1 / np.maximum(row_weights, 1e-30)
    data = matrix.indptr, matrix.indices, matrix.data, labels, norms, inverse_weights
    panels = np.array_split(np.arange(len(classes)), -(-len(classes) // LANES))
    fits = thread_map(
        lambda p: _fit_panel(data, matrix.n_terms, targets.inside(classes[p]), costs[p], seed),
        panels,
    )
    coefficients, converged = memory.empty((matrix.n_terms + 1, len(classes)), np.float32), True
    for panel, (fitted, settled) in zip(panels, fits, strict=True):
        coefficients[:, panel[0] : panel[-1] + 1] = fitted
        converged &= settled
    return coefficients, converged
