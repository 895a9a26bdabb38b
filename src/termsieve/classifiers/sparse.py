"""A linear classifier that holds only its largest coefficients, and how those are chosen."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from termsieve.backends.cpu.postings import Cells, Postings, Ranker, multiply
from termsieve.backends.devices import Device
from termsieve.classifiers.base import Classifier, Linear, Ranking, Scoring, number_kept
from termsieve.core.archive import expect, expect_array, expect_unsigned
from termsieve.core.matrices import Csr, narrowed, offsets_of

_DENSE_CELLS = {"cpu": 1 << 24, "gpu": 1 << 26}  # up to which a dense product is the faster
_LONGEST_LIST = 256  # of best classes, beyond which sorting all the scores is the faster
_BLOCK_CELLS = 1 << 19
_TOP_EXPONENT = 15  # of float16


@dataclass(frozen=True)
class SparseLinear(Classifier):
    """CSR by term. Whole numbers are unsigned, and no wider than they need be."""

    sizes: np.ndarray  # how many coefficients each term has
    classes: np.ndarray  # rising within a term
    values: np.ndarray  # float16: a coefficient is its value times 2 ** exponent
    intercepts: np.ndarray  # float32
    exponent: int

    @classmethod
    def of(cls, cells: Cells, n_terms: int, intercepts: np.ndarray) -> "SparseLinear":
        """The cells of each term must come in the order of their classes."""
        indptr, classes, values = Postings.of(cells, n_terms)
        exponent = math.frexp(np.abs(values).max(initial=0))[1] - _TOP_EXPONENT
        halves, sizes = np.ldexp(values, -exponent).astype(np.float16), narrowed(np.diff(indptr))
        return cls(sizes, narrowed(classes), halves, intercepts.astype(np.float32), exponent)

    def postings(self) -> Postings:
        values = self.values.astype(np.float32)
        np.ldexp(values, self.exponent, out=values)
        return Postings(offsets_of(self.sizes), self.classes.astype(np.int32), values)

    def expanded(self) -> Linear:
        coefficients = np.zeros((len(self.sizes) + 1, len(self.intercepts)), np.float32)
        places = np.repeat(np.arange(len(self.sizes)) * len(self.intercepts), self.sizes)
        coefficients.ravel()[places + self.classes] = self.postings().values
        coefficients[-1] = self.intercepts
        return Linear(coefficients)

    def _is_small(self, device: Device) -> bool:
        return len(self.sizes) * len(self.intercepts) <= _DENSE_CELLS[device.name]

    def on(self, device: Device) -> Scoring:
        if self._is_small(device):
            return self.expanded().on(device)
        postings = self.postings()
        return lambda matrix: multiply(matrix.moved(device.download), postings, self.intercepts)

    def best_on(self, device: Device, offsets: np.ndarray) -> Ranking:
        """On the host, whatever the device."""
        ranker = Ranker(self.postings(), self.intercepts, offsets)

        def rank(matrix: Csr, n: int) -> tuple[np.ndarray, np.ndarray]:
            if n > _LONGEST_LIST:
                return Classifier.best_on(self, device, offsets)(matrix, n)
            return ranker(matrix.moved(device.download), n)

        return rank

    def check(self, n_inputs: int, n_classes: int) -> None:
        expect_unsigned(self.sizes, n_inputs, n_classes + 1, "the numbers of coefficients")
        expect_unsigned(self.classes, int(self.sizes.sum()), n_classes, "the coefficients' classes")
        starts = np.zeros(len(self.classes) + 1, np.bool_)
        starts[offsets_of(self.sizes)] = True
        rising = starts[1:-1] | (self.classes[1:] > self.classes[:-1])
        expect(rising.all(), "the order of the coefficients")
        expect_array(self.values, np.float16, (len(self.classes),), "coefficients")
        expect_array(self.intercepts, np.float32, (n_classes,), "intercepts")
        expect(type(self.exponent) is int and -200 < self.exponent < 112, "the exponent")


class Sieve:
    """Keeps the largest coefficients, out of more than memory could hold at once.

    What stays does not depend on how they are split into parts.
    """

    def __init__(self, n_terms: int, n_kept: int) -> None:
        self._n_terms, self._n_kept = n_terms, n_kept
        self.floor = np.float32(0)  # it only rises, and what is no larger need not be offered

    def keep(self, parts: Iterable[Cells], intercepts: np.ndarray) -> SparseLinear:
        held, n_held = [], 0
        for part in parts:
            held.append(part)
            if (n_held := n_held + len(part.terms)) > 1.5 * self._n_kept:
                n_held = self._cut(held)
        self._cut(held)
        cells = Cells.joined(held)
        del held
        return SparseLinear.of(cells, self._n_terms, intercepts)

    def _cut(self, held: list[Cells]) -> int:
        """Those that tie at the cut all go."""
        sizes = np.concatenate([part.values for part in held])
        if (n_over := len(sizes) - self._n_kept) > 0:
            np.abs(sizes, out=sizes).partition(n_over - 1)
            self.floor = max(self.floor, sizes[n_over - 1])
        for at, part in enumerate(held):
            held[at] = part.where(np.abs(part.values) > self.floor)
        return sum(len(part.terms) for part in held)


def pruned(linear: Linear, *, multi_label: bool) -> Linear | SparseLinear:
    """The same classifier if it is small, and otherwise its largest coefficients.

    Where classes compete, what they share of a term decides nothing, so its median is taken off.
    """
    coefficients, intercepts = linear.coefficients[:-1], linear.coefficients[-1]
    n_terms, width = coefficients.shape
    if coefficients.size <= number_kept(width) or width == 1:
        return linear
    sieve, step = Sieve(n_terms, number_kept(width)), max(1, _BLOCK_CELLS // width)

    def cells_from(start: int) -> Cells:
        block = coefficients[start : start + step]
        if not multi_label:
            block = block - np.sort(block)[:, width // 2, None]
        places = np.flatnonzero(np.abs(block) > sieve.floor)
        terms, classes = np.divmod(places.astype(np.int32), width)
        return Cells(terms + start, classes, block.ravel()[places])

    return sieve.keep(map(cells_from, range(0, n_terms, step)), intercepts)
