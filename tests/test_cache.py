import subprocess
import sys

import numpy as np
import pytest

from termsieve.backends.cpu.jit import abi
from termsieve.cli.app import run
from termsieve.core.archive import cached_arrays


@pytest.fixture
def builds(tmp_path, monkeypatch):
    monkeypatch.setenv("TERMSIEVE_CACHE", str(tmp_path / "cache"))
    return []


def fetch(builds, inputs):
    def build():
        builds.append(inputs)
        return {"values": np.arange(1000) * inputs}

    assert cached_arrays("test", inputs, build)["values"].tolist() == [
        i * inputs for i in range(1000)
    ]


def test_is_keyed_on_content(builds):
    for inputs in (2, 3, 2):
        fetch(builds, inputs)
    assert builds == [2, 3]


def test_one_changed_byte_means_a_rebuild(builds, tmp_path):
    fetch(builds, 2)
    (path,) = (tmp_path / "cache").iterdir()
    data = bytearray(path.read_bytes())
    data[4000] ^= 1
    path.write_bytes(data)
    fetch(builds, 2)
    fetch(builds, 2)
    assert builds == [2, 2]


def test_works_with_nowhere_to_write(builds, tmp_path):
    (tmp_path / "cache").write_text("a file is in the way")
    fetch(builds, 2)
    assert builds == [2]


_UNCOMPILED = """
import gc, importlib, pkgutil, termsieve
from termsieve.backends.cpu.jit.loops import Loop
from termsieve.cli.app import run

assert run(["compile"]) == 0
for module in pkgutil.walk_packages(termsieve.__path__, "termsieve."):
    if "@loop" in open(module.module_finder.find_spec(module.name).origin, encoding="utf-8").read():
        importlib.import_module(module.name)
loops = [one for one in gc.get_objects() if isinstance(one, Loop)]
inner = {used for one in loops for used in one.uses.values() if isinstance(used, Loop)}
assert len(loops) > 50
unused = {one.function.__name__ for one in loops if not one._entries and one not in inner}
print(sorted(unused - {"_place"}))  # that builds a dictionary, which may be in the cache already
"""


def test_compile_leaves_out_no_loop():
    done = subprocess.run([sys.executable, "-c", _UNCOMPILED], capture_output=True, text=True)
    assert done.stdout.splitlines()[-1:] == ["[]"], done.stdout + done.stderr


def test_compile_fails_where_it_cannot_write(builds, tmp_path):
    (tmp_path / "cache").write_text("a file is in the way")
    assert run(["compile"]) == 1


@pytest.mark.parametrize(
    ("lacking", "level"),
    [("avx512f", "x86-64-v3"), ("bmi2", "x86-64-v2"), ("popcnt", "x86-64")],
)
def test_loops_are_compiled_for_a_level_that_the_processor_has(monkeypatch, lacking, level):
    features = dict.fromkeys(abi.llvm.get_host_cpu_features(), True) | {lacking: False}
    if "avx2" not in features:
        pytest.skip("needs x86-64")
    monkeypatch.setattr(abi.llvm, "get_host_cpu_features", lambda: features)
    assert abi.host_processor.__wrapped__() == level
