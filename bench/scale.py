"""Corpora larger than memory, and a cluster: every figure of docs/scale.md.

    python bench/scale.py --data FOLDER --work FOLDER [--parts size,classes] [--scale 0.1]

--data holds sogou-train.parquet and thucnews-titles-train.parquet. The corpora made from them stay
in --work for the next run; at full size, that folder needs 15 GB. Each command runs once, as a
process of its own, from start to exit and with its input in the file cache.
"""

import argparse
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import corpora
import numpy as np
import pyarrow as pa
from timing import TERMSIEVE, Timing, host, watch_process

import termsieve
from termsieve.core.options import parse_size

TRAIN = ["--features", "words", "--k", 20_000, "--classifier", "svm"]
SWEEP = "--features words --scorer chi,tf-chi,ig,df --classifier svm --weight tfidf,tfidf-lr"
STEPS = ("encode", "select", "train", "predict")


@dataclass
class Run:
    """One corpus through the four steps."""

    name: str
    n_bytes: int
    n_rows: int
    n_terms: int
    disk_bytes: int
    steps: dict[str, Timing]

    @property
    def seconds(self) -> float:
        return sum(self.steps[step].seconds for step in STEPS)

    @property
    def rate(self) -> float:
        return self.n_bytes / 1e6 / self.seconds

    @property
    def peak(self) -> float:
        return max(timing.megabytes for timing in self.steps.values())

    def show(self) -> "Run":
        sizes = f"{self.n_bytes / 1e9:.2f} GB, {self.n_rows:,} texts, {self.n_terms:,} terms"
        print(f"\n{self.name}: {sizes}; {self.disk_bytes / 1e9:.2f} GB encoded\n")
        print("| Step | Seconds | MB/s | Peak MB |\n| --- | --- | --- | --- |")
        for step, t in self.steps.items():
            rate = self.n_bytes / 1e6 / t.seconds
            print(f"| {step} | {t.seconds:.1f} | {rate:.0f} | {t.megabytes:.0f} |")
        print(f"| The first four | {self.seconds:.1f} | {self.rate:.0f} | {self.peak:.0f} |\n")
        return self


def verdict(claim: str, figure: str, holds: bool) -> None:
    print(f"{'MET' if holds else 'MISSED'}: {claim}: {figure}", flush=True)


def size_of(path: Path) -> tuple[int, int, int, int]:
    """An encoded corpus's bytes of text, rows, distinct terms and bytes on disk."""
    corpus = termsieve.EncodedCorpus(path)
    occurs = np.zeros(corpus.stored.n_terms, np.bool_)
    for rows in corpus.stored.blocks():
        occurs[corpus.stored.rows(*rows).indices] = True
    disk = sum(file.stat().st_size for file in path.iterdir())
    return corpus.manifest.n_bytes - len(corpus), len(corpus), int(occurs.sum()), disk


