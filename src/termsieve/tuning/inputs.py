"""The columns that mark rows: with their group, or as train or test. They are not labels.

A sweep's data: the training and test rows as one source, with their groups and their split.
"""

import hashlib
import os
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from termsieve.backends.devices import Device
from termsieve.core.errors import TermsieveError
from termsieve.core.labels import join_spellings
from termsieve.core.options import Design, flag_of
from termsieve.io.arrow import on_host
from termsieve.io.files import Data, as_paths, expand
from termsieve.io.label_cells import WHOLE
from termsieve.io.reading import read_corpus
from termsieve.store.dataset import Dataset, count_corpus, labelled_dataset
from termsieve.store.sources import Part, Source, encoded_among
from termsieve.store.targets import LabelledTexts, is_missing, merge_labels, number_labels
from termsieve.text.settings import TextSettings

if TYPE_CHECKING:
    from termsieve.store.encoded import EncodedCorpus

_IS_TEST = dict.fromkeys(("train", "training", "dev", "val", "valid", "validation"), False)
_IS_TEST |= dict.fromkeys(("test", "testing"), True)


def read_marks(data: Data, option: str, column: str, how: dict[str, Any]) -> list[Any]:
    """Each row's value in the column that `option` names. `how` is how to read the file."""
    for path in (paths := expand(data)):
        if not (path.is_file() or path.is_dir()) or encoded_among([path]):
            raise TermsieveError(
                f"{flag_of(option)} needs a file with columns, and {path} is not one."
            )
    how = how | {"label_column": column, "label_separator": WHOLE}
    try:
        batches = read_corpus(paths, labelled=True, quiet=True, **how)
    except TermsieveError as error:
        raise TermsieveError(error.with_flags.replace("--label-column", flag_of(option))) from None
    return [value for batch in batches for value in batch.labels.to_pylist()]  # type: ignore[union-attr]


def number_marks(column: Any, name: str) -> tuple[list[Any], np.ndarray]:
    """The distinct values as typed, so that 01 is not 1, and each row's number. A blank is -1."""
    column, numbers = on_host(column), dict[Any, int]()
    if (
        isinstance(column, str)
        or not isinstance(column, Iterable)
        or getattr(column, "ndim", 1) > 1
    ):
        raise TermsieveError(f"Give {name} as a list or a column, with one value for each text.")
    values = column.to_pylist() if hasattr(column, "to_pylist") else column
    try:
        rows = [-1 if is_missing(v) else numbers.setdefault(v, len(numbers)) for v in values]
    except (TypeError, ValueError) as error:
        raise TermsieveError(
            f"The values of {name} must be strings or numbers: {error}."
        ) from error
    return list(numbers), np.array(rows, np.int32)


def marked_test(split: Any) -> np.ndarray:
    """Which rows are the test set's."""
    names, numbers = number_marks(split, "split")
    found = [str(name).strip().lower() for name in names] + [""] * bool((numbers < 0).any())
    if odd := [name for name in found if name not in _IS_TEST]:
        raise TermsieveError(
            f"A row's split is {odd[0]!r}. Mark each row train, dev or test, or give a sweep a "
            "column of other values as --group-column."
        )
    return np.array([_IS_TEST[name] for name in found], np.bool_)[numbers]


def without_test_rows(dataset: Dataset, is_test: np.ndarray | None) -> Dataset:
    """What the saved model learns from. `is_test` has a value for each row of the source."""
    if is_test is None or not is_test.any():
        return dataset
    training = dataset.take(np.flatnonzero(~is_test[dataset.rows]))
    if len(training.classes) < 2:
        raise TermsieveError(
            "The labelled rows for training have fewer than two classes. Check DATA and "
            "--split-column."
        )
    return training


