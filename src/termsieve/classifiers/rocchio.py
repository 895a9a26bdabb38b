"""Rocchio: the cosine between a document and each class's mean."""

import numpy as np

from termsieve.classifiers.base import Problem
from termsieve.classifiers.linear import Linear


def fit(problem: Problem) -> Linear:
    sums = problem.class_sums(problem.matrix)
    for row in sums:  # in place, since they may be too many for memory
        row /= np.sqrt(np.square(row).sum()) or 1
    return Linear.of(sums, np.zeros(len(sums)), "unit")
