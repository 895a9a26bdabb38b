"""No user of the cross-validation may see a held-out row's label.

The labels here are random, so honest figures are those of chance. Each check is also run with a
planted leak, which it must catch.
"""

from dataclasses import replace

import numpy as np
import pytest

import termsieve
from termsieve.features.scoring import TermStatistics
from termsieve.model import validation

_random = np.random.default_rng(0)
TEXTS = [" ".join(f"w{w:x}x" for w in row) for row in _random.integers(3000, size=(300, 60))]
LABELS = _random.permutation(300) % 2
OPTIONS = {"features": "words", "k": 100, "weight": "tfidf"}


def by_calibration():
    model = termsieve.train(TEXTS, LABELS, calibrate=True, **OPTIONS)
    return model.predict_proba(TEXTS).max(axis=1).mean()


def by_auto():
    model = termsieve.train(TEXTS, LABELS, auto=True, trials=3, **OPTIONS)
    return max(trial["macro_f1"] for trial in model.facts["auto"]["trials"])


def by_sweep():
    found = termsieve.sweep(TEXTS, LABELS, **OPTIONS | {"k": [50, 100]})
    return max(found.results["macro_f1"].to_pylist())


def by_threshold():
    return termsieve.train(TEXTS, LABELS, positive_class=1, recall=0.5, **OPTIONS).facts[
        "out_of_fold"
    ]["precision"]


USERS = [by_threshold, by_calibration, by_auto, by_sweep]
CHANCE = 0.65  # with room for luck


@pytest.mark.parametrize("figure", USERS)
def test_random_labels_give_figures_of_chance(figure):
    assert figure() < CHANCE


@pytest.mark.parametrize("figure", USERS)
def test_selecting_terms_on_all_rows_is_caught(figure, monkeypatch):
    honest = validation.Fold.of

    def leaky(dataset, split, total=None):
        fold = honest(dataset, split, total)
        return replace(fold, statistics=TermStatistics.of(fold.train, dataset.tabulate()))

    monkeypatch.setattr(validation.Fold, "of", leaky)
    assert figure() > CHANCE
