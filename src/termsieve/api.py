"""The jobs that Python callers and the command line share. Each imports only what it needs."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from termsieve.core.errors import TermsieveError
from termsieve.core.options import (
    FIXED,
    SPECS,
    Design,
    EncodeOptions,
    FilePath,
    RandomStateOptions,
    ReadingOptions,
    Recipe,
    RowWeightOptions,
    Scorer,
    ScorerOptions,
    SelectionOptions,
    TermListOptions,
    TrainOptions,
    Words,
    with_seed,
)
from termsieve.core.signatures import takes

if TYPE_CHECKING:
    from termsieve.model.model import Model
    from termsieve.store.encoded import EncodedCorpus
    from termsieve.store.sources import Source
    from termsieve.tuning.results import Sweep


@takes(TrainOptions, RandomStateOptions)
def train(texts: Any, labels: Any, *, sample_weight: Any = None, **options: Any) -> "Model":
    """Train a classifier on labelled texts.

    The model is the one that `TextClassifier` has as `model_`, without the import of scikit-learn.

    Parameters
    ----------
    texts : list, or NumPy, pandas, Arrow or cuDF column
        The texts. A missing one counts as empty. An `EncodedCorpus` may stand for them.
    labels : list, column or indicator matrix
        A label for each text, or a list of labels. A text with None is left out.
    sample_weight : list or column, default=None
        Each text's weight in training. A weight of 0 leaves a text out.
    **options

    Returns
    -------
    Model
        The trained model, to predict with or to save.

    Examples
    --------
    >>> texts = ["a late goal", "goal of the year", "the bank rate", "a bank loan"]
    >>> labels = ["sport", "sport", "money", "money"]
    >>> termsieve.train(texts, labels, k=1000).predict(["what a goal"]).tolist()
    ['sport']
    """
    from termsieve.store.opening import open_texts

    chosen = TrainOptions.named(with_seed(options))
    return train_on(open_texts(texts, labels, sample_weight=sample_weight), chosen)


def train_on(source: "Source", options: TrainOptions) -> "Model":
    """With the recipe given, or after a search."""
    from termsieve.model import training

    if not options.check().auto:
        return training.train(source, options)
    from termsieve.tuning.auto import search_and_train

    return search_and_train(source, options)


@takes(TermListOptions, RandomStateOptions)
def select_terms(texts: Any, labels: Any, **options: Any) -> pa.Table:
    """Rank the terms that tell the classes apart, as `termsieve select` does.

    Parameters
    ----------
    texts : list, or NumPy, pandas, Arrow or cuDF column
        The texts. A missing one counts as empty. An `EncodedCorpus` may stand for them.
    labels : list, column or indicator matrix
        A label for each text, or a list of labels. A text with None is left out.
    **options

    Returns
    -------
    pyarrow.Table
        A row for each kept term, best first: `term`, `score`, the `class` that it speaks for, and
        the numbers of texts with the term in that class (`A`) and outside it (`B`), and without
        the term in that class (`C`) and outside it (`D`).

    Examples
    --------
    >>> texts = ["a late goal", "goal of the year", "the bank rate", "a bank loan"]
    >>> labels = ["sport", "sport", "money", "money"]
    >>> termsieve.select_terms(texts, labels, k=2)["term"].to_pylist()
    ['bank', 'goal']
    """
    from termsieve.features.term_lists import term_tables
    from termsieve.store.opening import open_texts

    chosen = TermListOptions.named(with_seed(options))
    return pa.concat_tables(term_tables(open_texts(texts, labels), chosen))


@takes(ScorerOptions, RandomStateOptions)
def score_terms(X: Any, y: Any, scorer: Scorer = "chi", **options: Any) -> np.ndarray:
    """Score each column of a matrix of counts by how well it tells the classes apart.

    Parameters
    ----------
    X : SciPy or CuPy sparse matrix, or array
        Counts, as [text, term].
    y : list or column
        A label for each row.
    **options

    Returns
    -------
    numpy.ndarray
        A float64 score for each column; higher is better. An unused column gets 0, and one that a
        scorer of your own skips for every class gets minus infinity.

    Examples
    --------
    >>> termsieve.score_terms([[1, 1], [2, 0], [0, 1], [0, 0]], ["a", "a", "b", "b"], "chi")
    array([4., 0.])
    """
    from termsieve.backends.sparse import device_for
    from termsieve.features.scoring import TermStatistics
    from termsieve.features.selection import score_all

    given = ScorerOptions.named(with_seed(options) | {"scorer": scorer})
    chosen = SelectionOptions.taken_from(given.check())
    return score_all(TermStatistics.of_matrix(X, y, device_for(X, chosen.device)), chosen).values


@takes(EncodeOptions, ReadingOptions, RowWeightOptions)
def encode(
    data: Any,
    labels: Any = None,
    *,
    output: FilePath,
    sample_weight: Any = None,
    **options: Any,
) -> "EncodedCorpus":
    """Segment and count once, into a folder that then stands for the texts.

    After a stop, or with rows added at the end of `data`, the same call goes on from there.

    Parameters
    ----------
    data : path, pattern, list of Paths, or texts
        Files as the command line reads them, or texts in a list or column.
    labels : list or column, default=None
        A label for each text, unless `data` has its own.
    output : path
        The folder to write in.
    sample_weight : list or column, default=None
        Each text's weight in training. A weight of 0 leaves a text out.
    **options

    Returns
    -------
    EncodedCorpus
        The corpus in that folder.

    Examples
    --------
    >>> termsieve.encode(["a late goal", "the bank rate"], ["sport", "money"], output="news")
    <encoded corpus news: 2 texts, words+chars+lead>
    """
    from termsieve.io.files import as_paths
    from termsieve.store.encoded import EncodedCorpus
    from termsieve.store.encoding import open_inputs, write_corpus
    from termsieve.store.opening import open_texts
    from termsieve.store.sources import READING

    how = {name: options.pop(name) for name in (*READING, "row_weight_column") if name in options}
    chosen, paths = EncodeOptions.named(options), as_paths(data)
    if how.get("row_weight_column") and not (paths and sample_weight is None):
        raise TermsieveError("Give row_weight_column for files, or else sample_weight as a list.")
    inputs = open_inputs(paths, Path(output), how) if paths else [(None, open_texts(data))]
    write_corpus(inputs, Path(output), chosen, labels, sample_weight)
    return EncodedCorpus(output)


@takes(
    Design,
    Recipe,
    RandomStateOptions,
    ReadingOptions,
    axes=SPECS.keys() - {*FIXED, "scorer_params"},
)
def sweep(
    data: Any,
    labels: Any = None,
    *,
    output: FilePath | None = None,
    grid: FilePath | None = None,
    sample_weight: Any = None,
    groups: Any = None,
    split: Any = None,
    **options: Any,
) -> "Sweep":
    """Compare configurations on the same splits, and train the best on all the data.

    An option of `train` may be a list, or text such as `k="100:1500:100"`, and every combination is
    tried. With nothing to compare, the usual scorers are tried at several `k`.

    Parameters
    ----------
    data : path, pattern, list of Paths, or texts
        Files as the command line reads them, or texts in a list or column.
    labels : list or column, default=None
        A label for each text, unless `data` has its own.
    output : path, default=None
        A folder for the tables, the model and the report. A stopped sweep goes on from it.
    grid : path, default=None
        A TOML file with any of the options below. Those given here override it.
    groups : list or column, default=None
        For texts: those with the same value stay in one fold.
    split : list or column, default=None
        For texts: "train" or "test" for each.
    sample_weight : list or column, default=None
        Each text's weight in training. A weight of 0 leaves a text out.
    **options

    Returns
    -------
    Sweep
        `best` has the best options, `model` their model, and `results` an Arrow table of all.

    Examples
    --------
    >>> texts = [f"{word} {n}" for word in ("goal", "bank") for n in range(30)]
    >>> labels = ["sport"] * 30 + ["money"] * 30
    >>> found = termsieve.sweep(texts, labels, scorer=["chi", "ig"], k="2,10", folds=2)
    >>> found.results.num_rows, found.model.predict(["goal"]).tolist()
    (4, ['sport'])
    """
    from termsieve.reports.pages import chart_library, write_sweep_report
    from termsieve.tuning.sweeping import run_sweep

    if output is not None:
        chart_library()  # if it is missing, say so before the long work
    options = with_seed(options)
    marks = {"sample_weight": sample_weight, "groups": groups, "split": split}
    return run_sweep(
        data, labels, marks, options, output=output, grid=grid, write_report=write_sweep_report
    )


def segment(texts: Any, *, user_dict: Words | None = None) -> list[list[str]]:
    """Cut each text into exactly the tokens of `jieba.lcut`, on all cores.

    Parameters
    ----------
    texts : list, or NumPy, pandas, Arrow or cuDF column
        The texts. A missing one counts as empty.
    user_dict : path or list, default=None
        A dictionary in jieba's format, or its lines.

    Returns
    -------
    list of list of str
        The tokens of each text.

    Examples
    --------
    >>> termsieve.segment(["我爱北京"])
    [['我', '爱', '北京']]
    """
    from termsieve.text import tokens

    return tokens.segment(texts, user_dict=user_dict)
