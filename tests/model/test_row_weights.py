"""A row's weight in training, against the oracle of giving the row that many times."""

import csv
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from examples import TEST_TEXTS, TRAIN_LABELS, TRAIN_TEXTS
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import termsieve
from termsieve import TermsieveError, TextClassifier

TEXTS, LABELS = np.array(TRAIN_TEXTS, object), np.array(TRAIN_LABELS)
WEIGHTS = np.random.default_rng(0).integers(1, 3, len(TEXTS)) + 2 * (LABELS[0] == LABELS)
# Term statistics count each row once, so these options use none.
PLAIN = {"k": "all", "min_df": 1, "weight": "tf", "features": "words"}


def scores(texts=TEXTS, labels=LABELS, **options):
    return termsieve.train(list(texts), labels, **PLAIN | options).assess(TEST_TEXTS).scores


@pytest.mark.parametrize("class_weight", ["balanced", None])
@pytest.mark.parametrize(
    "classifier",
    ["blend", "svm", "nbsvm", "nb", "complement-nb", "bernoulli-nb", "rocchio", "logreg", "llsf"],
)
def test_a_weight_of_n_is_the_row_given_n_times(device, classifier, class_weight):
    options = {"classifier": classifier, "class_weight": class_weight, "device": device.name}
    repeated = scores(TEXTS.repeat(WEIGHTS), LABELS.repeat(WEIGHTS), **options)
    error = np.abs(scores(sample_weight=WEIGHTS, **options) - repeated).max()
    assert error < 0.15 * np.abs(scores(**options) - repeated).max()


@pytest.mark.parametrize("classifier", ["knn", "svc", "xgboost", "tree", "mlp"])
def test_the_other_classifiers_go_by_the_heavier_of_two_equal_rows(classifier):
    texts, labels = ["red apple", "green pear"] * 20, ["a", "b"] * 10 + ["b", "a"] * 10
    options = PLAIN | {"classifier": classifier}
    if classifier == "knn":
        options["neighbours"] = 20
    for weights, expected in (([9, 1], ["a", "b"]), ([1, 9], ["b", "a"])):
        model = termsieve.train(texts, labels, sample_weight=np.repeat(weights, 20), **options)
        assert model.predict(texts[:2]).tolist() == expected


def test_neighbours_vote_by_weight_on_both_devices(device):
    options = {"classifier": "knn", "sample_weight": WEIGHTS, "neighbours": len(TEXTS)}
    repeated = scores(
        TEXTS.repeat(WEIGHTS), LABELS.repeat(WEIGHTS), classifier="knn", neighbours=WEIGHTS.sum()
    )
    assert_allclose(scores(**options, device=device.name), repeated, rtol=1e-4, atol=1e-5)


def test_no_class_weight_is_in_the_command_of_a_sweep():
    found = termsieve.sweep(TRAIN_TEXTS, LABELS, class_weight=None, k=50, folds=2)
    assert "--class-weight none" in found.flags


def test_a_weight_of_zero_leaves_the_row_out():
    kept = WEIGHTS > 1
    ours = termsieve.train(TRAIN_TEXTS, LABELS, sample_weight=kept * 1.0, k=200)
    theirs = termsieve.train(list(TEXTS[kept]), LABELS[kept], k=200)
    assert ours.terms.names() == theirs.terms.names()
    assert_allclose(ours.assess(TEST_TEXTS).scores, theirs.assess(TEST_TEXTS).scores, atol=1e-5)


def test_term_scores_count_each_row_once():
    weighted, plain = (
        termsieve.train(TRAIN_TEXTS, LABELS, sample_weight=w, k=50) for w in (WEIGHTS, None)
    )
    assert weighted.terms.names() == plain.terms.names()
    assert (weighted.vectorize(TEST_TEXTS) != plain.vectorize(TEST_TEXTS)).nnz == 0


