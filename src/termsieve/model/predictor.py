"""The part of a model that comes after counting: weights, representation and classifier.

A fitted pipeline, from texts to labels.
"""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from termsieve.backends.devices import Device, get_device
from termsieve.classifiers.base import Classifier, rescale
from termsieve.core import cluster, memory
from termsieve.core.matrices import Array, Csr, Weighting, dense_rows
from termsieve.core.texts import Texts
from termsieve.io.arrow import from_strings
from termsieve.io.columns import ColumnNames
from termsieve.model.calibration import Calibration
from termsieve.model.predictions import Predictions, require_calibration
from termsieve.store.sources import Source
from termsieve.text.counting import Batches, KnownTerms, counted_rows
from termsieve.text.settings import TextSettings
from termsieve.text.vocabulary import Terms

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_TIE_BREAK = 1e-9  # below what float32 coefficients can tell apart
_BLOCK_SCORES = 1 << 23


@dataclass(frozen=True)
class Head:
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


_STEP_BYTES = {"cpu": 16 << 20, "gpu": 256 << 20}  # of text, labelled at a time
_FEW_TEXTS = 16  # up to here, setting up for files and clusters would take longer than the work


class OnDevice(NamedTuple):
    """A model made ready on one device."""

    device: Device
    counter: KnownTerms
    head: HeadOnDevice


@dataclass(eq=False, repr=False)
class Model:
    """What `termsieve.load` returns. Texts are a list, or a NumPy, pandas or Arrow column."""

    settings: TextSettings
    terms: Terms  # in the order of their bytes
    head: Head
    classes: np.ndarray
    calibration: Calibration | None
    least_known: float  # a text with a smaller share of known terms is marked for review
    columns: ColumnNames | None  # those that it was trained on, if they were a file's
    facts: dict[str, Any]  # how it was trained
    device: str = "auto"
    _placed: dict[Device, OnDevice] = field(default_factory=dict, init=False)

    def predict(self, texts: Any) -> np.ndarray:
        """A label for each text."""
        if isinstance(texts, list) and len(texts) <= _FEW_TEXTS:
            few = from_strings(texts)
            _, counter, head = self.place(len(few.data))
            return self.classes[head.classify(head.weigh(counter.count([few]))).argmax(axis=1)]
        return np.concatenate([step.labels for step in self._steps_of(texts)])

    def predict_proba(self, texts: Any) -> np.ndarray:
        """Probabilities as [text, class]. The model must have been trained with `calibrate`."""
        require_calibration(self.calibration)
        return np.concatenate([step.probabilities for step in self._steps_of(texts)])

    def predict_table(
        self, texts: Any, *, top: int | None = None, min_confidence: float | None = None
    ) -> pa.Table:
        """The table that `termsieve predict` writes, with its `review` column."""
        tables = (
            step.table(top=top, min_confidence=min_confidence) for step in self._steps_of(texts)
        )
        return pa.concat_tables(tables)

    def evaluate(self, texts: Any, labels: Any) -> dict[str, Any]:
        """The figures of `termsieve evaluate --json`."""
        from termsieve.model.evaluation import evaluate

        return evaluate(self, Source.of_texts(texts), labels)

    def explain(self, text: str, label: Any = None) -> pa.Table:
        """The text's terms, from most for `label` (or the predicted one) to most against."""
        from termsieve.model.inspection import explain

        return explain(self, text, label).table

    def vectorize(self, texts: Any) -> "csr_array":
        """The weighted matrix, with a column for each of `terms.names()`."""
        from termsieve.model.inspection import weighted_matrix

        source = Source.of_texts(texts)
        return weighted_matrix(self, source.texts(), source.n_bytes)

    def save(self, path: str | os.PathLike[str]) -> None:
        from termsieve.model.storage import save

        save(self, path)

    def assess(self, texts: Any) -> Predictions:
        """Scores, labels and confidence, from one pass over the texts."""
        return Predictions.joined(list(self._steps_of(texts)))

    def _steps_of(self, texts: Any) -> Iterator[Predictions]:
        source = Source.of_texts(texts)
        device = self.place(source.n_bytes).device
        on_gpu = source.gpu_parts and self.settings.segmented and not cluster.current()
        if on_gpu and device.name == "gpu":  # a cuDF column that needs no cleaning stays there
            return self.assess_in_steps((t for t, _ in source.parts_for(device)), source.n_bytes)
        return self.assess_in_steps(source.texts(), source.n_bytes)

    def assess_in_steps(self, batches: Iterable[Texts], n_bytes: int) -> Iterator[Predictions]:
        """The same in constant memory, for about `n_bytes` of text. There is at least one step."""
        most_bytes = _STEP_BYTES[self.place(n_bytes).device.name]
        steps = _steps(batches, most_bytes, rows_per_block(len(self.classes)))
        if workers := cluster.current():
            return workers.map(_assess_step, lambda: (self, n_bytes), steps)
        return (_assess_step((self, n_bytes), step) for step in steps)

    def place(self, n_bytes: int) -> OnDevice:
        """The model on the device that suits so much text."""
        device = get_device(self.device, n_bytes)
        if device not in self._placed:
            counter = KnownTerms(self.terms, self.settings, device)
            self._placed[device] = OnDevice(device, counter, HeadOnDevice(self.head, device))
        return self._placed[device]

    def _assess(self, placed: OnDevice, batches: Iterable[Texts]) -> Predictions:
        device, counter, head = placed
        counts = counter.count(batches)
        scores = head.classify(head.weigh(counts))
        n_terms, n_known = map(device.download, (counts.lengths, counts.row_sums(device.xp)))
        return Predictions(
            self.classes, scores, self.calibration, self.least_known, n_terms, n_known
        )

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_placed": {}}

    def __repr__(self) -> str:
        return f"<termsieve model: {len(self.classes):,} classes, {len(self.terms):,} terms>"


def _steps(batches: Iterable[Texts], most_bytes: int, most_rows: int) -> Iterator[Iterable[Texts]]:
    if counted := counted_rows(batches):
        yield from map(Batches.of_rows, counted.split(most_bytes // 4, most_rows))
        return
    step: list[Texts] = []
    size = rows = 0
    for batch in batches:
        for part in (p for piece in batch.split(most_bytes) for p in piece.by_rows(most_rows)):
            if size >= most_bytes or rows + part.n_texts > most_rows:
                yield step
                step, size, rows = [], 0, 0
            step.append(part.trimmed())
            size, rows = size + part.stream_size, rows + part.n_texts
    yield step


def _assess_step(job: tuple[Model, int], step: Iterable[Texts]) -> Predictions:
    model, n_bytes = job
    return model._assess(model.place(n_bytes), step)
