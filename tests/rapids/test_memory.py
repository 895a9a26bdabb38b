"""The libraries allocate beside CuPy's pool, or in its place."""

import emulator
import numpy as np
import pytest
from classifiers.test_own_classifiers import make_data, placed
from examples import TRAIN_TEXTS

from termsieve.backends.devices import get_device
from termsieve.classifiers.trees import boost
from termsieve.io.arrow import as_texts
from termsieve.store import shards
from termsieve.text.settings import TextSettings

pytestmark = [pytest.mark.rapids, pytest.mark.usefixtures("cudf")]


def test_a_worker_that_has_imported_cudf_counts_with_cupys_pool(emulated):
    cp = emulated.xp
    assert cp.cuda.get_allocator() is emulator.rmm.rmm_cupy_allocator
    next(shards.count_shards(as_texts(TRAIN_TEXTS[:3]), TextSettings("words"), "gpu"))
    assert cp.cuda.get_allocator() == cp.get_default_memory_pool().malloc


def test_an_allocator_that_the_user_set_up_stays(emulated, monkeypatch):
    cuda = emulated.xp.cuda
    with monkeypatch.context() as patch:
        patch.setattr(emulator.rmm, "resource", emulator.rmm.PoolMemoryResource())
        get_device("gpu")
        assert cuda.get_allocator() is emulator.rmm.rmm_cupy_allocator
    cuda.set_allocator(own := object())
    get_device("gpu")
    assert cuda.get_allocator() is own


def test_xgboost_out_of_memory_is_a_memory_error(emulated):
    train, labels, _ = make_data(100, 3)
    matrix = placed(train, emulated)
    with emulator.memory(limit=1000), pytest.raises(MemoryError, match="GPU") as raised:
        boost(matrix, np.asarray(labels), emulated, rounds=1, seed=0)
    assert "XGBoost" in str(raised.value) and "Stack trace" not in str(raised.value)
