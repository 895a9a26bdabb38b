"""An append that fails leaves the finished corpus as it was, and can be taken up or given up."""

import csv
import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import termsieve
from termsieve.store import layout
from termsieve.store.layout import MANIFEST, Columns
from termsieve.store.writer import Writer

STOPPED = """
import os, resource, signal, sys
from termsieve.core import memory
from termsieve.cli import app
from termsieve.store.layout import Columns

def append(self, **arrays):
    real(self, **arrays)
    if self.sizes["ends"] > 1500 and sys.argv[1] == "full":
        resource.setrlimit(resource.RLIMIT_FSIZE, (self.sizes["indices"] * 4 + 1001,) * 2)
    elif self.sizes["ends"] > 1500:
        os.kill(os.getpid(), getattr(signal, sys.argv[1]))

real, Columns.append = Columns.append, append
signal.signal(signal.SIGINT, signal.default_int_handler)
memory.budget().shard_bytes = 10_000
sys.exit(app.run(["encode", sys.argv[2], "more.csv", "-o", "corpus"]))
"""


def rows(n_rows, word="新闻"):
    """With classes that are new, and that come in no order of their names."""
    return [
        (f"class {-(n // 70) % 9}", f"{word} 第{n}条 about m{n % 50} " * 3) for n in range(n_rows)
    ]


def write(name, records):
    with Path(name).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("label", "text"), *records])


def state(cli, folder="corpus"):
    corpus = termsieve.EncodedCorpus(folder)
    found = corpus.digest, corpus.labels.tolist(), corpus.manifest.classes
    return *found, len(corpus.vocabulary.keys), cli("select", folder)


def fresh(cli, *inputs):
    cli("encode", *inputs, "-o", "fresh")
    return state(cli, "fresh")


@pytest.fixture
def before(data, cli, cramped):
    cramped()
    cli("encode", data, "-o", "corpus")
    write("more.csv", rows(1200))
    return state(cli)


@pytest.fixture
def failed(before, data, cli):
    """The journal, after an append that met a bad file."""
    Path("bad.jsonl").write_text('{"label": "x", "text": "fine"}\n' * 9000 + "{oops\n")
    cli("encode", data, "more.csv", "bad.jsonl", "-o", "corpus", fails=True)
    return left_over()


def left_over():
    assert len(layout.read_journal(Path("corpus"))) > layout.Manifest.read(Path("corpus")).n_shards
    return layout.read_journal(Path("corpus"))


def test_every_command_gives_what_it_gave(before, data, cli, outputs, request):
    expected, manifest = outputs("corpus"), Path("corpus", MANIFEST).read_bytes()
    request.getfixturevalue("failed")
    assert Path("corpus", MANIFEST).read_bytes() == manifest
    assert state(cli) == before
    assert outputs("corpus") == expected


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals and limits")
@pytest.mark.parametrize("how", ["SIGKILL", "SIGINT", "full"])
def test_a_stopped_append_leaves_the_corpus_and_resumes(before, data, cli, how):
    stopped = subprocess.run([sys.executable, "-c", STOPPED, how, data], capture_output=True)
    assert stopped.returncode == -signal.SIGKILL if how == "SIGKILL" else stopped.returncode > 0
    assert b"Traceback" not in stopped.stderr
    assert state(cli) == before
    journal = left_over()
    termsieve.core.memory.budget().shard_bytes = 7000  # so that no shard could be made again alike
    cli("encode", data, "more.csv", "-o", "corpus")
    assert Path("corpus/shards.bin").read_bytes().startswith(journal.tobytes())
    assert state(cli) == fresh(cli, data, "more.csv")


def test_no_room_for_the_manifest(before, data, cli, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(Path, "replace", full)
        termsieve.encode([data, Path("more.csv")], output="corpus")
    assert state(cli) == before
    monkeypatch.setattr(Writer, "append", None)  # every shard is there
    cli("encode", data, "more.csv", "-o", "corpus")
    assert len(termsieve.EncodedCorpus("corpus")) == len(before[1]) + 1200


@pytest.mark.parametrize(
    "records",
    [
        None,
        rows(1200, "别的"),
        rows(500),
        [*rows(600), ("class 0", "mended"), *rows(700)],
        [(f"renamed {label}", text) for label, text in rows(1200)],
        [*rows(600), *((None, text) for _, text in rows(1200)[600:])],
    ],
    ids=["nothing", "other", "shorter", "mended", "renamed", "unlabelled"],
)
def test_other_input_may_follow_a_failed_append(failed, data, cli, records):
    inputs = [data]
    if records:
        write("other.csv", records)
        inputs.append("other.csv")
    cli("encode", *inputs, "-o", "corpus")
    assert state(cli) == fresh(cli, *inputs)
    assert len(layout.read_journal(Path("corpus"))) == layout.Manifest.read(Path("corpus")).n_shards


def test_the_finished_rows_are_still_guarded(failed, before, cli):
    assert "row 1 differs" in cli("encode", "more.csv", "-o", "corpus", fails=True)
    assert state(cli) == before


def test_a_failed_mending_is_not_taken_for_the_corpus(before, data, cli, monkeypatch):
    def append(self, **arrays):
        if self.sizes["ends"] > 800:
            raise KeyboardInterrupt
        real(self, **arrays)

    Path("corpus/counts.bin").unlink()
    termsieve.core.memory.budget().shard_bytes, real = 3000, Columns.append
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Columns, "append", append)
        termsieve.encode(data, output="corpus")
    assert "unfinished" in cli("select", "corpus", fails=True)
    cli("encode", data, "-o", "corpus")
    assert state(cli) == before
