"""A weighted sum of linear classifiers. It is itself linear, so it predicts as fast as one.

An SVM learns little from a class of a few texts. Complement naive Bayes is weaker but steadier, and
a little of it mends that.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from termsieve.classifiers import svm, svm_many
from termsieve.classifiers.base import Classifier, Linear, Problem
from termsieve.classifiers.registry import CLASSIFIERS, fit_function
from termsieve.classifiers.sparse import pruned
from termsieve.core.options import parse_shares
from termsieve.core.threads import thread_map

SVM_BALANCE = 0.5  # the other members lift small classes too, so full weights would overshoot
LABEL_BALANCE = 0.25  # with several labels a text, their thresholds do the rest
COST = 0.5  # the share of C that members get: a blend does best with smoother parts

_SAMPLE_ENTRIES, _SAMPLE_ROWS = 1 << 22, 4000  # enough to measure a member's spread
_BLOCK_SCORES = {"cpu": 1 << 18, "gpu": 1 << 23}


def fit(problem: Problem) -> Classifier:
    return pruned(_fit_dense(problem), multi_label=problem.targets.multi_label)


def fit_many(problem: Problem) -> Classifier:
    """With many classes naive Bayes adds nothing, so this is the SVM as a blend would fit it."""
    return svm_many.fit(_for_member(problem, "svm"), _balance(problem))


def _fit_dense(problem: Problem) -> Linear:
    """Members are first scaled so that their scores spread equally on the training texts."""
    shares = parse_shares(problem.options.blend)
    if problem.options.represent != "sparse":
        usable = {name: s for name, s in shares.items() if not CLASSIFIERS[name].needs_counts}
        shares = usable or {"svm": 1.0}
    if problem.targets.multi_label:
        return _fit_labels(problem, shares)
    total = None
    for name, share in shares.items():
        part = _centred(_fit_member(problem, name).coefficients)
        part *= share / _spread(part, problem)
        total = part if total is None else np.add(total, part, out=total)
        del part  # before the next member is fitted
    assert total is not None
    return Linear(total)


def _fit_labels(problem: Problem, shares: dict[str, float]) -> Linear:
    """A weighted mean on the first member's scale, where 0 parts a label from the rest."""
    first, *others = shares
    total = _fit_member(problem, first).coefficients
    if others:
        unit = _spread(total, problem) / shares[first]
        for name in others:
            part = _fit_member(problem, name).coefficients
            total += part * (unit * shares[name] / _spread(part, problem))
        total *= shares[first] / sum(shares.values())
    return Linear(total)


def _for_member(problem: Problem, name: Any) -> Problem:
    options = replace(problem.options, classifier=name, C=COST * problem.options.C)
    return replace(problem, options=options)


def _balance(problem: Problem) -> float:
    return LABEL_BALANCE if problem.targets.multi_label else SVM_BALANCE


def _fit_member(problem: Problem, name: Any) -> Linear:
    problem, fit_other = _for_member(problem, name), fit_function(name, problem.targets)
    member = svm.fit(problem, _balance(problem)) if name == "svm" else fit_other(problem)
    assert isinstance(member, Linear)
    return member


def _centred(coefficients: np.ndarray) -> np.ndarray:
    """Without what all classes have in common, which decides nothing. Two become one column."""
    if coefficients.shape[1] > 1:
        coefficients -= coefficients.mean(axis=1, keepdims=True)
    return coefficients[:, 1:].copy() if coefficients.shape[1] == 2 else coefficients


def _spread(coefficients: np.ndarray, problem: Problem) -> float:
    """The root mean square of the scores, or 1 for a member that has learnt next to nothing."""
    device, matrix, width = problem.device, problem.matrix, coefficients.shape[1]
    weights = problem.targets.row_weights
    if (share := min(len(matrix.data) // _SAMPLE_ENTRIES, matrix.n_docs // _SAMPLE_ROWS)) > 1:
        rows = np.sort(
            np.random.default_rng(0).choice(matrix.n_docs, matrix.n_docs // share, replace=False)
        )
        matrix, weights = matrix.take(device.upload(rows), device.xp), weights[rows]
    placed, step = device.upload(coefficients), max(1, _BLOCK_SCORES[device.name] // width)
    each = thread_map if device.name == "cpu" else map

    def squares(start: int) -> float:
        rows = matrix.rows(start, min(start + step, matrix.n_docs))
        scores = device.download(device.multiply(rows, placed))
        np.square(scores, out=scores)
        return (scores.sum(axis=1) * weights[start : start + step]).sum()

    spread = math.sqrt(sum(each(squares, range(0, matrix.n_docs, step))) / (weights.sum() * width))
    return spread if spread > 1e-6 else 1.0
