"""What a text's terms are, in plain Python over `jieba.lcut`. Both devices must equal this."""

import re
import unicodedata
import warnings
from bisect import bisect
from collections import Counter
from contextlib import contextmanager
from functools import cache
from html.entities import html5
from itertools import accumulate, pairwise

from reference_masks import mask

from termsieve.text.markup import ENTITIES, TAGS

with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    import jieba

_BLANK = r"[\x00-\x20]"
_ATTRIBUTES = rf"(?:[\x00-\x20/]*|{_BLANK}[^<>=]*=[^<>]*)"
_IN_LINK = r"[!#-&*+\--;=?-~]"
_MARKUP = re.compile(
    r"<!--.*?-->"
    rf"|<(?P<element>script|style){_ATTRIBUTES}>.*?</(?P=element)>"
    rf"|</?(?:{'|'.join(TAGS)}){_ATTRIBUTES}>"
    r"|<[!?][a-z0-9][^<>]*>"
    rf"|(?:https?://|(?<![a-z0-9])www\.(?=[a-z0-9])){_IN_LINK}*"
    r"|&#(?P<decimal>[0-9]{1,7});|&#x(?P<hex>[0-9a-f]{1,7});"
    rf"|(?-i:&(?P<name>{'|'.join(ENTITIES)});)|&nbsp",
    re.IGNORECASE | re.DOTALL | re.ASCII,
)
HAN = "\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
EMOJI = "\u2300-\u23ff\u2600-\u27bf\u2b00-\u2bff\U0001f000-\U0001f3fa\U0001f400-\U0001faff"


# Unicode's default-ignorable code points outside Cf, and what joined Cf after Unicode 14.
_IGNORABLE = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2065\u3164\ufe00-\ufe0f\uffa0\ufff0-\ufff8"
    "\U00013439-\U0001343f\U000e0000-\U000e0fff]"
)


def is_invisible(char):
    return unicodedata.category(char) == "Cf" or bool(_IGNORABLE.match(char))


def visible(text):
    def unless_invisible(match):
        decimal, hexadecimal, name = match.groups()
        point = 0 if name else int(decimal) if decimal else int(hexadecimal, 16)
        char = html5.get(name, "?") if name else chr(min(point, 0x10FFFF))
        return "" if len(char) == 1 and is_invisible(char) else match[0]

    text = "".join(char for char in text if not is_invisible(char))
    return re.sub(
        r"&#([0-9]{1,7});|&#[xX]([0-9a-fA-F]{1,7});|&([A-Za-z]+;)", unless_invisible, text
    )


def composed(text):
    apart = re.search("[\u0300-\u036f\u1161-\u11ff\u3099\u309a]", text)
    return unicodedata.normalize("NFC", text) if apart else text


def masked(text):
    """If it has anything to mask, the text with that and its markup gone."""
    parts = re.split(r"(?i)(?<=[@＠]w)(?=ww\.)", text)
    plain = clean("\udfff".join(parts)).replace("w\udfff", "w") if parts[1:] else clean(text)
    hidden = mask(plain)
    return text if hidden is None else hidden.replace("&", "&amp;").replace("<", " ")


def clean(text):
    def replacement(match):
        if match["name"]:
            return chr(ENTITIES[match["name"]])
        if match["decimal"] or match["hex"]:
            point = int(match["decimal"]) if match["decimal"] else int(match["hex"], 16)
            return " " if point > 0x10FFFF or 0xD800 <= point < 0xE000 else chr(point)
        return " "

    return _MARKUP.sub(replacement, text)


def fold(text):
    return re.sub("[！-～]", lambda match: unicodedata.normalize("NFKC", match[0]), text)


@cache
def is_letter(char):
    """A letter, digit or combining mark of an alphabet: not Han, an emoji or its selector."""
    if re.match(f"[{HAN}{EMOJI}\ufe00-\ufe0f\U00020000-\U0010ffff]", char):
        return False
    return unicodedata.category(char) in ("Lu", "Ll", "Lt", "Lm", "Lo", "Mn", "Mc", "Nd", "Nl")


@cache
def _default_dictionary():
    tokenizer = jieba.Tokenizer()
    return tokenizer.gen_pfdict(tokenizer.get_dict_file())


@contextmanager
def jieba_with(lines=()):
    """`jieba.lcut`, with these lines as its user dictionary."""
    tokenizer, (frequencies, total) = jieba.Tokenizer(), _default_dictionary()
    tokenizer.FREQ, tokenizer.total = dict(frequencies) if lines else frequencies, total
    tokenizer.initialized = True
    tokenizer.load_userdict(list(lines))
    try:
        yield tokenizer.lcut
    finally:
        jieba.finalseg.Force_Split_Words.clear()


def words_of(text, lcut, emoji=True):
    tokens = []
    for token in lcut(text):
        meeting = tokens[-1][-1] + token[0] if tokens else ""
        if not meeting.isascii() and all(map(is_letter, meeting)):
            tokens[-1] += token
        else:
            tokens.append(token)
    content = re.compile(f"[{HAN}{EMOJI if emoji else ''}]")
    return [
        "<number>" if re.search("[0-9]{7}", token) else "".join(c.lower()[0] for c in token)
        for token in tokens
        if content.search(token) or any(map(is_letter, token))
    ]


def openings(text):
    """What `lead` puts before a text."""
    plain = re.sub(r"[\x00-\x20<&]+", " ", clean(text)).strip(" ")
    ends = list(accumulate(len(char.encode(errors="surrogatepass")) for char in plain))
    cuts = [bisect(ends, size) for size in (50, 150, 450) if ends and ends[-1] > 4 * size]
    words = [word.span() for word in re.finditer("[0-9A-Za-z\x80-\u07ff]+", plain)]
    return "".join(plain[: next((a for a, b in words if a < n < b), n)] + " " for n in cuts)


def count_terms(text, lcut, *, features="words", segmented=False, stop_words=(), emoji=True):
    """A Counter of terms, with character n-grams in brackets."""
    if segmented:
        words = re.sub("[\0\ud800-\udfff]", " ", text).split()
    else:
        text = masked(composed(visible(text)))
        text = fold(clean(openings(text) + text if "lead" in features else text))
        words = words_of(text, lcut, emoji)
    words = [word for word in words if word not in stop_words]
    grams = re.findall(f"[{HAN}]", text) + re.findall(f"(?=([{HAN}]{{2}}))", text)
    by_feature = {
        "words": words,
        "lead": [],
        "bigrams": [" ".join(pair) for pair in pairwise(words)],
        "chars": [f"[{gram}]" for gram in grams if gram not in stop_words],
    }
    return Counter(term for feature in features.split("+") for term in by_feature[feature])
