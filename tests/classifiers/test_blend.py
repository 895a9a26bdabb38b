import numpy as np
import pytest
from examples import TEST_TEXTS, TRAIN_LABELS, TRAIN_TEXTS
from numpy.testing import assert_allclose
from sklearn.naive_bayes import ComplementNB
from sklearn.svm import LinearSVC

from termsieve import TextClassifier
from termsieve.classifiers import registry
from termsieve.core.errors import TermsieveError
from termsieve.core.options import CLASSIFIERS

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


def test_the_default_blend_gives_its_svm_the_square_root_of_balanced_weights(device):
    labels = np.array(TRAIN_LABELS)
    kept = np.flatnonzero((labels == labels[0]) | (np.arange(len(labels)) % 7 == 0))
    texts, labels = [TRAIN_TEXTS[row] for row in kept], labels[kept]
    model = TextClassifier(k=300, device=device.name).fit(texts, labels).model_
    train, test = (model.vectorize(part).toarray() for part in (texts, TEST_TEXTS))
    classes, sizes = np.unique(labels, return_counts=True)
    balanced = dict(zip(classes, len(labels) / len(classes) / sizes, strict=True))
    svm = LinearSVC(C=0.5, class_weight={name: w**0.5 for name, w in balanced.items()})
    bayes = ComplementNB(alpha=0.2).fit(train, labels, [balanced[name] for name in labels])
    expected = 0
    for score, share in (
        (svm.fit(train, labels).decision_function, 1),
        (bayes.predict_joint_log_proba, 0.2),
    ):
        seen, new = (s - s.mean(axis=1, keepdims=True) for s in (score(train), score(test)))
        expected += share * new / seen.std()
    assert_allclose(model.assess(TEST_TEXTS).scores, expected, atol=0.08)


def test_the_table_has_the_classifiers_that_the_options_offer():
    assert set(registry.CLASSIFIERS) == set(CLASSIFIERS)
