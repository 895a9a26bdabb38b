"""Splits documents into folds, keeping the classes even and copies together.

The class tables of a training fold: those of the whole corpus, less what is held out.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from termsieve.core.matrices import Array, ClassTables, Csr, offsets_of
from termsieve.core.threads import thread_map


def copy_groups(counts: Csr) -> np.ndarray:
    """For each document, the first with the same terms and counts. Those with none stand alone."""
    blocks = thread_map(lambda at: _digests(counts.rows(*at)), counts.blocks())
    _, first, group = np.unique(
        np.concatenate(list(blocks)), return_index=True, return_inverse=True
    )
    return np.where(np.diff(counts.indptr) > 0, first[group], np.arange(counts.n_docs))


def _digests(counts: Csr) -> np.ndarray:
    mixed = counts.indices.astype(np.uint64) << np.uint64(32) | counts.data.astype(np.uint64)
    for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):  # SplitMix64's
        mixed ^= mixed >> np.uint64(30)
        mixed *= np.uint64(factor)
    mixed ^= mixed >> np.uint64(31)
    return replace(counts, data=mixed.view(np.int64)).row_sums()


def stratified_folds(labels: np.ndarray, groups: np.ndarray, n_folds: int, seed: int) -> np.ndarray:
    """Each document's fold. A group is never split, and counts for the class of its first member.

    Each class's groups are dealt out in turn, largest first and otherwise at random. The deal goes
    on from class to class, so classes with fewer groups than folds do not pile up in the first.
    """
    order, group = _deal(labels, groups, seed)
    fold_of = np.empty(len(order), np.int32)
    fold_of[order] = np.arange(len(order)) % n_folds
    return fold_of[group]


def stratified_holdout(
    labels: np.ndarray, groups: np.ndarray, share: float, seed: int
) -> np.ndarray:
    """Which documents are held out: about `share` of each class's groups, evenly from the deal."""
    order, group = _deal(labels, groups, seed)
    marks = np.floor(np.arange(len(order) + 1) * share + np.random.default_rng(seed).random())
    held = np.empty(len(order), np.bool_)
    held[order] = np.diff(marks) > 0
    return held[group]


def merge_groups(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The smallest groups that split none of either kind. A negative `second` is no group."""
    from scipy.sparse import coo_array, csgraph

    docs = np.flatnonzero(second >= 0)
    size = first.max() + second.max() + 2
    links = coo_array((np.ones(len(docs)), (first[docs], size - 1 - second[docs])), (size, size))
    return csgraph.connected_components(links, directed=False)[1][first]


def _deal(labels: np.ndarray, groups: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The groups in the order they are dealt out, and each document's group."""
    _, first, group, sizes = np.unique(
        groups, return_index=True, return_inverse=True, return_counts=True
    )
    luck = np.random.default_rng(seed).permutation(len(labels))[first]
    return np.lexsort((luck, -sizes, labels[first])), group


def subtract(total: ClassTables, part: ClassTables, xp: Any = np) -> ClassTables:
    """Exact, since all sums are whole. Classes left with no document go, as in `Dataset.take`."""
    cells = xp.searchsorted(_cell_numbers(total, xp), _cell_numbers(part, xp))

    def less(whole: Array, held: Array) -> Array:
        rest = whole.copy()
        rest[cells] = whole[cells] - held
        return rest

    docs, sizes = less(total.docs, part.docs), total.class_sizes - part.class_sizes
    filled = xp.flatnonzero(docs > 0)
    renumbered = offsets_of(sizes > 0, xp).astype(np.int32)
    return ClassTables(
        indptr=offsets_of(docs > 0, xp)[total.indptr],
        classes=renumbered[total.classes[filled]],
        docs=docs[filled],
        counts=less(total.counts, part.counts)[filled],
        squares=less(total.squares, part.squares)[filled],
        doc_freq=total.doc_freq - part.doc_freq,
        total_counts=total.total_counts - part.total_counts,
        class_sizes=sizes[sizes > 0],
    )


def _cell_numbers(tables: ClassTables, xp: Any) -> Array:
    """Each filled cell's position in the dense table, which rises from cell to cell."""
    rows = xp.arange(tables.n_terms, dtype=np.int64) * tables.n_classes
    return xp.repeat(rows, tables.indptr[1:] - tables.indptr[:-1]) + tables.classes