def test_calibration_goes_by_the_weights(device):
    """The rows with wrong labels are a third by number, and next to nothing by weight."""
    random = np.random.default_rng(0)
    truth, wrong = random.integers(2, size=600), random.random(600) < 1 / 3
    texts = [f"class{label}x filler{row % 300:x}x" for row, label in enumerate(truth)]

    def confidence(weights):
        model = termsieve.train(
            texts, truth ^ wrong, sample_weight=weights, calibrate=True, k=2, device=device.name
        )
        return model.predict_proba(texts).max(axis=1).mean()

    assert confidence(None) == pytest.approx(2 / 3, abs=0.05)
    assert confidence(np.where(wrong, 0.02, 1)) > 0.95


def test_class_weights_as_scikit_learn_takes_them():
    by_class = {LABELS[0]: 0.05, LABELS[-1]: 4}
    model = termsieve.train(TRAIN_TEXTS, LABELS, classifier="svm", class_weight=by_class, **PLAIN)
    train, test = model.vectorize(TRAIN_TEXTS).toarray(), model.vectorize(TEST_TEXTS).toarray()
    expected = LinearSVC(class_weight=by_class).fit(train, LABELS).decision_function(test)
    assert_allclose(model.assess(TEST_TEXTS).scores, expected, atol=0.05)
    assert_array_equal(scores(class_weight=None), scores(class_weight="none"))
    with pytest.raises(TermsieveError, match="'nothing', which is no class"):
        scores(class_weight={"nothing": 2})


def test_every_way_in_gives_the_same_model(tmp_path):
    expected = termsieve.train(TRAIN_TEXTS, LABELS, sample_weight=WEIGHTS, k=99)
    assert not np.allclose(
        expected.assess(TEST_TEXTS).scores,
        termsieve.train(TRAIN_TEXTS, LABELS, k=99).assess(TEST_TEXTS).scores,
    )
    with (data := tmp_path / "data.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(
            [("w", "label", "text"), *zip(WEIGHTS, LABELS, TEXTS, strict=True)]
        )
    for command in (
        "train data.csv --row-weight-column w --k 99 -o file.model",
        "encode data.csv --row-weight-column w -o corpus",
        "train corpus --k 99 -o corpus.model",
    ):
        subprocess.run(
            [sys.executable, "-m", "termsieve", *command.split()], cwd=tmp_path, check=True
        )
    corpus = termsieve.encode(TRAIN_TEXTS, LABELS, sample_weight=WEIGHTS, output=tmp_path / "other")
    pipeline = make_pipeline(TextClassifier(k=99))
    pipeline.fit(TRAIN_TEXTS, LABELS, textclassifier__sample_weight=WEIGHTS)
    from_file = termsieve.sweep(data, row_weight_column="w", k=99, folds=2)
    assert "--row-weight-column w" in from_file.command
    for model in (
        termsieve.load(tmp_path / "file.model"),
        termsieve.load(tmp_path / "corpus.model"),
        termsieve.train(corpus, None, k=99),
        pipeline[0].model_,
        from_file.model,
        termsieve.sweep(TRAIN_TEXTS, LABELS, sample_weight=WEIGHTS, k=99, folds=2).model,
    ):
        assert_allclose(*(m.assess(TEST_TEXTS).scores for m in (model, expected)), atol=1e-6)


def test_a_sweep_trains_its_folds_with_the_weights_and_does_not_reuse_others(tmp_path):
    def sweep(weights):
        options = {"k": 99, "folds": 2, "class_weight": None, "output": tmp_path / "run"}
        return termsieve.sweep(TRAIN_TEXTS, LABELS, sample_weight=weights, **options)

    plain, weighted = sweep(None), sweep(np.where(LABELS[0] == LABELS, 1, 1e-3))
    assert weighted.results["macro_f1"][0].as_py() < plain.results["macro_f1"][0].as_py() - 0.2


