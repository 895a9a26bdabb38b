"""Texts to an encoded corpus: segment and count once."""

import logging
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from termsieve.backends.devices import get_device
from termsieve.core import cluster, memory
from termsieve.core.errors import TermsieveError
from termsieve.core.labels import LabelSet
from termsieve.core.options import EncodeOptions
from termsieve.core.targets import Targets, as_weights
from termsieve.core.texts import Texts
from termsieve.io.files import Data, expand
from termsieve.store.encoded import EncodedCorpus
from termsieve.store.layout import Manifest, stamp_of
from termsieve.store.opening import encoded_among, open_corpus
from termsieve.store.shards import count_shards, hash_texts
from termsieve.store.sources import FileSource, Source, targets_of_cells
from termsieve.store.writer import Writer
from termsieve.text.settings import text_settings

log = logging.getLogger("termsieve")

Inputs = Sequence[tuple[Path | None, Source]]


def open_inputs(data: Data, output: Path, how: dict[str, Any]) -> Inputs:
    """Each file by itself, so that the corpus can say where a row came from.

    A corpus that is added to goes on with its own columns, unless others are chosen.
    """
    for path in (paths := expand(data)):
        if path.resolve() in (output.resolve(), *output.resolve().parents):
            raise TermsieveError(f"The output {output} overlaps the input {path}. Name another.")
    if encoded := encoded_among(paths):
        EncodedCorpus(encoded).refuse_texts()
    own = Manifest.read(output).columns if encoded_among([output]) else None
    corpus = open_corpus(paths, labelled=None, trained_on=own, **how)
    return [(one.files[0].path, FileSource(one)) for one in corpus.each_file()]


def write_corpus(
    inputs: Inputs,
    folder: Path,
    options: EncodeOptions,
    labels: Any = None,
    sample_weight: Any = None,
) -> int:
    """Encode the inputs, and return their number of rows."""
    settings, n_bytes = text_settings(options.check()), sum(s.n_bytes for _, s in inputs)
    next(inputs[0][1].parts(), None)  # a wrong input should fail before the folder is made
    if cluster.current():
        device: str = options.device  # each worker takes what it has
    else:
        chosen = get_device(options.device, n_bytes)
        log.info("Device: %s. Counts: %s.", chosen.describe(), chosen.engine)
        device = chosen.name
    with ExitStack() as stack:
        writer = Writer(folder, settings, stack)
        memory.budget().near = folder
        while True:
            rows = _Rows(inputs, labels, writer, folder)
            try:
                _append_new(rows, writer, device)
                break
            except _OtherInputError as error:
                if not writer.give_up_from(error.row):
                    raise TermsieveError(
                        f"{folder} was encoded from other input: row {error.row + 1:,} differs. "
                        "Give the same files first, with the same options, or name another folder."
                    ) from None
        if (
            weights := _row_weights(inputs, sample_weight, rows.n_read)
        ) is None and writer.manifest.weights is not None:
            raise TermsieveError(
                f"{folder} has row weights, which would be lost. Give the weights again, "
                "or name another folder."
            )
        columns = inputs[0][1].columns()
        writer.finish(
            weights,
            classes=rows.classes,
            inputs=rows.origins,
            n_bytes=rows.n_bytes,
            columns=columns,
        )
    return rows.n_read


def _row_weights(inputs: Inputs, given: Any, n_rows: int) -> np.ndarray | None:
    if given is None:
        if inputs[0][1].marks("sample_weight") is None:
            return None
        given = [cell for _, source in inputs for cell in source.marks("sample_weight")]
    if len(weights := as_weights(given)) != n_rows:
        raise TermsieveError(f"There are {n_rows:,} texts but {len(weights):,} row weights.")
    return weights


def _append_new(rows: "_Rows", writer: Writer, device: str) -> None:
    settings, apart = writer.manifest.settings, writer.manifest.openings_apart
    for shard in count_shards(rows.new_texts(), settings, device, openings_apart=apart):
        writer.append(shard, rows.take_labels(shard.counts.n_docs))


