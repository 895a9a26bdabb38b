"""The page of a sweep."""

from pathlib import Path
from typing import Any

import numpy as np

from termsieve.dataset.counted import Dataset
from termsieve.label_types import label_text
from termsieve.learning.term_lists import best_of_each_class
from termsieve.options import Recipe
from termsieve.selection.ranking import choose
from termsieve.selection.scoring import score_all
from termsieve.studies.grid import keeps_every_term
from termsieve.studies.report.page import N_TERMS, matrix, versions, with_excerpts, write_page
from termsieve.studies.results import Sweep
from termsieve.studies.standings import Standing
from termsieve.studies.statistics import TEST_NAME
from termsieve.studies.study import Study
from termsieve.studies.tally import worst_mistakes


def write_sweep_report(sweep: Sweep, study: Study, training: Dataset, path: Path) -> None:
    best, n_classes, leaders = sweep.standings[0], len(sweep.classes), _leaders(sweep.standings)
    terms = _top_terms(training, best.recipe)
    content = {
        "title": f"Sweep of {study.inputs.name}",
        "classes": list(map(label_text, sweep.classes)),
        "sizes": np.bincount(study.labels[sweep.plan.train], minlength=n_classes).tolist(),
        "sweep": {
            "metric": sweep.design.metric,
            "protocol": sweep.plan.protocol,
            "baseline": sweep.design.baseline,
            "test": TEST_NAME,
            "level": sweep.level,
            "repeats": sweep.plan.n_repeats,
            "command": sweep.command,
            "advice": sweep.retraining.advice,
            "axes": list(best.settings),
            "rows": [one.shown_row() for one in sweep.standings],
            "leaders": [{"rank": one.rank, "f1": _f1_by_class(sweep, one)} for one in leaders],
            "cellsRun": sweep.n_run,
        },
        "matrices": [
            matrix(
                f"Rank {one.rank}: {one.settings['scorer']}, k = {one.settings['k']} ({part})",
                *sweep.confusion(one, part),
            )
            for one in dict.fromkeys([best, *leaders])
            for part in sweep.parts(one)
        ],
        "terms": [terms.get(label_text(name), []) for name in sweep.classes],
        "termsNote": "The best configuration's terms, by their scores for the class.",
        "mistakes": with_excerpts(worst_mistakes(best.folds), study.inputs.sources[0].texts()),
        "calibrated": False,
        "facts": sweep.plan.facts,
        "seconds": study.clock.seconds,
        "versions": versions(study.device, best.recipe.seed),
    }
    write_page(content, path)


def _leaders(standings: list[Standing]) -> list[Standing]:
    """Each scorer's best configuration, among those in which the scorer has a say."""
    ranked, leaders = [one for one in standings if one.rank], dict[str, Standing]()
    for one in [one for one in ranked if not keeps_every_term(one.recipe)] or ranked[:1]:
        leaders.setdefault(one.settings["scorer"], one)
    return list(leaders.values())


def _f1_by_class(sweep: Sweep, one: Standing) -> list[float | None]:
    figures = sweep.class_figures(one, "folds")
    return [figures[name]["f1"] if name in figures else None for name in sweep.classes]


def _top_terms(training: Dataset, recipe: Recipe) -> dict[Any, list[str]]:
    evidence, terms = training.evidence(), dict[Any, list[str]]()
    scores = score_all(evidence, recipe)
    columns = choose(evidence, scores, recipe)
    for row in best_of_each_class(training, evidence, scores, columns, N_TERMS).to_pylist():
        term = f"[{row['term']}]" if row.get("feature") == "chars" else row["term"]
        terms.setdefault(label_text(row["class"]), []).append(term)
    return terms
