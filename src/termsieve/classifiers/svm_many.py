"""The linear SVM for many classes: each against its rivals' rows alone, with sparse coefficients.

Every intercept is fixed, near where it ends when a class is a small part of the rows. A row that
has little in common with a class then lies beyond the margin and costs nothing, so leaving it out
changes nothing. The solver is dual coordinate descent, as in svm_dual.py, with an order for each
class that depends only on the seed.
"""

import logging

import numpy as np
from numpy import ndarray as Array

from termsieve.backends.cpu.jit import inner, loop, u64
from termsieve.backends.cpu.jit.simd import prefetch
from termsieve.backends.cpu.postings import Cells, Ranker
from termsieve.classifiers.base import Problem, number_kept
from termsieve.classifiers.rivals import contests, first_rivals, with_missed
from termsieve.classifiers.sparse import Sieve, SparseLinear
from termsieve.classifiers.svm import one_against_rest, warn_unconverged
from termsieve.classifiers.svm_dual import MAX_PASSES, squared_norms
from termsieve.core.matrices import row_blocks
from termsieve.core.threads import thread_map

INTERCEPT = -1.5
MOST_REFITS = 4
TOLERANCE = 0.2  # on the size of the projected gradient

_BLOCK_ROWS = 1 << 14
_AHEAD = 4  # rows
_MODULUS, _MULTIPLIER = 2**31 - 1, 48271  # Park and Miller's random numbers


def fit(problem: Problem, balance: float = 1.0) -> SparseLinear:
    """On the host."""
    matrix, targets = problem.matrix, problem.targets
    rivals = first_rivals(matrix, targets, int(problem.options.seed))
    fitted = _fit_against(rivals, problem, balance)
    for _ in range(MOST_REFITS):
        ranker = Ranker(fitted.postings(), fitted.intercepts, np.zeros(problem.n_classes))
        if (more := with_missed(matrix, targets, rivals, ranker)) is None:
            break
        del ranker
        fitted = _fit_against(rivals := more, problem, balance)
    else:
        logging.getLogger("termsieve").warning(
            "With these weights the texts are much alike, which costs accuracy with so many "
            "classes. Use a --weight with idf, such as the default."
        )
    return fitted


def _fit_against(rivals: Array, problem: Problem, balance: float) -> SparseLinear:
    matrix, targets, seed = problem.matrix, problem.targets, int(problem.options.seed)
    bounds, listed = contests(targets, rivals)
    costs = one_against_rest(problem, balance)[1]
    if problem.options.class_weight == "balanced" and not targets.multi_label:
        costs = np.minimum(costs, one_against_rest(problem)[1])  # or a giant class swallows others
    ridges = 0.5 / costs
    sieve = Sieve(matrix.n_terms, number_kept(problem.n_classes))
    inverse_weights = 1 / np.maximum(targets.row_weights, 1e-30)
    data = matrix.indptr, matrix.indices, matrix.data, squared_norms(matrix) - 1, inverse_weights
    lengths, settled = np.diff(matrix.indptr), np.zeros(problem.n_classes, np.bool_)

    def fit_block(block: tuple[int, int]) -> Cells:
        first, stop = block
        rows, sizes = listed[bounds[first] : bounds[stop]], np.diff(bounds[first : stop + 1])
        room = min(lengths[np.maximum(rows, ~rows)].sum(), (stop - first) * matrix.n_terms)
        out = Cells(*(np.empty(room, kind) for kind in (np.int32, np.int32, np.float32)))
        scratch = np.zeros(matrix.n_terms, np.float32), np.empty(sizes.max())
        by_class, floor = (bounds, listed, ridges, settled), float(sieve.floor)
        n = _fit_classes(first, stop, seed, data, by_class, floor, scratch, tuple(out))
        return Cells(*(array[:n].copy() for array in out))

    parts = thread_map(fit_block, row_blocks(bounds, _BLOCK_ROWS))
    fitted = sieve.keep(parts, np.full(problem.n_classes, INTERCEPT))
    if not settled.all():
        warn_unconverged()
    return fitted


