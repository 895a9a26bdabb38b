"""The model as users call it."""

import io
import os
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np
import pyarrow as pa

from termsieve.core.errors import require_choice
from termsieve.core.options import DEVICES
from termsieve.io.arrow import from_strings
from termsieve.model import evaluation, inspection, storage
from termsieve.model.predictions import Predictions, decide, require_calibration
from termsieve.model.predictor import Predictor
from termsieve.store.opening import open_texts

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_FEW_TEXTS = 16  # up to here, setting up for files and clusters would take longer than the work


class Model(Predictor):
    """What `train` and `load` return. Texts are a list, or a NumPy, pandas or Arrow column."""

    def predict(self, texts: Any) -> np.ndarray:
        """A label for each text."""
        if isinstance(texts, list) and len(texts) <= _FEW_TEXTS:
            few = from_strings(texts)
            counter, head = self.on_device(len(few.data))
            return self.classes[decide(head.classify(head.weigh(counter.count([few]))))]
        return np.concatenate([step.labels for step in self.predict_in_steps(open_texts(texts))])

    def predict_proba(self, texts: Any) -> np.ndarray:
        """Probabilities as [text, class]. The model must have been trained with `calibrate`."""
        require_calibration(self.calibration)
        steps = self.predict_in_steps(open_texts(texts))
        return np.concatenate([step.probabilities for step in steps])

    def predict_table(
        self, texts: Any, *, top: int | None = None, min_confidence: float | None = None
    ) -> pa.Table:
        """The table that `termsieve predict` writes, with its `review` column."""
        steps = self.predict_in_steps(open_texts(texts))
        return pa.concat_tables(s.table(top=top, min_confidence=min_confidence) for s in steps)

    def assess(self, texts: Any) -> Predictions:
        """Scores, labels and confidence, from one pass over the texts."""
        return Predictions.joined(list(self.predict_in_steps(open_texts(texts))))

    def evaluate(self, texts: Any, labels: Any) -> dict[str, Any]:
        """The figures of `termsieve evaluate --json`."""
        return evaluation.find_outcomes(self, open_texts(texts, labels)).figures()

    def explain(self, text: str, label: Any = None) -> pa.Table:
        """The text's terms, from most for `label` (or the predicted one) to most against."""
        return inspection.explain(self, text, label).table

    def vectorize(self, texts: Any) -> "csr_array":
        """The weighted matrix, with a column for each of `terms.names()`."""
        return inspection.weighted_matrix(self, open_texts(texts))

    def save(self, path: str | os.PathLike[str] | BinaryIO) -> None:
        """Write the model file, to a path or to a binary file object."""
        storage.write(self, path)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the model file and names only `termsieve.load`, so it stays readable."""
        self.save(file := io.BytesIO())
        return load, (io.BytesIO(file.getvalue()),), {"device": self.device}

    def __repr__(self) -> str:
        return f"<termsieve model: {len(self.classes):,} classes, {len(self.terms):,} terms>"


def load(path: str | os.PathLike[str] | BinaryIO, *, device: str = "auto") -> Model:
    """Read a model that `train` or `save` wrote. `device` is where it will predict."""
    require_choice("device", device, DEVICES)
    return Model(**storage.read(path), device=device)


load.__module__ = "termsieve"  # the name that a pickle keeps
