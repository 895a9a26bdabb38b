"""The jobs that Python callers and the command line share. Each imports only what it needs."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from termsieve.core.errors import TermsieveError
from termsieve.core.options import (
    EncodeOptions,
    ScorerOptions,
    SelectionOptions,
    TermListOptions,
    TrainOptions,
)
from termsieve.features.scoring import TermStatistics
from termsieve.features.selection import score_all
from termsieve.io.files import as_paths
from termsieve.model import training
from termsieve.model.model import Model
from termsieve.store.encoded import EncodedCorpus
from termsieve.store.opening import open_texts
from termsieve.store.sources import READING, Source

if TYPE_CHECKING:
    from termsieve.tuning.results import Sweep


def train(texts: Any, labels: Any, *, sample_weight: Any = None, **options: Any) -> Model:
    """The model that `TextClassifier(**options).fit(texts, labels)` has as `model_`.

    This spares the import of scikit-learn, which takes longer than a small job.
    """
    chosen = TrainOptions.named(options)
    return train_on(open_texts(texts, labels, sample_weight=sample_weight), chosen)


def train_on(source: Source, options: TrainOptions) -> Model:
    """With the recipe given, or after a search."""
    if not options.check().auto:
        return training.train(source, options)
    from termsieve.tuning.auto import search_and_train

    return search_and_train(source, options)


def select_terms(texts: Any, labels: Any, **options: Any) -> pa.Table:
    """The table of `termsieve select`: term, score, class, A, B, C and D, best first.

    The options are that command's, such as `scorer="tf-chi", k=1000` or `per_class=20`.
    """
    from termsieve.features.term_lists import term_tables

    chosen = TermListOptions.named(options)
    return pa.concat_tables(term_tables(open_texts(texts, labels), chosen))


def score_terms(X: Any, y: Any, scorer: Any = "chi", **options: Any) -> np.ndarray:
    """One float64 score for each column of `X`; higher is better, and an unused column gets 0.

    A column that every class skips gets minus infinity.

    `X` holds counts, documents by terms, as a SciPy or CuPy sparse matrix or a dense array. `y` has
    a label for each row. `scorer` is a name or a function `f(t, xp)`. The options are `combine`,
    `rho`, `alpha`, `m`, `scorer_params`, `device` and `seed`.
    """
    from termsieve.backends.sparse import device_for

    chosen = SelectionOptions.taken_from(ScorerOptions.named(options | {"scorer": scorer}).check())
    return score_all(TermStatistics.of_matrix(X, y, device_for(X, chosen.device)), chosen).values


def encode(
    data: Any,
    labels: Any = None,
    *,
    output: str | os.PathLike[str],
    sample_weight: Any = None,
    **options: Any,
) -> EncodedCorpus:
    """Segment and count into the folder `output`, or go on with a run that stopped there.

    `data` is a path or a pattern, a list of `Path`s, or texts with perhaps their `labels` and
    `sample_weight`. The options are those of `termsieve encode`. The result can be given wherever
    texts are.
    """
    from termsieve.store.encoding import open_inputs, write_corpus

    how = {name: options.pop(name) for name in (*READING, "row_weight_column") if name in options}
    chosen, paths = EncodeOptions.named(options), as_paths(data)
    if not paths and how.get("row_weight_column"):
        raise TermsieveError("Texts have no columns. Give sample_weight= as a list.")
    inputs = open_inputs(paths, Path(output), how) if paths else [(None, open_texts(data))]
    write_corpus(inputs, Path(output), chosen, labels, sample_weight)
    return EncodedCorpus(output)


def sweep(
    data: Any,
    labels: Any = None,
    *,
    output: str | os.PathLike[str] | None = None,
    grid: str | os.PathLike[str] | None = None,
    sample_weight: Any = None,
    groups: Any = None,
    split: Any = None,
    **options: Any,
) -> "Sweep":
    """Try a grid of configurations on the same splits, and train the best on all the data.

    `data` is a file, folder or pattern, a list of `Path`s, or texts with their `labels`, and
    perhaps their `sample_weight`, `groups` and `split` ("train" or "test"). The options are those
    of `termsieve sweep`; an axis is a list, or text such as `k="100:1500:100"`. They override those
    of `grid`, a TOML file. With `output`, cells are kept in that folder as they end, and the
    tables, model and report are written there.
    """
    from termsieve.reports.pages import chart_library, write_sweep_report
    from termsieve.tuning.sweeping import run_sweep

    if output is not None:
        chart_library()  # if it is missing, say so before the long work
    marks = {"sample_weight": sample_weight, "groups": groups, "split": split}
    return run_sweep(
        data, labels, marks, options, output=output, grid=grid, write_report=write_sweep_report
    )
