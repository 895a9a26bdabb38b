"""Draws docs/peers.svg from the accuracy table of docs/defaults.md.

python bench/chart.py [--output FILE]
"""

import argparse
import re
from pathlib import Path

import matplotlib.pyplot as plt

ROOT = Path(__file__).parents[1]
RECIPES = {
    "Defaults": "termsieve",
    "Expert": "expert scikit-learn",
    "Usual": "usual scikit-learn",
    "fastText": "fastText, 50 epochs",
}


def bars(axes, title: str, values: dict[str, float]) -> None:
    colours = ["#1f6fb2" if name == "termsieve" else "#a9b0b8" for name in values]
    axes.bar_label(
        axes.barh(list(values), list(values.values()), color=colours), fmt="%.1f", padding=3
    )
    axes.set_title(title, loc="left", fontsize=10)
    axes.set_xticks([])
    axes.tick_params(length=0)
    axes.margins(x=0.2)
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--output", type=Path, default=ROOT / "docs/peers.svg")
    output = parser.parse_args().output
    page = (ROOT / "docs/defaults.md").read_text("utf-8").partition("## Accuracy")[2]
    rows = {
        name: re.search(rf"^\| {row} \|(.*)\|$", page, re.MULTILINE)[1].split("|")
        for row, name in RECIPES.items()
    }
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "termsieve", "font.size": 9})
    figure, panels = plt.subplots(1, 3, figsize=(10, 1.9), layout="constrained", sharey=True)
    titles = "Mean macro-F1, seven corpora", "Seconds to train on all", "Seconds to predict"
    for column, (axes, title) in enumerate(zip(panels, titles, strict=True), -3):
        bars(axes, title, {name: float(cells[column]) for name, cells in rows.items()})
    figure.savefig(output, metadata={"Date": None})


if __name__ == "__main__":
    main()
