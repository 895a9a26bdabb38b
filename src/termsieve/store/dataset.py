"""A labelled corpus, segmented and counted.

Counts and tables for a corpus that is large, encoded, or spread over a cluster.
"""

import logging
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from termsieve.backends.cpu.tables import add
from termsieve.backends.devices import Device, get_device, gpu_holds
from termsieve.core import cluster, memory
from termsieve.core.errors import TermsieveError
from termsieve.core.labels import join_spellings
from termsieve.core.matrices import ClassTables, Csr
from termsieve.core.texts import Texts
from termsieve.features.scoring import TermStatistics
from termsieve.io.columns import ColumnNames
from termsieve.store.encoded import Rows
from termsieve.store.shards import count_to_disk
from termsieve.store.sources import Source
from termsieve.store.targets import LabelledTexts, require_classes
from termsieve.text.counting import Batches, count_all, counted_rows
from termsieve.text.settings import TextSettings
from termsieve.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from termsieve.store.encoded import EncodedCorpus

log = logging.getLogger("termsieve")

_SAMPLE_TERMS = 500
_WITHOUT_SPACES = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]")
_COUNTING_BYTES = 4  # of memory for a byte of text, with words and characters
_TERM_BYTES, _TEXT_BYTES = 80, 60  # that stay in memory for each, to tabulate, score and sort


@dataclass(frozen=True)
class Dataset:
    counts: Csr
    labels: np.ndarray  # int32 positions in `classes`, each of which has a document
    classes: np.ndarray
    rows: np.ndarray  # each document's position in the source, from 0
    vocabulary: Vocabulary
    settings: TextSettings
    device: Device
    texts: Callable[[], Iterator[Texts]]  # reads all the source's texts again
    encoded: "EncodedCorpus | None" = None  # the source, if workers can map it
    columns: ColumnNames | None = None  # of the file that it was read from

    def take(self, docs: np.ndarray) -> "Dataset":
        """These documents alone. Classes left without one are dropped, and the rest renumbered."""
        present, labels = np.unique(self.labels[docs], return_inverse=True)
        return replace(
            self,
            counts=self.counts.take(self.device.upload(docs), self.device.xp),
            labels=labels.astype(np.int32),
            classes=self.classes[present],
            rows=self.rows[docs],
        )

    def order(self, columns: np.ndarray) -> np.ndarray:
        """The positions that put these columns in the order of their terms' bytes."""
        return self.vocabulary.spell(columns).order()

    def evidence(self) -> TermStatistics:
        if self.encoded and (workers := cluster.current()):
            tables = tabulate_on(workers, self)
            return TermStatistics(self.counts, self.labels, tables, self.device, self.order)
        return TermStatistics.gather(self.counts, self.labels, self.device, self.order)


def count_corpus(
    source: Source,
    settings: TextSettings,
    device: Device,
    labels: Any = None,
    n_training: Callable[[], int] | None = None,
) -> Dataset:
    """Count a source that has labels of its own, or one with `labels` given beside it.

    Texts without a label are left out, with a warning. Where a test set follows, `n_training`
    says after the reading how many rows come before it.
    """
    texts = LabelledTexts(source, labels)
    fits = gpu_holds if device.name == "gpu" else memory.fits
    if source.encoded:
        settings = source.encoded.settle(settings)
    if source.encoded or cluster.current() or not fits(_COUNTING_BYTES * source.n_bytes):
        counts, vocabulary = count_on_host(texts, settings, device)
        device = device_holding(counts, device)
        counts = counts.moved(device.upload)
    else:
        counts, vocabulary = count_all(texts, settings, device)
    n_deciding = n_training() if n_training else None
    labels = join_spellings(*texts.numbered(), trim=labels is None, n_deciding=n_deciding)
    return labelled_dataset(counts, vocabulary, labels, settings, device, source)


