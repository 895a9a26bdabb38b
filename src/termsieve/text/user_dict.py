"""User dictionaries, in jieba's format: a word a line, then a frequency and a tag if wanted."""

import logging
import os
import re
from collections.abc import Iterable
from pathlib import Path

from termsieve.errors import TermsieveError

Entry = tuple[str, int | None]
WordSource = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

SEGMENTED_RUN = re.compile(r"[\u4e00-\u9fd5a-zA-Z0-9+#&._%\-]+")  # all that jieba looks up

_LINE = re.compile(r"(.+?)(?:\s+([0-9]+))?(?:\s+[a-z]+)?", re.DOTALL)
_MAX_DIGITS = 15


def lines_of(source: WordSource) -> list[str]:
    """The lines of a file, or the given lines, trimmed and without the empty ones.

    Among lines, a `Path` stands for those of its file.
    """
    lines: list[str] = []
    for one in [Path(source)] if isinstance(source, str | os.PathLike) else source:
        if isinstance(one, os.PathLike):
            from termsieve.corpus import read_lines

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
