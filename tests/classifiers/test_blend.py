import numpy as np
import pytest
from examples import TEST_TEXTS, TRAIN_LABELS, TRAIN_TEXTS
from numpy.testing import assert_allclose
from sklearn.svm import LinearSVC

from termsieve import TextClassifier
from termsieve.core.errors import TermsieveError

TWO_LABELS = [label == TRAIN_LABELS[0] for label in TRAIN_LABELS]


def fitted(labels, **options):
    return TextClassifier(k=300, class_weight="none", **options).fit(TRAIN_TEXTS, labels).model_


@pytest.mark.parametrize("labels", [TRAIN_LABELS, TWO_LABELS], ids=["many", "two"])
def test_a_blend_sums_its_members_at_equal_spread(device, labels):
    expected = 0
    for name, share in {"svm": 1, "complement-nb": 0.2}.items():
        scores = (
            fitted(labels, classifier=name, C=0.5, device=device.name).assess(TRAIN_TEXTS).scores
        )
        scores = scores - scores.mean(axis=1, keepdims=True)
        expected += share * scores / scores.std()
    blend = fitted(labels, classifier="blend", device=device.name)
    assert_allclose(blend.assess(TRAIN_TEXTS).scores, expected, atol=1e-3)


def test_nbsvm_is_an_svm_on_terms_scaled_by_their_ratios(device):
    model, labels = fitted(TWO_LABELS, classifier="nbsvm", device=device.name), np.array(TWO_LABELS)
    train, test = (model.vectorize(texts).toarray() for texts in (TRAIN_TEXTS, TEST_TEXTS))
    p, q = train[labels].sum(axis=0) + 0.2, train[~labels].sum(axis=0) + 0.2
    sizes = np.abs(np.log(p / p.sum() / (q / q.sum())))
    scales = np.sqrt(sizes / np.average(sizes, weights=p + q))
    expected = LinearSVC().fit(train * scales, labels).decision_function(test * scales)
    assert_allclose(model.assess(TEST_TEXTS).scores[:, 1], expected, atol=0.05)


@pytest.mark.parametrize("blend", ["svm", "knn:1", "svm:1+svm:2", "svm:0", "", None])
def test_a_wrong_blend_is_refused(blend):
    with pytest.raises(TermsieveError, match=r"^blend must be shares|member of (--)?blend"):
        fitted(TRAIN_LABELS, blend=blend)
