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
    return Head(
        weighting, projection, fit_classifier(Problem(matrix, dataset.labels, recipe, device))
    )
