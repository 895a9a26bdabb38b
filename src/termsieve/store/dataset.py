"""A labelled corpus, segmented and counted: what selection and training start from."""

import logging
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np

from termsieve.backends.cpu.tables import add
from termsieve.backends.devices import Device, get_device
from termsieve.core import cluster, memory
from termsieve.core.errors import TermsieveError
from termsieve.core.matrices import ClassTables, Csr
from termsieve.core.targets import Targets, number_values
from termsieve.store.encoded import EncodedSource, Rows
from termsieve.store.sources import Source
from termsieve.text.counting import keep_features
from termsieve.text.settings import TextSettings
from termsieve.text.vocabulary import Vocabulary

log = logging.getLogger("termsieve")

_TERM_BYTES, _TEXT_BYTES = 80, 60  # that stay in memory for each, to tabulate, score and sort
_TASK_ENTRIES = 1 << 28  # 2 GB of counts, which any GPU holds
_SAMPLE_TERMS = 500
_WITHOUT_SPACES = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]")
_IS_TEST = dict.fromkeys(("train", "training", "dev", "val", "valid", "validation"), False)
_IS_TEST |= dict.fromkeys(("test", "testing"), True)


@dataclass(frozen=True)
class Dataset:
    counts: Csr
    targets: Targets  # every row has a label, and every class a row
    rows: np.ndarray  # each document's position in the source, from 0
    vocabulary: Vocabulary
    settings: TextSettings
    device: Device
    source: Source

    def take(self, docs: np.ndarray) -> "Dataset":
        """These documents alone. Classes left without one are dropped, and the rest renumbered."""
        counts = self.counts.take(self.device.upload(docs), self.device.xp)
        return replace(self, counts=counts, targets=self.targets.take(docs), rows=self.rows[docs])

    def with_features(self, features: str) -> "Dataset":
        """As if only these of its features had been counted. `lead` cannot be undone."""
        if (settings := replace(self.settings, features=features)) == self.settings:
            return self
        counts = keep_features(self.counts, self.vocabulary, settings, self.device)
        return replace(self, counts=counts, settings=settings)

    def order(self, columns: np.ndarray) -> np.ndarray:
        """The positions that put these columns in the order of their terms' bytes."""
        return self.vocabulary.spell(columns).order()

    def is_test(self) -> np.ndarray:
        """Which documents are marked as test rows, or come from a test set."""
        if (split := self.source.marks("split")) is None:
            return self.rows >= self.source.n_training
        names, numbers = number_values(split, "split")
        found = [str(name).strip().lower() for name in names] + [""] * bool((numbers < 0).any())
        if odd := [name for name in found if name not in _IS_TEST]:
            raise TermsieveError(
                f"A row's split is {odd[0]!r}. Mark each row train, dev or test, or give a sweep a "
                "column of other values as --group-column."
            )
        self.source.require_one_each(numbers, "values in split")
        return np.array([_IS_TEST[name] for name in found], np.bool_)[numbers[self.rows]]

    def without_test_rows(self) -> "Dataset":
        if not (is_test := self.is_test()).any():
            return self
        training = self.take(np.flatnonzero(~is_test))
        if training.targets.n_classes < 2:
            raise TermsieveError(
                "The labelled rows for training have fewer than two classes. Check DATA and "
                "--split-column."
            )
        return training

    def tabulate(self) -> ClassTables:
        """On a cluster, each worker maps a run of an encoded corpus, and the tables add up."""
        n_classes, workers = self.targets.n_classes, cluster.current()
        if not (workers and isinstance(self.source, EncodedSource)):
            return self.device.tabulate(self.counts, self.targets.labels, n_classes)
        whole, labels = self.source.whole, np.full(len(self.source), -1, np.int32)
        labels[self.rows] = self.targets.labels
        size = min(len(whole.stored.indices) // workers.n_workers + 1, _TASK_ENTRIES)
        tasks = ((rows, labels[rows.start : rows.stop]) for rows in whole.split(size, len(labels)))
        how = self.settings, self.device.name, n_classes
        parts = workers.map(_tabulate, lambda: how, tasks, ordered=False)
        return reduce(add, parts).moved(self.device.upload)

    def portable(self, *, with_texts: bool) -> Callable[[], "Dataset"]:
        """What makes the dataset again on a worker. An encoded corpus's counts do not travel."""
        left: dict[str, Any] = {"device": None}
        if isinstance(self.source, EncodedSource):
            left |= {"counts": None, "vocabulary": None}
        else:
            left["counts"] = self.counts.moved(self.device.download)
            left["source"] = self.source if with_texts else None
        return partial(_arrive, replace(self, **left), self.device.name)


def count_corpus(source: Source, settings: TextSettings, device: Device) -> Dataset:
    """Rows with no label, or with a weight of 0, are left out."""
    settings = source.settle(settings)
    counts, vocabulary, device = source.count(settings, device)
    targets = source.targets().with_spellings_joined(
        trim=not source.labels_are_given, n_deciding=source.n_training
    )
    rows = np.arange(len(targets))
    dataset = Dataset(counts, targets, rows, vocabulary, settings, device, source)
    if not (used := (targets.labels >= 0) & (targets.row_weights > 0)).all():
        dataset = dataset.take(rows[used])
    dataset.targets.require_learnable(source.advice)
    _require_memory(counts)
    report_rows(targets.labels < 0, "no label, and are left out")
    used[used] = device.download(dataset.counts.lengths) == 0
    report_rows(used, "no text, or no term in it")
    if not settings.segmented:
        _warn_of_uncut_scripts(dataset)
    return dataset


def _require_memory(counts: Csr) -> None:
    need = _TERM_BYTES * counts.n_terms + _TEXT_BYTES * counts.n_docs
    if need > (room := memory.budget().training_bytes):
        enough = memory.cap_for(lambda budget: budget.training_bytes >= need)
        raise TermsieveError(
            f"{counts.n_docs:,} texts with {counts.n_terms:,} distinct terms need about "
            f"{need / 1e9:,.2f} GB, and have {room / 1e9:,.2f} GB. Use --memory {enough} if there "
            "is that much, or else fewer texts or --features."
        )


def _warn_of_uncut_scripts(dataset: Dataset) -> None:
    """By a sample of the terms, as they occur."""
    indices = dataset.counts.indices
    columns = dataset.device.download(indices[:: len(indices) // _SAMPLE_TERMS + 1].copy())
    letters = "".join(dataset.vocabulary.spell(columns).to_arrow().to_pylist())
    if 2 * len(_WITHOUT_SPACES.findall(letters)) > len(letters):
        log.warning(
            "Most of the text is Thai, Lao, Khmer or Burmese, which termsieve cannot cut into "
            "words, so each phrase is one term. Put spaces between the words with a segmenter for "
            "that language, and give --segmented."
        )


def report_rows(affected: np.ndarray, trouble: str) -> None:
    if len(rows := np.flatnonzero(affected) + 1):
        first = ", ".join(map(str, rows[:3].tolist())) + ", ..." * (len(rows) > 3)
        log.warning(
            "%s of %s rows have %s (row %s).",
            f"{len(rows):,}",
            f"{len(affected):,}",
            trouble,
            first,
        )


def _tabulate(how: tuple[TextSettings, str, int], task: tuple[Rows, np.ndarray]) -> ClassTables:
    (settings, name, n_classes), (rows, labels) = how, task
    device = get_device(name)
    return device.tabulate(rows.counts_for(settings, device), labels, n_classes).moved(
        device.download
    )


def _arrive(dataset: Dataset, name: str) -> Dataset:
    device, counts, vocabulary = get_device(name), dataset.counts, dataset.vocabulary
    if counts is None:
        counts, vocabulary = dataset.source.count_on_host(dataset.settings, device)
        counts = counts.take(dataset.rows) if len(dataset.rows) < counts.n_docs else counts
    return replace(
        dataset, counts=counts.moved(device.upload), vocabulary=vocabulary, device=device
    )
