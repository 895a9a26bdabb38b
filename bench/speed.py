"""Whole programs, from start to exit: termsieve beside jieba, rjieba and fastText.

    python bench/speed.py --data FOLDER [--corpora ...] [--sizes ...] [--tasks ...] [--peers ...]

termsieve is run once on a small input first, so that its loops are compiled. Rows are written to
--output as they are measured, and a table is printed at the end.
"""

import argparse
import csv
import sys
import tempfile
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from subprocess import TimeoutExpired

import corpora
import pyarrow as pa
from timing import TERMSIEVE, Timing, host, time_process

HERE = Path(__file__).parent
CORPORA = {"sogou": "Articles", "thucnews-titles": "Headlines", "reuters-r8": "English"}
SIZES = ("1MB", "1x", "10x", "million")  # the last is in rows, and only of headlines
TASKS = ("segment", "select", "train", "predict", "sweep")
OURS, PEERS = ("command", "python"), ("rjieba", "fasttext", "jieba")
SELECTION = {"features": "words", "scorer": "chi", "k": 20_000}
RECIPE = SELECTION | {"weight": "tfidf", "classifier": "svm"}
COLUMNS = ["corpus", "size", "task", "program", "seconds", "least", "most", "megabytes"]

_READ = """import sys, termsieve, pyarrow.parquet as pq
table, output, model = pq.ParquetFile(sys.argv[1]).read(), *sys.argv[2:]
texts, labels = table["text"], table["label"]
"""
IN_PYTHON = {
    "segment": "termsieve.segment(texts)",
    "select": "termsieve.select_terms(texts, labels, **{})",
    "train": "termsieve.train(texts, labels, **{}).save(output)",
    "predict": "termsieve.load(model).predict(texts)",
    "sweep": "termsieve.sweep(texts, labels, **{})",
}


def options_for(task: str, size: str) -> dict:
    """A large sweep leaves out knn, whose time goes with the square of the rows on both sides."""
    classifiers = "svm,nb,knn" if size in ("1MB", "1x") else "svm,nb"
    grid = RECIPE | {"k": "100:1500:100", "classifier": classifiers, "folds": 5}
    return {"select": SELECTION, "train": RECIPE, "sweep": grid}.get(task, {})


def command(program: str, task: str, options: dict, data: Path, folder: Path) -> list:
    """`train` leaves each program's model in `folder`. jieba predicts with rjieba's."""
    model = folder / f"{'rjieba' if program == 'jieba' else program}.model"
    keeps_model = task == "train" and (program != "jieba" or not model.exists())
    output = model if keeps_model else "{fresh}/run" if task == "sweep" else "{fresh}/out.csv"
    if program == "command":
        flags = [f"--{name}={value}" for name, value in options.items()]
        return [*TERMSIEVE, task, *[model] * (task == "predict"), data, "-o", output, *flags]
    if program == "python":
        return [sys.executable, "-c", _READ + IN_PYTHON[task].format(options), data, output, model]
    if task == "sweep":
        return [sys.executable, HERE / "sweep_peer.py", program, data, options["classifier"]]
    return [sys.executable, HERE / "peer.py", program, task, data, output, model]


def takes_part(program: str, task: str, corpus: str, size: str) -> bool:
    if size == "million":
        is_asked = CORPORA.get(corpus) == "Headlines" and task in ("train", "predict")
        return is_asked and program != "jieba"
    if program == "jieba":  # on English, both segmenters give way to the same regular expression
        return CORPORA.get(corpus) != "English" or task == "segment"
    return program != "fasttext" or task in ("train", "predict")


def sized(source: Path, size: str, folder: Path) -> Path:
    """The corpus itself, its first megabyte, or more of it made of recombined sentences."""
    if size == "1x":
        return source
    texts, labels = corpora.read(source)
    n_bytes = sum(len(text.encode()) for text in texts)
    if size == "1MB":
        n_rows = len(texts) * 10**6 // n_bytes
        tables = iter([pa.table({"label": labels[:n_rows], "text": texts[:n_rows]})])
    else:
        wanted = 10 * n_bytes if size == "10x" else corpora.bytes_for_rows(source, 10**6)
        tables = corpora.recombine(source, wanted)
    return corpora.write(tables, folder / f"{size}.parquet")


