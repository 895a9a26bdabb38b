"""The page of one model on labelled texts."""

from pathlib import Path

import numpy as np

from termsieve.dataset.source import Source
from termsieve.devices.formula import record
from termsieve.label_types import label_text
from termsieve.model.evaluation import Outcomes
from termsieve.model.fitted import Model
from termsieve.selection.by_class import class_lists
from termsieve.selection.evidence import Evidence
from termsieve.selection.scorers import chi
from termsieve.studies.report.page import N_TERMS, matrix, versions, with_excerpts, write_page
from termsieve.studies.tally import Tally


def write_model_report(
    model: Model, source: Source, outcomes: Outcomes, path: Path, *, title: str = "Evaluation"
) -> None:
    """`outcomes` is what `find_outcomes(model, source)` gave. The texts are read again."""
    placed, n_classes = model.place(source.n_bytes), len(outcomes.classes)
    device, counts = placed.device, placed.counter.count(source.texts())
    labels = np.full(counts.n_docs, -1, np.int32)
    labels[outcomes.rows] = outcomes.truth
    evidence = Evidence(counts, labels, device.tabulate(counts, labels, n_classes), device)
    tally = Tally.of(
        outcomes.rows,
        outcomes.truth,
        outcomes.predicted,
        outcomes.confidence,
        n_terms=len(model.terms),
        n_empty=int((np.diff(device.download(counts.indptr))[outcomes.rows] == 0).sum()),
    )
    figures, recipe = outcomes.figures(), model.facts.get("recipe", {})
    confusion, by_class = np.array(figures.pop("confusion")), figures.pop("per_class")
    content = {
        "title": title,
        "classes": list(map(label_text, figures.pop("labels"))),
        "sizes": confusion.sum(axis=1).tolist(),
        "model": figures
        | {"perClass": [by_class.get(name) for name in outcomes.classes], "recipe": recipe},
        "matrices": [matrix("All texts", confusion)],
        "terms": [
            model.terms.take(columns[:N_TERMS]).names()
            for columns in class_lists(evidence, np.arange(len(model.terms)), record(chi, "chi"))
        ],
        "termsNote": "The model's terms, by their chi-square for the class in these texts.",
        "mistakes": with_excerpts(tally.mistakes, source.texts()),
        "calibrated": outcomes.calibrated,
        "facts": {"texts": tally.n_texts, "terms": tally.n_terms, "empty": tally.n_empty},
        "versions": versions(device, recipe.get("seed")),
    }
    write_page(content, path)
