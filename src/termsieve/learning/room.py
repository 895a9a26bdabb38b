"""Refuses, before training, a classifier that memory cannot hold, and names one that it can."""

import numpy as np

from termsieve import memory
from termsieve.classifiers import CLASSIFIERS
from termsieve.errors import TermsieveError
from termsieve.options import Recipe
from termsieve.selection.evidence import Evidence

_SHARE = 0.6  # of the cap; the rest is for the libraries and the tables
_NEGLIGIBLE = 64 << 20

# Rough bytes that cannot be mapped from disk, for each:
_WEIGHT = {"svm": 8, "rocchio": 28, "knn": 0, "svc": 0, "tree": 0, "xgboost": 0}  # class and term
_OTHER_WEIGHT = 48
_ENTRY = 40  # non-zero, of which a library makes copies and knn an index
_DIMENSION = 24  # text and dimension of a dense vector
_SCORE = 48  # text and class, to calibrate


def require_room(evidence: Evidence, columns: np.ndarray, recipe: Recipe) -> None:
    n_docs, n_classes = evidence.counts.n_docs, evidence.tables.n_classes
    dense, on_host = recipe.represent != "sparse", evidence.device.name == "cpu"

    def by_term(classifier: str, doc_freq: np.ndarray) -> np.ndarray:
        copies = CLASSIFIERS[classifier].library or classifier == "knn"
        weights = _DIMENSION * recipe.dimensions if dense else n_classes * _weight(classifier)
        return weights + doc_freq * _ENTRY * (on_host and bool(copies or recipe.represent == "lsa"))

    doc_freq = evidence.doc_freq[columns]
    fixed = n_docs * (
        dense * recipe.dimensions * _DIMENSION + recipe.calibrate * n_classes * _SCORE
    )
    need = fixed + by_term(recipe.classifier, doc_freq).sum()
    if need < _NEGLIGIBLE or need <= (room := _SHARE * memory.budget().cap):
        return
    # Whichever terms a smaller k keeps, they take no more than the most frequent of these.
    running = fixed + by_term(recipe.classifier, np.sort(doc_freq)[::-1]).cumsum()
    remedies = [f"--memory {need / _SHARE / 1e9 + 0.05:.1f}GB if there is that much"]
    if fixed + by_term("svm", doc_freq).sum() <= room:
        remedies.insert(0, "--classifier svm")
    if k := int(np.searchsorted(running, room, "right")):
        remedies.insert(0, f"--k {k // (unit := 10 ** max(len(str(k)) - 2, 0)) * unit}")
    elif fixed:
        remedies.insert(0, "--represent sparse" if dense else "no --calibrate")
    raise TermsieveError(
        f"{recipe.classifier} would need about {need / 1e9:,.1f} GB for {n_docs:,} texts, "
        f"{n_classes:,} classes and {len(columns):,} terms, and has {room / 1e9:,.1f} GB. Use "
        f"{', or '.join(remedies)}."
    )


def _weight(classifier: str) -> int:
    return _WEIGHT.get(classifier, _OTHER_WEIGHT)
