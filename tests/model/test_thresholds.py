"""A precision, a recall or the best F1 for a rare class; and the curves that show them."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics as oracle

import termsieve
from termsieve.model.curves import Curve


def reviews(n_texts, seed, others=("fine",)):
    """One in twenty is a complaint, which only makes angry words likelier."""
    random = np.random.default_rng(seed)
    angry = random.random(n_texts) < 0.05
    labels = np.where(angry, "complaint", random.choice(others, n_texts))
    words = np.where(
        random.random((n_texts, 10)) < np.where(angry, 0.3, 0.04)[:, None], "bad", "ok"
    )
    numbers = random.integers(30, size=words.shape).astype(str)
    return [" ".join(row) for row in np.char.add(words, numbers)], labels


TRAIN, TEST = reviews(6000, 0), reviews(12000, 1)


def reached(model, data=TEST):
    return model.evaluate(*data)["per_class"]["complaint"]


@pytest.mark.parametrize("name", ["precision", "recall"])
@pytest.mark.parametrize("wanted", [0.3, 0.8])
def test_what_is_asked_for_holds_on_new_texts(name, wanted):
    model = pickle.loads(pickle.dumps(termsieve.train(*TRAIN, **{name: wanted})))
    facts = model.facts["out_of_fold"]
    assert facts["positive_class"] == "complaint"
    assert wanted <= facts[name] < wanted + 0.03
    assert reached(model)[name] == pytest.approx(wanted, abs=0.08)


def test_a_class_alone_gets_the_best_f1():
    model = termsieve.train(*TRAIN, classifier="nb", positive_class="Complaint")
    lead = np.diff(model.assess(TEST[0]).scores[:, ::-1])[:, 0]
    precision, recall, _ = oracle.precision_recall_curve(TEST[1] == "complaint", lead)
    best = np.max(2 * precision * recall / (precision + recall + 1e-12))
    assert reached(termsieve.train(*TRAIN, classifier="nb"))["f1"] < best - 0.1
    assert reached(model)["f1"] > best - 0.03


def test_one_class_of_several(device):
    train, test = (reviews(n, seed, ("fine", "good")) for n, seed in ((1500, 0), (3000, 1)))
    with pytest.raises(termsieve.TermsieveError, match="positive_class one of: complaint, fine"):
        termsieve.train(*train, recall=0.9)
    options = {"classifier": "nb", "device": device.name}
    model = termsieve.train(*train, positive_class="complaint", recall=0.6, **options)
    assert reached(model, test)["recall"] == pytest.approx(0.6, abs=0.12)


def test_one_label_of_several_a_text():
    train, test = (
        (
            texts,
            [
                [label, "short"] if len(text) < 47 else [label]
                for text, label in zip(texts, labels, strict=True)
            ],
        )
        for texts, labels in (TRAIN, TEST)
    )
    model = termsieve.train(*train, positive_class="complaint", recall=0.9)
    assert model.multi_label
    assert reached(model, test)["recall"] == pytest.approx(0.9, abs=0.05)


def test_a_threshold_changes_no_probability():
    plain, eager = (termsieve.train(*TRAIN, calibrate=True, recall=r) for r in (None, 0.9))
    assert_allclose(eager.predict_proba(TEST[0]), chances := plain.predict_proba(TEST[0]))
    table = eager.predict_table(TEST[0], top=1)
    own = np.searchsorted(eager.classes, table["predicted"].to_pylist())
    assert_allclose(table["probability"], chances[np.arange(len(own)), own], atol=1e-6)
    assert table["predicted"].to_pylist() == eager.predict(TEST[0]).tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"precision": 0.95, "recall": 0.95}, "cannot be reached for 'complaint'. The nearest"),
        ({"positive_class": "spam"}, "'spam' is no class"),
        ({"precision": 90}, "precision must be a share"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(termsieve.TermsieveError, match=message):
        termsieve.train(*TRAIN, **options)


def test_a_sweep_keeps_the_request_and_keys_its_cells_by_it(tmp_path):
    for recall in (0.5, 0.9):
        found = termsieve.sweep(*TRAIN, k="all", folds=2, recall=recall, output=tmp_path)
        assert found.n_run == 2
        assert found.per_class["recall"][0].as_py() == pytest.approx(recall, abs=0.08)
        assert f"--recall {recall}" in found.flags


@pytest.mark.parametrize("seed", range(5))
def test_a_curve_is_scikit_learns(seed):
    random = np.random.default_rng(seed)
    right, weights = random.random(200) < 0.3, random.integers(1, 4, 200) if seed % 2 else None
    scores = (random.normal(size=200) + right).round(1)
    curve = Curve.of(scores, right, weights, right.sum() if weights is None else weights @ right)
    precision, recall, cuts = oracle.precision_recall_curve(right, scores, sample_weight=weights)
    at = np.searchsorted(cuts, curve.thresholds)
    assert_allclose([curve.precision, curve.recall], [precision[at], recall[at]])
    expected = oracle.average_precision_score(right, scores, sample_weight=weights)
    assert curve.average_precision == pytest.approx(expected)


def test_the_thresholds_of_evaluate_give_its_figures():
    model = termsieve.train(*TRAIN)
    curve, scores = model.evaluate(*TEST)["curves"]["complaint"], model.assess(TEST[0]).scores
    assert len(curve["recall"]) == 20
    for at, threshold in enumerate(curve["thresholds"]):
        given, truth = scores[:, 0] - scores[:, 1] >= threshold, TEST[1] == "complaint"
        assert curve["precision"][at] == pytest.approx(truth[given].mean())
        assert curve["recall"][at] == pytest.approx(given[truth].mean())
