"""The settings that decide what a text's terms are. A model stores them whole."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import Any

from termsieve.devices.text_format import FEATURES
from termsieve.errors import TermsieveError, require_choice
from termsieve.options import TextOptions, flag_of
from termsieve.text.characters import FULL_WIDTH, normalize
from termsieve.text.lead import LEAD
from termsieve.text.rewriting import Rewriting
from termsieve.text.user_dict import Entry, WordSource, lines_of, parse_entries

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
        names = ["user_dict", *(spec.name for spec in fields(Rewriting))]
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
        stop_words = tuple(str(word) for word in stored["stop_words"] if word)
        user_dict = tuple(
            (str(word), None if n is None else abs(int(n))) for word, n in stored["user_dict"]
        )
        return replace(cls(**stored), stop_words=stop_words, user_dict=user_dict)

    @classmethod
    def resolve(
        cls,
        *,
        features: str = "words",
        segmented: bool = False,
        emoji: bool = True,
        stop_words: WordSource | None = None,
        user_dict: WordSource | None = None,
        strip: str | None = None,
        join_lines: bool = False,
        simplify: bool = False,
        stem: bool = False,
    ) -> "TextSettings":
        """Settings from a user's options, with the files that they name read in."""
        words = [] if stop_words is None else _read_stop_words(stop_words)
        lines = [] if user_dict is None else lines_of(user_dict)
        return cls(
            features,
            bool(segmented),
            bool(emoji),
            tuple(sorted(set(words if segmented else map(normalize, words)))),
            parse_entries(line.translate(FULL_WIDTH) for line in lines),
            strip=strip or None,
            join_lines=bool(join_lines),
            simplify=bool(simplify),
            stem=bool(stem),
        )


def text_settings(options: TextOptions) -> TextSettings:
    return TextSettings.resolve(**{s.name: getattr(options, s.name) for s in fields(TextSettings)})


def _read_stop_words(source: WordSource) -> list[str]:
    """The words of a file, of a list, or of the included lists named as in "zh+en"."""
    if isinstance(source, str) and set(names := source.split("+")) <= set(STOP_LISTS):
        lists = [files("termsieve.data") / f"stop-{name}.txt" for name in names]
        return [word for path in lists for word in path.read_text("utf-8").split()]
    if isinstance(source, str) and not Path(source).exists():
        lists_named = ", ".join([*STOP_LISTS, "+".join(STOP_LISTS)])
        raise TermsieveError(
            f"The stop list {source} does not exist. Name a file, or one of: {lists_named}."
        )
    return lines_of(source)