@inner
def _dot(indices: Array, values: Array, start: int, stop: int, weights: Array) -> float:
    """In two sums, so that neither waits for the other."""
    even = odd = np.float32(0)
    for p in range(start, stop - 1, 2):
        even += weights[u64(indices[u64(p)])] * values[u64(p)]
        odd += weights[u64(indices[u64(p + 1)])] * values[u64(p + 1)]
    if (stop - start) & 1:
        even += weights[u64(indices[u64(stop - 1)])] * values[u64(stop - 1)]
    return float(even + odd)


@inner
def _swap(rows: Array, alphas: Array, i: int, j: int) -> None:
    rows[u64(i)], rows[u64(j)] = rows[u64(j)], rows[u64(i)]
    alphas[u64(i)], alphas[u64(j)] = alphas[u64(j)], alphas[u64(i)]


@loop
def _sweep(
    data: tuple[Array, ...], rows: Array, alphas: Array, ridges: Array, weights: Array
) -> int:
    """Visit the rows once, and move the support vectors to the front.

    Returns their number, or -1 if every gradient was within the tolerance.
    """
    indptr, indices, values, norms, inverse_weights = data
    n_active, worst, last = 0, 0.0, len(rows) - 1
    for k in range(len(rows)):
        far, near = rows[u64(min(k + 2 * _AHEAD, last))], rows[u64(min(k + _AHEAD, last))]
        prefetch(indptr, max(far, ~far))
        near = max(near, ~near)
        prefetch(norms, near)
        prefetch(inverse_weights, near)
        for at in range(indptr[u64(near)], min(indptr[u64(near + 1)], indptr[u64(near)] + 64), 16):
            prefetch(indices, at)
            prefetch(values, at)
        inside, row, alpha = int(rows[k] < 0), u64(max(rows[k], ~rows[k])), alphas[k]
        start, stop, sign = indptr[row], indptr[row + u64(1)], 2.0 * inside - 1
        gradient = sign * (_dot(indices, values, start, stop, weights) + INTERCEPT) - 1
        if alpha == 0 and gradient >= 0:
            continue
        ridge = ridges[inside] * inverse_weights[row]
        gradient += ridge * alpha
        worst = max(worst, abs(gradient))
        alphas[k] = max(alpha - gradient / (ridge + norms[row]), 0.0)
        step = np.float32(sign * (alphas[k] - alpha))
        for p in range(start, stop):
            weights[u64(indices[u64(p)])] += step * values[u64(p)]
        _swap(rows, alphas, k, n_active)
        n_active += 1
    return -1 if worst <= TOLERANCE else n_active


@loop
def _fit_classes(
    first: int,
    stop: int,
    seed: int,
    data: tuple[Array, ...],
    by_class: tuple[Array, ...],
    floor: float,
    scratch: tuple[Array, ...],
    out: tuple[Array, ...],
) -> int:
    """List the coefficients of these classes that are larger than `floor`, and count them."""
    indptr, indices = data[0], data[1]
    bounds, listed, ridges, settled = by_class
    (weights, alphas), n = scratch, 0
    for c in range(first, stop):
        rows, n_own, state = listed[bounds[c] : bounds[c + 1]], 0, 1 + seed % (_MODULUS - 1)
        for k in range(len(rows)):
            alphas[k] = 0
            if rows[k] < 0:
                _swap(rows, alphas, k, n_own)
                n_own += 1
        n_active = n_own  # until its own rows have had their say, no other has a gradient
        for _ in range(MAX_PASSES):
            for k in range(1, n_active):
                state = state * _MULTIPLIER % _MODULUS
                _swap(rows, alphas, k, state * (k + 1) >> 31)
            n_visited = n_active
            n_active = _sweep(data, rows[:n_active], alphas, ridges[c], weights)
            if n_active < 0 and n_visited == len(rows):
                settled[c] = True
                break
            if n_active < 0 or n_own:
                n_active, n_own = len(rows), 0  # check the rows that were set aside
        for entry in rows:
            row = max(entry, ~entry)
            for term in indices[indptr[row] : indptr[row + 1]]:
                value, weights[u64(term)] = weights[u64(term)], 0
                if abs(value) > floor:
                    out[0][n], out[1][n], out[2][n] = term, c, value
                    n += 1
    return n
