import csv

import numpy as np
import pytest
from examples import TRAIN_LABELS, TRAIN_TEXTS, shuffled_texts

from termsieve.cli.app import run
from termsieve.core import matrices, memory
from termsieve.features import by_class


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    """Awkward texts, with some that are empty, some with no label, and a class that comes late."""
    picks = np.random.default_rng(0).integers(len(TRAIN_TEXTS), size=900)
    noise = [text.encode(errors="ignore").decode() for text in shuffled_texts(len(picks), 6, 0)]
    rows = [[TRAIN_LABELS[i], f"{TRAIN_TEXTS[i]} {noise[n]} w{n}"] for n, i in enumerate(picks)]
    rows[5][1] = rows[7][0] = rows[400][0] = ""
    rows += [["a late class", f"迟到的类别 internationalization {n}"] for n in range(12)]
    path = tmp_path_factory.mktemp("scale") / "data.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("label", "text"), *rows])
    return path


@pytest.fixture
def cramped(monkeypatch, tmp_path):
    """Calling this makes shards and blocks tiny, and sends every large array to disk."""

    def squeeze():
        monkeypatch.setenv("TERMSIEVE_SCRATCH", str(tmp_path))
        monkeypatch.setattr(memory, "SMALL_BYTES", 64)
        monkeypatch.setattr(memory, "_budget", memory.Budget(1 << 31, 0, 10_000))
        monkeypatch.setattr(matrices, "BLOCK_ENTRIES", 2000)
        monkeypatch.setattr(by_class, "_BLOCK_CELLS", 2000)
        monkeypatch.setattr("termsieve.model.predictor._STEP_BYTES", {"cpu": 20_000, "gpu": 20_000})

    return squeeze


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command in an empty folder. Gives its output, or its messages if it `fails`."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments, fails=False):
        capsys.readouterr()
        code, (out, err) = run(list(map(str, arguments))), capsys.readouterr()
        assert code == int(fails), err
        return err if fails else out

    return call


@pytest.fixture
def outputs(cli, tmp_path_factory):
    """What every command makes of a corpus, apart from times."""

    def gather(data, *using, text=()):
        folder = tmp_path_factory.mktemp("outputs")
        model, options = folder / "model", (*using, *text, "--device", "cpu")
        cli("train", data, "-o", model, "--k", 500, "--weight", "bm25", "--calibrate", *options)
        grid = "--scorer chi,ig --k 50,300 --classifier svm,nb --folds 3"
        cli("sweep", data, "-o", folder / "run", *grid.split(), *options)
        cli("vectorize", model, data, "-o", folder, "--format", "svmlight")
        with (folder / "run/results.csv").open(encoding="utf-8") as file:
            cells = [
                {k: v for k, v in r.items() if "seconds" not in k} for r in csv.DictReader(file)
            ]
        with np.load(model) as arrays:
            found = {name: arrays[name].tobytes() for name in arrays if name != "header.json"}
        return found | {
            "select": cli("select", data, *options),
            "by class": cli("select", data, "--per-class", 30, *options),
            "predict": cli("predict", model, data, "--top", 2, "--summary", folder / "s", *using),
            "evaluate": cli("evaluate", model, data, "--json", "--report", folder / "r", *using),
            "sweep": cells,
            **{name: (folder / name).read_bytes() for name in ("s", "matrix.svmlight", "rows.csv")},
        }

    return gather
