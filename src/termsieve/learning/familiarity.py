"""How much of a new text of its own kind a model can expect to know, from training texts alone."""

from dataclasses import replace

import numpy as np

from termsieve.dataset.folds import copy_groups
from termsieve.selection.evidence import Evidence

_SAMPLE = 1000
_QUANTILE, _MARGIN = 0.005, 0.9  # the margin allows for a text's own say in which terms were kept
_MOST_OF_MEDIAN = 0.75  # where all texts are alike, a few new words still do not make one foreign


def least_known_share(evidence: Evidence, columns: np.ndarray) -> float:
    """The share of a text's terms that must be among these columns for its label to be trusted.

    A sample of the texts is scored as if each, with its copies, had been left out of training.
    """
    counts, device = evidence.counts, evidence.device
    filled = np.flatnonzero(device.download(counts.lengths))
    rows = np.random.default_rng(0).choice(filled, min(len(filled), _SAMPLE), replace=False)
    sample = counts.take(device.upload(rows), device.xp).moved(device.download)
    doc_freq = np.zeros(counts.n_terms, np.int32)
    doc_freq[columns] = evidence.doc_freq[columns]
    elsewhere = doc_freq[sample.indices] > _n_copies(evidence, rows).repeat(np.diff(sample.indptr))
    shares = replace(sample, data=sample.data * elsewhere).row_sums() / sample.lengths
    low, median = np.sort(shares)[[int(_QUANTILE * len(rows)), len(rows) // 2]]
    return round(float(min(_MARGIN * low, _MOST_OF_MEDIAN * median)), 4)


def _n_copies(evidence: Evidence, rows: np.ndarray) -> np.ndarray:
    """How often the corpus has each of these rows. Only rows whose columns sum alike are read."""
    counts, device = evidence.counts, evidence.device
    sums = device.download(replace(counts, data=counts.indices).row_sums(device.xp))
    suspects = np.flatnonzero(np.isin(sums, sums[rows]))
    _, same_sum, sizes = np.unique(sums[suspects], return_inverse=True, return_counts=True)
    n_copies = np.ones(counts.n_docs, np.int32)
    if len(suspects := suspects[sizes[same_sum] > 1]):
        groups = copy_groups(counts.take(device.upload(suspects), device.xp).moved(device.download))
        n_copies[suspects] = np.bincount(groups)[groups]
    return n_copies[rows]
