import json
import re
from collections import Counter
from dataclasses import asdict
from pathlib import Path

import pytest
from examples import TRAIN_LABELS, TRAIN_TEXTS, counted, shuffled_texts

import termsieve
from termsieve.backends.devices import get_device
from termsieve.core.errors import TermsieveError
from termsieve.core.options import Recipe
from termsieve.model.training import train
from termsieve.store.opening import open_texts
from termsieve.text.settings import TextSettings

ALL = {"simplify": True, "stem": True, "join_lines": True, "strip": r"\[ad\]"}


@pytest.mark.parametrize(
    ("options", "text", "terms"),
    [
        ({"simplify": True}, "電腦\0軟件 &#39636;育\ud800", "电脑 软件 体育"),
        ({"stem": True}, "Running runs ＲＵＮＳ ponies", "run run run poni"),
        ({"stem": True}, "écoles mp3s T恤 AT&amp;T", "écoles mp3s t恤 at&t"),
        ({"stem": True}, "<table><style>x</style>cats&hearts;https://a.b/dogs", "cat ♥"),
        ({"stem": True}, "&lt;b&gt; <tabs> &amp;lt;", "b tab lt"),
        ({"join_lines": True}, "中华人\r\n民\n共和国", "中华人民共和国"),
        ({"join_lines": True}, "exam-\nple one\nb", "example one b"),
        ({"join_lines": True}, "中\n\n国", "中 国"),
        ({"strip": r"(?m)^来源：.*$|\[\d+\]"}, "来源：新华社\n比赛[12]", "比赛"),
        ({"strip": ["ad", "", "(?i)NEWS"]}, "ad goal neadws", "goal"),
        ({"strip": ("(?i)NEWS", "ad")}, "ad goal neadws", "goal news"),
        ({**ALL, "stop_words": ["這個", "being"]}, "這個 这个 being cats", "cat"),
        (
            {**ALL, "user_dict": ["雲端Windows機"]},
            "雲端Windows機 云端Windows机",
            "云端window机 " * 2,
        ),
    ],
)
def test_known_terms(device, options, text, terms):
    rows = counted(["", text, "", "ok"], device, **options)
    assert rows == [{}, Counter(terms.split()), {}, {"ok": 1}]


def test_text_that_needs_no_change_keeps_its_terms():
    texts = [text for text in shuffled_texts(600, 12, seed=1) if "龘" not in text]
    cpu = get_device("cpu")
    assert counted(texts, cpu, simplify=True, strip="@@") == counted(texts, cpu)
    assert counted([], cpu, **ALL) == [] and counted([""], cpu, **ALL) == [{}]


def test_the_model_remembers(tmp_path):
    recipe = Recipe(features="words", device="cpu", **ALL)
    train(open_texts(TRAIN_TEXTS, TRAIN_LABELS), recipe).save(tmp_path / "m")
    model = termsieve.load(tmp_path / "m", device="cpu")
    matrix = model.vectorize(["比\n賽 pla[ad]yers", "比赛 player"]).toarray()
    assert (matrix[0] == matrix[1]).all() and (matrix[0] > 0).sum() == 2


@pytest.mark.parametrize("name", ALL)
def test_segmented_text_is_not_rewritten(name):
    with pytest.raises(TermsieveError, match=f"^{name}.* segmented=True"):
        TextSettings.resolve(segmented=True, **{name: ALL[name]})


@pytest.mark.parametrize("pattern", ["(", r"(a)\1", "(?<=a)b"])
def test_a_bad_pattern_is_named(pattern):
    with pytest.raises(TermsieveError, match=r"strip=.*RE2"):
        TextSettings.resolve(strip=pattern)
    with pytest.raises(TermsieveError, match=f"strip={re.escape(repr(pattern))}"):
        TextSettings.resolve(strip=["fine", pattern])


@pytest.mark.parametrize("strip", [None, "a", ["a"], ("b", "a")])
def test_patterns_are_stored(strip):
    settings = TextSettings.resolve(strip=strip)
    stored = json.loads(json.dumps(asdict(settings)))
    assert TextSettings.from_json(stored) == settings
    assert TextSettings.from_json(stored | {"strip": strip}) == settings  # as version 0.1 had it
    assert settings != TextSettings.resolve(strip=["a", "b"])


def test_several_lists_add_up(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, content in {"one": "goal\n", "two": "创新办 3\n", "three": "凯特琳\n"}.items():
        Path(name).write_text(content, "utf-8")
    text, cpu = "the goal 的 创新办 凯特琳 en one", get_device("cpu")
    options = {
        "stop_words": (Path("zh+en"), Path("one")),
        "user_dict": (Path("two"), Path("three")),
    }
    assert counted([text], cpu, **options) == [{"创新办": 1, "凯特琳": 1, "en": 1, "one": 1}]
    assert counted(["the goal en one"], cpu, stop_words=["en", "one"]) == [{"the": 1, "goal": 1}]
    assert termsieve.segment(["创新办凯特琳"], user_dict=options["user_dict"]) == [
        ["创新办", "凯特琳"]
    ]
    with pytest.raises(TermsieveError, match="stop list four does not exist"):
        TextSettings.resolve(stop_words=(Path("zh"), Path("four")))
