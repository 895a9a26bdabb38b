"""Ranked terms as tables, with the counts behind each score.

Scoring for callers who have their own matrix of counts.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from termsieve.backends.devices import Device, get_device
from termsieve.backends.sparse import counts_from, is_cupy_sparse
from termsieve.core.errors import TermsieveError
from termsieve.core.labels import join_spellings
from termsieve.core.options import ScorerOptions, SelectionOptions, TermListOptions
from termsieve.features.by_class import Pairs, best_classes, blocks_of, by_class, favoured
from termsieve.features.scorers import TF_XGB
from termsieve.features.scoring import Scores, TermStatistics, resolve_scorer, score_all
from termsieve.features.selection import choose, rank
from termsieve.io.arrow import from_numpy, strings, table_of
from termsieve.model.training import announce_engines
from termsieve.store.dataset import Dataset, count_corpus
from termsieve.store.sources import Source
from termsieve.store.targets import label_column, number_labels, require_classes
from termsieve.text.settings import text_settings


def select_terms(texts: Any, labels: Any, **options: Any) -> pa.Table:
    """The table of `termsieve select`: term, score, class, A, B, C and D, best first.

    The options are that command's, such as `scorer="tf-chi", k=1000` or `per_class=20`.
    """
    return select(Source.of_texts(texts), TermListOptions.named(options), labels)


def select(source: Source, options: TermListOptions, labels: Any = None) -> pa.Table:
    return pa.concat_tables(select_in_blocks(source, options, labels))


def select_in_blocks(
    source: Source, options: TermListOptions, labels: Any = None
) -> Iterator[pa.Table]:
    options = source.adapt(options)
    resolve_scorer(options.check())
    if options.per_class and options.scorer == TF_XGB:
        raise TermsieveError("tf-xgb has no score for each class. Leave out --per-class.")
    settings, device = text_settings(options), get_device(options.device, source.n_bytes)
    announce_engines(device)
    dataset = count_corpus(source, settings, device, labels)
    evidence = dataset.evidence()
    scores = score_all(evidence, options)
    if options.per_class:
        columns = choose(evidence, scores, options)
        yield best_of_each_class(dataset, evidence, scores, columns, options.per_class)
        return
    for columns in blocks_of(evidence, rank(evidence, scores, options)):
        pairs = best_classes(evidence.host_tables_of(columns), scores.scorer.formula)
        yield _table(
            dataset, evidence, pairs._replace(terms=columns, scores=scores.values[columns])
        )


def best_of_each_class(
    dataset: Dataset, evidence: TermStatistics, scores: Scores, columns: np.ndarray, n: int
) -> pa.Table:
    """Each class's best `n` of these columns, by their scores for that class."""
    best: list[Pairs] = []
    for block in blocks_of(evidence, columns[evidence.order(columns)]):
        pairs = favoured(evidence.host_tables_of(block), scores.scorer.formula)
        pairs = Pairs.joined([*best, pairs._replace(terms=block[pairs.terms])])
        best = [one.take(slice(n)) for one in by_class(pairs, evidence.tables.n_classes)]
    return _table(dataset, evidence, Pairs.joined(best))


def _table(dataset: Dataset, evidence: TermStatistics, pairs: Pairs) -> pa.Table:
    terms, sizes = (
        dataset.vocabulary.spell(pairs.terms),
        dataset.device.download(evidence.tables.class_sizes),
    )
    a = pairs.docs.astype(np.int64)
    b, c = evidence.doc_freq[pairs.terms] - a, sizes[pairs.classes] - a
    columns = {
        "term": terms.to_arrow(),
        "score": from_numpy(pairs.scores),
        "class": label_column(dataset.classes, pairs.classes),
        **dict(zip("ABCD", map(from_numpy, (a, b, c, sizes.sum() - a - b - c)), strict=True)),
    }
    if dataset.settings.feature_mask.bit_count() > 1:
        columns["feature"] = strings(terms.feature_names())
    return table_of(columns)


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


def matrix_evidence(X: Any, y: Any, device: Device) -> TermStatistics:
    counts, (classes, labels) = counts_from(X, device), join_spellings(*number_labels(y))
    if len(labels) != counts.n_docs:
        raise TermsieveError(f"X has {counts.n_docs:,} rows, but y has {len(labels):,} labels.")
    if (labels < 0).any():
        raise TermsieveError(f"{(labels < 0).sum():,} labels are missing or NaN. Drop those rows.")
    require_classes(classes, labels)
    return TermStatistics.gather(counts, labels, device)
