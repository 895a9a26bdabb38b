"""Probabilities that hold, texts that are marked for review, and ties that no name decides."""

import tracemalloc

import numpy as np
import pytest
from examples import TEST_TEXTS, TRAIN_LABELS, TRAIN_TEXTS
from scipy.special import softmax

import termsieve
from termsieve.model import evaluation, predictor
from termsieve.model.calibration import Calibration, HeldOut, fit_calibration
from termsieve.model.validation import Fold


def zipf_corpus(n_texts, seed, n_classes=4, length=25):
    """Words of a shared vocabulary with a long tail, and a few that lean to a class."""
    random = np.random.default_rng(seed)
    labels = random.integers(n_classes, size=n_texts)
    words = random.zipf(1.4, (n_texts, length))
    texts = [
        " ".join([*(f"w{w:x}x" for w in row), f"c{c}"])
        for row, c in zip(words, labels, strict=True)
    ]
    return texts, labels


def noisy_scores(n_texts, seed, n_classes=40):
    """A third of the labels have nothing to do with the scores, however large the lead."""
    random = np.random.default_rng(seed)
    scores = random.normal(size=(n_texts, n_classes))
    scores[:, 0] += random.exponential(4, n_texts)
    truth = random.multinomial(1, softmax(3 * scores, axis=1)).argmax(axis=1)
    return scores, np.where(
        random.random(n_texts) < 1 / 3, random.integers(n_classes, size=n_texts), truth
    )


def held_out(scores, truth):
    return HeldOut(scores, truth, np.ones(len(truth)))


def test_probabilities_hold_where_no_softmax_fits():
    calibration = fit_calibration([held_out(*noisy_scores(4000, 0))], 4000, 40)
    scores, truth = noisy_scores(4000, 1)
    right = scores.argmax(axis=1) == truth
    assert evaluation.calibration_error(right, calibration.confidence(scores)) < 0.06
    softmax_alone = Calibration(calibration.inverse_temperature).confidence(scores)
    assert evaluation.calibration_error(right, softmax_alone) > 0.12


def test_calibration_recovers_a_true_softmax():
    random = np.random.default_rng(0)
    scores = random.normal(size=(8000, 4))
    true = softmax(3 * scores, axis=1)
    truth = random.multinomial(1, true).argmax(axis=1)
    blocks = [held_out(scores[:3001], truth[:3001]), held_out(scores[3001:], truth[3001:])]
    assert np.abs(fit_calibration(blocks, 8000, 4).probabilities(scores) - true).mean() < 0.015
    np.testing.assert_allclose(Calibration(3).probabilities(scores), true, atol=1e-9)
    with pytest.raises(termsieve.TermsieveError, match="calibrate=True"):
        fit_calibration([held_out(scores[:5], truth[:5])], 5, 4)


@pytest.mark.parametrize("n_classes", [2, 3, 50])
@pytest.mark.parametrize("intercept", [-30.0, -2.0, 0.0, 30.0])
@pytest.mark.parametrize("scale", [1e-6, 1, 1e4])
def test_probabilities_sum_to_one_and_keep_the_order(n_classes, intercept, scale):
    scores = scale * np.random.default_rng(0).normal(size=(200, n_classes))
    calibration = Calibration(4.0, 1.0, [intercept, 0.5, 0.5, 0.5, 0.999])
    chances = calibration.probabilities(scores)
    np.testing.assert_allclose(chances.sum(axis=1), 1, rtol=1e-9)
    assert (chances >= 0).all() and (chances.argmax(axis=1) == scores.argmax(axis=1)).all()
    assert (np.diff(np.take_along_axis(chances, scores.argsort(axis=1), 1)) >= 0).all()
    np.testing.assert_array_equal(chances.max(axis=1), calibration.confidence(scores))


