"""Fits the part of a model that comes after counting, to the columns that were kept."""

import numpy as np

from termsieve.classifiers.base import Problem, fit_classifier
from termsieve.dataset.counted import Dataset
from termsieve.learning.room import require_room
from termsieve.model.head import Head, project
from termsieve.options import Recipe
from termsieve.selection.evidence import Evidence, keep_columns
from termsieve.selection.weighting import fit_weighting


def fit_head(
    dataset: Dataset,
    evidence: Evidence,
    columns: np.ndarray,
    recipe: Recipe,
    *,
    spend: bool = False,
) -> Head:
    """Train on these columns, in this order. With `spend`, the counts may be overwritten."""
    device, projection = dataset.device, None
    require_room(evidence, columns, recipe)
    weighting = fit_weighting(evidence, columns, recipe)
    spend = spend and recipe.represent != "word2vec"  # which reads them again
    counts = keep_columns(evidence.counts, columns, device, spend=spend)
    matrix = device.weigh(counts, weighting.moved(device.upload), spend=True)
    if recipe.represent != "sparse":
        from termsieve.learning.representations import fit_projection

        projection = fit_projection(dataset, columns, matrix, recipe)
        matrix = project(matrix, device.upload(projection), device)
    classifier = fit_classifier(Problem(matrix, dataset.labels, recipe, device))
    return Head(weighting, projection, classifier, _precedence(dataset))


def _precedence(dataset: Dataset) -> np.ndarray:
    """A class's rank by its number of texts, and then of terms, so that no name decides a tie."""
    n_terms = np.bincount(dataset.labels, dataset.device.download(dataset.counts.lengths))
    order = np.lexsort((-np.arange(len(n_terms)), n_terms, np.bincount(dataset.labels)))
    return order.argsort().astype(np.int32)
