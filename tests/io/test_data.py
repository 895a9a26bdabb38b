from collections import Counter
from pathlib import Path

import pytest

import termsieve
from termsieve.io.lines import read_lines
from termsieve.io.reading import read_corpus

DATA = Path(termsieve.__file__).parent / "data"


def test_the_sample_is_balanced_and_shares_no_text_between_its_halves():
    seen = set()
    for name, n_each in [("sample-train.csv", 20), ("sample-test.csv", 6)]:
        [part] = read_corpus(DATA / name, labelled=True)
        texts = part.texts.to_pylist()
        kinds = Counter(zip(part.labels.to_pylist(), map(str.isascii, texts), strict=True))
        assert list(kinds.values()) == [n_each] * 8
        seen.update(texts)
    assert len(seen) == 208


@pytest.mark.parametrize("name", ["stop-zh.txt", "stop-en.txt"])
def test_stop_lists_spare_words_that_carry_meaning(name):
    words = read_lines(DATA / name)
    assert words == sorted({word.strip().lower() for word in words})
    assert not {"不", "没", "好", "很", "not", "no", "never", "very", "computer"} & set(words)