@dataclass
class Inputs:
    name: str
    sources: list[Source]  # DATA, then any test set
    labels: Any  # for all of them, unless they bring their own
    groups: Any  # a value for each row of DATA, or None
    split: Any  # likewise
    paths: list[str] = field(default_factory=list)  # of DATA, as they were given
    digest: str = ""  # of the texts; this and `sizes` are known once they have been read
    sizes: list[int] = field(default_factory=list)

    @classmethod
    def of(
        cls, data: Any, labels: Any, groups: Any, split: Any, design: Design, how: dict[str, Any]
    ) -> "Inputs":
        if split is not None and design.test is not None:
            raise TermsieveError("test and split both name a test set. Leave out one.")
        if labels is None and hasattr(type(data), "refuse_texts"):  # an EncodedCorpus
            data = data.path
        if not (given := as_paths(data)):
            return cls._of_texts(data, labels, groups, split, design)
        if labels is not None or not (design.test is None or as_paths(design.test)):
            raise TermsieveError("With a file as data, give no labels, and a file as the test set.")
        paths = [data] if design.test is None else [data, design.test]
        sources = [Source.of_file(path, labelled=True, **how) for path in paths]
        for source in sources[1:]:
            if not source.encoded:  # a wrong test file should fail before DATA is counted
                next(source.parts(), None)
        if design.group_column:
            groups = read_marks(data, "group_column", design.group_column, how)
        if design.split_column:
            split = read_marks(data, "split_column", design.split_column, how)
        name = Path(given[0]).absolute().name + " and more" * (len(given) > 1)
        return cls(name, sources, None, groups, split, given)

    @classmethod
    def _of_texts(
        cls, texts: Any, labels: Any, groups: Any, split: Any, design: Design
    ) -> "Inputs":
        if labels is None or design.group_column or design.split_column:
            raise TermsieveError(
                "Texts have no columns. Give their labels, and any groups= or split=, as lists."
            )
        sources = [Source.of_texts(texts)]
        if design.test is not None:
            if not isinstance(design.test, tuple) or len(design.test) != 2:
                raise TermsieveError("With texts as data, give test=(texts, labels).")
            sources.append(Source.of_texts(design.test[0]))
            labels = _listed(labels, sources[0]) + _listed(design.test[1], sources[1])
        return cls("texts", sources, labels, groups, split)

    @property
    def source(self) -> Source:
        first, n_bytes = self.sources[0], sum(source.n_bytes for source in self.sources)
        return Source(self._parts, n_bytes, columns=first.columns, advice=first.advice)

    @property
    def encoded(self) -> "EncodedCorpus | None":
        """The corpus, if it is encoded and has all the rows."""
        return self.sources[0].encoded if len(self.sources) == 1 else None

    @property
    def first_corpus(self) -> "EncodedCorpus | None":
        return next((source.encoded for source in self.sources if source.encoded), None)

    def settle(self, settings: TextSettings) -> TextSettings:
        """What is left at its default is as an encoded corpus has it."""
        return self.first_corpus.settle(settings) if self.first_corpus else settings

    def count(self, settings: TextSettings, device: Device) -> Dataset:
        if not self.first_corpus:
            return count_corpus(self.source, settings, device, self.labels, lambda: self.sizes[0])
        if not self.digest:
            self._identify_each()
        if self.encoded:
            return count_corpus(self.sources[0], settings, device, self.labels)
        from termsieve.store.dataset import count_on_host, device_holding
        from termsieve.store.shards import join_on_disk

        settings, each = self.settle(settings), [LabelledTexts(one) for one in self.sources]
        counts, vocabulary = join_on_disk(count_on_host(one, settings, device) for one in each)
        own = [(names.tolist(), numbers) for names, numbers in (one.numbered() for one in each)]
        labels = merge_labels(own) if self.labels is None else number_labels(self.labels)
        labels = join_spellings(*labels, trim=self.labels is None, n_deciding=self.sizes[0])
        device = device_holding(counts, device)
        counts = counts.moved(device.upload)
        return labelled_dataset(counts, vocabulary, labels, settings, device, self.source)

    def _identify_each(self) -> None:
        """Set the digest and the sizes where not every source has texts to read."""
        for source in self.sources:
            alone = Inputs(self.name, [source], None, None, None)
            if corpus := source.encoded:
                alone.digest, alone.sizes = corpus.digest, [len(corpus)]
            else:
                deque(alone._parts(), maxlen=0)
            self.digest, self.sizes = self.digest + alone.digest, self.sizes + alone.sizes

    def _parts(self) -> Iterator[Part]:
        content, lengths, sizes = hashlib.sha256(), hashlib.sha256(), [0] * len(self.sources)
        for i, source in enumerate(self.sources):
            for texts, labels in source.parts():
                content.update(texts.data[texts.offsets[0] : texts.offsets[-1]].data)
                lengths.update(np.diff(texts.offsets).data)
                sizes[i] += texts.n_texts
                yield texts, labels
        digest = content.hexdigest() + lengths.hexdigest()
        if self.digest not in ("", digest):
            raise TermsieveError(f"{self.name} changed during the sweep. Run the command again.")
        self.digest, self.sizes = digest, sizes

    def test_rows(self) -> np.ndarray:
        """Which rows are the test set's."""
        if self.split is None:
            return np.arange(sum(self.sizes)) >= self.sizes[0]
        return self._for_each_text(marked_test(self.split), "split")

    def group_numbers(self) -> np.ndarray:
        """Each row's group, or -1."""
        numbers = self._for_each_text(number_marks(self.groups, "groups")[1], "groups")
        return np.pad(numbers, (0, sum(self.sizes[1:])), constant_values=-1)

    def _for_each_text(self, values: np.ndarray, name: str) -> np.ndarray:
        if len(values) != self.sizes[0]:
            raise TermsieveError(
                f"There are {self.sizes[0]:,} texts, but {name} has {len(values):,} values."
            )
        return values


def is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def _listed(labels: Any, source: Source) -> list[Any]:
    classes, numbers = number_labels(labels)
    if len(numbers) != (n_texts := sum(texts.n_texts for texts in source.texts())):
        raise TermsieveError(f"There are {n_texts:,} texts but {len(numbers):,} labels.")
    return np.fromiter([*classes.tolist(), None], object)[numbers].tolist()
