"""Fits the part of a model that comes after counting, to the columns that were kept.

Refuses, before training, a classifier that memory cannot hold, and names one that it can.

How much of a new text of its own kind a model can expect to know, from training texts alone.

Which options of a recipe have no effect, given its others.
"""

import logging
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from termsieve.classifiers.base import Problem, fit_classifier
from termsieve.classifiers.registry import Need, check_combination, need_of
from termsieve.core import memory
from termsieve.core.errors import TermsieveError
from termsieve.core.options import Recipe, flag_of
from termsieve.features.scoring import TermStatistics, keep_columns
from termsieve.features.weights import fit_weighting
from termsieve.model.predictor import Head, project
from termsieve.model.validation import copy_groups
from termsieve.store.dataset import Dataset


def fit_head(
    dataset: Dataset,
    evidence: TermStatistics,
    columns: np.ndarray,
    recipe: Recipe,
    *,
    spend: bool = False,
) -> Head:
    """Train on these columns, in this order. With `spend`, the counts may be overwritten."""
    device, projection = dataset.device, None
    check_combination(recipe)
    require_room(evidence, columns, recipe)
    weighting = fit_weighting(evidence, columns, recipe)
    spend = spend and recipe.represent != "word2vec"  # which reads them again
    counts = keep_columns(evidence.counts, columns, device, spend=spend)
    matrix = device.weigh(counts, weighting.moved(device.upload), spend=True)
    if recipe.represent != "sparse":
        from termsieve.features.dense import fit_projection

        projection = fit_projection(dataset, columns, matrix, recipe)
        matrix = project(matrix, device.upload(projection), device)
    classifier = fit_classifier(Problem(matrix, dataset.labels, recipe, device))
    return Head(weighting, projection, classifier, _precedence(dataset))


def _precedence(dataset: Dataset) -> np.ndarray:
    """A class's rank by its number of texts, and then of terms, so that no name decides a tie."""
    n_terms = np.bincount(dataset.labels, dataset.device.download(dataset.counts.lengths))
    order = np.lexsort((-np.arange(len(n_terms)), n_terms, np.bincount(dataset.labels)))
    return order.argsort().astype(np.int32)


_NEGLIGIBLE = 64 << 20

# Rough bytes that cannot be mapped from disk, for each:
_DIMENSION = 24  # text or term, and dimension of a dense vector
_LSA_ENTRY = 40  # non-zero

_OTHERS: dict[str, dict[str, Any]] = {
    "--represent sparse": {"represent": "sparse"},
    "--classifier svm": {"classifier": "svm"},
}


def require_room(evidence: TermStatistics, columns: np.ndarray, recipe: Recipe) -> None:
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


_SAMPLE = 1000
_QUANTILE, _MARGIN = 0.005, 0.9  # the margin allows for a text's own say in which terms were kept
_MOST_OF_MEDIAN = 0.75  # where all texts are alike, a few new words still do not make one foreign


def least_known_share(evidence: TermStatistics, columns: np.ndarray) -> float:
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


def _n_copies(evidence: TermStatistics, rows: np.ndarray) -> np.ndarray:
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


# Where an option has no effect. One that is not listed counts everywhere, which is always safe.
_IGNORED: dict[str, Callable[[Recipe], bool]] = {
    "rho": lambda r: r.scorer != "chmi",
    "alpha": lambda r: r.scorer != "ichi",
    "m": lambda r: r.scorer != "tf-xgb",
    "scorer_params": lambda r: isinstance(r.scorer, str) and ":" not in r.scorer,
    "tf": lambda r: r.weight in ("binary", "bm25"),
    "idf": lambda r: r.weight != "tfidf",
    "dimensions": lambda r: r.represent == "sparse",
    "vectors": lambda r: r.represent != "word2vec",
}
# Which of their parameters the classifiers read. One that is not listed may read them all.
_READS: dict[str, set[str]] = {
    **{name: {"C"} for name in ("svm", "logreg", "llsf")},
    **{name: {"smoothing"} for name in ("nb", "bernoulli-nb", "complement-nb")},
    **{name: set() for name in ("rocchio", "xgboost", "tree", "mlp")},
    "svc": {"C", "kernel"},
    "knn": {"neighbours"},
    "blend": {"blend", "C", "smoothing"},
}
_PARAMETERS = set().union(*_READS.values())


def ignores(recipe: Recipe, name: str) -> bool:
    if name in _PARAMETERS:
        return name not in _READS.get(recipe.classifier, _PARAMETERS)
    return name in _IGNORED and _IGNORED[name](recipe)


def warn_of_ignored(recipe: Recipe) -> None:
    # A built-in scorer either reads its `scorer_params` or refuses them.
    given = [name for name in recipe.changed() if name != "scorer_params"]
    if idle := [flag_of(name) for name in given if ignores(recipe, name)]:
        logging.getLogger("termsieve").warning(
            "No effect with this scorer, weight, classifier and representation: %s.",
            ", ".join(idle),
        )
