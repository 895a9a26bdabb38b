"""Several labels a text, from Python."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
from examples import tagged_texts
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics as oracle
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import MultiLabelBinarizer

import termsieve
from termsieve.classifiers.registry import CLASSIFIERS
from termsieve.model.inspection import explain

TEXTS, LABELS = tagged_texts(400)
NEW_TEXTS, NEW_LABELS = tagged_texts(300, seed=1)
indicators = MultiLabelBinarizer().fit(LABELS).transform


@pytest.fixture(scope="module")
def model():
    return termsieve.train(TEXTS, LABELS, calibrate=True)


def test_figures_are_scikit_learns(model):
    figures, scores = model.evaluate(NEW_TEXTS, NEW_LABELS), model.assess(NEW_TEXTS).scores
    truth, given = indicators(NEW_LABELS), indicators(model.predict(NEW_TEXTS))
    assert_array_equal(given, scores >= 0)
    assert 0.9 < figures["micro_f1"] < 1
    for mean in ("micro", "macro"):
        assert figures[f"{mean}_f1"] == pytest.approx(oracle.f1_score(truth, given, average=mean))
    assert figures["exact_match"] == pytest.approx(oracle.accuracy_score(truth, given))
    found = [list(values.values()) for values in figures["per_class"].values()]
    assert_allclose(
        np.transpose(found), oracle.precision_recall_fscore_support(truth, given, average=None)
    )
    for k in (1, 3, 5):
        best = np.take_along_axis(truth, np.argsort(-scores)[:, :k], 1)
        assert figures[f"precision_at_{k}"] == pytest.approx(best.mean())
    for c, curve in enumerate(figures["curves"].values()):
        expected = oracle.average_precision_score(truth[:, c], scores[:, c])
        assert curve["average_precision"] == pytest.approx(expected)


def test_each_label_has_a_probability_of_its_own(model):
    chances, truth = model.predict_proba(NEW_TEXTS), indicators(NEW_LABELS)
    assert chances.sum(axis=1).max() > 2
    assert_allclose(chances.mean(axis=0), truth.mean(axis=0), atol=0.03)
    assert oracle.brier_score_loss(truth.ravel(), chances.ravel()) < 0.03
    plain = termsieve.train(TEXTS, LABELS)
    assert plain.predict(NEW_TEXTS).tolist() == model.predict(NEW_TEXTS).tolist()


def test_a_saved_model_answers_alike(model):
    loaded = pickle.loads(pickle.dumps(model))
    assert loaded.multi_label
    assert loaded.predict_table(NEW_TEXTS, top=2) == model.predict_table(NEW_TEXTS, top=2)
    assert loaded.predict(NEW_TEXTS[:3]).tolist() == model.predict(NEW_TEXTS)[:3].tolist()
    assert loaded.predict([]).tolist() == []


def test_a_text_gets_a_label_if_every_training_text_had_one(model):
    strangers = ["", "noise1 noise2", "unheard of"]
    assert model.predict(strangers).tolist() == [[], [], []]
    always = termsieve.train(*tagged_texts(400, least=1))
    assert list(map(len, always.predict(strangers))) == [1, 1, 1]


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_a_classifier_learns_them_or_is_refused_by_name(name):
    if CLASSIFIERS[name].multi_label == "no":
        with pytest.raises(termsieve.TermsieveError, match=f"{name} cannot learn several"):
            termsieve.train(TEXTS, LABELS, classifier=name)
    else:
        model = termsieve.train(TEXTS, LABELS, classifier=name)
        assert model.evaluate(NEW_TEXTS, NEW_LABELS)["macro_f1"] > 0.85


def test_both_devices_agree(gpu):
    texts, labels = TEXTS[:120], LABELS[:120]
    ours, theirs = (termsieve.train(texts, labels, device=name) for name in ("gpu", "cpu"))
    assert ours.terms.names() == theirs.terms.names()
    assert (
        np.mean(indicators(ours.predict(NEW_TEXTS)) == indicators(theirs.predict(NEW_TEXTS))) > 0.99
    )


@pytest.mark.parametrize("seed", range(4))
def test_a_label_of_three_texts_is_neither_lost_nor_sprayed(seed):
    texts, labels = tagged_texts(400, seed, least=1)
    for row in range(3):
        texts[row] += " zebra okapi"
        labels[row].append("rare")
    model = termsieve.train(texts, labels)
    assert not any("rare" in own for own in model.predict(tagged_texts(300, 9, least=1)[0]))
    assert "rare" in model.predict(["zebra okapi noise3"])[0]


def test_a_toy_corpus_trains():
    model = termsieve.train(
        ["goal bank", "goal", "bank"], [["sport", "money"], ["sport"], ["money"]]
    )
    assert model.predict(["goal", "bank"]).tolist() == [["sport"], ["money"]]


def test_each_table_is_the_label_against_the_rest():
    for row in termsieve.select_terms(TEXTS, LABELS, k=30).to_pylist():
        has_term = np.array([row["term"] in text.split() for text in TEXTS])
        has_label = np.array([row["class"] in own for own in LABELS])
        assert [[row["D"], row["B"]], [row["C"], row["A"]]] == oracle.confusion_matrix(
            has_label, has_term
        ).tolist()


def test_a_term_of_unlabelled_texts_alone_can_be_listed():
    table = termsieve.select_terms(["a1 b1", "a1", "c1"], [["x", "y"], ["x"], []])
    row = table.to_pylist()[table["term"].to_pylist().index("c1")]
    assert (row["A"], row["B"]) == (0, 1)


def test_explain_measures_a_label_against_its_threshold(model):
    found = explain(model, "t2w0 t2w1 t4w0 t4w1 t4w2 noise5", "tag2")
    assert (found.rival, found.lead > 0) == (None, True)
    assert set(found.table["term"].to_pylist()[:2]) == {"t2w0", "t2w1"}


def test_an_estimator_answers_in_the_form_that_it_was_given(model):
    frame = pd.DataFrame(indicators(LABELS), columns=model.classes).iloc[:, ::-1].assign(unused=0)
    estimator = termsieve.TextClassifier(calibrate=True).fit(TEXTS, frame)
    assert estimator.classes_.tolist() == frame.columns.tolist()
    given = estimator.predict(NEW_TEXTS)
    assert_array_equal(given[:, 5::-1], indicators(model.predict(NEW_TEXTS)))
    assert_array_equal(given, estimator.decision_function(NEW_TEXTS) >= 0)
    assert_allclose(estimator.predict_proba(NEW_TEXTS)[:, 5::-1], model.predict_proba(NEW_TEXTS))
    assert estimator.score(TEXTS, frame) == oracle.accuracy_score(frame, estimator.predict(TEXTS))
    by_fold = cross_val_score(
        termsieve.TextClassifier(), TEXTS, frame.to_numpy(), cv=2, scoring="f1_micro"
    )
    assert by_fold.min() > 0.85


def test_an_encoded_corpus_keeps_the_lists(tmp_path):
    corpus = termsieve.encode(TEXTS, LABELS, output=tmp_path / "corpus")
    assert corpus.labels.tolist() == LABELS
    files = [io.BytesIO() for _ in range(3)]
    for file, data in zip(
        files, [(TEXTS, LABELS), (corpus, None), (corpus, corpus.labels)], strict=True
    ):
        termsieve.train(*data).save(file)
    assert len({file.getvalue() for file in files}) == 1


def test_a_cell_of_a_sweep_is_train_and_evaluate(tmp_path):
    split = ["train"] * len(TEXTS) + ["test"] * len(NEW_TEXTS)
    given = {"split": split, "k": [20, 200], "folds": 2, "output": tmp_path / "run"}
    found = termsieve.sweep(TEXTS + NEW_TEXTS, LABELS + NEW_LABELS, **given)
    for row in found.results.to_pylist():
        figures = termsieve.train(TEXTS, LABELS, k=row["k"]).evaluate(NEW_TEXTS, NEW_LABELS)
        for name in ("accuracy", "micro_f1", "macro_f1"):
            assert row[f"test_{name}"] == pytest.approx(figures[name])
    again = termsieve.sweep(TEXTS + NEW_TEXTS, LABELS + NEW_LABELS, **given)
    assert (again.n_run, again.results, again.per_class) == (0, found.results, found.per_class)


def test_auto_searches():
    model = termsieve.train(TEXTS, LABELS, auto=True, trials=3)
    assert [trial["macro_f1"] > 0.85 for trial in model.facts["auto"]["trials"]] == [True] * 3


def test_a_model_of_one_label_is_measured_on_lists():
    rows = [row for row, own in enumerate(LABELS) if len(own) == 1]
    model = termsieve.train([TEXTS[row] for row in rows], [LABELS[row] for row in rows])
    assert not model.multi_label
    given = indicators(model.predict(NEW_TEXTS)[:, None])
    expected = oracle.f1_score(indicators(NEW_LABELS), given, average="micro")
    assert model.evaluate(NEW_TEXTS, NEW_LABELS)["micro_f1"] == pytest.approx(expected)


def test_score_reads_a_plain_matrix_by_position():
    frame = pd.DataFrame(indicators(LABELS), columns=[5, 4, 3, 2, 1, 0])
    estimator = termsieve.TextClassifier().fit(TEXTS, frame)
    given = estimator.predict(NEW_TEXTS)
    assert estimator.score(NEW_TEXTS, given) == estimator.score(NEW_TEXTS, given.tolist()) == 1


def test_an_effect_is_the_change_in_the_score(model):
    without, with_term = model.assess(["", "t1w1"]).scores[:, 3]
    assert model.explain("t1w1", "tag3")["effect"].to_pylist() == [
        pytest.approx(with_term - without)
    ]


def test_tuples_are_sets_unless_they_may_be_paths():
    assert termsieve.train(TEXTS, list(map(tuple, LABELS))).multi_label
    paths = [("sport",), ("sport", "golf"), ("money", "bank")]
    assert termsieve.train(["goal", "putt", "rate"], paths).classes.tolist() == sorted(paths)


@pytest.mark.parametrize("spell", [str, "|".join])
def test_lists_that_became_strings_are_pointed_out(spell, caplog):
    assert not termsieve.train(TEXTS, list(map(spell, LABELS))).multi_label
    assert "give a list of them for each text" in caplog.text
