"""A fitted pipeline, and its way from texts to scores on either device."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from termsieve.backends.devices import Device, get_device
from termsieve.classifiers.base import Classifier, rescale
from termsieve.core import cluster, memory
from termsieve.core.matrices import Array, Csr, Weighting, dense_rows
from termsieve.io.columns import ColumnNames
from termsieve.model.calibration import Calibration
from termsieve.model.predictions import Predictions
from termsieve.store.sources import Chunk, Source
from termsieve.text.counting import KnownTerms
from termsieve.text.settings import TextSettings
from termsieve.text.vocabulary import Terms

_TIE_BREAK = 1e-9  # below what float32 coefficients can tell apart
_BLOCK_SCORES = 1 << 23
_STEP_BYTES = {"cpu": 16 << 20, "gpu": 256 << 20}  # of text, labelled at a time


@dataclass(frozen=True)
class Head:
    """What comes after counting: weights, representation and classifier."""

    weighting: Weighting
    projection: np.ndarray | None  # float32 [term, dimension], and a last row of zeros
    classifier: Classifier
    precedence: np.ndarray  # int32, by class: of those with equal scores, the highest wins


class HeadOnDevice:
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


def rows_per_block(n_classes: int) -> int:
    """How many texts are scored at a time."""
    return max(1, min(_BLOCK_SCORES, memory.budget().cap // 256) // n_classes)


def project(weights: Csr, projection: Array | None, device: Device) -> Csr:
    """Dense vectors, scaled to unit length. As full CSR rows, they suit every classifier."""
    if projection is None:
        return weights
    return rescale(dense_rows(device.multiply(weights, projection), device.xp), device)


class OnDevice(NamedTuple):
    counter: KnownTerms
    head: HeadOnDevice

    @property
    def device(self) -> Device:
        return self.counter.device


@dataclass(eq=False, repr=False)
class Predictor:
    """All that a model file holds. `Model` adds what users call."""

    settings: TextSettings
    terms: Terms  # in the order of their bytes
    head: Head
    classes: np.ndarray
    calibration: Calibration | None
    least_known: float  # a text with a smaller share of known terms is marked for review
    columns: ColumnNames | None  # those that it was trained on, if they were a file's
    facts: dict[str, Any]  # how it was trained
    device: str = "auto"
    _on_devices: dict[Device, OnDevice] = field(default_factory=dict, init=False)

    def on_device(self, n_bytes: int) -> OnDevice:
        """Made ready on the device that suits so much text."""
        device = get_device(self.device, n_bytes)
        if device not in self._on_devices:
            counter = KnownTerms(self.terms, self.settings, device)
            self._on_devices[device] = OnDevice(counter, HeadOnDevice(self.head, device))
        return self._on_devices[device]

    def predict_in_steps(self, source: Source) -> Iterator[Predictions]:
        """In constant memory, and on a cluster if one is in use. There is at least one step."""
        counter, job = self.on_device(source.n_bytes).counter, (self, source.n_bytes)
        limits = _STEP_BYTES[counter.device.name], rows_per_block(len(self.classes))
        chunks = source.chunks(counter, *limits)
        if workers := cluster.current():
            steps = workers.map(_predict, lambda: job, chunks)
            return (replace(step, classes=self.classes) for step in steps)
        return (_predict(job, chunk) for chunk in chunks)

    def count(self, source: Source) -> Csr:
        """The counts of the model's terms in all of a source, on the device."""
        counter = self.on_device(source.n_bytes).counter
        [chunk] = source.chunks(counter)
        return chunk.count(counter)


def _predict(job: tuple[Predictor, int], chunk: Chunk) -> Predictions:
    model, n_bytes = job
    counter, head = model.on_device(n_bytes)
    counts, device = chunk.count(counter), counter.device
    scores = head.classify(head.weigh(counts))
    n_terms, n_known = map(device.download, (counts.lengths, counts.row_sums(device.xp)))
    return Predictions(
        model.classes, scores, model.calibration, model.least_known, n_terms, n_known
    )
