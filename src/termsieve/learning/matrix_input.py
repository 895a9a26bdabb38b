"""Scoring for callers who have their own matrix of counts."""

from typing import Any

import numpy as np

from termsieve.dataset.labels import number_labels, require_classes
from termsieve.dataset.spellings import join_spellings
from termsieve.devices import get_device
from termsieve.devices.base import Device
from termsieve.devices.sparse import counts_from, is_cupy_sparse
from termsieve.errors import TermsieveError
from termsieve.options import ScorerOptions, SelectionOptions
from termsieve.selection.evidence import Evidence
from termsieve.selection.scoring import score_all


def score_terms(X: Any, y: Any, scorer: Any = "chi", **options: Any) -> np.ndarray:
    """One float64 score for each column of `X`; higher is better, and an unused column gets 0.

    A column that every class skips gets minus infinity.

    `X` holds counts, documents by terms, as a SciPy or CuPy sparse matrix or a dense array. `y` has
    a label for each row. `scorer` is a name or a function `f(t, xp)`. The options are `combine`,
    `rho`, `alpha`, `m`, `scorer_params`, `device` and `seed`.
    """
    chosen = SelectionOptions.taken_from(ScorerOptions.named(options | {"scorer": scorer}).check())
    return score_all(matrix_evidence(X, y, device_for(X, chosen.device)), chosen).values


def device_for(X: Any, name: str) -> Device:
    """A matrix is worked on where it is: sending it over would take longer than the work."""
    return get_device(name, np.inf if is_cupy_sparse(X) else 0)


def matrix_evidence(X: Any, y: Any, device: Device) -> Evidence:
    counts, (classes, labels) = counts_from(X, device), join_spellings(*number_labels(y))
    if len(labels) != counts.n_docs:
        raise TermsieveError(f"X has {counts.n_docs:,} rows, but y has {len(labels):,} labels.")
    if (labels < 0).any():
        raise TermsieveError(f"{(labels < 0).sum():,} labels are missing or NaN. Drop those rows.")
    require_classes(classes, labels)
    return Evidence.gather(counts, labels, device)
