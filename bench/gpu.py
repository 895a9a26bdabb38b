"""Everything that needs a real GPU: the `gpu` tests, compute-sanitizer and the benchmark.

    python bench/gpu.py --corpus sogou-train.parquet --output results.json

Besides CuPy and termsieve's own dependencies, the tests need pytest and hypothesis. The peer is
rjieba if it is installed, and otherwise jieba.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import corpora
import cupy as cp
import numpy as np
import pyarrow as pa
from timing import TERMSIEVE, Timing, host, time_call, time_process

from termsieve import load
from termsieve.dataset import sample
from termsieve.dataset.counted import count_corpus
from termsieve.dataset.source import Source
from termsieve.devices import get_device
from termsieve.devices.formula import record
from termsieve.devices.sparse import to_cupy
from termsieve.learning.training import fit_model
from termsieve.options import Recipe
from termsieve.selection.scorers import FORMULAS
from termsieve.text.columns import as_texts
from termsieve.text.counting import count_all
from termsieve.text.settings import TextSettings

ROOT = Path(__file__).parents[1]
RECIPE = {"features": "words", "scorer": "chi", "k": 20_000, "weight": "tfidf", "classifier": "svm"}
FLAGS = [f"--{name}={value}" for name, value in RECIPE.items()]
PEER_SHARE = 0.1  # of the corpus
SANITIZERS = ("memcheck", "racecheck", "synccheck", "initcheck")


def synchronized(work):
    def run():
        work()
        cp.cuda.Device().synchronize()

    return run


def rate(timing: Timing, amount: float, unit: str) -> str:
    return f"{amount / timing.seconds:.3g} {unit}: {timing}"


def check() -> dict[str, str]:
    """The tests, then `doctor`, which launches every kernel, under each tool of the sanitizer."""

    def outcome(process: subprocess.Popen) -> str:
        lines = process.communicate()[0].strip().splitlines()
        return "FAILED\n" + "\n".join(lines[-60:]) if process.returncode else lines[-1].strip("= ")

    def start(*command: str) -> subprocess.Popen:
        environment = os.environ | {"CUPY_GPU_MEMORY_LIMIT": "20%"}
        return subprocess.Popen(command, cwd=ROOT, env=environment, text=True, stdout=-1, stderr=-2)

    results = {
        "doctor": outcome(start(*TERMSIEVE, "doctor"))
    }  # it also fills the compilers' caches
    workers = ["-n", "4"] if find_spec("xdist") else []
    running = {
        "tests": start(sys.executable, "-m", "pytest", "-q", "--tb=short", "-m", "gpu", *workers)
    }
    # Without CuPy's pool every array is an allocation of its own, whose ends the sanitizer knows.
    doctor = "import cupy; cupy.cuda.set_allocator(None); from termsieve.cli import main; main()"
    for tool in SANITIZERS if shutil.which("compute-sanitizer") else ():
        flags = "--tool", tool, "--error-exitcode", "9", "--report-api-errors", "no"
        running[tool] = start("compute-sanitizer", *flags, sys.executable, "-c", doctor, "doctor")
    return (
        results
        | dict.fromkeys(SANITIZERS, "not installed")
        | {n: outcome(p) for n, p in running.items()}
    )


def tables_by_sparse_product(matrix, members):
    """The same three tables the usual way, from a CuPy matrix and its documents' classes."""
    tables = []
    for data in (cp.ones_like(matrix.data), matrix.data, matrix.data * matrix.data):
        values = type(matrix)((data, matrix.indices, matrix.indptr), matrix.shape)
        values.has_canonical_format = True
        tables.append(values.T @ members)
    return tables


