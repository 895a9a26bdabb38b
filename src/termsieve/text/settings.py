"""The settings that decide what a text's terms are. A model stores them whole."""

import os
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import Any

from termsieve.core.archive import expect
from termsieve.core.errors import TermsieveError, require_choice
from termsieve.core.options import TextOptions, flag_of
from termsieve.core.texts import FEATURES
from termsieve.text.characters import FULL_WIDTH, normalize, visible
from termsieve.text.lexicon import Entry, WordSource, lines_of, parse_entries
from termsieve.text.rewriting import LEAD, Patterns, Rewriting

STOP_LISTS = ("zh", "en")


@dataclass(frozen=True)
class TextSettings(Rewriting):
    features: str = "words"
    segmented: bool = False
    emoji: bool = True
    stop_words: tuple[str, ...] = ()
    user_dict: tuple[Entry, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.features, str):
            raise TermsieveError(f'Give features as in "words+chars", not as {self.features!r}.')
        if "," in self.features:
            raise TermsieveError(f"Join features with +, as in {self.features.replace(',', '+')}.")
        for name in self.features.split("+"):
            require_choice("feature", name, [*FEATURES, LEAD])
        if not self.feature_mask:
            raise TermsieveError(f"{LEAD} only counts other features again. Use words+{LEAD}.")
        names = ["user_dict", *(spec.name for spec in fields(Rewriting) if spec.name != "mask")]
        for_raw_text = [flag_of(name) for name in names if getattr(self, name)]
        for_raw_text += ["--no-emoji"] * (not self.emoji)
        if self.segmented and for_raw_text:
            raise TermsieveError(
                f"{for_raw_text[0]} has no effect with --segmented, where the text is only split "
                "on white space. Leave out one of them."
            )

    @property
    def feature_mask(self) -> int:
        return sum({FEATURES.get(name, 0) for name in self.features.split("+")})

    @cached_property
    def lead(self) -> bool:
        """Whether openings count again. Segmented texts are taken as they are."""
        return LEAD in self.features.split("+") and not self.segmented

    @property
    def entries(self) -> tuple[Entry, ...]:
        """The user dictionary, spelt as the rewritten texts are."""
        words = self.respell([word for word, _ in self.user_dict])
        return tuple(zip(words, (frequency for _, frequency in self.user_dict), strict=True))

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "TextSettings":
        """The inverse of `dataclasses.asdict`, after a trip through JSON."""
        expect(stored.keys() >= set(CHOSEN), "the text settings")
        found = replace(cls(**stored), mask=bool(stored.get("mask")))  # absent in version 0.1
        stop_words = _as_stop_words(map(str, found.stop_words), segmented=found.segmented)
        entries = [(visible(str(word)).strip(), n) for word, n in found.user_dict]
        user_dict = tuple((word, None if n is None else abs(int(n))) for word, n in entries if word)
        return replace(found, stop_words=stop_words, user_dict=user_dict)

    @classmethod
    def resolve(
        cls,
        *,
        features: str = "words",
        segmented: bool = False,
        emoji: bool = True,
        stop_words: WordSource | None = None,
        user_dict: WordSource | None = None,
        strip: Patterns = None,
        join_lines: bool = False,
        simplify: bool = False,
        stem: bool = False,
    ) -> "TextSettings":
        """Settings from a user's options, with the files that they name read in."""
        words = [] if stop_words is None else _read_stop_words(stop_words)
        words = words if segmented else [unicodedata.normalize("NFC", word) for word in words]
        lines = [] if user_dict is None else lines_of(user_dict)
        return cls(
            features,
            bool(segmented),
            bool(emoji),
            _as_stop_words(words, segmented=segmented),
            parse_entries(
                filter(None, (visible(line).translate(FULL_WIDTH).strip() for line in lines))
            ),
            strip=strip,
            join_lines=bool(join_lines),
            simplify=bool(simplify),
            stem=bool(stem),
        )


CHOSEN = [spec.name for spec in fields(TextSettings) if spec.name != "mask"]  # by the user


def text_settings(options: TextOptions) -> TextSettings:
    return TextSettings.resolve(**{name: getattr(options, name) for name in CHOSEN})


def _as_stop_words(words: Iterable[str], *, segmented: bool) -> tuple[str, ...]:
    """Spelt as terms are."""
    spelt = words if segmented else (normalize(visible(word).strip()) for word in words)
    return tuple(sorted(set(spelt) - {""}))


def _read_stop_words(source: WordSource) -> list[str]:
    """The words of files, of a list, or of the included lists named as in "zh+en"."""
    if not isinstance(source, str | os.PathLike):
        each = [
            _read_stop_words(os.fspath(one)) if isinstance(one, os.PathLike) else lines_of([one])
            for one in source
        ]
        return [word for words in each for word in words]
    if isinstance(source, str) and set(names := source.split("+")) <= set(STOP_LISTS):
        lists = [files("termsieve.data") / f"stop-{name}.txt" for name in names]
        return [word for path in lists for word in path.read_text("utf-8").split()]
    if isinstance(source, str) and not Path(source).exists():
        lists_named = ", ".join([*STOP_LISTS, "+".join(STOP_LISTS)])
        raise TermsieveError(
            f"The stop list {source} does not exist. Name a file, or one of: {lists_named}."
        )
    return lines_of(source)
