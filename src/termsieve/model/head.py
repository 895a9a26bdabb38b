"""The part of a model that comes after counting: weights, representation and classifier."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from termsieve import memory
from termsieve.classifiers.base import Classifier, rescale
from termsieve.devices.base import Device
from termsieve.devices.matrices import Array, Csr, Weighting, dense_rows

_TIE_BREAK = 1e-9  # below what float32 coefficients can tell apart
_BLOCK_SCORES = 1 << 23


@dataclass(frozen=True)
class Head:
    weighting: Weighting
    projection: np.ndarray | None  # float32 [term, dimension], and a last row of zeros
    classifier: Classifier
    precedence: np.ndarray  # int32, by class: of those with equal scores, the highest wins


class PlacedHead:
    """A head with its arrays on a device."""

    def __init__(self, head: Head, device: Device) -> None:
        self._device = device
        self._weighting = head.weighting.moved(device.upload)
        self._projection = None if head.projection is None else device.upload(head.projection)
        self._classify = head.classifier.on(device)
        self._tie_break = head.precedence * (_TIE_BREAK / len(head.precedence))

    def weigh(self, counts: Csr) -> Csr:
        return self._device.weigh(counts, self._weighting)

    def classify(self, weights: Csr) -> np.ndarray:
        """Scores as [document, class]. Ties are broken in the scores, so every reader agrees."""
        scores = self._classify(project(weights, self._projection, self._device))
        scores += self._tie_break
        return scores

    def classify_in_blocks(self, weights: Csr) -> Iterator[tuple[slice, np.ndarray]]:
        """Runs of rows with their scores, for a caller that need not hold them all."""
        step = rows_per_block(len(self._tie_break))
        for start in range(0, weights.n_docs, step):
            stop = min(start + step, weights.n_docs)
            yield slice(start, stop), self.classify(weights.rows(start, stop))


def rows_per_block(n_classes: int) -> int:
    """How many texts are scored at a time."""
    return max(1, min(_BLOCK_SCORES, memory.budget().cap // 256) // n_classes)


def project(weights: Csr, projection: Array | None, device: Device) -> Csr:
    """Dense vectors, scaled to unit length. As full CSR rows, they suit every classifier."""
    if projection is None:
        return weights
    return rescale(dense_rows(device.multiply(weights, projection), device.xp), device)
