"""Refuses, before training, a classifier that memory cannot hold, and names one that it can."""

from dataclasses import replace
from typing import Any

import numpy as np

from termsieve import memory
from termsieve.classifiers.needs import Need, need_of
from termsieve.errors import TermsieveError
from termsieve.options import Recipe
from termsieve.selection.evidence import Evidence

_NEGLIGIBLE = 64 << 20

# Rough bytes that cannot be mapped from disk, for each:
_DIMENSION = 24  # text or term, and dimension of a dense vector
_LSA_ENTRY = 40  # non-zero

_OTHERS: dict[str, dict[str, Any]] = {
    "--represent sparse": {"represent": "sparse"},
    "--classifier svm": {"classifier": "svm"},
}


def require_room(evidence: Evidence, columns: np.ndarray, recipe: Recipe) -> None:
    n_docs, n_classes = evidence.counts.n_docs, evidence.tables.n_classes
    doc_freq, room = evidence.doc_freq[columns], memory.budget().training_bytes

    def need_with(doc_freq: np.ndarray, **changes: Any) -> np.ndarray:
        on_host = evidence.device.name == "cpu"
        return _need(replace(recipe, **changes), n_docs, n_classes, on_host).running(doc_freq)

    if (n_bytes := need_with(doc_freq)[-1]) < _NEGLIGIBLE or n_bytes <= room:
        return
    remedies = [words for words, to in _OTHERS.items() if need_with(doc_freq, **to)[-1] <= room]
    # Whichever terms a smaller k keeps, they take no more than the most frequent of these.
    if k := int(np.searchsorted(need_with(np.sort(doc_freq)[::-1])[1:], room, "right")):
        remedies.insert(0, f"--k {k // (unit := 10 ** max(len(str(k)) - 2, 0)) * unit}")
    enough = memory.cap_for(lambda budget: budget.training_bytes >= n_bytes)
    remedies.append(f"--memory {enough} if there is that much")
    raise TermsieveError(
        f"{recipe.classifier} would need about {n_bytes / 1e9:,.2f} GB for {n_docs:,} texts, "
        f"{n_classes:,} classes and {len(columns):,} terms, and has {room / 1e9:,.2f} GB. Use "
        f"{', or '.join(remedies)}."
    )


def _need(recipe: Recipe, n_docs: int, n_classes: int, on_host: bool) -> Need:
    need = need_of(recipe, n_docs, n_classes, on_host=on_host)
    if recipe.represent != "sparse":
        width = recipe.dimensions
        need = Need(
            need.total(width, n_docs * width) + n_docs * width * _DIMENSION,
            width * _DIMENSION,
            _LSA_ENTRY * (on_host and recipe.represent == "lsa"),
        )
    return need
