"""Compiles the installed jieba's dictionary and HMM, with a user's entries, into flat arrays.

A user dictionary is in jieba's format: a word a line, then a frequency and a tag if wanted.
"""

import hashlib
import logging
import math
import os
import re
import warnings
from collections.abc import Iterable
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from termsieve.core.archive import Arrays, cached_arrays
from termsieve.core.errors import TermsieveError
from termsieve.core.texts import (
    BREAK,
    CODED_POINTS,
    FORCE_SPLIT,
    WEIGHT_MASK,
    WEIGHT_SHIFT,
    Lexicon,
)
from termsieve.text.characters import FULL_WIDTH
from termsieve.text.trie import build_trie

Entry = tuple[str, int | None]
WordSource = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

SEGMENTED_RUN = re.compile(r"[\u4e00-\u9fd5a-zA-Z0-9+#&._%\-]+")  # all that jieba looks up

_LINE = re.compile(r"(.+?)(?:\s+([0-9]+))?(?:\s+[a-z]+)?", re.DOTALL)
_MAX_DIGITS = 15
_STATES = "BEMS"
_SOURCES = ["dict.txt", *(f"finalseg/prob_{part}.py" for part in ("start", "trans", "emit"))]


@lru_cache(maxsize=4)
def load_lexicon(entries: tuple[Entry, ...] = (), *, fold: bool) -> Lexicon:
    """The lexicon for a user dictionary. With `fold`, full-width forms match as ASCII."""
    lexicon = Lexicon(
        **cached_arrays("lexicon", [jieba_digest(), entries], lambda: _build(entries))
    )
    if fold:
        lexicon.codes[list(FULL_WIDTH)] = lexicon.codes[list(FULL_WIDTH.values())]
    return lexicon


@cache
def jieba_digest() -> str:
    """A fingerprint of jieba's tables. Importing jieba is slow, so this only reads its files."""
    spec = find_spec("jieba")
    if spec is None or spec.origin is None:
        raise TermsieveError("jieba is not installed. Run: pip install jieba==0.42.1")
    digest = hashlib.sha256()
    for name in _SOURCES:
        digest.update((Path(spec.origin).parent / name).read_bytes())
    return digest.hexdigest()


def _build(entries: tuple[Entry, ...]) -> Arrays:
    frequency, total, forced = _frequencies(entries)
    # Common characters get low codes, which packs the busy parts of every table together.
    alphabet = "".join(SEGMENTED_RUN.findall("".join(map(chr, range(CODED_POINTS)))))
    longer = [word for word in frequency if len(word) > 1 and SEGMENTED_RUN.fullmatch(word)]
    last_points = np.array([ord(word[-1]) for word in longer])
    uses = np.bincount(last_points, minlength=CODED_POINTS).tolist()
    singles = ["", *sorted(alphabet, key=lambda char: -uses[ord(char)])]
    codes = np.zeros(CODED_POINTS + 1, np.uint16)
    codes[[ord(char) for char in singles[1:]]] = np.arange(1, len(singles))

    node_of = {word: node for node, word in enumerate(singles + longer)}
    counts = np.array([frequency.get(word, 0) for word in node_of])
    distinct, rank = np.unique(counts, return_inverse=True)  # the first is 0
    if BREAK + len(distinct) > WEIGHT_MASK:
        raise TermsieveError("The user dictionary has over 2 million distinct frequencies.")
    log_probs = [-math.inf, -math.log(total), math.inf]
    log_probs += [math.log(count) - math.log(total) for count in distinct[1:].tolist()]
    payloads = np.where(counts > 0, BREAK + rank, 0) << WEIGHT_SHIFT
    payloads[0] = BREAK << WEIGHT_SHIFT
    payloads[[node_of[word] for word in forced if word in node_of]] |= FORCE_SPLIT
    parents = np.array([node_of[word[:-1]] for word in longer])
    trie = build_trie(parents, codes[last_points].astype(np.int64), payloads, len(singles))
    trie[0] |= FORCE_SPLIT * bool(forced)  # this slot is no node's; it says if any has the flag
    return {"trie": trie, "log_probs": np.array(log_probs), "codes": codes, **_hmm(singles)}


def _frequencies(entries: tuple[Entry, ...]) -> tuple[dict[str, int], int, set[str]]:
    """Each word's and prefix's frequency, their total, and the words that must be split.

    This is `load_userdict`, less its cache in the shared temp folder and its global state.
    """
    tokenizer = _import_jieba().Tokenizer()
    tokenizer.FREQ, tokenizer.total = tokenizer.gen_pfdict(tokenizer.get_dict_file())
    tokenizer.initialized = True
    for word, frequency in entries:
        tokenizer.FREQ[word] = tokenizer.suggest_freq(word) if frequency is None else frequency
        tokenizer.total += tokenizer.FREQ[word]
        for size in range(1, len(word)):
            tokenizer.FREQ.setdefault(word[:size], 0)
    return tokenizer.FREQ, tokenizer.total, {word for word, frequency in entries if frequency == 0}


def _hmm(singles: list[str]) -> Arrays:
    hmm = _import_jieba().finalseg
    never = hmm.MIN_FLOAT
    return {
        "hmm_start": np.array([hmm.start_P[state] for state in _STATES]),
        "hmm_move": np.array([[hmm.trans_P[a].get(b, never) for b in _STATES] for a in _STATES]),
        "hmm_emit": np.array([[hmm.emit_P[s].get(c, never) for s in _STATES] for c in singles]),
    }


def _import_jieba() -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        import jieba
    return jieba


def lines_of(source: WordSource) -> list[str]:
    """The lines of a file, or the given lines, trimmed and without the empty ones.

    Among lines, a `Path` stands for those of its file.
    """
    lines: list[str] = []
    for one in [Path(source)] if isinstance(source, str | os.PathLike) else source:
        if isinstance(one, os.PathLike):
            from termsieve.io.lines import read_lines

            lines += read_lines(one)
        else:
            lines.append(one)
    return [line for raw in lines if (line := raw.lstrip("\ufeff").strip())]


def parse_entries(lines: Iterable[str]) -> tuple[Entry, ...]:
    """Each line's word and frequency. Words that can never match are named in a warning."""
    entries: list[Entry] = []
    for line in lines:
        word, digits = _LINE.fullmatch(line).groups()  # type: ignore[union-attr]
        if digits and len(digits) > _MAX_DIGITS:
            raise TermsieveError(
                f"The frequency of {word!r} in the user dictionary has over {_MAX_DIGITS} digits. "
                "Lower it, or leave it out."
            )
        entries.append((word, int(digits) if digits else None))
    if unusable := [word for word, _ in entries if not SEGMENTED_RUN.fullmatch(word)]:
        logging.getLogger("termsieve").warning(
            "%d of the user dictionary's entries can never match, such as %s. A word may hold "
            "only Han characters, ASCII letters, digits and +#&._%%-.",
            len(unusable),
            ", ".join(map(repr, unusable[:5])),
        )
    return tuple(entries)
