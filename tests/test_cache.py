import numpy as np
import pytest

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
