"""Phone, card and ID numbers and e-mail addresses stay out of the terms, and figures stay in."""

import random
import re
from collections import Counter
from dataclasses import replace

import pytest
import reference
from examples import counted
from reference_masks import luhn

from termsieve.backends.devices import get_device
from termsieve.io.arrow import from_strings, to_arrow
from termsieve.text import screening
from termsieve.text.characters import FULL_WIDTH
from termsieve.text.masking import masked
from termsieve.text.settings import TextSettings

ALL = "words+chars+bigrams+lead"
WIDE = {narrow: wide for wide, narrow in FULL_WIDTH.items()}

NUMBERS = """
138-1234-5678|138 1234 5678|138.1234.5678|138 - 1234 - 5678|138–1234–5678|138\xa01234\u30005678
1381 234 5678|138-12345678|1381234 5678|150-0000-0000|138-1234-\r\n5678|138&nbsp;1234&#45;5678
<b>138</b>-1234-<i>5678</i>|138\u200b-12\u200d34-56&shy;78|13812345678|+86 138 1234 5678
+86-138-1234-5678|+8613812345678|(+86) 138 1234 5678|0086 138 1234 5678|86 138 1234 5678
+86 (10) 6278 1234|+86 0755 1234 5678|+86 138.1234.5678|010-62781234|010-6278 1234|010 6280 1230
(010) 6278-1234|(0755)1234567|0755-123 4567|010-62781234-801|(02) 2345 6789|0912 345 678
400-820-8820|400 820 8820|4008-123-123|800-8100-099|(415) 555-2671|415.555.2671|415 555 2671
1-800-555-0199|+1 415 555 2671|+44 20 7946 0958|+33 1 23 45 67 89|(852) 2123 4567|555-0199
6278-1234|6222 0212 3456 7890|6222-0212-3456-7890|6222.0212.3456.7890|6222 0212 3456 7890 123
1234 5678 9012 3456|4111 1111 1111 1111|4242 4242 4242 4242|3782 822463 10005|622202 1234567890123
11010519491231002X|110105 19491231 002X|110105-19491231-0021|110105 1949 1231 002x
110105 1949 12 31 002X|1101 0519 4912 3100 2X|110105 19491231 002 X|123-45-6789
138/1234/5678|138&nbsp; &ndash;1234&nbsp;	5678|06 12 34 56 78|06.12.34.56.78
"""
ADDRESSES = """
zhang.san@example.com|li_si+news@mail.example.co.uk|12345678@qq.com|o'neil@163.com|A.B@EXAMPLE.ORG
josé@correo.es|138-1234-5678@139.com|root@www.example.com|wang&#64;example.com|a@b.io
zh\u200bang@exam&shy;ple.com|@example.cn|zhangsan@163。com|li@mail。example。com.cn
"""
FIGURES = """
2024-01-05|2024.01.05|2024/1/5|05-01-2024|01.05.2024|2024 01 05|2024-01-05 12:30:45|12:30-14:45
2024-01-05-2024-02-06|2024.1.5-2024.2.6|2024-01-05 2024-02-06|2024-01-05-1230|UTC+08 2024-01-05
0930-1130 1300-1500|1998-2003|960-1279|1998-1999-2000|2019 2020 2021 2022|2018 2019 2020 2021 2022
BC 1370-1340|2005-0612|3-2|108-102|6-4 3-6 7-6|25-21 23-25 25-18|68-70-71-69-278|110-108-112-115
1,234,567.89|1.234.567|3.14159|2999-4999元|15000-18000|8000-5000|¥1999 ¥2999|1,050 1200 1300
100 200 300 400|1000 2000 3000 4000|1200 1350 1480 1620|4521 4630 4588 4702|150 1600 1700
1023 2045 3067 4089|12 15 18 21 24 27|86 90 75 88 92 95|01 05 12 23 28 33|+1.25 1234.56 -0.75
138.5 1234.2 5678.9|7111 7905 1342 8451 2485 9313|120 135 1420 1587 1603|192.168.1.100|10@3.50
100-200-1000|v10.15.7|@john.smith|(02327)1462.53|Intel 8086-8088|电话 2024-01-05|tel 9-12 14-18
1299 1999 3499 6999元|票价180-380-1080元|¥199 1299 2599|280-580-880-2280-3280元|128/256/1024
1299/1999/3499/6999|call 01/05/2024|iPhone 5999 6999|手机 1299 1999|5678、6278 9746
01 03 04 07 15
"""


def cases(table):
    return re.split(r"\||(?<!\r)\n", table.strip())


def in_context(piece):
    """Plain, in full width, and beside Han."""
    wide = piece if re.search("[&<]", piece) else piece.translate(WIDE)
    return [f"before {piece} after", f"请找{piece}。好", f"请找{wide}联系"]


def mismatches(texts, found, expected):
    return [(text, a) for text, a, b in zip(texts, found, expected, strict=True) if a != b]


@pytest.mark.parametrize(("table", "stand_in"), [(NUMBERS, "7777777"), (ADDRESSES, " ")], ids="na")
def test_nothing_is_left_of_them(device, table, stand_in):
    texts = [text for piece in cases(table) for text in in_context(piece)]
    expected = counted(in_context(stand_in), device, features=ALL) * len(cases(table))
    assert not mismatches(texts, counted(texts, device, features=ALL), expected)


