"""The HTML pages of a sweep and of one model."""

import json
import platform
from importlib.metadata import version
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from string import Template
from typing import Any

import numpy as np
import pyarrow as pa

from termsieve import __version__
from termsieve.backends.devices import Device
from termsieve.backends.formula import record
from termsieve.core.atomic import atomic_write
from termsieve.core.errors import TermsieveError
from termsieve.core.labels import as_classes, label_text
from termsieve.core.options import Recipe
from termsieve.core.targets import Targets
from termsieve.features.by_class import class_lists
from termsieve.features.scorers import chi
from termsieve.features.scoring import TermStatistics
from termsieve.features.selection import choose, score_all
from termsieve.features.term_lists import best_of_each_class
from termsieve.model.evaluation import Outcomes
from termsieve.model.metrics import Confusion
from termsieve.model.model import Model
from termsieve.store.dataset import Dataset
from termsieve.store.sources import Source
from termsieve.tuning.grid import keeps_every_term
from termsieve.tuning.results import Sweep
from termsieve.tuning.standings import TEST_NAME, Standing
from termsieve.tuning.store import Mistake, Tally, worst_mistakes
from termsieve.tuning.study import Study

N_TERMS = 12  # shown for each class
_EXCERPT = 300  # characters


def chart_library() -> Path:
    """plotly.js, from the data of the plotly package, whose Python side is slow to import."""
    spec = find_spec("plotly")
    if spec and spec.origin:
        path = Path(spec.origin).parent / "package_data" / "plotly.min.js"
        if path.is_file():
            return path
    raise TermsieveError("The report's charts need plotly. Install it: pip install plotly")


def write_page(content: dict[str, Any], path: Path) -> None:
    """Users' text travels as JSON with no `<` in it, so it cannot end its element."""
    here = files(__package__)
    data = json.dumps(content, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    page = Template((here / "page.html").read_text("utf-8")).substitute(
        style=(here / "report.css").read_text("utf-8"),
        script="\n".join((here / name).read_text("utf-8") for name in ("parts.js", "report.js")),
        library=chart_library().read_text("utf-8"),
        content=data.replace("<", "\\u003c"),
    )
    with atomic_write(path) as file:
        file.write(page.encode(errors="replace"))


def matrix(title: str, confusion: Confusion, n_repeats: int = 1) -> dict[str, Any]:
    """Its filled cells as (truth, predicted, texts), with the texts of the mean repeat."""
    cells = [] if confusion.several else confusion.cells.tolist()
    return {"title": title, "cells": [(truth, given, n / n_repeats) for truth, given, n in cells]}


def with_excerpts(mistakes: list[Mistake], source: Source) -> list[dict[str, Any]]:
    excerpts, first = {}, 0
    for texts in source.texts() if source.has_texts else []:
        for row in (m.row for m in mistakes if first <= m.row < first + texts.n_texts):
            start, stop = texts.offsets[row - first : row - first + 2]
            head = texts.data[start : min(stop, start + 4 * _EXCERPT + 4)]
            text = head.tobytes().decode(errors="replace")
            excerpts[row] = text[:_EXCERPT] + "…" * (len(text) > _EXCERPT)
        first += texts.n_texts
    return [mistake._asdict() | {"text": excerpts.get(mistake.row, "")} for mistake in mistakes]


def versions(device: Device, seed: int | None) -> dict[str, Any]:
    return {
        "termsieve": __version__,
        "Python": platform.python_version(),
        "NumPy": np.__version__,
        "Numba": version("numba"),
        "PyArrow": pa.__version__,
        "Device": device.describe(),
        "Seed": str(seed),
    }


def write_model_report(
    model: Model, source: Source, outcomes: Outcomes, path: Path, *, title: str = "Evaluation"
) -> None:
    """`outcomes` is what `find_outcomes(model, source)` gave. The texts are read again."""
    device, counts = model.on_device(source.n_bytes).device, model.count(source)
    labels = np.full(counts.n_docs, -1, np.int32)
    truth, sets = outcomes.truth, outcomes.truth if outcomes.several else None
    labels[outcomes.rows] = np.arange(len(truth)) if outcomes.several else truth.members
    targets = Targets(as_classes(outcomes.classes), labels, sets=sets)
    statistics = TermStatistics.of_counts(counts, targets, device)
    tally = Tally.of(
        outcomes.rows,
        outcomes.truth,
        outcomes.given,
        outcomes.confidence,
        several=outcomes.several,
        n_terms=len(model.terms),
        n_empty=int((np.diff(device.download(counts.indptr))[outcomes.rows] == 0).sum()),
    )
    figures, recipe = outcomes.figures(), model.facts.get("recipe", {})
    by_class = {
        key: list(map(figures[name].get, outcomes.classes))
        for key, name in (("perClass", "per_class"), ("curves", "curves"))
    }
    shown = {name: value for name, value in figures.items() if not isinstance(value, list | dict)}
    content = {
        "title": title,
        "classes": list(map(label_text, outcomes.classes)),
        "sizes": targets.class_sizes.astype(int).tolist(),
        "several": outcomes.several,
        "model": shown | by_class | {"coverage": figures["coverage"], "recipe": recipe},
        "matrices": [matrix("All texts", tally.confusion)],
        "terms": [
            model.terms.take(columns[:N_TERMS]).names()
            for columns in class_lists(statistics, np.arange(len(model.terms)), record(chi, "chi"))
        ],
        "termsNote": "The model's terms, by their chi-square for the class in these texts.",
        "mistakes": with_excerpts(tally.mistakes, source),
        "calibrated": model.calibration is not None,
        "facts": {"texts": tally.n_texts, "terms": tally.n_terms, "empty": tally.n_empty},
        "versions": versions(device, recipe.get("seed")),
    }
    write_page(content, path)


def write_sweep_report(sweep: Sweep, study: Study, training: Dataset, path: Path) -> None:
    best, n_classes, leaders = sweep.standings[0], len(sweep.classes), _leaders(sweep.standings)
    terms, trained = _top_terms(training, best.recipe), study.targets.of_rows(sweep.plan.train)
    content = {
        "title": f"Sweep of {study.inputs.name}",
        "classes": list(map(label_text, sweep.classes)),
        "sizes": np.bincount(trained.members, minlength=n_classes).tolist(),
        "several": study.targets.multi_label,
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
        "mistakes": with_excerpts(worst_mistakes(best.folds), study.inputs.data),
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
    statistics, terms = TermStatistics.of(training), dict[Any, list[str]]()
    scores = score_all(statistics, recipe)
    columns = choose(statistics, scores, recipe)
    for row in best_of_each_class(training, statistics, scores, columns, N_TERMS).to_pylist():
        term = f"[{row['term']}]" if row.get("feature") == "chars" else row["term"]
        terms.setdefault(label_text(row["class"]), []).append(term)
    return terms
