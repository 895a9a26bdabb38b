import itertools

import numpy as np
import pytest
from click.testing import CliRunner
from examples import TEST_TEXTS, TRAIN_LABELS, TRAIN_TEXTS
from sklearn.metrics import f1_score

import termsieve
from termsieve import TextClassifier
from termsieve.cli.app import app
from termsieve.core.errors import TermsieveError
from termsieve.core.options import Recipe
from termsieve.data import sample
from termsieve.features.selection import ScorerByClass
from termsieve.model.recipes import describe
from termsieve.model.training import fit_model, training_rows
from termsieve.store.opening import open_texts
from termsieve.tuning import auto
from termsieve.tuning.auto import ALL_FEATURES
from termsieve.tuning.trials import Trials


def searched(texts=TRAIN_TEXTS, labels=TRAIN_LABELS, **options):
    return TextClassifier(auto=True, **options).fit(texts, labels).model_


def changes(model):
    return [trial["change"] for trial in model.facts["auto"]["trials"]]


def counted(**options):
    return training_rows(open_texts(TRAIN_TEXTS, TRAIN_LABELS), Recipe(**options))


def test_it_finds_what_the_defaults_cannot_see_and_says_so():
    """Only the order of two words tells the classes apart."""
    labels = ["up", "down"] * 40
    pairs = {"up": "low high", "down": "high low"}
    texts = [f"from {pairs[label]} w{i // 2}" for i, label in enumerate(labels)]
    model = searched(texts, labels, trials=12)
    assert "Chose" in (reason := model.facts["auto"]["reason"]) and "bigrams" in reason
    assert model.predict(["from low high", "from high low"]).tolist() == ["up", "down"]


def test_shuffled_labels_leave_the_defaults():
    model = searched(labels=np.random.default_rng(0).permutation(TRAIN_LABELS), trials=8)
    assert model.facts["recipe"] == describe(Recipe())
    assert model.facts["auto"]["reason"].startswith("Kept the defaults")


def test_trials_repeat_and_the_recipe_rebuilds_the_model(device):
    first, second = (searched(trials=2, k=200, device=device.name) for _ in range(2))
    assert first.facts == second.facts and len(changes(first)) == 2
    again = TextClassifier(**first.facts["recipe"], device=device.name)
    scores = again.fit(TRAIN_TEXTS, TRAIN_LABELS).model_.assess(TEST_TEXTS).scores
    np.testing.assert_allclose(first.assess(TEST_TEXTS).scores, scores, atol=1e-2)


def test_given_options_stay_and_the_rest_are_all_tried():
    model = searched(trials=99, k=100, features="words", fixed="weight")
    tried = " ".join(changes(model))
    assert not any(flag in tried for flag in ("--k ", "--features", "--weight"))
    assert all(part in tried for part in ("--scorer", "--blend", "--C", "for each class"))
    assert "dropped" in {trial["outcome"] for trial in model.facts["auto"]["trials"]}


def test_a_typed_option_stays_even_at_its_default(tmp_path):
    arguments = ["train", str(sample.TRAIN), "-o", str(tmp_path / "m"), "--C", "1.0", "--auto"]
    assert CliRunner().invoke(app, [*arguments, "--trials", "3"]).exit_code == 0
    tried = changes(termsieve.load(tmp_path / "m"))
    assert len(tried) == 3 and not any("--C" in change for change in tried)


def test_the_search_stops_on_time(monkeypatch):
    clock = itertools.count()
    monkeypatch.setattr(auto, "monotonic", lambda: next(clock))
    assert 1 < len(changes(searched(time=40))) < 6
    assert "time ran out" in searched(time=1).facts["auto"]["reason"]


def test_two_texts_are_too_few_to_search():
    assert "too few" in searched(["good", "bad"], ["a", "b"]).facts["auto"]["reason"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": 5}, "Add auto=True"),
        ({"auto": True, "fixed": "kk"}, "kk"),
        ({"trials": 0}, "1 or"),
    ],
)
def test_wrong_requests_are_named(options, message):
    with pytest.raises(TermsieveError, match=message):
        TextClassifier(**options).fit(TRAIN_TEXTS, TRAIN_LABELS)


def test_dropping_features_equals_not_counting_them(device):
    recipe = Recipe(features=(words := "words+lead"), weight="bm25", classifier="nb")
    whole, alone = (counted(features=f, device=device.name) for f in (ALL_FEATURES, words))
    ours, theirs = fit_model(whole.with_features(words), recipe), fit_model(alone, recipe)
    assert ours.terms.names() == theirs.terms.names() and ours.settings == theirs.settings
    np.testing.assert_allclose(*(m.assess(TEST_TEXTS).scores for m in (ours, theirs)), rtol=1e-5)


def test_a_mix_of_one_scorer_is_round_robin():
    dataset, recipe = counted(), Recipe(scorer="ichi", combine="round-robin", k=40)
    own = ScorerByClass(dict.fromkeys(dataset.targets.classes.tolist(), "ichi"))
    mixed = fit_model(dataset, Recipe(k=40, scorer=own))
    assert mixed.terms.names() == fit_model(dataset, recipe).terms.names()


def test_a_lead_is_a_difference_in_macro_f1():
    trials = Trials(counted(), 0)
    truth = trials.dataset.targets.labels
    worse = np.where(np.arange(len(truth)) % 3, truth, 0)
    lead = trials.lead(truth, worse)
    assert lead.gain == pytest.approx(1 - f1_score(truth, worse, average="macro"))
    assert lead.exceeds(3) and not trials.lead(truth, truth).exceeds(0)
