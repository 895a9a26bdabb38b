"""TF-XGB against XGBoost's own dump of its trees."""

import re

import numpy as np
import pytest
import xgboost
from examples import TRAIN_LABELS, TRAIN_TEXTS, random_counts
from numpy.testing import assert_allclose, assert_array_equal

from termsieve import TermSelector, TextVectorizer, score_terms, select_terms
from termsieve.classifiers.trees import SETTINGS
from termsieve.features.selection import ROUNDS


def by_tfidf(counts, min_df=1):
    """The columns that pass `min_df`, best first."""
    doc_freq = (counts > 0).sum(axis=0)
    tfidf = counts.sum(axis=0) * np.log(counts.shape[0] / (doc_freq + 1))
    return [column for column in np.argsort(-tfidf, kind="stable") if doc_freq[column] >= min_df]


def dumped_shares(counts, labels, columns):
    columns = np.sort(columns)
    model = xgboost.XGBClassifier(n_estimators=ROUNDS, n_jobs=1, **SETTINGS)
    dump = "".join(model.fit(counts[:, columns], labels).get_booster().get_dump())
    splits = columns[[int(number) for number in re.findall(r"\[f(\d+)<", dump)]]
    return np.bincount(splits, minlength=counts.shape[1]) / len(splits)


@pytest.mark.parametrize(("n_classes", "m"), [(2, 10_000), (4, 25)])
def test_a_score_is_a_share_of_the_splits(n_classes, m):
    counts, labels = random_counts(200, 120, n_classes)
    expected = dumped_shares(counts, labels, by_tfidf(counts)[:m])
    assert_allclose(score_terms(counts, labels, "tf-xgb", m=m), expected)
    assert_allclose(score_terms(counts.toarray(), labels, "tf-xgb", m=m), expected)


def test_the_trees_see_only_terms_within_the_df_limits():
    counts, labels = random_counts(200, 120, 3)
    selector = TermSelector(scorer="tf-xgb", m=40, min_df=15, k="all").fit(counts, labels)
    assert_allclose(selector.scores_, dumped_shares(counts, labels, by_tfidf(counts, 15)[:40]))


def test_unused_terms_fill_up_in_tfidf_order():
    counts, labels = random_counts(200, 120, 3)
    selector = TermSelector(scorer="tf-xgb", m=10, k=30, min_df=1).fit(counts, labels)
    assert 0 < np.count_nonzero(selector.scores_) <= 10
    assert selector.columns_.tolist() == sorted(by_tfidf(counts)[:30])


def test_the_cut_by_cumulative_share():
    counts, labels = random_counts(200, 120, 3)
    selector = TermSelector(scorer="tf-xgb", k="all", share=0.8).fit(counts, labels)
    kept = selector.scores_[selector.columns_]
    assert kept.sum() - kept.min() < 0.8 <= kept.sum()


def test_no_split_gives_zeros():
    assert_array_equal(score_terms(np.ones((6, 3)), [0, 1] * 3, "tf-xgb"), np.zeros(3))


def test_texts_score_as_their_matrix_does_with_columns_in_byte_order():
    vectorizer = TextVectorizer(features="words")
    scores = score_terms(vectorizer.fit_transform(TRAIN_TEXTS), TRAIN_LABELS, "tf-xgb", m=200)
    expected = dict(zip(vectorizer.get_feature_names_out(), scores, strict=True))
    options = {"scorer": "tf-xgb", "features": "words", "m": 200, "k": "all", "min_df": 1}
    table = select_terms(TRAIN_TEXTS, TRAIN_LABELS, **options).to_pydict()
    assert dict(zip(table["term"], table["score"], strict=True)) == expected
