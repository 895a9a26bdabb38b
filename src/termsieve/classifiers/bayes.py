"""Naive Bayes and Rocchio, in closed form from the sums of each class's documents.

Balanced class weights are weights on the documents: for naive Bayes they even out the priors, and
also the evidence against which the smoothing counts.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from termsieve.classifiers.base import Linear, Problem, cuml_for, prepare_rows

# From the weighted sum of each class's documents, their weighted number and the smoothing,
# to a logarithm for each class and term. That is written over the sums, which may be on disk.
ClosedForm = Callable[[np.ndarray, np.ndarray, float], np.ndarray]


def fit_multinomial(problem: Problem) -> Linear:
    return Linear.of(*_estimate(problem, "MultinomialNB", _multinomial))


def fit_complement(problem: Problem) -> Linear:
    """Rennie et al. 2003: a class wins by how unlike all the other classes a document is."""
    unlikeness, log_priors = _estimate(problem, "ComplementNB", _complement)
    return Linear.of(unlikeness, np.zeros_like(log_priors))


def fit_bernoulli(problem: Problem) -> Linear:
    binary = replace(problem, matrix=prepare_rows(problem.matrix, "binary", problem.device))
    log_odds, intercepts = _estimate(binary, "BernoulliNB", _bernoulli)
    for c, log_present in enumerate(log_odds):
        log_absent = np.log(-np.expm1(log_present))
        log_odds[c] -= log_absent
        intercepts[c] += log_absent.sum()
    return Linear.of(log_odds, intercepts, "binary")


def _multinomial(sums: np.ndarray, sizes: np.ndarray, smoothing: float) -> np.ndarray:
    sums += smoothing
    return _to_log_shares(sums)


def _complement(sums: np.ndarray, sizes: np.ndarray, smoothing: float) -> np.ndarray:
    others = np.subtract(sums.sum(axis=0), sums, out=sums)
    return np.negative(_multinomial(others, sizes, smoothing), out=sums)


def _bernoulli(sums: np.ndarray, sizes: np.ndarray, smoothing: float) -> np.ndarray:
    sums += smoothing
    sums /= sizes[:, None] + 2 * smoothing
    return np.log(sums, out=sums)


def _to_log_shares(counts: np.ndarray) -> np.ndarray:
    counts /= counts.sum(axis=-1, keepdims=True)
    return np.log(counts, out=counts)


def _estimate(problem: Problem, name: str, form: ClosedForm) -> tuple[np.ndarray, np.ndarray]:
    """The logarithms for each class and term, and the log priors."""
    weights, smoothing = problem.class_weights, float(problem.options.smoothing)
    # cuML takes no weights on documents and no value below 0, as log(N / (df + 1)) can be.
    plain = (problem.doc_weights == 1).all() and not (problem.matrix.data < 0).any()
    if plain and (cuml := cuml_for(problem)):
        model = cuml.fit(f"naive_bayes.{name}", {"alpha": smoothing}, y=problem.labels)
        return model.feature_log_prob_, model.class_log_prior_
    sums, sizes = problem.class_sums(problem.matrix), problem.targets.class_sizes * weights
    np.maximum(sums, 0, out=sums)
    sums *= weights[:, None]
    return form(sums, sizes, smoothing), np.log(sizes / sizes.sum())


def fit_rocchio(problem: Problem) -> Linear:
    """The cosine between a document and each class's mean."""
    sums = problem.class_sums(problem.matrix)
    for row in sums:  # in place, since they may be too many for memory
        row /= np.sqrt(np.square(row).sum()) or 1
    return Linear.of(sums, np.zeros(len(sums)), "unit")
