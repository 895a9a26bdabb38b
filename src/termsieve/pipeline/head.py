"""The part of a model that comes after counting: weights, representation and classifier."""

from dataclasses import dataclass

import numpy as np

from termsieve.classifiers.base import Classifier, Problem, fit_classifier, rescale
from termsieve.devices.base import Device
from termsieve.devices.matrices import Array, Csr, Weighting, dense_rows
from termsieve.options import Recipe
from termsieve.pipeline.dataset import Dataset
from termsieve.pipeline.room import require_room
from termsieve.selection.evidence import Evidence, keep_columns
from termsieve.selection.weighting import fit_weighting


@dataclass(frozen=True)
class Head:
    weighting: Weighting
    projection: np.ndarray | None  # float32 [term, dimension], and a last row of zeros
    classifier: Classifier


class PlacedHead:
    """A head with its arrays on a device."""

    def __init__(self, head: Head, device: Device) -> None:
        self._device = device
        self._weighting = head.weighting.moved(device.upload)
        self._projection = None if head.projection is None else device.upload(head.projection)
        self._classify = head.classifier.on(device)

    def weigh(self, counts: Csr) -> Csr:
        return self._device.weigh(counts, self._weighting)

    def classify(self, weights: Csr) -> np.ndarray:
        """Scores as [document, class]."""
        return self._classify(_project(weights, self._projection, self._device))


def _project(weights: Csr, projection: Array | None, device: Device) -> Csr:
    """Dense vectors, scaled to unit length. As full CSR rows, they suit every classifier."""
    if projection is None:
        return weights
    return rescale(dense_rows(device.multiply(weights, projection), device.xp), device)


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
        from termsieve.pipeline.representations import fit_projection

        projection = fit_projection(dataset, columns, matrix, recipe)
        matrix = _project(matrix, device.upload(projection), device)
    return Head(
        weighting, projection, fit_classifier(Problem(matrix, dataset.labels, recipe, device))
    )
