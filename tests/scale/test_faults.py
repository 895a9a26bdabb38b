"""Kills, damage, changed inputs and conflicting options."""

import json
import re
import shutil
import signal
import subprocess
import sys
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import termsieve
from termsieve.core import memory
from termsieve.model import recipes
from termsieve.store import layout
from termsieve.store.layout import MANIFEST

FIXTURES = Path(__file__).parents[1] / "fixtures"

DIES_IN_A_SHARD = """
import os, signal, sys, termsieve
import termsieve
from termsieve.core import memory
from termsieve.store.layout import Columns

def append(self, **arrays):
    real(self, **arrays)
    if self.sizes["ends"] > 300:
        os.kill(os.getpid(), signal.SIGKILL)

real, Columns.append = Columns.append, append
memory.budget().shard_bytes = 10_000
termsieve.encode(sys.argv[1], output="corpus")
"""


@pytest.fixture
def corpus(data, cli, cramped):
    cramped()
    cli("encode", data, "-o", "corpus")
    return Path("corpus")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_resuming_after_a_kill(data, cli):
    killed = subprocess.run([sys.executable, "-c", DIES_IN_A_SHARD, data])
    assert killed.returncode == -signal.SIGKILL
    assert "unfinished" in cli("select", "corpus", fails=True)
    assert (journal := Path("corpus/shards.bin").read_bytes())
    cli("encode", data, "-o", "corpus")
    assert Path("corpus/shards.bin").read_bytes().startswith(journal)
    assert cli("select", "corpus") == cli("select", data)


@pytest.mark.parametrize("name", [*layout.TYPES, "shards"])
@pytest.mark.parametrize("harm", ["flip", "cut", "delete"])
def test_damage_is_found_and_mended(corpus, data, cli, name, harm):
    path, expected = corpus / f"{name}.bin", cli("select", corpus, "--k", 50)
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 0x40
    path.write_bytes(content if harm == "flip" else path.read_bytes()[:-3])
    if harm == "delete":
        path.unlink()
    assert "is damaged" in cli("select", corpus, fails=True)
    cli("encode", data, "-o", corpus)
    assert cli("select", corpus, "--k", 50) == expected


@pytest.mark.parametrize(
    ("name", "value"),
    [("indices", -1), ("indices", 10**6), ("ends", 10**9), ("labels", 99), ("keys", 2**63 - 1)],
)
def test_values_out_of_range_under_a_right_checksum(data, cli, monkeypatch, name, value):
    for module in ("layout", "writer"):
        monkeypatch.setattr(f"termsieve.store.{module}.checksum", lambda values: 0)
    cli("encode", data, "-o", "corpus")
    np.memmap(f"corpus/{name}.bin", layout.TYPES[name])[3] = value
    assert "is damaged" in cli("select", "corpus", fails=True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": layout.VERSION + 1}, "reads up to .*Upgrade termsieve"),
        ({"jieba": "another"}, "another jieba"),
        ({"classes": 3}, "damaged"),
        ({"inputs": [1]}, "damaged"),
        ({"n_shards": 1}, "damaged"),
    ],
)
def test_a_manifest_that_cannot_be_used_under_a_right_checksum(corpus, cli, change, message):
    content = json.loads((corpus / MANIFEST).read_text()) | change
    del content["checksum"]
    content["checksum"] = zlib.crc32(json.dumps(content).encode())
    (corpus / MANIFEST).write_text(json.dumps(content))
    assert re.search(message, cli("select", corpus, fails=True))


