"""A labelled corpus, segmented and counted."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from termsieve import cluster, memory
from termsieve.dataset.labels import LabelledTexts, require_classes
from termsieve.dataset.source import Source
from termsieve.devices import gpu_holds
from termsieve.devices.base import Device
from termsieve.devices.matrices import Csr
from termsieve.devices.text_format import Texts
from termsieve.errors import TermsieveError
from termsieve.selection.evidence import Evidence
from termsieve.text.counting import count_all
from termsieve.text.settings import TextSettings
from termsieve.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from termsieve.scale.encoded import EncodedCorpus

log = logging.getLogger("termsieve")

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

    def evidence(self) -> Evidence:
        if self.encoded and (workers := cluster.current()):
            from termsieve.dataset.large import tabulate_on

            tables = tabulate_on(workers, self)
            return Evidence(self.counts, self.labels, tables, self.device, self.order)
        return Evidence.gather(self.counts, self.labels, self.device, self.order)


def count_corpus(
    source: Source, settings: TextSettings, device: Device, labels: Any = None
) -> Dataset:
    """Count a source that has labels of its own, or one with `labels` given beside it.

    Texts without a label are left out, with a warning.
    """
    texts = LabelledTexts(source, labels)
    fits = gpu_holds if device.name == "gpu" else memory.fits
    if source.encoded:
        settings = source.encoded.settle(settings)
    if source.encoded or cluster.current() or not fits(_COUNTING_BYTES * source.n_bytes):
        from termsieve.dataset.large import count_on_host, device_holding

        counts, vocabulary = count_on_host(texts, settings, device)
        device = device_holding(counts, device)
        counts = counts.moved(device.upload)
    else:
        counts, vocabulary = count_all(texts, settings, device)
    return labelled_dataset(counts, vocabulary, texts.numbered(), settings, device, source)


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
    require_classes(classes, len(labelled))
    _require_room(counts)
    rows = np.arange(len(numbers))
    dataset = Dataset(
        counts, numbers, classes, rows, vocabulary, settings, device, source.texts, source.encoded
    )
    if len(labelled) < len(rows):
        report_rows(numbers < 0, "no label, and are left out")
        dataset = dataset.take(labelled)
    empty = np.zeros(len(rows), np.bool_)
    empty[labelled] = device.download(dataset.counts.lengths) == 0
    report_rows(empty, "no text, or no term in it")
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
