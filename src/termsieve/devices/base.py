"""What a device must do. Everything else is written once, above this line."""

from collections.abc import Iterable
from typing import Any, Protocol

import numpy as np

from termsieve.devices.formula import Formula
from termsieve.devices.matrices import Array, ClassTables, Csr, Weighting
from termsieve.devices.text_format import TextRules, Texts


class Counter(Protocol):
    keys: np.ndarray  # the vocabulary so far, by column

    def count(self, batches: Iterable[Texts]) -> Csr: ...


class Index(Protocol):
    def nearest(self, queries: Csr, k: int) -> tuple[np.ndarray, np.ndarray]:
        """For each query, the `k` known rows with the largest dot product, and those products."""


class Device(Protocol):
    """`Array`, and the structures made of it, are on the device; `np.ndarray` is on the host.

    Labels are int32 class numbers. With `spend`, the result may overwrite the matrix given.
    """

    name: str
    engine: str  # what runs the stages that we write ourselves
    xp: Any  # numpy or cupy

    def describe(self) -> str:
        """The hardware, in a few words."""

    def upload(self, array: np.ndarray) -> Array: ...

    def download(self, array: Array) -> np.ndarray: ...

    def counter(self, rules: TextRules, keys: np.ndarray, column_of: np.ndarray | None) -> Counter:
        """A counter whose vocabulary starts as `keys`, and grows.

        With `column_of` (int32), it is closed, and each key has that column, or none for -1.
        """

    def tabulate(self, counts: Csr, labels: np.ndarray, n_classes: int) -> ClassTables:
        """The class tables of the documents whose label is not negative."""

    def score(self, tables: ClassTables, formula: Formula, weights: np.ndarray | None) -> Array:
        """For each term, the weighted sum of the formula over classes; with None, the maximum.

        It is SKIPPED if every class skips the term, and NaN if any gives no finite number.
        """

    def take_columns(
        self, matrix: Csr, column_of: Array, n_terms: int, *, spend: bool = False
    ) -> Csr:
        """Move each column to its place in `column_of` (int32), and drop those with -1."""

    def weigh(self, counts: Csr, weighting: Weighting, *, spend: bool = False) -> Csr: ...

    def multiply(self, matrix: Csr, dense: Array) -> Array:
        """`matrix @ dense[:-1] + dense[-1]` in float64, for float32 weights and `dense`."""

    def class_sums(self, matrix: Csr, labels: np.ndarray, n_classes: int) -> Array:
        """The sum of each class's rows, as float64 [class, term]."""

    def fit_svm(
        self, matrix: Csr, labels: np.ndarray, targets: np.ndarray, costs: np.ndarray, seed: int
    ) -> tuple[np.ndarray, bool]:
        """A linear SVM for each class in `targets` against the rest, and whether all converged.

        `costs` is [target, (C for the rest, C for the class)]. The result is float32
        [term, target], with a last row of intercepts.
        """

    def index(self, known: Csr) -> Index:
        """These rows, made ready for searching."""
