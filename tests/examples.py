"""Texts, corpora and matrices for the tests."""

import csv
from collections import Counter

import numpy as np
from hypothesis import strategies as st
from scipy import sparse

from termsieve.data import sample
from termsieve.io.arrow import as_texts
from termsieve.text.counting import count_all
from termsieve.text.settings import TextSettings


def _read(path):
    with path.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    return [row["text"] for row in rows], [row["label"] for row in rows]


TRAIN_TEXTS, TRAIN_LABELS = _read(sample.TRAIN)
TEST_TEXTS, TEST_LABELS = _read(sample.TEST)

USER_DICT = [
    "云计算 5",
    "创新办 3 i",
    "凯特琳 nz",
    "台中",
    "杭研 0",
    "中将 0",
    "杭研 9",
    ".NET",
    "e电",
]
USER_DICT += ["好好好好好好好好好好好好好好好好好好好 9", "Edu Trust认证 2000", "的 1", "鿐鿑 7"]

_FRAGMENTS = """
我 的 了 好 差 在 是 台中 杭研 网易杭研大厦 中将 云计算 创新办 凯特琳 中华人民共和国
研究生命起源 南京市长江大桥 结婚的和尚未结婚的 好好好好好好好 丂丄丅 鿐鿑 鿕 鿖 〇 㐀 𠀀 龘靐
A股 T恤 t恤 Ａ股 阿Q 4S店 1号店 C++ c# AT&T γ射线 .NET e电 江南Style café naïve Ünïcödé İ
Привет こんにちは 한국어 é 3.14 50% 1.5% 2024 ２０２４ 1234567 123456 v2.0.1 a_b -- +# % . - a
Z word Internationalization 😀 👍🏽 ❤️ ， 。 ！ ＜ < > & <b> </P> <br/> <IBM> <!-- -->
<script> </script> <style> </STYLE> <?xml <!DOCTYPE <a href= = &amp; &nbsp &nbsp; &eacute;
&#22909; &#x597D; &#0; &#xD800; &#99999999; &foo; &# ; http:// HTTPS:// www. .com/x?y=1 : /
"""
_SPACES = [" ", "\u3000", "\n", "\r\n", "\r", "\t", "\0", "\x85", "\u2028", "\ufeff", "\ud800"]
_HAN = st.characters(min_codepoint=0x4E00, max_codepoint=0x9FFF)
_COMMON = st.sampled_from(sorted({c for text in TRAIN_TEXTS for c in text}))

mixed_text = st.lists(
    st.one_of(
        st.sampled_from(_FRAGMENTS.split()),
        st.sampled_from(_FRAGMENTS.split() + _SPACES * 8),
        st.text(_COMMON, max_size=8),
        st.text(_HAN, max_size=4),
        st.text(max_size=2),
    ),
    max_size=25,
).map("".join)


def shuffled_texts(n_texts, n_fragments, seed):
    """Many more mixed texts than a property test can try."""
    random, pieces = np.random.default_rng(seed), _FRAGMENTS.split() + _SPACES
    picks = random.integers(len(pieces), size=(n_texts, n_fragments))
    return ["".join(pieces[i] for i in row[: random.integers(n_fragments + 1)]) for row in picks]


def as_counters(counts, names, device):
    counts = counts.moved(device.download)
    rows = [
        slice(start, stop) for start, stop in zip(counts.indptr, counts.indptr[1:], strict=False)
    ]
    terms = np.array(names, object)[counts.indices]
    assert all(len(set(terms[row])) == len(terms[row]) for row in rows)
    return [Counter(dict(zip(terms[row], counts.data[row].tolist(), strict=True))) for row in rows]


def counted(texts, device, **options):
    """A Counter of terms for each text, as training sees them."""
    counts, vocabulary = count_all(as_texts(texts), TextSettings.resolve(**options), device)
    used, indices = np.unique(device.download(counts.indices), return_inverse=True)
    counts = type(counts)(
        counts.indptr, device.upload(indices), counts.data, len(used), counts.lengths
    )
    rows = as_counters(counts, vocabulary.spell(used).names(), device)
    assert device.download(counts.lengths).tolist() == [row.total() for row in rows]
    return rows


def random_counts(n_docs, n_terms, n_classes, seed=0, length=30):
    """Counts with a long tail of terms, some of which lean to a class; and the labels."""
    random = np.random.default_rng(seed)
    labels = random.permutation(
        np.r_[np.arange(n_classes), random.zipf(1.5, n_docs - n_classes) % n_classes]
    )
    rows = np.repeat(np.arange(n_docs), random.integers(length + 1, size=n_docs))
    terms = random.zipf(1.3, len(rows)) + 7 * labels[rows] * (random.random(len(rows)) < 0.3)
    counts = sparse.csr_array(
        (np.ones(len(rows), np.int32), (rows, terms % n_terms)), (n_docs, n_terms)
    )
    return counts, labels.astype(np.int32)


def tagged_texts(n_texts, seed=0, n_labels=6, least=0):
    """Texts with `least` to three labels, each of which brings words of its own, and noise."""
    random, texts, labels = np.random.default_rng(seed), [], []
    for _ in range(n_texts):
        own = random.choice(n_labels, random.integers(least, 4), replace=False).tolist()
        words = [f"t{label}w{random.integers(6)}" for label in own for _ in range(3)]
        words += [f"t{random.integers(n_labels)}w{random.integers(6)}"] * (random.random() < 0.5)
        texts.append(" ".join([*words, *(f"noise{n}" for n in random.integers(200, size=5))]))
        labels.append([f"tag{label}" for label in sorted(own)])
    return texts, labels
