"""Runs every stage on the sample corpus on both devices, and compares the two.

The sample's classes are equal in size, so the classifiers also train on a skewed part of it, where
class weights count.
"""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from termsieve.backends.devices import Device
from termsieve.backends.sparse import to_scipy
from termsieve.classifiers.registry import CLASSIFIERS, engine_of
from termsieve.core.options import WEIGHTS, Recipe
from termsieve.data import sample
from termsieve.features.scorers import FORMULAS
from termsieve.features.scoring import TermStatistics
from termsieve.features.selection import rank, score_all
from termsieve.features.weights import fit_weighting
from termsieve.model.training import fit_model
from termsieve.store.dataset import Dataset, count_corpus
from termsieve.store.opening import open_files
from termsieve.text.settings import TextSettings

_FEATURES = "words+chars+bigrams"
_SAME_LABELS = 0.95  # the test sample is small, and trees differ between devices by design
_UNSTABLE = {"xgboost": 0.6}
_SKEWED_SIZES = (40, 20, 10, 5)


class Finding(NamedTuple):
    stage: str
    engine: str
    result: str
    failed: bool


class _Run(NamedTuple):
    dataset: Dataset
    statistics: TermStatistics
    columns: np.ndarray  # those that occur, in the order of their bytes


def engines(device: Device) -> dict[str, str]:
    """What does each stage on this device."""
    own = dict.fromkeys(_STAGES, device.engine)
    return own | {name: engine_of(name, device) for name in CLASSIFIERS}


def compare(device: Device, reference: Device) -> Iterator[Finding]:
    """A finding for each stage. A stage that fails is reported, and the rest still run."""
    run: Callable[[Device], _Run] = cache(_count)  # type: ignore[assignment]
    for stage, engine in engines(device).items():
        try:
            if stage in _STAGES:
                ours, theirs = (_STAGES[stage](run(each)) for each in (device, reference))
                same = all(map(_close, ours, theirs))
            else:
                ours, theirs = (_labels(run(each), stage) for each in (device, reference))
                least = _UNSTABLE.get(stage, _SAME_LABELS)
                same = all(np.mean(a == b) >= least for a, b in zip(ours, theirs, strict=True))
            yield Finding(stage, engine, "agrees" if same else "differs", failed=not same)
        except Exception as error:
            absent = isinstance(error, ModuleNotFoundError)
            result = f"not run: {error}" if absent else f"{type(error).__name__}: {error}"
            yield Finding(stage, engine, result, failed=not absent)


def _count(device: Device) -> _Run:
    dataset = count_corpus(open_files(sample.TRAIN, labelled=True), TextSettings(_FEATURES), device)
    statistics = TermStatistics.of(dataset)
    columns = np.flatnonzero(statistics.doc_freq)
    return _Run(dataset, statistics, columns[dataset.order(columns)])


def _close(ours: Any, theirs: Any) -> bool:
    if ours.shape != theirs.shape or ours.dtype.kind != "f":
        return np.array_equal(ours, theirs)
    return np.allclose(ours, theirs, rtol=1e-6 if ours.dtype == np.float32 else 1e-9, atol=1e-12)


def _counts(run: _Run) -> Iterator[np.ndarray]:
    yield np.array(run.dataset.vocabulary.spell(run.columns).names())
    yield to_scipy(run.statistics.counts_of(run.columns), run.dataset.device).toarray()


def _tables(run: _Run) -> Iterator[np.ndarray]:
    yield from map(np.asarray, vars(run.statistics.host_tables_of(run.columns)).values())


def _scores(run: _Run) -> Iterator[np.ndarray]:
    for name in FORMULAS:
        options = Recipe(scorer=name, k=500, min_df=1)
        scores = score_all(run.statistics, options)
        yield scores.values[run.columns]
        yield np.array(run.dataset.vocabulary.spell(rank(run.statistics, scores, options)).names())


def _weights(run: _Run) -> Iterator[np.ndarray]:
    device, counts = run.dataset.device, run.statistics.counts_of(run.columns)
    for name in WEIGHTS:
        weighting = fit_weighting(run.statistics, run.columns, Recipe(weight=name))
        yield to_scipy(device.weigh(counts, weighting.moved(device.upload)), device).toarray()


def _labels(run: _Run, classifier: str) -> Iterator[np.ndarray]:
    """The test texts' labels by a model of the whole sample, and by one of a skewed part."""
    chosen = {"classifier": classifier, "device": run.dataset.device.name}
    recipe = Recipe.named({"features": _FEATURES, "k": 500, **chosen})
    test = open_files(sample.TEST, labelled=False)
    skewed = [
        np.flatnonzero(run.dataset.targets.labels == c)[:n] for c, n in enumerate(_SKEWED_SIZES)
    ]
    for dataset in (run.dataset, run.dataset.take(np.concatenate(skewed))):
        steps = fit_model(dataset, recipe).predict_in_steps(test)
        yield np.concatenate([step.labels for step in steps])


_STAGES: dict[str, Callable[[_Run], Iterator[np.ndarray]]] = {
    "segmenting and counting": _counts,
    "class tables": _tables,
    "scorers and kept terms": _scores,
    "weights": _weights,
}
