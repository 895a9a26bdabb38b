"""The main job, from the top: count, select terms, fit, and perhaps calibrate."""

from collections.abc import Iterator

import numpy as np

from termsieve.backends.devices import get_device
from termsieve.classifiers.registry import announce_engines
from termsieve.core.options import SPECS, Recipe
from termsieve.core.progress import stage
from termsieve.features.scoring import TermStatistics
from termsieve.features.selection import select
from termsieve.model.calibration import HeldOut, fit_calibration
from termsieve.model.fitting import fit_head, least_known_share
from termsieve.model.folds import five_folds
from termsieve.model.model import Model
from termsieve.model.recipes import check_class_weights, check_recipe, describe
from termsieve.model.validation import Fold
from termsieve.store.dataset import Dataset, count_corpus
from termsieve.store.sources import Source
from termsieve.text.settings import text_settings


def train(source: Source, recipe: Recipe) -> Model:
    recipe = source.adapt(recipe)
    return fit_model(training_rows(source, recipe), recipe, inplace=True)


def training_rows(source: Source, recipe: Recipe) -> Dataset:
    """The source's labelled rows but for those marked test, counted on the recipe's device."""
    check_recipe(recipe)
    settings, device = text_settings(recipe), get_device(recipe.device, source.n_bytes)
    announce_engines(device, recipe.classifier)
    return count_corpus(source, settings, device).without_test_rows()


def fit_model(dataset: Dataset, recipe: Recipe, *, inplace: bool = False) -> Model:
    """With `inplace`, the dataset's counts may be overwritten, which saves a copy of them."""
    check_class_weights(recipe, dataset.targets)
    with stage("Selecting terms and training"):
        statistics = TermStatistics.of(dataset)
        [columns] = select(statistics, [recipe])
        least_known = least_known_share(statistics, columns)
        head = fit_head(
            dataset, statistics, columns, recipe, inplace=inplace and not recipe.calibrate
        )
        del statistics
    calibration = None
    if recipe.calibrate:
        blocks = _out_of_fold_scores(dataset, recipe)
        calibration = fit_calibration(blocks, len(dataset.targets), dataset.targets.n_classes)
    # An encoded corpus has its own text settings, whatever the recipe says.
    counted = {
        n: v for n, v in vars(dataset.settings).items() if n in SPECS and isinstance(v, bool)
    }
    return Model(
        dataset.settings,
        dataset.vocabulary.spell(columns),
        head,
        dataset.targets.classes,
        calibration,
        least_known,
        dataset.source.columns(),
        facts={"texts": dataset.counts.n_docs, "recipe": describe(recipe) | counted},
        device=recipe.device,
    )


def _out_of_fold_scores(dataset: Dataset, recipe: Recipe) -> Iterator[HeldOut]:
    splits, weights = five_folds(dataset, recipe.seed), dataset.targets.row_weights
    with stage("Calibrating") as report:
        for done, split in enumerate(splits, 1):
            [trial] = Fold.of(dataset, split).trials([recipe])
            column_of = np.full(dataset.targets.n_classes, -1)
            column_of[trial.fold.known] = np.arange(len(trial.fold.known))
            for rows, said in trial.predict(trial.fit(recipe, inplace=True)):
                yield HeldOut(
                    said.scores, column_of[trial.fold.truth[rows]], weights[split.held[rows]]
                )
            del trial  # before the next fold is made
            report(done / len(splits))