def measure_stages(table: pa.Table) -> dict[str, str]:
    """Each stage in one warm process. Text starts in ordinary host memory."""
    gpu, cpu, results = get_device("gpu"), get_device("cpu"), {}
    batches = as_texts(table["text"])
    gigabytes = sum(len(batch.data) for batch in batches) / 1e9
    for features in ("words", "words+chars"):
        for device, repeats in ((gpu, 5), (cpu, 1)):
            work = synchronized(lambda d=device, f=features: count_all(batches, TextSettings(f), d))
            timing = time_call(work, repeats, warm_up=device is gpu)
            results[f"text to counts, {features}, {device.name}"] = rate(timing, gigabytes, "GB/s")

    dataset = count_corpus(
        Source.of_texts(table["text"]), TextSettings("words"), gpu, table["label"]
    )
    counts, labels, n_classes = dataset.counts, dataset.labels, len(dataset.classes)
    formulas = [record(function, name) for name, function in FORMULAS.items()]

    def tables_and_scores():
        tables = gpu.tabulate(counts, labels, n_classes)
        return [gpu.score(tables, formula, None) for formula in formulas]

    matrix, members = (
        to_cupy(counts),
        cp.asarray(np.eye(n_classes, dtype=np.float32)[labels], order="F"),
    )
    billions = len(counts.data) / 1e9
    results["counts"] = (
        f"{counts.n_docs:,} texts, {counts.n_terms:,} columns, {len(counts.data):,} non-zeros"
    )
    for name, work in {
        f"tables and {len(formulas)} scorers": tables_and_scores,
        "tables alone by CuPy's sparse product": lambda: tables_by_sparse_product(matrix, members),
    }.items():
        results[name] = rate(time_call(synchronized(work), 9), billions, "billion non-zeros/s")
    results["counts to model, gpu"] = str(
        time_call(lambda: fit_model(dataset, Recipe(**RECIPE)), 3)
    )
    return results


def measure_programs(table: pa.Table, held_out: pa.Table, folder: Path) -> dict[str, str]:
    """Whole processes, from a Parquet file to a model file, and from there to labels."""
    path, results = (
        corpora.write(iter(map(pa.table, table.to_batches())), folder / "all.parquet"),
        {},
    )
    megabytes = table["text"].nbytes / 1e6
    for name in ("gpu", "cpu"):
        train = *TERMSIEVE, "train", path, "-o", folder / name, "--device", name, *FLAGS
        results[f"train, {name}"] = rate(
            time_process(*train, repeats=2, warm_up=name == "gpu"), megabytes, "MB/s"
        )
        predict = *TERMSIEVE, "predict", folder / "gpu", path, "--device", name
        results[f"predict, {name}"] = rate(
            time_process(*predict, repeats=2, warm_up=False), megabytes, "MB/s"
        )
    models = [load(folder / name, device="cpu") for name in ("gpu", "cpu")]
    agreement = np.equal(*(model.predict(held_out["text"]) for model in models)).mean()
    same_terms = models[0].terms.names() == models[1].terms.names()
    results["the two models"] = (
        f"same terms: {same_terms}; same label for {agreement:.2%} of the real texts"
    )

    part, tool = table[: int(PEER_SHARE * len(table))], "rjieba" if find_spec("rjieba") else "jieba"
    path = corpora.write(iter([part]), folder / "part.parquet")
    peer = sys.executable, ROOT / "bench/peer.py", tool, "train", path, folder / "peer"
    timing = time_process(*peer, repeats=1, warm_up=False)
    results[f"train, {tool} + scikit-learn"] = rate(timing, part["text"].nbytes / 1e6, "MB/s")
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--corpus", type=Path, default=sample.TRAIN, help="the sentences' source")
    parser.add_argument("--megabytes", type=int, default=2000)
    parser.add_argument("--output", type=Path, default=Path("gpu-results.json"))
    arguments, started = parser.parse_args(), time.monotonic()
    results: dict[str, str] = {}

    def note(found: dict[str, str]) -> None:
        results.update(found)
        print("\n".join(f"{name}: {value}" for name, value in found.items()), flush=True)
        arguments.output.write_text(json.dumps(results, indent=1) + "\n", "utf-8")

    note({"card": get_device("gpu").describe(), "host": host(), "cupy": cp.__version__})
    note(check())
    table = pa.concat_tables(corpora.recombine(arguments.corpus, arguments.megabytes * 10**6))
    note({"corpus": f"{arguments.megabytes:,} MB recombined from {arguments.corpus.name}"})
    note(measure_stages(table))
    cp.get_default_memory_pool().free_all_blocks()
    with tempfile.TemporaryDirectory() as folder:
        real = pa.table({"text": corpora.read(arguments.corpus)[0]})
        note(measure_programs(table, real, Path(folder)))
    note({"this command": f"{time.monotonic() - started:.0f} s"})
    sys.exit(any(value.startswith("FAILED") for value in results.values()))


if __name__ == "__main__":
    main()
