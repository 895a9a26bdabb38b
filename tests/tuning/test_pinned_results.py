"""Holds `identity.RESULTS` to the results of a small, varied sweep.

When results are meant to change, raise that number, and then run this file to pin the new ones:

    python tests/tuning/test_pinned_results.py
"""

import csv
import json
import sys
from pathlib import Path

import pytest

import termsieve
from termsieve.classifiers.registry import CLASSIFIERS
from termsieve.core.options import WEIGHTS
from termsieve.data import sample
from termsieve.features.scorers import FORMULAS
from termsieve.tuning.identity import RESULTS

PINNED = Path(__file__).with_name("pinned") / f"results-{RESULTS}.json"

# Other libraries fit these, so their results move with those libraries' versions: the first kind
# by a text or two, and the second by any amount, which is why it is left out.
CONVEX, UNSTEADY = ("logreg", "svc", "llsf"), ("mlp", "tree", "xgboost")
GRIDS = {
    "scorers": {"scorer": list(FORMULAS), "k": 40, "classifier": "nb"},
    "cuts": {"k": "10%", "combine": "sum,round-robin", "min_df": "1,2", "classifier": "nb"},
    "weights": {"weight": list(WEIGHTS), "k": 300, "classifier": "svm"},
    "classifiers": {
        "classifier": [name for name in CLASSIFIERS if name not in (*CONVEX, *UNSTEADY)],
        "k": "8,all",
    },
    "convex": {"classifier": list(CONVEX), "k": 300},
    "texts": {"features": "words,chars,words+bigrams+lead", "k": "all", "stem": [False, True]},
    "rewriting": {"k": "all", "simplify": True, "stop_words": "zh+en", "holdout": 0.3, "seed": 1},
}
ODDITIES = [
    "电话138-1234-5678",
    "卡号6222 0212 3456 7890",
    "mail li.si@example.com",
    "2024-03-15 3.14 50%",
    "<p>银\u200b行&amp;利\u00ad率</p> https://example.com/a?b=1",
    "ＦＵＬＬ Width 😀 臺灣經濟 running",
]


def corpus():
    """Uneven classes with labels in two spellings, texts to clean, a copy, a blank and no label."""
    with sample.TRAIN.open(encoding="utf-8", newline="") as file:
        rows = sorted((row["label"], row["text"]) for row in csv.DictReader(file))
    rows = [(i // 40, text) for i, (_, text) in enumerate(rows) if i % 40 < 22 + i // 40 * 6]
    texts = [text + ODDITIES[i % 6] * (i % 5 == 0) for i, (_, text) in enumerate(rows)]
    labels = [f"{number}.0" if i % 9 == 0 else f"{number}" for i, (number, _) in enumerate(rows)]
    return [*texts, texts[1], "", "无标签"], [*labels, labels[1], "2", None]


def results(name):
    """For each configuration: its counts, and how sure it was of its mistakes."""
    found, rows = termsieve.sweep(*corpus(), folds=2, repeats=1, device="cpu", **GRIDS[name]), {}
    for one in found.standings:
        assert one.error is None
        confusion, _ = found.confusion(one, "folds")
        sizes = [n for fold in one.folds for n in (fold.n_terms, fold.n_empty)]
        sureness = sum(mistake.confidence for fold in one.folds for mistake in fold.mistakes)
        counts = [*sizes, *confusion.dense(len(found.classes)).ravel().tolist()]
        rows[" ".join(map(str, one.settings.values()))] = [round(sureness, 4), *counts]
    return dict(sorted(rows.items()))


@pytest.mark.parametrize("name", GRIDS)
def test_results_change_only_with_their_number(name):
    assert PINNED.exists(), __doc__
    found, share, texts = results(name), *((0.1, 2) if name == "convex" else (0.005, 0))
    for settings, (sureness, *counts) in json.loads(PINNED.read_text("utf-8"))[name].items():
        assert found[settings][1:] == pytest.approx(counts, abs=texts), f"{settings}: {__doc__}"
        assert found[settings][0] == pytest.approx(sureness, share, 1e-3), f"{settings}: {__doc__}"


if __name__ == "__main__":
    if PINNED.exists():
        sys.exit(f"{PINNED} exists. Raise RESULTS or, if no release has that number, delete it.")
    text = json.dumps({name: results(name) for name in GRIDS}, separators=(",", ":"))
    PINNED.parent.mkdir(exist_ok=True)
    PINNED.write_text(text.replace("],", "],\n").replace("},", "},\n") + "\n", "utf-8")