def _stored(value: Any) -> Any:
    """A set of one label is stored as that label, whatever the rows around it have."""
    return min(value.labels) if isinstance(value, LabelSet) and len(value.labels) == 1 else value


class _OtherInputError(Exception):
    """A stored row is not the input's. This is known before any new row is given."""

    def __init__(self, row: int) -> None:
        self.row = row


class _Rows:
    """Reads the inputs. Rows that the corpus has are compared with it, and not counted again."""

    def __init__(self, inputs: Inputs, labels: Any, writer: Writer, folder: Path) -> None:
        self._inputs, self._stored, self._folder = inputs, writer.stored, folder
        self._number_of = {name: number for number, name in enumerate(writer.manifest.classes)}
        self._given = None if labels is None else self._renumber(Targets.of(labels))
        self._waiting: deque[np.ndarray] = deque()
        self.origins: list[dict[str, Any]] = []
        self.n_read = self.n_bytes = 0

    @property
    def classes(self) -> list[Any]:
        return list(self._number_of)

    def new_texts(self) -> Iterator[Texts]:
        if n_stored := len(self._stored["labels"]):
            log.info(
                "%s has %s rows. Comparing them with the input.", self._folder, f"{n_stored:,}"
            )
        for path, source in self._inputs:
            first, stamp = self.n_read, path and stamp_of(path)
            for texts, labels in source.parts():
                numbers = self._numbers(texts, labels)
                n_old = min(max(n_stored - self.n_read, 0), texts.n_texts)
                self._compare(Texts(texts.data, texts.offsets[: n_old + 1]), numbers[:n_old])
                self.n_read += texts.n_texts
                self.n_bytes += texts.stream_size
                self._waiting.append(numbers[n_old:])
                yield Texts(texts.data, texts.offsets[n_old:])
            name = str(path.absolute()) if path else ""
            self.origins.append({"path": name, "stamp": stamp, "rows": self.n_read - first})
        if self.n_read < n_stored:
            raise _OtherInputError(self.n_read)
        if self._given is not None and len(self._given) != self.n_read:
            raise TermsieveError(
                f"There are {self.n_read:,} texts but {len(self._given):,} labels."
            )

    def take_labels(self, n_rows: int) -> np.ndarray:
        """Those of the next rows that `new_texts` gave."""
        waiting = np.concatenate(self._waiting)
        self._waiting = deque([waiting[n_rows:]])
        return waiting[:n_rows]

    def _numbers(self, texts: Texts, labels: Any) -> np.ndarray:
        if self._given is not None:
            if len(self._given) < self.n_read + texts.n_texts:
                raise TermsieveError(f"There are more texts than the {len(self._given):,} labels.")
            return self._given[self.n_read : self.n_read + texts.n_texts]
        return self._renumber(targets_of_cells([] if labels is None else [labels], texts.n_texts))

    def _renumber(self, targets: Targets) -> np.ndarray:
        """Classes are numbered by their first rows, so a run that resumes numbers them alike."""
        names, numbers = list(map(_stored, targets.values())), targets.labels
        first_rows = np.full(len(names) + 1, len(numbers))
        if not all(name in self._number_of for name in names):
            np.minimum.at(first_rows, numbers, np.arange(len(numbers)))
            for number in first_rows[:-1].argsort():
                self._number_of.setdefault(names[number], len(self._number_of))
        return np.array([*map(self._number_of.get, names), -1], np.int32)[numbers]

    def _compare(self, texts: Texts, numbers: np.ndarray) -> None:
        rows = slice(self.n_read, self.n_read + texts.n_texts)
        same = hash_texts(texts) == self._stored["hashes"][rows]
        if not (same := same & (numbers == self._stored["labels"][rows])).all():
            raise _OtherInputError(self.n_read + int(same.argmin()))
