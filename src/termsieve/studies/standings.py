"""Finished cells, summed up by configuration and put in order."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from termsieve.model.metrics import summarize
from termsieve.options import Recipe
from termsieve.studies.design import METRICS
from termsieve.studies.grid import Grid
from termsieve.studies.splits import Plan
from termsieve.studies.statistics import LEVEL, corrected_t, holm
from termsieve.studies.tally import Tally, confusion_of


@dataclass(eq=False)
class Standing:
    """One configuration. If any of its folds failed, it has an error and no summary."""

    recipe: Recipe
    settings: dict[str, Any]
    outcomes: list[Tally | str]  # by split, with any test set last
    figures: list[dict[str, float]]  # likewise; empty for a failure
    folds: list[Tally]
    summary: dict[str, Any] = field(default_factory=dict)
    rank: int | None = None

    @property
    def error(self) -> str | None:
        return next((outcome for outcome in self.outcomes if isinstance(outcome, str)), None)

    def by_fold(self, metric: str) -> np.ndarray:
        return np.array([figures[metric] for figures in self.figures[: len(self.folds)]])

    def row(self) -> dict[str, Any]:
        return {"rank": self.rank, **self.settings, **self.summary, "error": self.error}


def rank_configurations(
    grid: Grid, plan: Plan, outcomes: list[list[Tally | str]], classes: list[Any], metric: str
) -> list[Standing]:
    """Best first, by the folds alone. Of equals, the one with fewer terms; failures come last."""
    standings = [
        _standing(recipe, grid.settings(recipe), own, plan, classes, metric)
        for recipe, own in zip(grid.recipes, outcomes, strict=True)
    ]
    ranked = sorted(
        (one for one in standings if one.folds),
        key=lambda one: (-one.summary[metric], one.summary["terms"]),
    )
    for place, one in enumerate(ranked, 1):
        p = corrected_t(one.by_fold(metric) - ranked[0].by_fold(metric), plan.held_per_trained).p
        one.rank, one.summary["tied_with_best"] = place, None if p is None else p >= LEVEL
    pairs = zip(standings, grid.baselines, strict=True)
    _compare([(one, standings[i]) for one, i in pairs if i is not None], plan, metric)
    return ranked + [one for one in standings if not one.folds]


def _standing(
    recipe: Recipe,
    settings: dict[str, Any],
    outcomes: list[Tally | str],
    plan: Plan,
    classes: list[Any],
    metric: str,
) -> Standing:
    figures = [_figures(outcome, classes) for outcome in outcomes]
    folds = [outcome for outcome in outcomes[: len(plan.folds)] if isinstance(outcome, Tally)]
    if len(folds) < len(plan.folds):
        return Standing(recipe, settings, outcomes, figures, [])
    one = Standing(recipe, settings, outcomes, figures, folds)
    spread = float(one.by_fold(metric).std(ddof=1)) if len(folds) > 1 else None
    one.summary = {metric: None, f"{metric}_sd": spread}
    one.summary |= {name: float(one.by_fold(name).mean()) for name in METRICS}
    one.summary["terms"] = round(sum(fold.n_terms for fold in folds) / len(folds))
    one.summary["empty_share"] = sum(f.n_empty for f in folds) / sum(f.n_texts for f in folds)
    if plan.test:
        one.summary |= {f"test_{name}": value for name, value in figures[-1].items()}
    return one


def _figures(outcome: Tally | str, classes: list[Any]) -> dict[str, float]:
    if isinstance(outcome, str):
        return {}
    figures = summarize(confusion_of([outcome], len(classes)), classes)
    return {name: figures[name] for name in METRICS}


def _compare(pairs: list[tuple[Standing, Standing]], plan: Plan, metric: str) -> None:
    """Set each configuration against its baseline, with p adjusted over all the pairs."""
    tested = []
    for one, baseline in pairs:
        if one.folds and baseline.folds:
            gains = one.by_fold(metric) - baseline.by_fold(metric)
            difference = corrected_t(gains, plan.held_per_trained)
            one.summary |= zip(("gain", "gain_low", "gain_high", "p"), difference, strict=True)
            if difference.p is not None:
                tested.append(one.summary)
    for summary, p in zip(tested, holm([summary["p"] for summary in tested]), strict=True):
        summary["p_holm"] = p
