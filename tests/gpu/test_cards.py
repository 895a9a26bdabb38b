"""Machines with an old card, an old driver or several cards."""

import logging
from contextlib import ExitStack
from importlib import import_module

import emulator
import pytest
from conftest import forget_devices
from examples import TEST_TEXTS, TRAIN_LABELS, TRAIN_TEXTS

import termsieve
from termsieve import TermsieveError
from termsieve.backends import devices

pytestmark = pytest.mark.kernels

TEXTS, LABELS = TRAIN_TEXTS[::4], TRAIN_LABELS[::4]
OPTIONS = {"features": "words", "classifier": "rocchio"}


@pytest.fixture
def machine(emulated, monkeypatch):
    """Sets up the emulated machine, on which `auto` would take a GPU for any input."""
    monkeypatch.setattr(devices, "GPU_WORTHY_BYTES", 0)
    monkeypatch.setattr(import_module("termsieve.text.feed_gpu"), "PIECE_BYTES", 1000)
    monkeypatch.setenv("TERMSIEVE_THREADS", "2")
    with ExitStack() as stack:
        forget_devices()
        yield lambda *cards, **how: stack.enter_context(emulator.cards(*cards, **how))


def labels_by(device, texts=TEXTS, labels=LABELS, **options):
    model = termsieve.train(texts, labels, device=device, **OPTIONS | options)
    return model.predict(TEST_TEXTS).tolist()


@pytest.mark.parametrize(
    ("cards", "driver", "reason"),
    [
        (["70"], 13000, "compute capability 7.0, and 7.5 or later is needed"),
        (["90"], 12040, "driver is for CUDA 12.4, and CuPy needs one for CUDA 13"),
        (["90"], 0, "no NVIDIA driver"),
        ([], 13000, "no CUDA-capable device"),
    ],
)
def test_without_a_usable_card_auto_takes_the_cpu_and_says_why(
    machine, caplog, cards, driver, reason
):
    caplog.set_level(logging.INFO, "termsieve")
    machine(*cards, driver=driver)
    assert labels_by("auto") == labels_by("cpu")
    assert caplog.text.count(reason) == 1
    with pytest.raises(TermsieveError, match=reason):
        labels_by("gpu")


def test_the_chosen_card_is_the_one_that_is_judged(machine, emulated):
    used = machine("70", "100").used
    assert labels_by("auto") == labels_by("cpu") and not used
    with emulated.xp.cuda.Device(1):
        assert labels_by("auto") == labels_by("cpu") and used == {1}


def test_shards_are_counted_on_the_chosen_card(machine, emulated, tmp_path, monkeypatch):
    used = machine("90", "90").used
    with emulated.xp.cuda.Device(1):
        corpus = termsieve.encode(TEXTS, LABELS, output=tmp_path / "corpus", device="gpu")
        assert labels_by("gpu", corpus, None) == labels_by("cpu")
    assert used == {1}


def test_a_model_follows_from_card_to_card(machine, emulated):
    used, expected = machine("90", "90").used, labels_by("cpu")
    model = termsieve.train(TEXTS, LABELS, device="gpu", **OPTIONS)
    for card in (0, 1, 0):
        used.clear()
        with emulated.xp.cuda.Device(card):
            assert model.predict(TEST_TEXTS).tolist() == expected
        assert used == {card}


def test_xgboost_trains_on_the_chosen_card(machine, emulated):
    used = machine("90", "90").used
    with emulator.with_rapids(), emulated.xp.cuda.Device(1):
        assert labels_by("gpu", classifier="xgboost") == labels_by("cpu", classifier="xgboost")
    assert used == {1}
