from concurrent.futures import ThreadPoolExecutor

import pytest
from examples import TEST_TEXTS, TRAIN_LABELS, TRAIN_TEXTS

import termsieve
from termsieve import TermsieveError


@pytest.fixture(scope="module")
def model():
    return termsieve.train(TRAIN_TEXTS, TRAIN_LABELS, k=500)


@pytest.mark.parametrize("options", [{}, {"classifier": "knn", "stem": True}])
def test_one_text_at_a_time_on_threads_equals_a_batch(options):
    model = termsieve.train(TRAIN_TEXTS, TRAIN_LABELS, **options)
    texts = [*TEST_TEXTS, None, "", " ".join(TEST_TEXTS)]
    with ThreadPoolExecutor(4) as pool:
        alone = list(pool.map(lambda text: model.predict([text])[0], texts))
    assert alone == model.predict(tuple(texts)).tolist()


def test_a_missing_text_has_nothing_to_explain(model):
    assert len(model.explain(None)) == 0
    with pytest.raises(TermsieveError, match="must be strings"):
        model.explain(5)


@pytest.mark.parametrize("texts", ["one text", None, {"no", "order"}, {"text": ["a"]}])
def test_what_is_no_list_of_texts_is_refused(model, texts):
    with pytest.raises(TermsieveError, match="Expected a list"):
        model.predict(texts)


@pytest.mark.parametrize("function", [termsieve.train, termsieve.select_terms, termsieve.sweep])
def test_an_unknown_keyword_gets_a_suggestion(function):
    with pytest.raises(TermsieveError, match="Did you mean 'scorer'"):
        function(TRAIN_TEXTS, TRAIN_LABELS, scorrer="chi")
    with pytest.raises(TermsieveError, match="resources"):
        function(TRAIN_TEXTS, TRAIN_LABELS, memory="1GB")
