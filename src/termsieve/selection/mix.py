"""Selection in which each class has a scorer of its own."""

from dataclasses import replace

import numpy as np

from termsieve.options import SelectionOptions
from termsieve.selection.by_class import class_lists, take_turns
from termsieve.selection.cutoffs import number_to_keep, within_df_limits
from termsieve.selection.evidence import Evidence
from termsieve.selection.scoring import resolve_scorer


def choose_mixed(evidence: Evidence, scorers: list[str], options: SelectionOptions) -> np.ndarray:
    """Up to `k` columns: the classes take turns, and each goes by its entry in `scorers`."""
    columns = within_df_limits(evidence.doc_freq, evidence.counts.n_docs, options)
    columns = columns[evidence.order(columns)]
    lists = {
        name: class_lists(evidence, columns, resolve_scorer(replace(options, scorer=name)).formula)
        for name in set(scorers)
    }
    own = [lists[name][c] for c, name in enumerate(scorers)]
    return take_turns(own, number_to_keep(np.zeros(len(columns)), options))