@dataclass
class Bench:
    data: Path
    work: Path
    scratch: Path
    scale: float
    memory: str
    device: str

    @property
    def cap(self) -> float:
        return parse_size(self.memory) / 1e6

    def command(self, *words: object) -> Timing:
        return watch_process(*TERMSIEVE, *words, "--memory", self.memory, "--device", self.device)

    def corpus(self, name: str, tables: Callable[[], Iterator[pa.Table]]) -> Path:
        path = self.work / f"{name}.parquet"
        return path if path.exists() else corpora.write(tables(), path)

    def articles(self, megabytes: float) -> Path:
        n, source = max(1, round(megabytes * self.scale)), self.data / "sogou-train.parquet"
        return self.corpus(f"articles-{n}", lambda: corpora.recombine(source, n * 10**6))

    def through(self, name: str, raw: Path, *, also_raw: bool = False) -> Run:
        corpus, model, out = (self.scratch / part for part in ("corpus", "model", "out.csv"))
        steps = {
            "encode": self.command("encode", raw, "-o", corpus, "--features", "words"),
            "select": self.command("select", corpus, "--k", 20_000, "-o", out),
            "train": self.command("train", corpus, "-o", model, *TRAIN),
            "predict": self.command("predict", model, corpus, "-o", out),
        }
        if also_raw:
            steps["select, all terms"] = self.command("select", corpus, "-o", out)
        sizes = size_of(corpus)
        shutil.rmtree(corpus)
        if also_raw:
            steps["predict, raw text"] = self.command("predict", model, raw, "-o", out)
        return Run(name, *sizes, steps)

    def warm_up(self) -> None:
        """Compile every loop."""
        self.through("", self.data / "sogou-train.parquet", also_raw=True)

    @cached_property
    def small(self) -> Run:
        return self.through("Articles", self.articles(500)).show()

    def size(self) -> None:
        small, large = self.small, self.through("Articles", self.articles(5000), also_raw=True)
        growth = large.show().seconds / small.seconds
        verdict("5 million terms", f"{large.n_terms:,}", large.n_terms >= 5e6)
        verdict(f"within {self.memory}", f"{large.peak:.0f} MB", large.peak <= self.cap)
        verdict("10 times the text in 12 times the time", f"{growth:.1f} times", growth <= 12)
        print("\nEstimates, in proportion to the larger run:\n")
        print(f"| Text | {' | '.join(STEPS)} | Encoded | Terms |\n{'| --- ' * 7}|")
        for name, n_bytes in (("100 GB", 1e11), ("1 TB", 1e12)):
            times = n_bytes / large.n_bytes
            cells = [f"{large.steps[step].seconds * times / 60:,.0f} min" for step in STEPS]
            cells += [f"{large.disk_bytes * times / 1e9:,.0f} GB"]
            print(f"| {name} | {' | '.join(cells)} | {large.n_terms * times / 1e6:,.0f} million |")

    def classes(self) -> None:
        n, source = round(700 * self.scale), self.data / "sogou-train.parquet"
        raw = self.corpus(
            f"classes-{n}", lambda: corpora.subdivided(corpora.recombine(source, n * 10**6), 100)
        )
        corpus = self.scratch / "classes"
        self.command("encode", raw, "-o", corpus, "--features", "words")
        timing = self.command("select", corpus, "-o", self.scratch / "terms.parquet")
        n_classes, n_terms = (
            len(termsieve.EncodedCorpus(corpus).manifest.classes),
            size_of(corpus)[2],
        )
        shutil.rmtree(corpus)
        verdict(
            f"1,000 classes by a million terms within {self.memory}",
            f"{n_classes:,} by {n_terms:,} in {timing}",
            n_classes >= 1000 and n_terms >= 1e6 and timing.megabytes <= self.cap,
        )

    def headlines(self) -> None:
        n, source = round(1e7 * self.scale), self.data / "thucnews-titles-train.parquet"
        raw = self.corpus(
            f"headlines-{n}", lambda: corpora.recombine(source, corpora.bytes_for_rows(source, n))
        )
        articles, run = self.small, self.through("Headlines", raw).show()
        share = run.rate / articles.rate
        verdict(f"within {self.memory}", f"{run.peak:.0f} MB", run.peak <= self.cap)
        growth = run.n_bytes / articles.n_bytes
        by_step = ", ".join(
            f"{step} {growth * articles.steps[step].seconds / run.steps[step].seconds:.2f}"
            for step in STEPS
        )
        verdict("headlines at half the MB/s of articles", f"{share:.2f} ({by_step})", share >= 0.5)

    def workers(self) -> None:
        corpus, n_sizes = self.scratch / "swept", max(1, round(15 * self.scale))
        self.command(
            "encode", self.data / "sogou-train.parquet", "-o", corpus, "--features", "words"
        )
        grid = [*SWEEP.split(), "--k", f"2000:{2000 * n_sizes}:2000", "--device", "cpu"]
        one, two = (
            watch_process(
                *TERMSIEVE,
                "sweep",
                corpus,
                "-o",
                self.scratch / f"run{n}",
                *grid,
                "--workers",
                n,
                threads=1,
            ).seconds
            for n in (1, 2)
        )
        figure = f"{one / two:.2f} times ({one:.1f} s and {two:.1f} s for {40 * n_sizes} cells)"
        verdict("two single-thread workers 1.7 times as fast as one", figure, one / two >= 1.7)


PARTS = ("size", "classes", "headlines", "workers")

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--parts", default=",".join(PARTS), help="default: %(default)s")
    parser.add_argument("--scale", type=float, default=1, help="a factor for every size")
    parser.add_argument("--memory", default="2GB")
    parser.add_argument("--device", default="cpu")
    given = parser.parse_args()
    if not set(parts := given.parts.split(",")) <= set(PARTS):
        parser.error(f"--parts takes some of {','.join(PARTS)}")
    given.work.mkdir(parents=True, exist_ok=True)
    print(host())
    with TemporaryDirectory(dir=given.work) as folder:
        bench = Bench(given.data, given.work, Path(folder), given.scale, given.memory, given.device)
        bench.warm_up()
        for part in parts:
            getattr(bench, part)()
