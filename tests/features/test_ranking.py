import numpy as np
import pytest
from examples import TRAIN_LABELS, TRAIN_TEXTS

from termsieve import TermsieveError, select_terms
from termsieve.features.scorers import FORMULAS
from termsieve.features.scoring import rounded

TEXTS = ["好吃 快 的", "好吃 快 的", "好吃 的", "难吃 慢 的", "难吃 的", "快 的", "贵 的"]
LABELS = ["pos"] * 3 + ["neg"] * 4


def terms(device="cpu", texts=TEXTS, labels=LABELS, **options):
    return select_terms(texts, labels, device=device, **options)["term"].to_pylist()


def test_a_term_belongs_to_the_class_that_favours_it(device):
    rows = select_terms(TEXTS, LABELS, k=2, device=device.name).to_pylist()
    assert rows == [
        {"term": "好吃", "score": 7.0, "class": "pos", "A": 3, "B": 0, "C": 0, "D": 4},
        {"term": "难吃", "score": 2.1, "class": "neg", "A": 2, "B": 0, "C": 2, "D": 3},
    ]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "好吃 难吃 快 慢 贵 的"),
        ({"k": 4}, "好吃 难吃 快 慢"),
        ({"k": 99}, "好吃 难吃 快 慢 贵 的"),
        ({"k": "50%"}, "好吃 难吃 快"),
        ({"threshold": 2.1}, "好吃 难吃"),
        ({"share": 0.7}, "好吃 难吃"),
        ({"min_df": 3}, "好吃 快 的"),
        ({"min_df": 2, "max_df": 0.9}, "好吃 难吃 快"),
        ({"max_df": 1}, "慢 贵"),
        ({"combine": "round-robin"}, "难吃 好吃 慢 快 贵 的"),
        ({"combine": "round-robin", "k": 3}, "难吃 好吃 慢"),
        ({"per_class": 2}, "难吃 慢 好吃 快"),
    ],
    ids=str,
)
def test_cut_offs(device, options, expected):
    assert terms(device.name, **options) == expected.split()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": 8}, "the best score is 7"),
        ({"min_df": 4, "max_df": 5}, "of 6: min_df=4 removes 5 and max_df=5 removes 1"),
        ({"texts": ["！"] * 7}, "None of the 7 texts has a term"),
        ({"k": 0}, "^k must be"),
        ({"k": "150%"}, "^k must be"),
    ],
    ids=str,
)
def test_an_error_names_the_filter_that_left_nothing(options, message):
    with pytest.raises(TermsieveError, match=message):
        terms(**options)


@pytest.mark.parametrize("scorer", FORMULAS)
def test_ties_fall_alike_for_any_device_and_row_order(device, scorer):
    options = {"scorer": scorer, "k": 700, "features": "words+chars"}
    expected = terms("cpu", TRAIN_TEXTS, TRAIN_LABELS, **options)
    assert terms(device.name, TRAIN_TEXTS[::-1], TRAIN_LABELS[::-1], **options) == expected


def test_rounding_keeps_24_bits_and_the_exponent():
    values = np.array([1 + 2**-23, 1 + 2**-25, 1 - 2**-40, -1 - 2**-30, 2.0**900, 0])
    assert rounded(values).tolist() == [1 + 2**-23, 1, 1, -1, 2.0**900, 0]