def measure(words: list, limit: float | None, repeats: int) -> list:
    """The last COLUMNS: of so many runs, or one if it is a long one, or only a bound."""
    try:
        timing = time_process(*words, repeats=1, warm_up=False, limit=limit)
    except TimeoutExpired:
        return [f">{limit:g}", "", "", ""]
    if timing.seconds < 2 and repeats > 1:
        more = time_process(*words, repeats=repeats - 1, warm_up=False)
        timing = Timing(timing.runs + more.runs, timing.megabytes)
    seconds = timing.seconds, min(timing.runs), max(timing.runs)
    return [*(f"{s:.2f}" for s in seconds), round(timing.megabytes)]


def run(arguments: argparse.Namespace, folder: Path) -> Iterator[list]:
    asked = {*arguments.tasks, *["train"] * ("predict" in arguments.tasks)}
    tasks = [task for task in TASKS if task in asked]
    small = sized(arguments.data / f"{arguments.corpora[0]}-train.parquet", "1MB", folder)
    for task in tasks:
        for program in OURS:
            time_process(
                *command(program, task, options_for(task, "1MB"), small, folder), repeats=0
            )
    for corpus in arguments.corpora:
        for size in arguments.sizes:
            programs = (*OURS, *arguments.peers)
            runs = [(t, p) for t in tasks for p in programs if takes_part(p, t, corpus, size)]
            data = runs and sized(arguments.data / f"{corpus}-train.parquet", size, folder)
            for task, program in runs:
                words = command(program, task, options_for(task, size), data, folder)
                makes_model = task == "train" and program != "jieba"
                limit = None if program in OURS or makes_model else arguments.limit
                yield [corpus, size, task, program, *measure(words, limit, arguments.repeats)]


def table(rows: list[dict]) -> Iterator[str]:
    """Markdown. The ratio is the fastest peer's time over that of our slower interface."""
    yield "| Task | Input | Command | Python | rjieba | fastText | jieba | Ratio |"
    yield "| --- " * 8 + "|"
    by_task = sorted(rows, key=lambda row: TASKS.index(row["task"]))
    for (task, corpus, size), own in groupby(
        by_task, lambda r: (r["task"], r["corpus"], r["size"])
    ):
        times = {row["program"]: row["seconds"] for row in own}
        peers = [times[peer] for peer in PEERS if peer in times]
        ratio = ""
        if best := min(peers, key=lambda time: float(time.lstrip(">")), default=None):
            ours = max(float(times[program]) for program in OURS)
            ratio = ">" * best.startswith(">") + f"{float(best.lstrip('>')) / ours:.1f}"
        cells = [times.get(program, "") for program in (*OURS, *PEERS)]
        name = f"{CORPORA.get(corpus, corpus)}, {size}"
        yield f"| `{task}` | {name} | {' | '.join(cells)} | {ratio} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--corpora", nargs="+", default=list(CORPORA))
    parser.add_argument("--sizes", nargs="+", default=SIZES, choices=SIZES)
    parser.add_argument("--tasks", nargs="+", default=TASKS, choices=TASKS)
    parser.add_argument("--peers", nargs="*", default=PEERS, choices=PEERS)
    parser.add_argument("--limit", type=float, default=80, help="seconds before a peer is stopped")
    parser.add_argument("--repeats", type=int, default=5, help="runs of a program under 2 s")
    parser.add_argument("--output", type=Path, default=Path("speed.csv"))
    arguments, rows = parser.parse_args(), []
    print(host())
    with tempfile.TemporaryDirectory() as folder, arguments.output.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(COLUMNS)
        for row in run(arguments, Path(folder)):
            rows.append(dict(zip(COLUMNS, row, strict=True)))
            writer.writerow(row)
            file.flush()
            print(*row, file=sys.stderr)
    print(*table(rows), sep="\n")


if __name__ == "__main__":
    main()
