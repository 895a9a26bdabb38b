"""Several labels a text: the time from Parquet file to saved model, and F1 on the test set.

    python bench/labels.py --data FOLDER [--corpora NAME ...] [--peers libmultilabel one-vs-rest]

FOLDER holds NAME-train.parquet and NAME-test.parquet, with `text` and a list column `label`.
The ratio is a program's time over termsieve's. scikit-learn scores every program's predictions.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import label_peers
import pyarrow.parquet as pq
from accuracy import print_row
from label_peers import PEERS, read
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer
from timing import TERMSIEVE, Timing, host, time_process

CORPORA = ["duee", "reuters-topics", "goemotions"]
OURS = "termsieve"


class Result(NamedTuple):
    timing: Timing
    micro: float
    macro: float


def f1(truth: list[list[str]], predicted: list[list[str]], known: list[list[str]]) -> list[float]:
    """Micro- and macro-F1 in percent, over the labels of the training and test sets."""
    binarizer = MultiLabelBinarizer().fit([*known, *truth])
    pair = binarizer.transform(truth), binarizer.transform(predicted)
    return [100 * f1_score(*pair, average=mean, zero_division=0) for mean in ("micro", "macro")]


def measure(program: str, train: Path, test: Path, repeats: int) -> Result:
    texts, truth = read(test)
    with tempfile.TemporaryDirectory() as folder:
        model, output = Path(folder, "model"), Path(folder, "predicted.parquet")
        if program == OURS:  # its very first run compiles the loops
            timing = time_process(*TERMSIEVE, "train", train, "-o", model, repeats=repeats)
            command = [*TERMSIEVE, "predict", model, test, "-o", output]
            subprocess.run(command, check=True, stderr=subprocess.DEVNULL)
            predicted = pq.read_table(output)["predicted"].to_pylist()
        else:
            command = [sys.executable, label_peers.__file__, program, train, model]
            timing = time_process(*command, repeats=1, warm_up=False)
            predicted = label_peers.predict(program, model, texts)
    return Result(timing, *f1(truth, predicted, read(train)[1]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, metavar="FOLDER")
    parser.add_argument("--corpora", nargs="+", metavar="NAME", default=CORPORA)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--repeats", type=int, default=3, help="termsieve's runs; a peer has one")
    arguments = parser.parse_args()
    files = {
        name: [arguments.data / f"{name}-{part}.parquet" for part in ("train", "test")]
        for name in arguments.corpora
    }
    if missing := [path for pair in files.values() for path in pair if not path.exists()]:
        parser.error(f"{missing[0]} does not exist")

    print(host(), end="\n\n")
    print_row("Corpus", "Program", "Seconds", "Ratio", "Peak MB", "Micro-F1", "Macro-F1")
    print_row(*["---"] * 7)
    results: dict[str, list[Result]] = {program: [] for program in (OURS, *arguments.peers)}
    for name, (train, test) in files.items():
        for program, own in results.items():
            own.append(measure(program, train, test, arguments.repeats))
            timing, micro, macro = own[-1]
            ratio = timing.seconds / results[OURS][-1].timing.seconds
            costs = f"{timing.seconds:.2f}", f"{ratio:.1f}", f"{timing.megabytes:.0f}"
            print_row(name, program, *costs, f"{micro:.1f}", f"{macro:.1f}")
    for program, own in results.items():
        means = fmean(one.micro for one in own), fmean(one.macro for one in own)
        print_row("Mean", program, "", "", "", *(f"{mean:.2f}" for mean in means))


if __name__ == "__main__":
    main()
