"""Thousands of classes: the defaults against Omikuji, each from a file to a saved model.

    python bench/classes.py [--data FOLDER --corpora song-poets] [--classes 5000 50000]

For each number of classes, both catalogues of titles.py are generated: the Chinese with classes of
even size, and the English with Zipf's. Omikuji's size is its tree's, without the vectorizer.
"""

import argparse
import csv
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import titles
from accuracy import print_row
from corpora import read
from timing import TERMSIEVE, Timing, host, time_process

from termsieve.core.threads import thread_count

OMIKUJI = (sys.executable, Path(__file__).with_name("omikuji_peer.py"))
CATALOGUES = {"chinese": "even", "english": "zipf"}
FEWEST_ROWS, ROWS_PER_CLASS, TEST_ROWS = 200_000, 10, 10_000

Corpus = tuple[str, Path, Path]  # its name, and its training and test files


def generated(n_classes: int, scale: float, folder: Path) -> Iterator[Corpus]:
    n_rows = max(round(scale * max(FEWEST_ROWS, ROWS_PER_CLASS * n_classes)), 2 * n_classes)
    paths = folder / "train.parquet", folder / "test.parquet"
    for name, sizes in CATALOGUES.items():
        tables = titles.generate(name, n_classes, n_rows, round(scale * TEST_ROWS), sizes)
        for table, path in zip(tables, paths, strict=True):
            pq.write_table(table, path)
        yield f"{n_rows:,} {name} titles", *paths


def accuracy(said: Path, test: Path) -> float:
    with said.open(encoding="utf-8-sig", newline="") as file:
        labels = [row["predicted"] for row in csv.DictReader(file)]
    return 100 * np.equal(labels, read(test)[1]).mean()


def ours(train: Path, test: Path, folder: Path, repeats: int) -> tuple[Timing, int, float]:
    model, said, device = folder / "model", folder / "ours.csv", ("--device", "cpu")
    timing = time_process(*TERMSIEVE, "train", train, "-o", model, *device, repeats=repeats)
    time_process(*TERMSIEVE, "predict", model, test, "-o", said, *device, repeats=1, warm_up=False)
    return timing, model.stat().st_size, accuracy(said, test)


def omikuji(train: Path, test: Path, folder: Path, repeats: int) -> tuple[Timing, int, float]:
    model, said = folder / "omikuji", folder / "omikuji.csv"
    # Each run needs an empty folder, so the last is the one that is kept.
    runs = [
        time_process(*OMIKUJI, "train", train, to, thread_count(), repeats=1, warm_up=False)
        for to in [*["{fresh}"] * (repeats - 1), model]
    ]
    time_process(*OMIKUJI, "predict", test, model, said, repeats=1, warm_up=False)
    n_bytes = sum(path.stat().st_size for path in (model / "tree").iterdir())
    return Timing([run.seconds for run in runs], runs[-1].megabytes), n_bytes, accuracy(said, test)


def compare(corpus: Corpus, repeats: int) -> None:
    name, train, test = corpus
    n_classes = len(set(read(train)[1]))
    with tempfile.TemporaryDirectory() as folder:
        found = {
            title: run(train, test, Path(folder), repeats)
            for title, run in (("Omikuji", omikuji), ("termsieve", ours))
        }
    for title, (timing, n_bytes, right) in found.items():
        ratio = found["Omikuji"][0].seconds / timing.seconds
        figures = f"{timing.seconds:.1f} s", f"{ratio:.1f}", f"{timing.megabytes:,.0f} MB"
        print_row(
            name, f"{n_classes:,}", title, *figures, f"{n_bytes / 1e6:.1f} MB", f"{right:.1f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, metavar="FOLDER")
    parser.add_argument("--corpora", nargs="+", metavar="NAME", default=["song-poets"])
    parser.add_argument("--classes", nargs="*", type=int, default=[5000, 50_000])
    parser.add_argument("--scale", type=float, default=1, help="of the numbers of generated rows")
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    print(f"{host()}\n")
    heads = "Corpus", "Classes", "Tool", "Train", "Times as fast", "Memory", "Model", "Accuracy"
    print_row(*heads)
    print_row(*["---"] * len(heads))
    for name in given.corpora if given.data else []:
        train, test = (given.data / f"{name}-{part}.parquet" for part in ("train", "test"))
        compare((name, train, test), given.repeats)
    for n_classes in given.classes:
        with tempfile.TemporaryDirectory() as folder:
            for corpus in generated(n_classes, given.scale, Path(folder)):
                compare(corpus, given.repeats)


if __name__ == "__main__":
    main()
