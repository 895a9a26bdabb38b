"""From a counted corpus to a model."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import fields
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from termsieve.backends.devices import Device, get_device
from termsieve.classifiers.base import engine_of
from termsieve.classifiers.registry import check_combination
from termsieve.core.options import Recipe
from termsieve.core.progress import stage
from termsieve.features.scoring import TermStatistics, keep_columns, resolve_scorer, score_all
from termsieve.features.selection import choose
from termsieve.model.calibration import fit_calibration
from termsieve.model.fitting import fit_head, least_known_share, warn_of_ignored
from termsieve.model.predictor import HeadOnDevice, Model
from termsieve.model.validation import copy_groups, stratified_folds
from termsieve.store.dataset import Dataset, count_corpus
from termsieve.store.sources import Source
from termsieve.text.settings import text_settings

CALIBRATION_FOLDS = 5

Select = Callable[[Dataset, TermStatistics, Recipe], np.ndarray]  # gives the columns to keep


def train(source: Source, recipe: Recipe, labels: Any = None) -> Model:
    """The main job. `labels` are for a source that has none of its own."""
    recipe = source.adapt(recipe)
    return fit_model(count_for(source, recipe, labels), recipe, spend=True)


def count_for(source: Source, recipe: Recipe, labels: Any = None) -> Dataset:
    """The source, counted as the recipe says and on its device."""
    resolve_scorer(recipe.check())  # a wrong setting should fail before the long work
    check_combination(recipe)
    warn_of_ignored(recipe)
    settings, device = text_settings(recipe), get_device(recipe.device, source.n_bytes)
    announce_engines(device, recipe.classifier)
    return count_corpus(source, settings, device, labels)


def announce_engines(device: Device, classifier: str | None = None) -> None:
    line = f"Device: {device.describe()}. Counts, scores and weights: {device.engine}"
    if classifier:
        line += f"; {classifier}: {engine_of(classifier, device)}"
    logging.getLogger("termsieve").info("%s.", line)


def select_columns(dataset: Dataset, evidence: TermStatistics, recipe: Recipe) -> np.ndarray:
    return choose(evidence, score_all(evidence, recipe), recipe)


def fit_model(
    dataset: Dataset, recipe: Recipe, select: Select = select_columns, *, spend: bool = False
) -> Model:
    """With `spend`, the dataset's counts may be overwritten, which saves a copy of them."""
    with stage("Selecting terms and training"):
        evidence, columns = _select(dataset, recipe, select)
        least_known = least_known_share(evidence, columns)
        head = fit_head(dataset, evidence, columns, recipe, spend=spend and not recipe.calibrate)
        del evidence
    calibration = None
    if recipe.calibrate:
        blocks = _out_of_fold_scores(dataset, recipe, select)
        calibration = fit_calibration(blocks, len(dataset.labels), len(dataset.classes))
    return Model(
        dataset.settings,
        dataset.vocabulary.spell(columns),
        head,
        dataset.classes,
        calibration,
        least_known,
        dataset.columns,
        facts={"texts": dataset.counts.n_docs, "recipe": describe(recipe)},
        device=recipe.device,
    )


def _select(dataset: Dataset, recipe: Recipe, select: Select) -> tuple[TermStatistics, np.ndarray]:
    """The kept columns are in the order of their terms' bytes."""
    evidence = dataset.evidence()
    columns = select(dataset, evidence, recipe)
    return evidence, columns[dataset.order(columns)]


def _out_of_fold_scores(
    dataset: Dataset, recipe: Recipe, select: Select
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each fold's scores by a model that has not seen it, terms and weights included.

    With each block comes the column of every row's true class, or -1 if that model lacks it.
    """
    device = dataset.device
    groups = copy_groups(dataset.counts.moved(device.download))
    folds = stratified_folds(dataset.labels, groups, CALIBRATION_FOLDS, recipe.seed)
    with stage("Calibrating") as report:
        for fold in np.unique(folds):
            held, rest = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
            if len(present := np.unique(dataset.labels[rest])) > 1:
                head, columns = _fit_without_calibration(dataset.take(rest), recipe, select)
                column_of = np.full(len(dataset.classes), -1)
                column_of[present] = np.arange(len(present))
                weights = head.weigh(keep_columns(dataset.take(held).counts, columns, device))
                for rows, scores in head.classify_in_blocks(weights):
                    yield scores, column_of[dataset.labels[held[rows]]]
                del head, weights
            report((fold + 1) / CALIBRATION_FOLDS)


def _fit_without_calibration(
    dataset: Dataset, recipe: Recipe, select: Select
) -> tuple[HeadOnDevice, np.ndarray]:
    evidence, columns = _select(dataset, recipe, select)
    head = fit_head(dataset, evidence, columns, recipe, spend=True)
    return HeadOnDevice(head, dataset.device), columns


def describe(recipe: Recipe) -> dict[str, Any]:
    """The recipe as JSON, for people to read. Files and functions are given by name alone."""

    def plain(value: Any) -> Any:
        if isinstance(value, dict):
            return {str(key): plain(item) for key, item in value.items()}
        if value is None or isinstance(value, Real | np.generic):
            return value.item() if isinstance(value, np.generic) else value
        if isinstance(value, str | Path):
            return Path(value).name
        if isinstance(value, tuple) and all(isinstance(item, Path) for item in value):
            return list(map(plain, value))
        return getattr(value, "__name__", type(value).__name__)

    names = [spec.name for spec in fields(Recipe) if spec.name != "device"]
    patterns = [recipe.strip] if isinstance(recipe.strip, str) else list(recipe.strip or [])
    strip = patterns if len(patterns) > 1 else next(iter(patterns), None)
    return {name: plain(getattr(recipe, name)) for name in names} | {"strip": strip}
