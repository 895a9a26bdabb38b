"""From a counted corpus to a model."""

import logging
from collections.abc import Callable
from dataclasses import fields
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from termsieve.classifiers.base import engine_of
from termsieve.dataset.counted import Dataset, count_corpus
from termsieve.dataset.folds import copy_groups, stratified_folds
from termsieve.dataset.source import Source
from termsieve.devices import get_device
from termsieve.devices.base import Device
from termsieve.learning.heads import fit_head
from termsieve.learning.relevance import warn_of_ignored
from termsieve.model.calibration import Calibration, fit_calibration
from termsieve.model.fitted import Model
from termsieve.model.head import Head, PlacedHead
from termsieve.options import Recipe
from termsieve.progress import stage
from termsieve.selection.evidence import Evidence, keep_columns
from termsieve.selection.ranking import choose
from termsieve.selection.scoring import resolve_scorer, score_all
from termsieve.text.settings import text_settings
from termsieve.text.vocabulary import Terms

CALIBRATION_FOLDS = 5

Select = Callable[[Dataset, Evidence, Recipe], np.ndarray]  # gives the columns to keep


def train(source: Source, recipe: Recipe, labels: Any = None) -> Model:
    """The main job. `labels` are for a source that has none of its own."""
    recipe = source.adapt(recipe)
    return fit_model(count_for(source, recipe, labels), recipe, spend=True)


def count_for(source: Source, recipe: Recipe, labels: Any = None) -> Dataset:
    """The source, counted as the recipe says and on its device."""
    resolve_scorer(recipe.check())  # a wrong setting should fail before the long work
    warn_of_ignored(recipe)
    settings, device = text_settings(recipe), get_device(recipe.device, source.n_bytes)
    announce_engines(device, recipe.classifier)
    return count_corpus(source, settings, device, labels)


def announce_engines(device: Device, classifier: str | None = None) -> None:
    line = f"Device: {device.describe()}. Counts, scores and weights: {device.engine}"
    if classifier:
        line += f"; {classifier}: {engine_of(classifier, device)}"
    logging.getLogger("termsieve").info("%s.", line)


def select_columns(dataset: Dataset, evidence: Evidence, recipe: Recipe) -> np.ndarray:
    return choose(evidence, score_all(evidence, recipe), recipe)


def fit_model(
    dataset: Dataset, recipe: Recipe, select: Select = select_columns, *, spend: bool = False
) -> Model:
    """With `spend`, the dataset's counts may be overwritten, which saves a copy of them."""
    with stage("Selecting terms and training"):
        _, terms, head = _fit(dataset, recipe, select, spend=spend and not recipe.calibrate)
    calibration = _calibrate(dataset, recipe, select) if recipe.calibrate else None
    facts = {"texts": dataset.counts.n_docs, "recipe": describe(recipe)}
    return Model(dataset.settings, terms, head, dataset.classes, calibration, facts, recipe.device)


def _fit(
    dataset: Dataset, recipe: Recipe, select: Select, *, spend: bool
) -> tuple[np.ndarray, Terms, Head]:
    evidence = dataset.evidence()
    columns = select(dataset, evidence, recipe)
    terms = dataset.vocabulary.spell(columns)
    order = terms.order()
    head = fit_head(dataset, evidence, columns[order], recipe, spend=spend)
    return columns[order], terms.take(order), head


def _calibrate(dataset: Dataset, recipe: Recipe, select: Select) -> Calibration:
    """Score each fold with a model that has not seen it, terms and weights included."""
    device = dataset.device
    groups = copy_groups(dataset.counts.moved(device.download))
    folds = stratified_folds(dataset.labels, groups, CALIBRATION_FOLDS, recipe.seed)
    scores = np.full((len(folds), len(dataset.classes)), -np.inf)
    with stage("Calibrating") as report:
        for fold in np.unique(folds):
            held, rest = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
            present = np.unique(dataset.labels[rest])
            if len(present) > 1:
                columns, _, head = _fit(dataset.take(rest), recipe, select, spend=True)
                counts = keep_columns(dataset.take(held).counts, columns, device)
                placed = PlacedHead(head, device)
                scores[np.ix_(held, present)] = placed.classify(placed.weigh(counts))
            report((fold + 1) / CALIBRATION_FOLDS)
    return fit_calibration(scores, dataset.labels)


def describe(recipe: Recipe) -> dict[str, Any]:
    """The recipe as JSON, for people to read. Files and functions are given by name alone."""

    def plain(value: Any) -> Any:
        if isinstance(value, dict):
            return {str(key): plain(item) for key, item in value.items()}
        if value is None or isinstance(value, Real | np.generic):
            return value.item() if isinstance(value, np.generic) else value
        if isinstance(value, str | Path):
            return Path(value).name
        return getattr(value, "__name__", type(value).__name__)

    return {
        spec.name: plain(getattr(recipe, spec.name))
        for spec in fields(Recipe)
        if spec.name != "device"
    }
