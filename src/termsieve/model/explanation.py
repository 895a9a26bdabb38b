"""Why a text gets a label: what each of its terms adds to the label's lead over its rival.

A term's effect is how much of that lead goes when its weight is taken out. That works for every
classifier, and for `svm`, `nb` and the regressions it is exactly the term's share of the score.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from termsieve.corpus.arrow import from_numpy, strings, table_of
from termsieve.dataset.spellings import match_labels
from termsieve.devices.matrices import Csr
from termsieve.errors import require_choice
from termsieve.label_types import label_text
from termsieve.model.fitted import Model, Placed
from termsieve.text.columns import from_strings

_BLOCK_ENTRIES = 1 << 22


@dataclass(frozen=True)
class Explanation:
    label: Any
    rival: Any  # the best of the other classes
    lead: float
    table: pa.Table  # term, count and effect


def explain(model: Model, text: str, label: Any = None) -> Explanation:
    texts = from_strings([text])
    placed = model.place(texts.stream_size)
    counts = placed.counter.count([texts])
    weights = placed.head.weigh(counts)
    scores = placed.head.classify(weights)[0]
    classes = model.classes.tolist()
    own = int(scores.argmax()) if label is None else match_labels(classes, [label])[0]
    if own < 0:
        require_choice("label", label_text(label), list(map(label_text, classes)))
    rival = int(np.where(np.arange(len(scores)) == own, -np.inf, scores).argmax())
    lead = float(scores[own] - scores[rival])

    counts, weights = counts.moved(placed.device.download), weights.moved(placed.device.download)
    without = _scores_without_each(placed, weights, len(scores))
    effects = lead - (without[:, own] - without[:, rival])
    order = np.lexsort((counts.indices, -effects))
    terms = strings(model.terms.take(counts.indices[order]).names())
    table = table_of(
        {
            "term": terms,
            "count": from_numpy(counts.data[order]),
            "effect": from_numpy(effects[order]),
        }
    )
    return Explanation(classes[own], classes[rival], lead, table)


def _scores_without_each(placed: Placed, row: Csr, n_classes: int) -> np.ndarray:
    n = len(row.data)
    scores, step = np.empty((n, n_classes)), max(1, _BLOCK_ENTRIES // max(n, 1))
    for first in range(0, n, step):
        left_out = np.arange(first, min(first + step, n))
        entries = np.nonzero(np.arange(n) != left_out[:, None])[1]
        indptr, lengths = np.arange(len(left_out) + 1) * (n - 1), row.lengths.repeat(len(left_out))
        rows = Csr(indptr, row.indices[entries], row.data[entries], row.n_terms, lengths)
        scores[left_out] = placed.head.classify(rows.moved(placed.device.upload))
    return scores
