"""Which terms may be kept, and how many."""

import math
from numbers import Integral

import numpy as np

from termsieve.devices.formula import SKIPPED
from termsieve.errors import TermsieveError
from termsieve.options import SelectionOptions


def rounded(scores: np.ndarray) -> np.ndarray:
    """Scores to 24 significant bits, so that the last bits of a device decide no tie."""
    return ((scores.view(np.int64) + (1 << 28)) >> 29 << 29).view(np.float64)


def within_df_limits(doc_freq: np.ndarray, n_docs: int, options: SelectionOptions) -> np.ndarray:
    """The columns that pass `min_df` and `max_df`. An error names the limit that left none."""
    low, high = (
        limit if isinstance(limit, Integral) else round(limit * n_docs, 9)
        for limit in (options.min_df, options.max_df)
    )
    columns = np.flatnonzero((doc_freq >= max(low, 1)) & (doc_freq <= high))
    if len(columns):
        return columns
    seen = doc_freq[doc_freq > 0]
    if not len(seen):
        raise TermsieveError(
            f"None of the {n_docs:,} texts has a term: they are empty, or hold only punctuation, "
            "stop words or (with --features chars) no Han. Check --text-column and those options."
        )
    raise TermsieveError(
        f"No term is left of {len(seen):,}: --min-df {options.min_df} removes "
        f"{(seen < low).sum():,} and --max-df {options.max_df} removes {(seen > high).sum():,}. "
        f"Terms occur in {seen.min():,} to {seen.max():,} of {n_docs:,} texts; widen the limits."
    )


def above_threshold(scores: np.ndarray, columns: np.ndarray, threshold: float | None) -> np.ndarray:
    """The columns that some class scores, and that reach any threshold."""
    if not len(columns := columns[scores[columns] > SKIPPED]):
        raise TermsieveError(
            "No term is left: within --min-df and --max-df, the scorer gives xp.skip for every "
            "term and class. Loosen its condition."
        )
    if threshold is None:
        return columns
    passing = columns[rounded(scores[columns]) >= rounded(np.array([float(threshold)]))]
    if not len(passing):
        raise TermsieveError(
            f"No term reaches --threshold {threshold:g}: the best score is "
            f"{scores[columns].max():.6g}. Lower the threshold."
        )
    return passing


def number_to_keep(scores: np.ndarray, options: SelectionOptions) -> int:
    """How many of the terms with these scores `k` and `share` allow."""
    n, k = len(scores), options.k
    if isinstance(k, str):
        k = n if k == "all" else math.ceil(round(n * float(k.removesuffix("%")) / 100, 9))
    if options.share is not None:
        running = np.cumsum(np.sort(np.maximum(rounded(scores), 0))[::-1])
        n = int(np.searchsorted(running, options.share * running[-1])) + 1
    return max(1, min(n, k))