def test_figures_stay():
    texts = [text for piece in cases(FIGURES) for text in in_context(piece)]
    assert not mismatches(
        texts, to_arrow(masked(screening.screen(from_strings(texts)))).to_pylist(), texts
    )


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("2024-01-05 138-1234-5678 12:30", "2024 01 05 <number> 12 30"),
        ("138 1234 5678 2024年", "<number> 2024 年"),
        ("138 1234 5678 139 8765 4321,137-1111-2222", "<number> " * 3),
        ("+86 138 1234 5678 20 times", "<number> 20 times"),
        ("6222 0212 3456 7890 12/25", "<number> 12 25"),
        ("6222 0212 3456 7890 100元", "<number> 100 元"),
        ("6222 0212 3456 7890 4111 1111 1111 1111", "<number> <number>"),
        ("电话：6278-9123, Tel. 33 05 5848 5465", "电话 <number> tel <number>"),
        ("phone number: 6278 9123", "phone number <number>"),
        ("my phone number is 6278 9123", "my phone number is <number>"),
        ("电话：6278 9123、6278 9746 / 6278 9747", "电话" + " <number>" * 3),
        ("Tel: 7500 4230 电话：2034 1231", "tel <number> 电话 <number>"),
        ("Tel. 030/242 0493", "tel <number>"),
        ("卡号 6200 4900 9520 8250", "卡号 <number>"),
        ("138-1234-5678/139-8765-4321元旦", "<number> <number> 元旦"),
        ("a@b.com。Next c@d.cn。company", "next company"),
        ("AT&amp;T &amp;lt; &lt;b&gt; a@b.com. Next", "at&t lt b next"),
    ],
)
def test_what_stands_beside_them_stays(device, text, terms):
    assert counted([text], device) == [Counter(terms.split())]


@pytest.mark.parametrize("options", [{}, {"stem": True, "simplify": True, "join_lines": True}])
def test_no_opening_cuts_one_into_pieces(device, options):
    secrets = "138-1234-5678", "6222 0212 3456 7890", "１３８１２３４５６７８", "zhang.san@qq.com"
    texts = [
        f"{'!' * (size - back)}{secret}。{'很好的' * 210}"
        for secret in secrets
        for size in (50, 150, 450)
        for back in range(35)
    ]
    terms = set().union(*counted(texts, device, features=ALL, **options))
    assert {word for term in terms for word in re.findall(r"(?a)\w+", term)} == {"number"}


def test_random_cards_and_mobile_numbers_are_masked():
    """Only figures that are all round can be taken for a row."""
    rng, texts = random.Random(0), []
    while len(texts) < 6000:
        card = str(rng.randrange(3 * 10**15, 7 * 10**15))
        phone, gap = str(rng.randrange(13 * 10**9, 2 * 10**10)), rng.choice(" -.")
        for groups in (re.findall("....", card), [phone[:3], phone[3:7], phone[7:]]):
            if luhn(card) and any(group[-1] != "0" for group in groups):
                texts.append(gap.join(groups))
    assert not mismatches(texts, counted(texts, get_device("cpu")), [{"<number>": 1}] * len(texts))


def tangled_texts(n_texts, seed):
    """Groups of digits of likely sizes, among all that the rules look at."""
    rng = random.Random(seed)
    starts = ["", "", "", "0", "00", "1", "13", "19", "20", "400", "800", "86", "62"]
    gaps = [*"      -----.(—\n\u3000/:,．", ". ", "  ", " - ", " -", ") ", "&nbsp;"]
    words = [*"+好元X@＠é& ", " +", " x", "电话：", "Tel ", "hotel "]
    words += ["ab", ".com", ".cn", "www.", "<b>", "&lt;"]
    words += [*"。¥、旦", "。com", "a@b", "卡号", "phone no. is ", " or ", " / "]

    def chain():
        gap, pieces = rng.choice(gaps), []
        sizes = rng.choice(["344", "4444", "684", "683", "334", "38", "2344", "44", "465", "1334"])
        sizes = "22222" if rng.random() < 0.05 else sizes
        sizes = [*map(int, sizes)] * (rng.random() < 0.7)
        for size in sizes + rng.choices([1, 2, 3, 3, 4, 4, 4, 5, 7], k=rng.randrange(4)):
            digits = rng.choice(starts) + "".join(rng.choices("0012345678999", k=size))
            pieces += [digits[:size], gap if rng.random() < 0.85 else rng.choice(gaps)]
        text = "".join(pieces[: len(pieces) - rng.randrange(2)])
        return text.translate(WIDE) if rng.random() < 0.1 else text

    def piece():
        return chain() if rng.random() < 0.45 else rng.choice(words)

    return ["".join(piece() for _ in range(rng.randrange(9))) for _ in range(n_texts)]


@pytest.mark.parametrize("window", [5, 1 << 18])
def test_masking_equals_the_reference(monkeypatch, window):
    monkeypatch.setattr(screening, "_BLOCK_BYTES", window)
    texts = tangled_texts(1000 if window == 5 else 20_000, seed=window)
    expected = list(map(reference.masked, texts))
    assert not mismatches(
        texts, to_arrow(masked(screening.screen(from_strings(texts)))).to_pylist(), expected
    )[:5]
    assert 0.2 < sum(map(str.__eq__, texts, expected)) / len(texts) < 0.8


def test_counts_equal_the_reference(device):
    texts = tangled_texts(400, seed=1)
    texts += ["好".join(texts[n : n + 40]) for n in range(0, 400, 40)]
    with reference.jieba_with() as lcut:
        expected = [reference.count_terms(text, lcut, features=ALL) for text in texts]
    assert not mismatches(texts, counted(texts, device, features=ALL), expected)


def test_segmented_text_and_settings_without_masking_are_left_alone(device):
    assert counted(["138-1234-5678 a@b.com"], device, segmented=True) == [
        {"138-1234-5678": 1, "a@b.com": 1}
    ]
    texts = from_strings(["138-1234-5678 a@b.com"])
    assert replace(TextSettings(), mask=False).rewritten(texts) is texts
