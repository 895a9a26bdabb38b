from collections import Counter

import numpy as np
import pytest
from examples import TRAIN_TEXTS, USER_DICT, as_counters, counted, mixed_text, shuffled_texts
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import count_terms, jieba_with

from termsieve.backends.devices import get_device
from termsieve.core.errors import TermsieveError
from termsieve.io.arrow import as_texts, from_strings
from termsieve.text import counter_cpu
from termsieve.text.counting import KnownTerms, count_all
from termsieve.text.settings import TextSettings
from termsieve.text.vocabulary import Terms

ALL = "words+chars+bigrams"
STOP = ("的", "好", "word", "中华人民共和国", "interna", "台中")


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("好，差！", "好 差"),
        ("２０２４ 2024 Ａ股 T恤", "2024 2024 a股 t恤"),
        ("Café CAFÉ naïve Привет", "café café naïve привет"),
        ("call 13800138000 or 123456", "call <number> or 123456"),
        ("<p class='x'>AT&amp;T&nbsp好</p><script>var a</script>", "at&t 好"),
        ("<IBM> said a<b and c>d", "ibm said a b and c d"),
        ("见www.example.com/a?b=1和https://example.org。", "见 和"),
        ("good\0bad\x1b👍🏽", "good bad 👍"),
    ],
)
def test_known_terms(device, text, terms):
    assert counted([text], device) == [Counter(terms.split())]


@pytest.mark.parametrize(
    "options",
    [
        {"features": "words"},
        {"features": "chars", "stop_words": STOP},
        {"features": "bigrams", "emoji": False},
        {"features": ALL, "stop_words": STOP, "user_dict": USER_DICT},
        {"features": ALL, "stop_words": STOP, "segmented": True},
        {"features": f"{ALL}+lead", "stop_words": STOP},
        {"features": "words+lead", "segmented": True},
    ],
    ids=lambda options: "-".join([options["features"], *list(options)[1:]]),
)
def test_counts_equal_the_reference(device, options):
    plain = {key: value for key, value in options.items() if key != "user_dict"}
    with jieba_with(options.get("user_dict", ())) as lcut:

        def check(texts):
            assert counted(texts, device, **options) == [
                count_terms(t, lcut, **plain) for t in texts
            ]

        settings(max_examples=25)(given(st.lists(mixed_text, max_size=12))(check))()
        check(TRAIN_TEXTS + shuffled_texts(800, 40, seed=2))


@pytest.mark.parametrize(
    "unit", ["今天天气很好我们去公园", "a", "é", "<", "&", "<!--", "<script>", "<a x", "9"]
)
def test_a_long_run_with_no_punctuation(device, unit):
    texts = ["好", unit * (3000 // len(unit)), "", "差"]
    with jieba_with() as lcut:
        assert counted(texts, device, features=ALL) == [
            count_terms(t, lcut, features=ALL) for t in texts
        ]


@pytest.mark.parametrize(("length", "times"), [(200, 1), (201, 2), (601, 3), (1801, 4)])
def test_an_opening_counts_again_in_a_long_text(device, length, times):
    text = "<p>\n first" + " " * 99 + "x" * (length - 11) + " last</p>"
    (terms,) = counted([text], device, features="words+lead")
    assert terms == {"first": times, "x" * (length - 11): 1, "last": 1}


def test_openings_equal_the_reference(device):
    texts = ["", *shuffled_texts(60, 900, seed=5), "Привет мир " * 99, "a" * 2000, "<p>" * 99]
    with jieba_with() as lcut:
        expected = [count_terms(text, lcut, features=f"{ALL}+lead") for text in texts]
    assert counted(texts, device, features=f"{ALL}+lead") == expected
    assert counted(texts, device, features=ALL) != expected


def test_lead_needs_another_feature():
    with pytest.raises(TermsieveError, match=r"words\+lead"):
        TextSettings.resolve(features="lead")


def test_threads_and_growing_tables_change_nothing(monkeypatch):
    texts, cpu = shuffled_texts(1500, 40, seed=3), get_device("cpu")
    expected = counted(texts, cpu, features=ALL)
    monkeypatch.setattr(counter_cpu, "PIECE_BYTES", 2000)
    monkeypatch.setattr(counter_cpu, "_FIRST_ROOM", 3)
    for n_threads in "15":
        monkeypatch.setenv("TERMSIEVE_THREADS", n_threads)
        rows = counted(texts, cpu, features=ALL)
        assert [list(row.items()) for row in rows] == [list(row.items()) for row in expected]


def test_known_terms_are_counted_as_in_training(device):
    texts, rules = (
        shuffled_texts(300, 30, seed=4),
        TextSettings.resolve(features=ALL, stop_words=STOP),
    )
    counts, vocabulary = count_all(as_texts(texts[:150]), rules, device)
    terms = vocabulary.spell(np.unique(device.download(counts.indices))[::2])
    known = KnownTerms(terms, rules, device).count(as_texts(texts))
    full, names = counted(texts, device, features=ALL, stop_words=STOP), set(terms.names())
    assert as_counters(known, terms.names(), device) == [
        Counter({term: n for term, n in row.items() if term in names}) for row in full
    ]
    assert device.download(known.lengths).tolist() == [row.total() for row in full]


def test_stop_lists_apply_only_on_request(device):
    text = "The computer is not 好的，不"
    assert counted([text], device)[0].keys() >= {"the", "的"}
    assert set(counted([text], device, stop_words="zh+en")[0]) == {"computer", "not", "好", "不"}


def test_dictionary_entries_are_folded_like_the_text(device):
    assert counted(["5G手机 ５Ｇ手机"], device, user_dict=["５Ｇ手机"]) == [{"5g手机": 2}]


@given(st.lists(st.tuples(st.text("ab好é", min_size=1, max_size=20), st.sampled_from([1, 2, 4]))))
def test_terms_sort_by_their_bytes(pairs):
    terms = Terms(
        from_strings([text for text, _ in pairs]), np.array([f for _, f in pairs], np.uint8)
    )
    assert [pairs[i] for i in terms.order()] == sorted(pairs, key=lambda p: (p[0].encode(), p[1]))
