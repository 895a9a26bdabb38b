"""Whatever trains must save and load, and the spellings of one label are one class."""

import datetime as dt
import enum
import unicodedata
import uuid
from collections import Counter
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from examples import TEST_TEXTS, TRAIN_LABELS, TRAIN_TEXTS

import termsieve
from termsieve.core.labels import match_labels
from termsieve.core.targets import Targets

NUMBERS = np.unique(TRAIN_LABELS, return_inverse=True)[1]
Level = enum.IntEnum("Level", "a b c d", start=0)
Word = enum.StrEnum("Word", "a b c d")
KINDS = {
    "date": lambda n: dt.date(2024, 1, n + 1),
    "time": lambda n: dt.time(n),
    "datetime": lambda n: dt.datetime(2024, 1, 1, n, tzinfo=dt.UTC),
    "timestamp": lambda n: pd.Timestamp(2024, 1, n + 1),
    "datetime64": lambda n: np.datetime64("2024-01-01", "ns") + np.timedelta64(n, "D"),
    "timedelta": lambda n: pd.Timedelta(hours=n),
    "decimal": lambda n: Decimal(n) / 10,
    "bytes": lambda n: bytes([255, n]),
    "interval": lambda n: pd.Interval(n, n + 0.5),
    "interval of days": lambda n: pd.Interval(*pd.date_range("2024", periods=5)[[n, n + 1]]),
    "tuple": lambda n: ("news", np.int64(n)),
    "uneven tuple": lambda n: (1,) * n,
    "large": lambda n: 10**30 + n,
    "int enum": Level,
    "str enum": lambda n: list(Word)[n],
}


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_what_trains_saves_and_loads(kind, tmp_path):
    labels = [kind(int(n)) for n in NUMBERS]
    expected = [kind(int(n)) for n in termsieve.train(TRAIN_TEXTS, NUMBERS).predict(TEST_TEXTS)]
    corpus = termsieve.encode(TRAIN_TEXTS, labels, output=tmp_path / "corpus")
    termsieve.train(corpus, corpus.labels).save(tmp_path / "m")
    model = termsieve.load(tmp_path / "m")
    assert model.predict(TEST_TEXTS).tolist() == pd.Series(expected).tolist()
    assert model.evaluate(TRAIN_TEXTS, labels)["accuracy"] == 1
    assert model.predict_table(TEST_TEXTS, top=2).num_rows == len(TEST_TEXTS)
    found = termsieve.sweep(TRAIN_TEXTS, labels, k=[50], folds=2, output=tmp_path / "run")
    assert found.per_class.num_rows == 4


def test_a_label_of_any_other_type_is_saved_as_its_text(tmp_path):
    labels = [uuid.UUID(int=int(n)) for n in NUMBERS]
    termsieve.train(TRAIN_TEXTS, labels).save(tmp_path / "m")
    model = termsieve.load(tmp_path / "m")
    assert model.predict(TRAIN_TEXTS).tolist() == list(map(str, labels))
    assert model.evaluate(TRAIN_TEXTS, labels)["accuracy"] == 1


@pytest.mark.parametrize(
    ("typed", "joined"),
    [
        ({"sport": 9, " sport": 1, "ｓｐｏｒｔ": 1, "SPORT": 1}, {"sport": 12}),
        ({"体育": 5, "体 育": 5, "投诉（慢）": 3, "投诉(慢)": 1}, {"体育": 10, "投诉（慢）": 4}),
        ({"món": 2, unicodedata.normalize("NFD", "món"): 2}, {"món": 4}),
        ({"1": 1, "1.0": 5, "-2.00": 1, "-2": 1}, {"1": 6, "-2": 2}),
        ({"007": 1, "7": 9, "NA": 1, "1.1": 9, "1.10": 1, "1 2": 1, "12": 9}, None),
        ({"US": 10, "us": 7}, None),
    ],
)
def test_spellings_are_joined(typed, joined):
    targets = Targets.of([*Counter(typed).elements(), None]).with_spellings_joined()
    classes, numbers = targets.classes, targets.labels
    assert Counter(classes[numbers[:-1]]) == (joined or typed) and numbers[-1] == -1
    assert classes.tolist() == sorted(classes)


def test_spaces_that_every_label_has_stay_for_python():
    labels = [f"{label}\n" for label in TRAIN_LABELS]
    assert termsieve.TextClassifier().fit(TRAIN_TEXTS, labels).score(TRAIN_TEXTS, labels) == 1


def test_matching_keeps_apart_what_a_model_does():
    known = ["US", "us", "007", "sport"]
    assert match_labels(known, ["us", " US", "Us", "7", 7, "SPORT"]) == [1, 0, -1, -1, 2, 3]


def test_a_class_for_nearly_every_text_is_refused():
    with pytest.raises(termsieve.TermsieveError, match="nearly every text"):
        termsieve.train(TRAIN_TEXTS[:42], [0, 0, *range(40)])
