"""Counts and tables for a corpus that is large, encoded, or spread over a cluster."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial, reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from termsieve import cluster
from termsieve.devices import get_device, gpu_holds
from termsieve.devices.base import Device
from termsieve.devices.cpu.tables import add
from termsieve.devices.matrices import ClassTables, Csr
from termsieve.devices.text_format import Texts
from termsieve.scale.encoded import Rows
from termsieve.scale.shards import count_to_disk
from termsieve.text.batches import Batches, counted_rows
from termsieve.text.counting import count_all
from termsieve.text.settings import TextSettings
from termsieve.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from termsieve.dataset.counted import Dataset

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