def with_each_bit_flipped(path):
    content = path.read_bytes()
    for bit in range(8 * len(content)):
        flipped = bytearray(content)
        flipped[bit // 8] ^= 1 << bit % 8
        path.write_bytes(flipped)
        yield content, flipped


def test_every_flipped_bit_of_the_manifest_is_found(tmp_path):
    termsieve.encode(["好吃", "a goal"], ["餐饮", "sport"], output=tmp_path, stop_words=["a"])
    for content, flipped in with_each_bit_flipped(tmp_path / MANIFEST):
        if flipped.lower() == content.lower() and json.loads(content) == parsed(flipped):
            continue  # the case of a hexadecimal digit
        with pytest.raises(termsieve.TermsieveError, match="is damaged"):
            termsieve.EncodedCorpus(tmp_path)


def parsed(content):
    with suppress(ValueError):
        return json.loads(content)


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_a_flipped_bit_with_no_checksum_loses_no_text_and_gives_no_traceback(tmp_path, version):
    folder = shutil.copytree(FIXTURES / version / "corpus", tmp_path / "corpus")
    n_texts = len(termsieve.EncodedCorpus(folder))
    for _ in with_each_bit_flipped(folder / MANIFEST):
        with suppress(termsieve.TermsieveError):
            assert len(termsieve.EncodedCorpus(folder).labels) == n_texts


def test_a_manifest_with_other_line_endings_opens(corpus, data, cli):
    (corpus / MANIFEST).write_bytes((corpus / MANIFEST).read_bytes().replace(b"\n", b"\r\n"))
    assert cli("select", corpus) == cli("select", data)


def test_other_input_or_settings_leave_the_corpus_alone(corpus, data, cli):
    before, text = contents(corpus), data.read_bytes()
    others = {
        "row 501 differs": text.replace(b" w500\r", b" w5x0\r").replace(b' w500"', b' w5x0"'),
        "row 901 differs": text.replace(b"a late class", b"another"),
        "row 912 differs": text[: text.rindex(b"a late class")],
    }
    for message, other in others.items():
        Path("other.csv").write_bytes(other)
        assert message in cli("encode", "other.csv", "-o", corpus, fails=True)
    assert "without --stem" in cli("encode", data, "-o", corpus, "--stem", fails=True)
    cli("encode", data, "-o", corpus)
    assert contents(corpus) == before


def test_rows_added_at_the_end(data, cli, caplog):
    Path("grows.csv").write_bytes(data.read_bytes())
    cli("encode", "grows.csv", "-o", "corpus")
    Path("grows.csv").write_bytes(data.read_bytes() + b"new,brand new words\r\n")
    cli("select", "corpus")
    assert "grows.csv has changed" in caplog.text
    cli("encode", "grows.csv", "-o", "corpus")
    assert cli("select", "corpus") == cli("select", "grows.csv")


def test_a_folder_with_other_files_is_refused(data, cli):
    Path("mine").mkdir()
    Path("mine/keys.bin").write_text("precious")
    assert "holds other files" in cli("encode", data, "-o", "mine", fails=True)
    assert contents(Path("mine")) == {"keys.bin": b"precious"}


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("train corpus -o m --features words+chars", "with --features words+chars"),
        ("select corpus --emoji", "--no-emoji"),
        ("select corpus --stop-words zh", "without --stop-words"),
        ("sweep corpus -o run --features words,chars", "with --features chars"),
        ("select corpus --label-column x", "--label-column"),
        ("predict model corpus", "--no-emoji"),
        ("predict model corpus --carry all", "--carry"),
        ("segment corpus", "`segment`"),
        ("train corpus -o m --classifier svm --represent word2vec", "word2vec"),
        ("select corpus --memory 2", "500MB or more"),
        ("select corpus --workers 8 --memory 1GB", "fewer --workers"),
        ("select corpus --workers 2 --scheduler 127.0.0.1:1", "only one"),
    ],
)
def test_refusals_by_name(data, cli, command, named):
    cli("encode", data, "-o", "corpus", "--features", "words", "--no-emoji")
    cli("train", data, "-o", "model", "--features", "words")
    assert named in cli(*command.split(), fails=True)


def test_a_classifier_that_cannot_fit_names_what_would(data, cli, monkeypatch):
    monkeypatch.setattr(recipes, "_NEGLIGIBLE", 0)
    train = "train", data, "-o", "model", "--classifier"
    with memory.limited(memory.Budget.of(1_500_000)):
        message = cli(*train, "knn", fails=True)
        assert "--classifier svm" in message
        cli(*train, "svm")
        cli(*train, "knn", *re.search(r"--k \d+", message)[0].split())


def test_a_run_that_stored_nothing_fixes_no_option(data, cli):
    with pytest.raises(termsieve.TermsieveError, match="more texts than the 1 labels"):
        termsieve.encode(["a", "b"], [1], output="corpus", features="chars")
    cli("encode", data, "-o", "corpus")
    assert cli("select", "corpus") == cli("select", data)
