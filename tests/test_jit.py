"""Compiled loops against the same functions run by Python, and the cache of their machine code."""

import os
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import pytest

from termsieve.backends.cpu.jit import loop
from termsieve.backends.cpu.jit.simd import (
    SCAN_BYTES,
    above,
    any_lane,
    copy_and_find,
    equal,
    greatest,
    least,
    load,
    load_four,
    prefetch,
    store,
)


class Scaled(NamedTuple):
    values: np.ndarray
    factor: float


@loop
def scale(given, out):
    for i in range(len(out)):
        out[i] = given.values[i] * given.factor
    return len(out)


@loop
def with_lanes(panel, out):
    a, b = load(panel, 0), load(panel, 1)
    store(out, 0, (a + b) * 2 - a / b)
    store(out, 1, equal(a, b) + above(a, b) * 2)
    store(out, 2, least(a, b) - greatest(a, 2))
    return any_lane(a - b) + 2 * any_lane(a - a)


@loop
def with_bytes(data, at, out):
    prefetch(data, 1 << 40)
    return load_four(data, at) << 8 | copy_and_find(data, at, out, 1, (7, 200))


@loop
def fail():
    raise ValueError


def test_each_call_is_read_by_its_own_types():
    numbers = np.arange(-6, 6)
    read_only = np.frombuffer(numbers.tobytes(), np.int64)
    arrays = [numbers, numbers.astype(np.int32), numbers / 2, numbers[::-2], read_only]
    for values in arrays * 2:
        for factor in (3, 0.5, np.int16(-2), True):
            out = np.empty(len(values))
            assert scale(Scaled(values, factor), out) == len(values)
            assert out.tolist() == (values * factor).tolist()


@pytest.mark.parametrize("values", [[1, 2], None, np.arange(2).astype(">i8"), np.array(1)])
def test_what_a_loop_cannot_read_is_refused(values):
    scale(Scaled(np.arange(2), 1), np.empty(2))
    with pytest.raises(TypeError, match="cannot take"):
        scale(Scaled(values, 1), np.empty(2))


def test_an_error_in_a_loop_is_raised():
    with pytest.raises(RuntimeError, match="fail failed"):
        fail()


def test_instructions_do_what_their_python_says():
    random = np.random.default_rng(0)
    for _ in range(100):
        panel = random.integers(1, 4, (2, 8)).astype(np.float32)
        ours, plain = np.zeros((2, 3, 8), np.float32)
        assert with_lanes(panel, ours) == with_lanes.function(panel, plain)
        assert ours.tolist() == plain.tolist()

        data, at = random.integers(256, size=50, dtype=np.uint8), int(random.integers(10))
        ours, plain = np.zeros((2, SCAN_BYTES + 2), np.uint8)
        assert with_bytes(data, at, ours) == with_bytes.function(data, at, plain)
        assert ours.tolist() == plain.tolist()


def output_of_main(folder):
    env = os.environ | {"TERMSIEVE_CACHE": str(folder)}
    command = [sys.executable, "-B", folder / "main.py"]
    return subprocess.check_output(command, env=env, text=True).strip()


def test_machine_code_is_kept_until_anything_that_it_uses_changes(tmp_path):
    (tmp_path / "main.py").write_text("""
import sys
from helper import shifted
from termsieve.backends.cpu.jit import loop
@loop
def run(x):
    return shifted(x)
print(run(1), "compiled" if "numba" in sys.modules else "loaded")
""")

    def run(table, expression):
        (tmp_path / "helper.py").write_text(f"""
import numpy
from termsieve.backends.cpu.jit import inner
TABLE = numpy.array({table})
@inner
def shifted(x):
    return {expression}
""")
        return output_of_main(tmp_path)

    assert run([0, 5], "TABLE[x] + 1") == "6 compiled"
    assert run([0, 5], "TABLE[x] + 1") == "6 loaded"
    assert run([0, 7], "TABLE[x] + 1") == "8 compiled"
    assert run([0, 7], "TABLE[x] + 2") == "9 compiled"


def test_machine_code_is_not_kept_when_a_constant_of_a_module_changes(tmp_path):
    (tmp_path / "main.py").write_text("""
import sys
import package.constants
from package import constants
from termsieve.backends.cpu.jit import loop
@loop
def run(x):
    return x + constants.STEP + package.constants.TABLE[x]
print(run(1), "compiled" if "numba" in sys.modules else "loaded")
""")
    (tmp_path / "package").mkdir()
    (tmp_path / "package" / "__init__.py").touch()

    def run(step, table):
        source = f"import numpy\nSTEP = {step}\nTABLE = numpy.array({table})"
        (tmp_path / "package" / "constants.py").write_text(source)
        return output_of_main(tmp_path)

    assert run(10, [0, 100]) == "111 compiled"
    assert run(10, [0, 100]) == "111 loaded"
    assert run(20, [0, 100]) == "121 compiled"
    assert run(20, [0, 200]) == "221 compiled"
