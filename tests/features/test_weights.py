from math import log, log2, sqrt

import formulas
import numpy as np
import pytest
from examples import random_counts
from numpy.testing import assert_allclose
from sklearn.feature_extraction.text import TfidfTransformer

from termsieve import TermWeighter
from termsieve.core.options import WEIGHTS

# As in the scorers' tests: for class x, A=3, B=1, C=1, D=5, T=6 and Q=14.
COLUMN, LABELS = np.array([[1, 2, 3, 0, 1, 0, 0, 0, 0, 0]]).T, list("xxxxyyyyyy")
GAIN = 0.9709505944546686 - 0.4 * 0.8112781244591328 - 0.6 * 0.6500224216483541
BY_HAND = {
    "binary": 1,
    "tf": 1,
    "tfidf": log(11 / 5) + 1,
    "tfidf-lr": (log(11 / 5) + 1) * sqrt(log((6.2 / 4) / (5.8 / 6)) + 0.1),
    "tf-chi": log(2) * 1960 / 576,
    "tf-cv": 1.5 / (sqrt(1.25) + 1),
    "tf-ic": log(4) * 5 / 2 * log(2),
    "tf-ig": GAIN,
    "tf-gr": GAIN / 0.9709505944546686,
    "tf-rf": log2(5),
    "tf-icf": 1,
    "tf-igm": 1 + 7 * 3 / 5,
    "bm25": log(1 + 6.5 / 4.5),
}


@pytest.mark.parametrize("name", WEIGHTS)
def test_worked_by_hand_and_in_plain_python(device, name):
    weighter = TermWeighter(weight=name, norm="none", device=device.name)
    assert_allclose(weighter.fit(COLUMN, LABELS).weighting_.factors, [BY_HAND[name]], rtol=1e-9)

    counts, labels = random_counts(50, 60, 4)
    dense, lengths = counts.toarray(), counts.sum(axis=1)[:, None]
    local = {
        "binary": dense > 0,
        "bm25": dense / (dense + 1.2 * (0.25 + 0.75 * lengths / lengths.mean())),
    }.get(name, (dense > 0) * (1 + np.log(np.maximum(dense, 1))))
    expected = local * formulas.for_each_term(formulas.FACTORS[name], counts, labels)
    assert_allclose(
        weighter.fit_transform(counts, labels).toarray(), expected, rtol=1e-6, atol=1e-12
    )


@pytest.mark.parametrize("tf", ["log", "count"])
def test_tfidf_is_scikit_learns(device, tf):
    counts, _ = random_counts(70, 50, 2, length=3000)
    ours = TermWeighter(tf=tf, device=device.name).fit_transform(counts)
    theirs = TfidfTransformer(sublinear_tf=tf == "log").fit_transform(counts)
    assert_allclose(ours.toarray(), theirs.toarray(), rtol=1e-6)


@pytest.mark.parametrize(("idf", "expected"), [("plus-one", log(10 / 5)), ("plain", log(10 / 4))])
def test_the_papers_idfs(idf, expected):
    assert_allclose(TermWeighter(idf=idf).fit(COLUMN).weighting_.factors, [expected])


@pytest.mark.parametrize("name", WEIGHTS)
def test_a_documents_weights_do_not_depend_on_its_label(name):
    counts, labels = random_counts(40, 30, 3)
    dense = counts.toarray()
    dense[labels.argmax()] = dense[labels.argmin()] = np.arange(30) % 4
    weights = TermWeighter(weight=name).fit_transform(dense, labels).toarray()
    assert weights[labels.argmax()].any()
    assert (weights[labels.argmax()] == weights[labels.argmin()]).all()