@pytest.mark.parametrize("n_copies", [1, 3])
def test_foreign_texts_are_marked_and_familiar_ones_are_not(device, n_copies, tmp_path):
    texts, labels = zipf_corpus(300, 0)
    trained = termsieve.train(texts * n_copies, np.tile(labels, n_copies), device=device.name)
    trained.save(tmp_path / "m")
    model = termsieve.load(tmp_path / "m", device=device.name)
    assert np.mean(model.predict_table(zipf_corpus(500, 1)[0])["review"].to_pylist()) <= 0.02
    foreign = ["asdf qwer w1x", *(f"{text} w1x c2" for text in TEST_TEXTS)]
    assert all(model.predict_table(foreign)["review"].to_pylist())
    assert (
        trained.least_known
        == termsieve.train(texts * n_copies, np.tile(labels, n_copies), device="cpu").least_known
    )


def test_copies_do_not_make_new_texts_look_foreign():
    once, twice = (termsieve.train(TRAIN_TEXTS * n, TRAIN_LABELS * n) for n in (1, 2))
    assert 0 < once.least_known == pytest.approx(twice.least_known, abs=0.05)


@pytest.mark.parametrize("classifier", ["knn", "rocchio", "complement-nb", "nb"])
@pytest.mark.parametrize("extra", [0, 5])
def test_no_name_decides_a_tie(classifier, extra):
    more = [text for text, c in zip(TRAIN_TEXTS, TRAIN_LABELS, strict=True) if c == "sport"][:extra]
    texts, labels, found = TRAIN_TEXTS + more, TRAIN_LABELS + ["sport"] * extra, []
    for order in ("0123", "3210", "1302"):
        name_of = dict(zip(sorted(set(labels)), order, strict=True))
        options = {"classifier": classifier, "k": 12, "features": "words"}
        model = termsieve.train(texts, [name_of[label] for label in labels], **options)
        back = {name: label for label, name in name_of.items()}
        found.append([back[name] for name in model.predict([*TEST_TEXTS, "qqq"])])
        assert (
            model.predict(["qqq"])[0] == model.predict_table(["qqq"], top=2)["predicted"][0].as_py()
        )
    assert found[0] == found[1] == found[2]
    assert not extra or found[0][-1] == "sport"


def test_a_sweep_breaks_ties_as_a_model_does():
    def macro_f1(names):
        labels = [names[label == "food"] for label in TRAIN_LABELS]
        options = {
            "k": [3],
            "classifier": "knn",
            "test": (TEST_TEXTS + ["qqq"] * 9, [names[0]] * 57),
        }
        return termsieve.sweep(TRAIN_TEXTS, labels, **options).results["test_accuracy"][0].as_py()

    assert macro_f1("ab") == macro_f1("ba") > 0.5


def test_scores_are_held_a_block_at_a_time(monkeypatch):
    monkeypatch.setattr("termsieve.classifiers.base._BLOCK_SCORES", 30_000)
    texts, labels = zipf_corpus(6000, 0, n_classes=300, length=2)
    model = termsieve.train(texts, labels, classifier="rocchio", calibrate=True)
    expected = model.predict_table(texts, top=2)
    monkeypatch.setattr(predictor, "_BLOCK_SCORES", 30_000)
    tracemalloc.start()
    table, predicted = model.predict_table(texts, top=2), model.predict(texts)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert table == expected and predicted.tolist() == table["predicted"].to_pylist()
    assert peak < len(texts) * 300 * 8 / 4
    again = termsieve.train(texts, labels, classifier="rocchio", calibrate=True)
    assert again.calibration == model.calibration


def test_a_large_corpus_is_calibrated_on_as_few_folds_as_it_needs(monkeypatch):
    texts, labels = zipf_corpus(5000, 0, n_classes=5, length=4)
    whole, made, honest = termsieve.train(texts, labels, calibrate=True), [], Fold.of
    monkeypatch.setattr("termsieve.model.out_of_fold._ENOUGH_TO_CALIBRATE", 1500)
    monkeypatch.setattr(Fold, "of", lambda *given: made.append(1) or honest(*given))
    part = termsieve.train(texts, labels, calibrate=True)
    assert len(made) == 2
    assert np.abs(part.predict_proba(texts) - whole.predict_proba(texts)).mean() < 0.02