@pytest.mark.parametrize("odd", [-1, np.nan, 1e39, 1e-50, np.inf, "heavy", None])
def test_a_wrong_weight_is_refused(odd):
    with pytest.raises(TermsieveError, match="weight"):
        scores(sample_weight=[1] * (len(TEXTS) - 1) + [odd])


def test_weights_must_be_one_a_row():
    with pytest.raises(TermsieveError, match="160 texts but 2 row weights"):
        scores(sample_weight=[1, 2])


def test_weights_by_key_are_refused():
    with pytest.raises(TermsieveError, match="as a list or a column"):
        scores(sample_weight=dict(enumerate(WEIGHTS)))


@pytest.mark.parametrize("unused", [0, None])
def test_test_rows_and_unlabelled_rows_need_no_weight(unused):
    split = [*np.where(np.arange(len(TEXTS)) % 3, "train", "test"), None]
    weights = [1 if part == "train" else unused for part in split]
    data = [*TEXTS, ""], [*LABELS, None]
    ours, plain = (
        termsieve.sweep(*data, split=split, sample_weight=w, k=9) for w in (weights, None)
    )
    assert ours.results["test_macro_f1"] == plain.results["test_macro_f1"]
    assert ours.plan.facts["test_texts"] == split.count("test")


def test_weights_that_sum_to_one_still_grow_trees(caplog):
    weights = np.full(len(TEXTS), 1 / len(TEXTS))
    ours = scores(classifier="xgboost", sample_weight=weights)
    assert_allclose(ours, scores(classifier="xgboost"), atol=1e-4)
    assert "The mean row weight is" in caplog.text
    with pytest.raises(TermsieveError, match="too little to learn from"):
        scores(sample_weight=weights * 1e-9)


def test_a_dict_of_all_classes_may_have_more():
    by_class = dict.fromkeys(LABELS, 2)
    assert_array_equal(scores(class_weight=by_class | {"absent": 9}), scores(class_weight=by_class))


def test_the_weights_are_never_the_labels(tmp_path):
    table = pd.DataFrame({"topic": LABELS, "text": TEXTS, "class": WEIGHTS})
    table.to_csv(three := tmp_path / "three.csv", index=False)
    table[["text", "class"]].to_csv(two := tmp_path / "two.csv", index=False)
    options = {"row_weight_column": "class", "k": 9, "folds": 2}
    assert set(termsieve.sweep(three, **options).model.classes) == set(LABELS)
    with pytest.raises(TermsieveError, match="no column of labels"):
        termsieve.sweep(two, **options)
    with pytest.raises(TermsieveError, match="as label and row_weight_column"):
        termsieve.sweep(three, label_column="class", **options)


def test_files_may_differ_in_the_type_and_case_of_their_weights(tmp_path):
    table = pd.DataFrame({"label": LABELS, "text": TEXTS, "w": WEIGHTS})
    table[:50].to_parquet(tmp_path / "a.parquet")
    table[50:99].astype({"w": float}).to_parquet(tmp_path / "b.parquet")
    table[99:].rename(columns=str.upper).to_csv(tmp_path / "c.csv", index=False)
    files, options = sorted(tmp_path.iterdir()), {"k": 99, "folds": 2}
    models = (
        termsieve.sweep(files, row_weight_column="w", **options).model,
        termsieve.train(TRAIN_TEXTS, LABELS, sample_weight=WEIGHTS, k=99),
    )
    assert_allclose(*(model.assess(TEST_TEXTS).scores for model in models), atol=1e-6)
    for name, message in (
        ("w,text", "no column 'w,text'. Choose with row_weight_column"),
        ("", "is empty"),
    ):
        with pytest.raises(TermsieveError, match=message):
            termsieve.sweep(files, row_weight_column=name, **options)
    with pytest.raises(TermsieveError, match="not both"):
        termsieve.sweep(files, row_weight_column="w", sample_weight=WEIGHTS, **options)
