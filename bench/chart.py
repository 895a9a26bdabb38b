"""Draws docs/peers.svg from bench/results/speed.csv and the accuracy table of docs/defaults.md.

python bench/chart.py [--output FILE]
"""

import argparse
import csv
import re
from pathlib import Path

import matplotlib.pyplot as plt

ROOT = Path(__file__).parents[1]
PROGRAMS = {
    "command": "termsieve",
    "rjieba": "rjieba + scikit-learn",
    "fasttext": "fastText, 5 epochs",
}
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
    with (ROOT / "bench/results/speed.csv").open(encoding="utf-8") as file:
        rows = [r for r in csv.DictReader(file) if (r["corpus"], r["size"]) == ("sogou", "10x")]
    seconds = {(row["task"], row["program"]): row["seconds"] for row in rows}
    page = (ROOT / "docs/defaults.md").read_text("utf-8").partition("## Accuracy")[2]
    means = {
        name: float(re.search(rf"^\| {row} \|.*\| ([\d.]+) \|$", page, re.MULTILINE)[1])
        for row, name in RECIPES.items()
    }
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "termsieve", "font.size": 9})
    figure, (left, middle, right) = plt.subplots(1, 3, figsize=(10, 1.9), layout="constrained")
    for axes, task in ((left, "train"), (middle, "predict")):
        times = {name: float(seconds[task, program]) for program, name in PROGRAMS.items()}
        bars(axes, f"Seconds to {task}, 250 MB", times)
    bars(right, "Macro-F1, seven corpora", means)
    figure.savefig(output, metadata={"Date": None})


if __name__ == "__main__":
    main()
