"""The checks that stand in for a GPU can fail: faults planted in the real kernels are caught."""

import sys

import numpy as np
import pytest
from examples import TRAIN_TEXTS, counted

from termsieve.backends.devices import get_device
from termsieve.core.matrices import dense_rows

pytestmark = pytest.mark.kernels


def counts(device):
    return counted(TRAIN_TEXTS, device)


def neighbours(device):
    rows = dense_rows(np.random.default_rng(0).integers(99, size=(600, 4))).moved(device.upload)
    queries = rows.take(device.upload(np.arange(9)), device.xp)
    return device.index(rows).nearest(queries, 5)[0].tolist()


@pytest.mark.parametrize(
    ("right", "wrong", "work"),
    [
        ("if (i >= n_bytes ||", "if (i + 1 >= n_bytes ||", counts),
        ("if (start >= n) return;", "if (start > n) return;", counts),
        ("docs[me] = my_doc;\n    __syncthreads();", "docs[me] = my_doc;", neighbours),
    ],
    ids=["one short", "one too far", "missing barrier"],
)
def test_a_planted_fault_is_caught(emulated, monkeypatch, right, wrong, work):
    import emulator

    launch = sys.modules["termsieve.backends.gpu.launch"]
    source, expected = launch.sources.main_source(), work(get_device("cpu"))
    assert source.count(right) == 1
    assert work(emulated) == expected
    faulty = launch.Module(source.replace(right, wrong))
    monkeypatch.setattr(launch, "_main", lambda: faulty)
    with pytest.raises((emulator.KernelError, AssertionError)):
        assert work(emulated) == expected
