import csv
import io
from typing import NamedTuple

import pytest

from termsieve.cli.app import run
from termsieve.data.sample import TRAIN

RECIPE = "--features words --scorer chi --k all --weight tfidf --classifier svm --device cpu"


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def rows(self):
        assert self.code == 0, self.err
        return list(csv.DictReader(io.StringIO(self.out, newline="")))


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for name, extra in {"plain": [], "calibrated": ["--calibrate"]}.items():
        assert run(["train", str(TRAIN), "-o", str(folder / name), *RECIPE.split(), *extra]) == 0
    return folder


@pytest.fixture
def model(models):
    return models / "plain"


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        capsys.readouterr()
        return Result(run(list(map(str, arguments))), *capsys.readouterr())

    return call
