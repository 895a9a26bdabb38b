"""Terms class by class. A term counts for a class only where AD > BC.

With two classes `chi` is the same for both, so the score alone would file "tasty" under
"negative". Terms come here in their tie order, and their tables on the host.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from termsieve.backends.cpu.scoring import score_cells
from termsieve.backends.formula import Formula, record
from termsieve.core import memory
from termsieve.core.matrices import ClassTables, offsets_of, row_blocks
from termsieve.features.scoring import TermStatistics, rounded

_BLOCK_CELLS = 1 << 18


class Pairs(NamedTuple):
    """Pairs of a term and a class."""

    terms: np.ndarray
    classes: np.ndarray
    scores: np.ndarray
    docs: np.ndarray  # A

    def take(self, positions: np.ndarray | slice) -> "Pairs":
        return Pairs(*(values[positions] for values in self))

    @classmethod
    def joined(cls, parts: list["Pairs"]) -> "Pairs":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


_EXCESS = record(lambda t, xp: t.excess, "excess")


def _pairs(tables: ClassTables, formula: Formula) -> tuple[Pairs, np.ndarray]:
    """The filled cells, and AD - BC in each."""
    terms = np.repeat(np.arange(tables.n_terms), np.diff(tables.indptr))
    pairs = Pairs(terms, tables.classes, score_cells(tables, formula), tables.docs)
    return pairs, score_cells(tables, _EXCESS)


def best_classes(tables: ClassTables, formula: Formula) -> Pairs:
    """Each term's best-scoring class; of equals, the one with the larger AD - BC.

    A term that all classes have in the same proportion gets the first class. So does one that
    only texts with no label have, with a score of 0.
    """
    pairs, excess = _pairs(tables, formula)
    values = np.where(excess > 0, rounded(pairs.scores), -np.inf)
    filled = np.diff(tables.indptr) > 0
    starts, runs = tables.indptr[:-1][filled], (filled.cumsum() - 1)[pairs.terms]
    excess[values < np.maximum.reduceat(values, starts)[runs]] = -np.inf
    best = np.flatnonzero(excess == np.maximum.reduceat(excess, starts)[runs])
    found = Pairs(np.arange(len(filled)), *(np.zeros(len(filled), x.dtype) for x in pairs[1:]))
    for column, own in zip(found, pairs.take(best[np.searchsorted(best, starts)]), strict=True):
        column[filled] = own
    return found


def blocks_of(statistics: TermStatistics, columns: np.ndarray) -> list[np.ndarray]:
    """Runs of these columns, each with few enough cells to expand."""
    most_cells = np.minimum(statistics.doc_freq[columns], statistics.tables.n_classes)
    return [columns[a:b] for a, b in row_blocks(offsets_of(most_cells), _BLOCK_CELLS)]


def class_lists(
    statistics: TermStatistics, columns: np.ndarray, formula: Formula
) -> list[np.ndarray]:
    """For each class, its columns from best to worst. Equals keep their order."""
    n_classes = statistics.tables.n_classes

    def listed() -> Iterator[tuple[np.ndarray, ...]]:
        for block in blocks_of(statistics, columns):
            pairs = favoured(statistics.host_tables_of(block), formula)
            pairs = pairs.take(np.argsort(pairs.classes, kind="stable"))
            yield pairs.classes, block[pairs.terms].astype(np.int32), rounded(pairs.scores)

    blocks = memory.kept(listed())
    starts = offsets_of(sum(np.bincount(classes, minlength=n_classes) for classes, *_ in blocks))
    terms, scores = memory.empty(starts[-1], np.int32), memory.empty(starts[-1], np.float64)
    ends = starts[:-1].copy()
    for classes, block_terms, block_scores in blocks:
        sizes = np.bincount(classes, minlength=n_classes)
        places = np.arange(len(classes)) + (ends - offsets_of(sizes)[:-1])[classes]
        terms[places], scores[places] = block_terms, block_scores
        ends += sizes
    lists = np.split(terms, starts[1:-1])
    for own, own_scores in zip(lists, np.split(scores, starts[1:-1]), strict=True):
        own[:] = own[np.argsort(-own_scores, kind="stable")]
    return lists


def favoured(tables: ClassTables, formula: Formula) -> Pairs:
    """The pairs in which the term counts for the class."""
    pairs, excess = _pairs(tables, formula)
    return pairs.take((excess > 0) & (pairs.scores > -np.inf))


def by_class(pairs: Pairs, n_classes: int) -> list[Pairs]:
    """Each class's pairs from best to worst. Equals keep their order."""
    pairs = pairs.take(np.lexsort((-rounded(pairs.scores), pairs.classes)))
    bounds = np.searchsorted(pairs.classes, np.arange(n_classes + 1))
    return [pairs.take(slice(bounds[c], bounds[c + 1])) for c in range(n_classes)]


def take_turns(lists: list[np.ndarray], k: int) -> np.ndarray:
    """Up to `k` terms: the classes in turn each take their best term that is still free."""
    taken: dict[int, None] = {}
    queues = [iter(terms.data) for terms in lists]
    while queues and len(taken) < k:
        waiting, queues = queues, []
        for queue in waiting:
            for term in queue:
                if term not in taken:
                    taken[term] = None
                    queues.append(queue)
                    break
    return np.fromiter(taken, np.int64)[:k]
