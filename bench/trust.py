"""How far probabilities and the `review` column hold, on each corpus's test set.

    python bench/trust.py --data FOLDER --corpora sogou waimai reuters-r8

The foreign texts of a Chinese corpus are those of the English ones named, and the other way round.
"""

import argparse
from pathlib import Path

import numpy as np
from accuracy import print_row
from corpora import read

import termsieve

FIGURES = ("Calibration error", "Right at 0.99 or more", "Own texts marked", "Foreign texts marked")


def is_english(texts: list[str]) -> bool:
    return 2 * sum(text.isascii() for text in texts) > len(texts)


def measure(model: termsieve.Model, texts: list[str], labels: list[str], foreign: list[str]):
    table = model.predict_table(texts, top=1)
    right = np.array(table["predicted"].to_pylist()) == labels
    sure = right[table["probability"].to_numpy() >= 0.99]
    yield f"{model.evaluate(texts, labels)['calibration_error']:.3f}"
    yield f"{sure.mean():.1%}" if len(sure) else "no rows"
    yield f"{table['review'].to_numpy().mean():.1%}"
    yield f"{model.predict_table(foreign)['review'].to_numpy().mean():.1%}" if foreign else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, metavar="FOLDER")
    parser.add_argument("--corpora", nargs="+", required=True, metavar="NAME")
    arguments = parser.parse_args()
    tests = {name: read(arguments.data / f"{name}-test.parquet") for name in arguments.corpora}
    print_row("Corpus", *FIGURES)
    print_row(*["---"] * (len(FIGURES) + 1))
    for name, (texts, labels) in tests.items():
        others = [other for other, _ in tests.values() if is_english(other) != is_english(texts)]
        model = termsieve.train(*read(arguments.data / f"{name}-train.parquet"), calibrate=True)
        print_row(name, *measure(model, texts, labels, [t for other in others for t in other]))


if __name__ == "__main__":
    main()
