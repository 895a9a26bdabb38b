"""What only the GPU back end does: launches, chunks and limited memory."""

from importlib import import_module

import numpy as np
import pytest
from examples import counted, random_counts, shuffled_texts

from termsieve import score_terms
from termsieve.backends.devices import get_device

ALL = "words+chars+bigrams"


def module(name):
    return import_module(f"termsieve.{name}")


def test_the_launcher_checks_its_arguments(gpu):
    cp, launch = gpu.xp, module("backends.gpu.launch").launch
    bits, before, out = cp.zeros(1, np.uint32), cp.zeros(2, np.int64), cp.zeros(4, np.int64)
    for arguments, message in [
        ((bits, before, 4), "takes 4 arguments, not 3"),
        ((bits, before, 4, out.astype(np.int32)), "argument 4"),
        ((bits, before, 2, out[::2]), "contiguous"),
        ((bits, before, 4, out.get()), "numpy.ndarray"),
        ((bits, before, 4.0, out), "argument 3"),
    ]:
        with pytest.raises(TypeError, match=message):
            launch("locate_marked", 4, *arguments)


def test_small_chunks_give_the_same_counts(gpu, monkeypatch):
    texts = shuffled_texts(400, 40, seed=5)
    monkeypatch.setattr(module("text.counter_gpu"), "MAX_CHUNK_BYTES", 3000)
    assert counted(texts, gpu, features=ALL) == counted(texts, get_device("cpu"), features=ALL)


def test_tables_in_blocks_of_terms(gpu, monkeypatch):
    counts, labels = random_counts(80, 100, 7)
    monkeypatch.setattr(module("backends.gpu.device"), "MAX_BLOCK_CELLS", 100)
    expected = score_terms(counts, labels, "ichi", device="cpu")
    np.testing.assert_allclose(
        score_terms(counts, labels, "ichi", device="gpu"), expected, rtol=1e-12
    )


@pytest.mark.kernels
def test_running_out_of_memory_means_smaller_chunks(emulated, monkeypatch):
    import emulator

    texts = ["alpha beta gamma delta " * 50] * 300
    monkeypatch.setattr(module("text.feed_gpu"), "PIECE_BYTES", 5000)
    with emulator.memory(limit=8 << 20, reported_free=1 << 30):
        rows = counted(texts, emulated, segmented=True)
        with pytest.raises(MemoryError):
            counted(["".join(texts)], emulated, segmented=True)
    assert rows == [dict.fromkeys(["alpha", "beta", "gamma", "delta"], 50)] * 300


@pytest.mark.gpu
@pytest.mark.parametrize("gap", ["，", ""], ids=["sentences", "no punctuation"])
def test_one_document_of_ten_megabytes(gap):
    from termsieve.backends.devices import gpu_obstacle

    if gpu_obstacle():
        pytest.skip("needs a CUDA device")
    phrases = [
        "今天天气很好",
        "研究生命起源",
        "网易杭研大厦",
        "丂丄丅",
        "A股",
        "结婚的和尚未结婚的",
    ]
    text = gap.join(np.random.default_rng(0).choice(phrases, 650_000))
    on_gpu, on_cpu = (
        counted([text, "好"], get_device(name), features=ALL) for name in ("gpu", "cpu")
    )
    assert on_gpu == on_cpu
