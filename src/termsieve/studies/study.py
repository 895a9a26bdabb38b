"""A corpus made ready for cells: counted, split, and known by its content."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from termsieve.dataset.counted import Dataset
from termsieve.dataset.folds import copy_groups
from termsieve.devices.base import Device
from termsieve.devices.matrices import Csr
from termsieve.devices.text_format import WORDS
from termsieve.model.metrics import require_few_classes
from termsieve.options import Recipe, TextOptions
from termsieve.studies.axes import FIXED
from termsieve.studies.cells import Cell, Fold, Job, grouped, jobs_for
from termsieve.studies.clock import Clock
from termsieve.studies.design import Design
from termsieve.studies.grid import key_of
from termsieve.studies.identity import TEXT_OPTIONS, digest
from termsieve.studies.inputs import Inputs
from termsieve.studies.splits import Split, make_plan
from termsieve.text.counting import keep_features
from termsieve.text.settings import TextSettings, text_settings


class Study:
    def __init__(
        self, inputs: Inputs, design: Design, recipes: list[Recipe], device: Device
    ) -> None:
        self.inputs, self.device, self.clock = inputs, device, Clock()
        distinct = {key_of(recipe, TEXT_OPTIONS): recipe for recipe in recipes}
        self._settings = {key: text_settings(recipe) for key, recipe in distinct.items()}
        for settings in self._settings.values() if inputs.first_corpus else []:
            inputs.settle(settings)  # a conflict should show before any cell runs
        self._counted = lru_cache(maxsize=2)(self._count)
        dataset, words = self._plain_words(recipes[0])
        self.classes, self.labels = dataset.classes.tolist(), dataset.labels
        require_few_classes(len(self.classes))
        with self.clock.timing("Splits and class tables"):
            copies = copy_groups(words.moved(dataset.device.download))
            groups = None if inputs.groups is None else inputs.group_numbers()[dataset.rows]
            self.is_test = inputs.test_rows()
            is_test = self.is_test[dataset.rows]
            self.plan = make_plan(self.labels, copies, groups, is_test, design, recipes[0].seed)
        self.digest = digest(inputs.digest, self.classes, self.labels, dataset.rows)

    def _plain_words(self, recipe: Recipe) -> tuple[Dataset, Csr]:
        """The counts that copies are found by: the same for any grid, or it would move the splits.

        They usually come out of a count that the grid needs anyway.
        """
        fixed = {name: getattr(recipe, name) for name in FIXED if name in TEXT_OPTIONS}
        corpus = self.inputs.first_corpus
        words = corpus.features_for("words") if corpus else "words"
        plain = text_settings(TextOptions(features=words, **fixed))
        needed = next(iter(self._settings.values()))
        has_words = needed.feature_mask & WORDS and needed.lead == plain.lead
        if has_words and replace(needed, features=words) == plain != needed:
            dataset = self._counted(needed)
            return dataset, keep_features(dataset.counts, dataset.vocabulary, plain, dataset.device)
        dataset = self._counted(plain)
        return dataset, dataset.counts

    def dataset(self, recipe: Recipe) -> Dataset:
        return self._counted(self._settings[key_of(recipe, TEXT_OPTIONS)])

    def _count(self, settings: TextSettings) -> Dataset:
        with self.clock.timing("Reading and counting"):
            return self.inputs.count(settings, self.device)

    def keys(self, recipe_digests: list[str]) -> list[list[str]]:
        """The cells' keys, as [recipe][split]."""
        splits = [digest(self.digest, self.device.name, s.train, s.held) for s in self.plan.splits]
        return [[recipe + split for split in splits] for recipe in recipe_digests]

    def jobs(self, pending: dict[str, tuple[Recipe, Split]]) -> Iterator[Job]:
        """Jobs for these cells. A fold is made only when its jobs are drawn, to spare memory."""
        for dataset, by_split in self.batches(pending):
            with self.clock.timing("Splits and class tables"):
                total = dataset.evidence().tables
            for split, own in by_split.items():
                with self.clock.timing("Splits and class tables"):
                    fold = Fold.of(dataset, total, split)
                yield from jobs_for(fold, own, self.clock)

    def batches(
        self, pending: dict[str, tuple[Recipe, Split]]
    ) -> Iterator[tuple[Dataset, dict[Split, list[Cell]]]]:
        """Each dataset that these cells need, with its cells by split."""
        cells = [Cell(key, recipe) for key, (recipe, _) in pending.items()]
        for alike in grouped(cells, TEXT_OPTIONS):
            by_split = {s: [c for c in alike if pending[c.key][1] is s] for s in self.plan.splits}
            yield self.dataset(alike[0].recipe), {s: own for s, own in by_split.items() if own}
