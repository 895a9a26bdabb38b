"""Labels that run together in a cell, as in `a|b`: cutting them apart, and noticing them."""

import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

_LISTING = "|,;#，；、｜＃"  # these seldom stand inside the name of a class
_SEPARATORS = f"{_LISTING}/+& "
_TO_FULL_WIDTH = 0xFEE0


class Joined(NamedTuple):
    separator: str
    cells: list[str]


def pattern_of(separator: str) -> str:
    """A pattern for the separator in either width. `, ` is a comma, and a space any white space."""
    if separator.strip() in set(_LISTING):
        separator = separator.strip()
    return "".join(map(_either_width, separator))


def _either_width(char: str) -> str:
    narrow = unicodedata.normalize("NFKC", char)
    if narrow == " ":
        return r"\s"
    if len(narrow) == 1 and "!" <= narrow <= "~":
        return f"[{re.escape(narrow)}{chr(ord(narrow) + _TO_FULL_WIDTH)}{re.escape(char)}]"
    return "[、､]" if narrow == "、" else re.escape(char)


def made_of_others(cells: Iterable[str], known: Iterable[str] = ()) -> Joined | None:
    """The cells that are plainly several labels. Those that are `known` are one label each."""
    whole = {label.strip() for label in known}
    labels = {cell.strip() for cell in cells} | whole
    for separator in _SEPARATORS:
        parts = {
            label: [part.strip() for part in label.split(separator) if part.strip()]
            for label in labels - whole
            if separator in label
        }
        parts = {label: own for label, own in parts.items() if len(set(own)) > 1}
        joined = [label for label, own in parts.items() if labels.issuperset(own)]
        if separator in _LISTING:  # in `0,27` one known part is enough, but not in `Yes, often`
            tight = (label for label in parts if f"{separator} " not in label)
            joined = joined or [label for label in tight if not labels.isdisjoint(parts[label])]
        if joined:
            return Joined(separator, sorted(joined))
        # No label need stand alone. Unlike the levels of a hierarchy, the parts then change places.
        first = {own[0] for own in parts.values()}
        later = {part for own in parts.values() for part in own[1:]}
        if separator in _LISTING and first & later and len(first | later) <= len(labels):
            return Joined(separator, sorted(parts))
    return None


def listed_with_others(cells: Iterable[str], known: Iterable[str]) -> Joined | None:
    """The same, but not for a space or a slash, which many a label holds."""
    known = set(known)
    cells = set(cells)
    listing = {cell for cell in cells if not set(cell).isdisjoint(_LISTING)}
    found = made_of_others(listing, known | (cells - listing))
    return found if found and found.separator in _LISTING else None
