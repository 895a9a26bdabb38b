"""Labels as class numbers. A missing label is -1."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from termsieve.backends.devices import Device
from termsieve.core.errors import TermsieveError
from termsieve.core.labels import as_classes, label_text
from termsieve.core.texts import Texts
from termsieve.io.arrow import as_strings, compute, from_numpy, on_host, strings, to_numpy
from termsieve.store.sources import Source
from termsieve.text.counting import Batches

MAX_CLASSES = 100_000
_FEW_TEXTS, _MOST_ALONE = 10, 0.8  # a toy corpus may have one text a class
NO_LABELS = "There is no text with a label. Check the data and, for a file, --label-column."


class LabelledTexts:
    """Passes a source's texts on, and keeps its labels, unless they are given beside it."""

    def __init__(self, source: Source, labels: Any = None) -> None:
        self._source, self._n_texts = source, 0
        self._given = None if labels is None else number_labels(labels)
        self._batches: list[pa.Array] = []
        if source.encoded:
            self._n_texts = len(source.encoded)
            self._given = self._given or merge_labels([source.encoded.numbered_labels()])

    def __iter__(self) -> Iterator[Texts]:
        return self._source.texts() if self._source.encoded else Batches(self._read)

    def _read(self, gpu: Device | None) -> Iterator[Texts]:
        for texts, labels in self._source.parts_for(gpu):
            self._n_texts += texts.n_texts
            if labels is not None:
                self._batches.append(labels)
            yield texts

    @property
    def has_labels(self) -> bool:
        return bool(self._given and len(self._given[0])) or bool(self._batches)

    def numbered(self) -> tuple[np.ndarray, np.ndarray]:
        """The classes and each text's number, once all the texts have passed."""
        classes, numbers = self._given or number_batches(self._batches)
        if len(numbers) != self._n_texts:
            raise TermsieveError(f"There are {self._n_texts:,} texts but {len(numbers):,} labels.")
        return classes, numbers


def number_labels(labels: Any) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes and each label's number, for a list or any kind of column."""
    if isinstance(labels := on_host(labels), pa.Array | pa.ChunkedArray):
        labels = labels.to_pylist()
    if labels is None or isinstance(labels, str):
        raise TermsieveError("This requires y to be passed, but the target y is None or one label.")
    if getattr(labels, "ndim", 1) != 1:
        raise TermsieveError(f"Expected one label for each text, not the shape {labels.shape}.")
    if isinstance(labels, np.ndarray) and labels.dtype.kind in "biu":
        classes, numbers = np.unique(labels, return_inverse=True)
        return classes, numbers.astype(np.int32)
    if isinstance(labels, np.ndarray) and labels.dtype.kind in "mM":
        labels = list(labels)  # `tolist` would make integers of nanoseconds
    values = labels.tolist() if hasattr(labels, "tolist") else list(labels)
    try:
        names = sorted(label for label in set(values) if not is_missing(label))
    except TypeError as error:
        raise TermsieveError(
            f"Labels must be of one type that can be sorted, such as strings or numbers: {error}."
        ) from error
    number_of = {name: number for number, name in enumerate(names)}
    return as_classes(names), np.array([number_of.get(label, -1) for label in values], np.int32)


def number_batches(batches: list[pa.Array]) -> tuple[np.ndarray, np.ndarray]:
    """The same for Arrow strings, with no Python object for each."""
    if not batches:
        return as_classes([]), np.empty(0, np.int32)
    labels = pa.concat_arrays([as_strings(batch) for batch in batches])
    encoded = compute("dictionary_encode", labels, null_encoding="encode")
    classes, numbers = number_labels(encoded.dictionary)
    return classes, numbers[to_numpy(encoded.indices)]


def merge_labels(parts: list[tuple[list[Any], np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    """The same for runs of labels, each numbered by its own list of classes."""
    classes, places = number_labels([name for names, _ in parts for name in names])
    own = np.split(places, np.cumsum([len(names) for names, _ in parts[:-1]], dtype=np.int64))
    runs = [np.append(to, np.int32(-1))[part[1]] for to, part in zip(own, parts, strict=True)]
    return classes, np.concatenate(runs)


def label_column(classes: np.ndarray, numbers: np.ndarray) -> pa.Array:
    """The labels with these numbers, as an Arrow array of numbers, booleans or text."""
    texts = classes.dtype == object
    names = strings(list(map(label_text, classes))) if texts else from_numpy(classes)
    return compute("take", names, from_numpy(numbers))


def require_classes(
    classes: np.ndarray, numbers: np.ndarray, advice: Callable[[], str | None] = lambda: None
) -> None:
    """Refuse labels that nothing can be learnt from. `advice` may tell of a file's columns."""
    n_docs, n_alone = len(numbers), int((np.bincount(numbers) == 1).sum())
    found = f"There are {len(classes):,} classes for {n_docs:,} texts"
    if not len(classes):
        raise TermsieveError(NO_LABELS)
    if len(classes) == 1:
        raise TermsieveError(
            f"There is only one class, {classes.tolist()[0]!r}, in {n_docs:,} texts. Add texts of "
            "another class, or check --label-column."
        )
    if n_docs >= _FEW_TEXTS and n_alone >= _MOST_ALONE * n_docs:
        raise TermsieveError(
            f"{found}, so nearly every text has a class of its own. Texts must share labels. "
            + (advice() or "Check that the labels are no ids or texts.")
        )
    if len(classes) > MAX_CLASSES:
        raise TermsieveError(f"{found}. The limit is {MAX_CLASSES:,}. Check --label-column.")


def is_missing(label: Any) -> bool:
    if isinstance(label, str):
        return not label.strip()
    return label is None or type(label).__name__ == "NAType" or label != label
