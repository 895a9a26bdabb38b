"""What selection and weighting may look at: the training documents, and nothing else."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from termsieve.devices.base import Device
from termsieve.devices.matrices import ClassTables, Csr

Order = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Evidence:
    counts: Csr
    labels: np.ndarray  # int32; every class has a document
    tables: ClassTables
    device: Device
    order: Order = field(default=np.argsort)  # the positions that put columns in their tie order

    @classmethod
    def gather(
        cls, counts: Csr, labels: np.ndarray, device: Device, order: Order = np.argsort
    ) -> Self:
        tables = device.tabulate(counts, labels, int(labels.max(initial=0)) + 1)
        return cls(counts, labels, tables, device, order)

    @cached_property
    def doc_freq(self) -> np.ndarray:
        return self.device.download(self.tables.doc_freq)

    def tables_of(self, columns: np.ndarray) -> ClassTables:
        """The tables of these columns, on the device."""
        return self.tables.take(self.device.upload(columns), self.device.xp)

    def host_tables_of(self, columns: np.ndarray) -> ClassTables:
        return self.tables_of(columns).moved(self.device.download)

    def counts_of(self, columns: np.ndarray) -> Csr:
        return keep_columns(self.counts, columns, self.device)


def keep_columns(counts: Csr, columns: np.ndarray, device: Device, *, spend: bool = False) -> Csr:
    """The matrix of these columns, in this order."""
    column_of = np.full(counts.n_terms, -1, np.int32)
    column_of[columns] = np.arange(len(columns))
    return device.take_columns(counts, device.upload(column_of), len(columns), spend=spend)
