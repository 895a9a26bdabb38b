"""A trie as a double array: walking it, and laying it out."""

import numpy as np
from numpy import ndarray as Array

from termsieve.backends.cpu.jit import i64, inner, loop, u64
from termsieve.core.errors import TermsieveError
from termsieve.core.texts import BASE_SHIFT, LABEL_MASK, ROOT, WEIGHT_MASK, WEIGHT_SHIFT

_MAX_BASE = 1 << (63 - BASE_SHIFT)
_SPAN = 56  # bases tried at once: what fits in a 64-bit window at any bit offset


@inner
def weight_of(node: int) -> int:
    return node >> WEIGHT_SHIFT & WEIGHT_MASK


@inner
def node_at(trie: Array, slot: int, code: int) -> int:
    """The node in the slot that a code leads to, or 0 if it is another parent's child."""
    node = trie[u64(slot)]
    return node & -i64(node & LABEL_MASK == code)


@inner
def node_of(trie: Array, codes: Array, start: int, stop: int) -> int:
    """The node of `codes[start:stop]`, or 0."""
    node = trie[u64(ROOT + codes[u64(start)])]
    while node and start + 1 < stop:
        start += 1
        node = node_at(trie, (node >> BASE_SHIFT) + codes[u64(start)], codes[u64(start)])
    return node


def build_trie(parents: Array, labels: Array, payloads: Array, n_codes: int) -> Array:
    """The double array of a trie whose first `n_codes` nodes are the root's children, by code.

    `parents` and `labels` describe the nodes after those; `payloads` has the bits of all nodes.
    """
    by_parent = np.lexsort((labels, parents))
    n_children = np.bincount(parents, minlength=len(payloads))
    first = np.concatenate([[0], np.cumsum(n_children)])
    order = np.argsort(-n_children, kind="stable")[: np.count_nonzero(n_children)]
    full, used = np.zeros((2, (_MAX_BASE + n_codes) // 8 + 2 * _SPAN), np.uint8)
    full[: (ROOT + n_codes) // 8 + 1] = 0xFF
    bases = np.zeros(len(payloads), np.int64)
    if not _place(first, labels[by_parent], order, full, used, bases):
        raise TermsieveError("The user dictionary is too large. Keep it under 5 million words.")

    slots = np.concatenate([ROOT + np.arange(n_codes), bases[parents] + labels])
    node_labels = np.concatenate([[LABEL_MASK], np.arange(1, n_codes), labels])
    trie = np.full(max(ROOT, int(bases.max())) + n_codes, LABEL_MASK, np.int64)
    trie[slots] = bases << BASE_SHIFT | payloads | node_labels
    return trie


@loop
def _place(
    first: Array, labels: Array, order: Array, full: Array, used: Array, bases: Array
) -> bool:
    """Give each parent a free base at which all its children fit.

    Parents come largest first. The search resumes near the last success of that size, since
    what was too crowded for one parent rarely suits the next.
    """
    resume = size = 0
    for parent in order:
        start, stop = first[parent], first[parent + 1]
        if 4 * (stop - start) <= 3 * size or size == 0:
            resume, size = ROOT + 1, stop - start
        base = max(ROOT + 1, resume - labels[start])
        while True:
            fits = ~_window(used, base) & (1 << _SPAN) - 1
            child = start
            while fits and child < stop:
                fits &= ~_window(full, base + labels[child])
                child += 1
            if fits:
                break
            base += _SPAN
        if base + _SPAN >= _MAX_BASE:
            return False
        while not fits & 1:
            fits >>= 1
            base += 1
        bases[parent] = base
        used[base >> 3] |= 1 << (base & 7)
        for child in range(start, stop):
            slot = base + labels[child]
            full[slot >> 3] |= 1 << (slot & 7)
        resume = max(resume, base + labels[start] - 4096)
    return True


@inner
def _window(bits: Array, at: int) -> int:
    packed = 0
    for k in range(8):
        packed |= i64(bits[(at >> 3) + k]) << 8 * k
    return packed >> (at & 7)
