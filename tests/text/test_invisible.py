"""A text with invisible characters has the counts of the text without them."""

import random
from html.entities import html5

import pytest
import reference
from examples import TRAIN_TEXTS, USER_DICT, counted, shuffled_texts

import termsieve
from termsieve.core.texts import Texts
from termsieve.io.arrow import from_strings, to_arrow
from termsieve.text.screening import as_seen
from termsieve.text.settings import TextSettings

ALL = "words+chars+bigrams+lead"
UNSEEN = [*"\u200b\u200c\u200d\u2060\ufeff\xad\u200e\u202e\u2066\u061c\ufe0f\u034f\u3164\u180e"]
UNSEEN += ["\U000e0041", "\U000e0100", "&shy;", "&#8203;", "&#x200D;", "&zwnj;", "&ZeroWidthSpace;"]


def sprinkled(texts, seed=0):
    rng = random.Random(seed)
    return [
        "".join(c + "".join(rng.choices(UNSEEN, k=rng.choice([0, 0, 1, 2]))) for c in f" {text}")[
            1:
        ]
        for text in texts
    ]


def test_every_character_and_entity_by_unicode():
    chars = [chr(point) for point in range(0x110000) if not 0xD800 <= point < 0xE000]
    rare = [c for n, c in enumerate(chars) if reference.is_invisible(c) or n < 0x3200]
    forms = [(char, char) for char in chars]
    forms += [(f"&#{ord(c)};", c) for c in rare] + [(f"&#x{ord(c):x};", c) for c in rare]
    forms += [(f"&{name}", value[0]) for name, value in html5.items() if name.endswith(";")]
    found = as_seen(from_strings(f"a{form}b" for form, _ in forms), compose=False).texts
    expected = ["ab" if reference.is_invisible(char) else f"a{form}b" for form, char in forms]
    assert to_arrow(found).to_pylist() == expected


@pytest.mark.parametrize(
    "options",
    [
        {"features": "words"},
        {"features": ALL, "stop_words": ["的", "word", "台中"], "user_dict": USER_DICT},
        {"features": ALL, "stem": True, "simplify": True},
        {"features": ALL, "join_lines": True, "strip": ["^..", r"来源：\w+"]},
    ],
    ids=["words", "lists", "respelt", "stripped"],
)
def test_they_change_no_count(device, options):
    texts = ["", "中华人\n民共和国 exam-\nple running 電腦 来源：abc 138-1234-5678 a@b.com"]
    texts += [*TRAIN_TEXTS[:60], *shuffled_texts(150, 30, seed=6), *shuffled_texts(8, 900, seed=7)]
    texts = list(map(reference.visible, texts))
    assert counted(sprinkled(texts), device, **options) == counted(texts, device, **options)


def test_lists_and_patterns_may_have_them_too(device, caplog):
    options = {
        "stop_words": ["wo\u200brd", "❤\ufe0f", "\u200b"],
        "user_dict": ["创\u200b新办\u200e 3", "\u2060"],
        "strip": ["来\u200b源：\u200b?.*", "\u200b.*", "[x\u200b]y"],
    }
    text = "word ❤\ufe0f ❤ 创新办 xy \u200bkept 来\u200b源：\u200b某报"
    assert counted([text], device, **options) == [{"创新办": 1, "kept": 1}]
    assert "never match" not in caplog.text


def test_an_entity_does_not_run_from_one_text_into_the_next():
    texts = ["a&sh", "y;b", "", "&#82", "03;", "\u200b", "\u200b&shy;c\xad"]
    found = as_seen(from_strings(texts), compose=False).texts
    assert to_arrow(found).to_pylist() == [*texts[:5], "", "c"]


def test_segment_and_segmented_text_keep_them(device):
    texts = sprinkled(TRAIN_TEXTS[:20])
    with reference.jieba_with() as lcut:
        assert termsieve.segment(texts) == list(map(lcut, texts))
    options = {"segmented": True, "stop_words": ["c\u200b"]}
    assert counted(["a\u200bb c c\u200b"], device, **options) == [{"a\u200bb": 1, "c": 1}]


def test_a_view_of_texts_is_rewritten_as_its_copy_is():
    texts = ["e\u0301\u200b", "a", "138-1234-\u200b5678", "b", "e\u0301 a@b.cn", "c", "e\u0301"]
    data, offsets = from_strings(texts)
    for start, stop in ((1, 4), (3, 6), (1, 6)):
        found = TextSettings().rewritten(Texts(data, offsets[start : stop + 1]))
        expected = ["", "a", "0" * 13, "b", "\xe9" + " " * 7, "c"][start:stop]
        assert to_arrow(found).to_pylist() == expected
