"""Messages name options as their reader types them."""

import logging
import pickle

import pytest
from examples import TRAIN_LABELS, TRAIN_TEXTS

import termsieve
from termsieve import TermsieveError
from termsieve.cli.app import run
from termsieve.core.errors import keeping_flags
from termsieve.data.sample import TRAIN


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("--min-df must be a number.", "min_df must be a number."),
        ("--min-df 4 removes 5", "min_df=4 removes 5"),
        ("Use --norm l2, or a smaller --C.", 'Use norm="l2", or a smaller C.'),
        ("Use --device cpu to go on.", 'Use device="cpu" to go on.'),
        ("Unknown --device 'tpu'.", "Unknown device 'tpu'."),
        ("--no-emoji is idle with --segmented.", "emoji=False is idle with segmented=True."),
        ("Use --memory 1.5GB if free.", 'Use termsieve.resources(memory="1.5GB") if free.'),
        ("Raise --memory.", "Raise termsieve.resources(memory=...)."),
        ("Use fewer --workers, or more.", "Use fewer workers, or more."),
        ("Give --text-column and --label-column.", "Give text_column and label_column."),
        ("Try --text-column 2 --label-column tag", 'Try text_column="2" label_column="tag"'),
        ("No Han (with --features chars).", 'No Han (with features="chars").'),
        ("Cannot use --strip 'a --k 5'.", "Cannot use strip='a --k 5'."),
        ("It's jieba's --user-dict, isn't it?", "It's jieba's user_dict, isn't it?"),
        ("Name another folder with -o.", "Name another folder with output."),
    ],
)
def test_flags_become_keywords(written, shown):
    assert str(TermsieveError(written)) == shown
    with keeping_flags():
        assert str(TermsieveError(written)) == written


@pytest.mark.parametrize(
    "message",
    [
        "The label 'use --k 5' is unknown.",
        f"""The label {"it's --k"!r} is unknown.""",
        "data/--k/a--k.csv and --k.csv do not exist.",
        "Run `dask worker --memory 2GB`, or pip install --upgrade it.",
        "Run this:\ntermsieve train a.csv -o MODEL --k 5",
    ],
)
def test_other_words_stay(message):
    assert str(TermsieveError(message)) == message


def test_an_error_from_another_process_is_spelt_for_this_one():
    sent = pickle.dumps(TermsieveError("Use --device cpu."))
    assert str(pickle.loads(sent)) == 'Use device="cpu".'
    with keeping_flags():
        assert str(pickle.loads(sent)) == "Use --device cpu."


def test_python_and_the_command_line_each_get_their_own(tmp_path, capsys, caplog):
    train = ["train", str(TRAIN), "-o", str(tmp_path / "model")]
    assert run([*train, "--min-df", "-1"]) == 1 and "--min-df must" in capsys.readouterr().err
    assert run([*train, "--kernel", "poly"]) == 0 and ": --kernel." in capsys.readouterr().err
    with pytest.raises(TermsieveError, match=r"^min_df must"):
        termsieve.train(TRAIN_TEXTS, TRAIN_LABELS, min_df=-1)
    with caplog.at_level(logging.WARNING):
        termsieve.train(TRAIN_TEXTS, TRAIN_LABELS, kernel="poly")
    assert caplog.messages[-1].endswith(": kernel.")


def test_a_workers_messages_are_spelt_for_the_caller(caplog):
    distributed = pytest.importorskip("distributed")
    from termsieve.core import cluster

    def work(_, fail):
        logging.getLogger("termsieve").warning("Use --norm l2.")
        if fail:
            raise TermsieveError("Use --device cpu.")

    settings = {"n_workers": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.Client(**settings) as client, termsieve.resources(client=client):
        list(cluster.current().map(work, dict, [False]))
        with keeping_flags():
            list(cluster.current().map(work, dict, [False]))
        assert [m for m in caplog.messages if "norm" in m] == ['Use norm="l2".', "Use --norm l2."]
        with pytest.raises(TermsieveError, match='device="cpu"') as caught:
            list(cluster.current().map(work, dict, [True]))
    assert caught.value.with_flags == "Use --device cpu."
