"""The part of a model that comes after counting: weights, representation and classifier."""

from dataclasses import dataclass

import numpy as np

from termsieve.classifiers.base import Classifier, rescale
from termsieve.devices.base import Device
from termsieve.devices.matrices import Array, Csr, Weighting, dense_rows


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
        return self._classify(project(weights, self._projection, self._device))


def project(weights: Csr, projection: Array | None, device: Device) -> Csr:
    """Dense vectors, scaled to unit length. As full CSR rows, they suit every classifier."""
    if projection is None:
        return weights
    return rescale(dense_rows(device.multiply(weights, projection), device.xp), device)