def labelled_dataset(
    counts: Csr,
    vocabulary: Vocabulary,
    labels: tuple[np.ndarray, np.ndarray],
    settings: TextSettings,
    device: Device,
    source: Source,
) -> Dataset:
    """The rows that have a label. `labels` is the classes, and each row's number or -1."""
    classes, numbers = labels
    labelled = np.flatnonzero(numbers >= 0)
    require_classes(classes, numbers[labelled], source.advice)
    _require_room(counts)
    rows = np.arange(len(numbers))
    dataset = Dataset(
        counts,
        numbers,
        classes,
        rows,
        vocabulary,
        settings,
        device,
        source.texts,
        source.encoded,
        source.columns(),
    )
    if len(labelled) < len(rows):
        report_rows(numbers < 0, "no label, and are left out")
        dataset = dataset.take(labelled)
    empty = np.zeros(len(rows), np.bool_)
    empty[labelled] = device.download(dataset.counts.lengths) == 0
    report_rows(empty, "no text, or no term in it")
    if not settings.segmented:
        _warn_of_uncut_scripts(dataset)
    return dataset


def _require_room(counts: Csr) -> None:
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


_COPIES = 3  # the counts, their kept columns and weights, and room to work
_TASK_ENTRIES = 1 << 28  # 2 GB of counts, which any GPU holds


def count_on_host(
    texts: Iterable[Texts], settings: TextSettings, device: Device
) -> tuple[Csr, Vocabulary]:
    """Counted on `device` unless that has been done, and mapped from disk."""
    if counted_rows(texts):
        return count_all(texts, settings, get_device("cpu"))
    return count_to_disk(texts, settings, device.name)


def device_holding(counts: Csr, device: Device) -> Device:
    n_bytes = counts.indices.nbytes + counts.data.nbytes
    if device.name == "cpu" or gpu_holds(_COPIES * n_bytes):
        return device
    logging.getLogger("termsieve").warning(
        "The counts take %.1f GB, too much to train on this GPU. The CPU does the rest.",
        n_bytes / 1e9,
    )
    return get_device("cpu")


def tabulate_on(workers: cluster.Cluster, dataset: "Dataset") -> ClassTables:
    """Each worker maps a run of the encoded corpus's rows, and their tables are summed."""
    assert dataset.encoded
    whole, labels = dataset.encoded.whole(), np.full(len(dataset.encoded), -1, np.int32)
    labels[dataset.rows] = dataset.labels
    size = min(len(whole.stored.indices) // workers.n_workers + 1, _TASK_ENTRIES)
    tasks = ((rows, labels[rows.start : rows.stop]) for rows in whole.split(size, len(labels)))
    how = dataset.settings, dataset.device.name, len(dataset.classes)
    parts = workers.map(_tabulate, lambda: how, tasks, ordered=False)
    return reduce(add, parts).moved(dataset.device.upload)


def _tabulate(how: tuple[TextSettings, str, int], task: tuple[Rows, np.ndarray]) -> ClassTables:
    (settings, name, n_classes), (rows, labels) = how, task
    device = get_device(name)
    counts, _ = count_all(Batches.of_rows(rows), settings, device)
    return device.tabulate(counts, labels, n_classes).moved(device.download)


def portable(dataset: "Dataset", *, with_texts: bool) -> Callable[[], "Dataset"]:
    """What makes the dataset again on a worker. An encoded corpus's counts do not travel."""
    device = dataset.device
    left: dict[str, Any] = {"device": None, "texts": dataset.texts if with_texts else None}
    if dataset.encoded:
        left |= {"counts": None, "vocabulary": None}
    else:
        left["counts"] = dataset.counts.moved(device.download)
    return partial(_arrive, replace(dataset, **left), device.name)


def _arrive(dataset: "Dataset", name: str) -> "Dataset":
    device, counts, vocabulary = get_device(name), dataset.counts, dataset.vocabulary
    if corpus := dataset.encoded:
        rows = Batches.of_rows(corpus.whole())
        counts, vocabulary = count_all(rows, dataset.settings, get_device("cpu"))
        counts = counts.take(dataset.rows) if len(dataset.rows) < counts.n_docs else counts
    return replace(
        dataset, counts=counts.moved(device.upload), vocabulary=vocabulary, device=device
    )
