"""What a sweep found, as objects and as tables."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from termsieve.corpus.arrow import from_numpy, strings, table_of
from termsieve.label_types import as_classes, label_text
from termsieve.model.fitted import Model
from termsieve.model.metrics import summarize
from termsieve.studies.command import Command
from termsieve.studies.design import Design
from termsieve.studies.splits import Plan
from termsieve.studies.standings import Standing
from termsieve.studies.tally import Tally, confusion_of


@dataclass(eq=False, repr=False)
class Sweep:
    """What `termsieve.sweep` returns."""

    standings: list[Standing]  # best first
    model: Model  # the best configuration, trained on all but the test set
    classes: list[Any]
    plan: Plan
    design: Design
    n_run: int  # the cells that this call ran; the others were in the folder
    level: float  # what a p must be below to count, after Holm's adjustment
    retraining: Command

    @property
    def best(self) -> dict[str, Any]:
        """The best configuration, as arguments for `TextClassifier`."""
        return self.standings[0].options

    @property
    def flags(self) -> str:
        """The same as options for `termsieve train`, with those that the data was read with."""
        return self.retraining.flags

    @property
    def command(self) -> str | None:
        """The command that trains `model` again, if any can."""
        return self.retraining.line

    @property
    def results(self) -> pa.Table:
        """results.csv: a row for each configuration, best first."""
        rows = [one.row() for one in self.standings]
        return _table(rows, last="error")

    @property
    def per_fold(self) -> pa.Table:
        """folds.csv: a row for each cell."""
        rows = []
        for one in self.standings:
            cells = zip(self.plan.splits, one.outcomes, one.figures, strict=True)
            for split, outcome, figures in cells:
                row = {"rank": one.rank, **one.settings, "fold": split.name, **figures}
                if isinstance(outcome, Tally):
                    row |= {"texts": outcome.n_texts, "terms": outcome.n_terms}
                    row |= {"empty": outcome.n_empty, "seconds": round(sum(outcome.seconds), 4)}
                rows.append(row | {"error": outcome if isinstance(outcome, str) else None})
        return _table(rows, last="error")

    @property
    def per_class(self) -> pa.Table:
        """classes.csv: a row for each configuration and class, over all folds and for the test."""
        return _table(list(self._class_rows()))

    def _class_rows(self) -> Iterator[dict[str, Any]]:
        for one in self.standings:
            for part in self.parts(one):
                for name, figures in self.class_figures(one, part).items():
                    yield {"rank": one.rank, **one.settings, "on": part, "class": name, **figures}

    def parts(self, one: Standing) -> dict[str, list[Tally]]:
        """A configuration's tallies on the folds and on the test set, as far as it has them."""
        test = [o for o in one.outcomes[len(self.plan.folds) :] if isinstance(o, Tally)]
        return {part: own for part, own in (("folds", one.folds), ("test", test)) if own}

    def confusion(self, one: Standing, part: str) -> tuple[np.ndarray, int]:
        """The counts of a part together, and over how many repeats they are summed."""
        n_repeats = self.plan.n_repeats if part == "folds" else 1
        return confusion_of(self.parts(one)[part], len(self.classes)), n_repeats

    def class_figures(self, one: Standing, part: str) -> dict[Any, dict[str, float]]:
        """`support` is the texts of one repeat. Where those vary, it is their mean, rounded."""
        confusion, n_repeats = self.confusion(one, part)
        by_class = summarize(confusion, self.classes)["per_class"]
        for figures in by_class.values():
            if figures["support"]:
                figures["support"] = max(1, round(figures["support"] / n_repeats))
        return by_class

    def __repr__(self) -> str:
        return f"<termsieve sweep of {len(self.standings):,} configurations; best: {self.flags}>"


def _table(rows: list[dict[str, Any]], last: str | None = None) -> pa.Table:
    names = sorted(dict.fromkeys(name for row in rows for name in row), key=lambda n: n == last)
    return table_of({name: _column([row.get(name) for row in rows]) for name in names})


def _column(values: list[Any]) -> pa.Array:
    """Numbers if all of them are, and otherwise text. `pa.array` would import pandas."""
    present = [value for value in values if value is not None]
    if present and as_classes(present).dtype != object:
        array = from_numpy(np.array([present[0] if v is None else v for v in values]))
    else:
        array = strings(list(map(label_text, values)))
    valid = from_numpy(np.array([value is not None for value in values])).buffers()[1]
    return pa.Array.from_buffers(array.type, len(array), [valid, *array.buffers()[1:]])
