"""Labels of any Python type: as text and as JSON, and which of them are the same."""

import datetime as dt
import logging
import re
import unicodedata
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np


@dataclass(frozen=True)
class LabelSet:
    """The labels of a text in data that may give it several, or none."""

    labels: frozenset[Any] = frozenset()
    # An empty list may only mean that the text has not been labelled yet. A row of zeros in 0/1
    # columns says that no label applies, and that alone makes the data multi-label.
    none_applies: bool = False


def label_text(label: Any) -> str:
    """A label as a file would hold it."""
    if isinstance(label, str):
        return str.__str__(label)  # the value, also of a member of an enum
    if isinstance(label, bytes):
        return label.decode(errors="backslashreplace")
    return str(label)


def as_classes(names: list[Any]) -> np.ndarray:
    """Numbers or booleans in an array of their type, and other labels as objects."""
    names = list(map(_as_python, names))
    if all(isinstance(name, int | float | np.number | np.bool_) for name in names):
        return np.array(names)
    return np.fromiter(names, object, len(names))


def _as_python(label: Any) -> Any:
    if isinstance(label, np.datetime64 | np.timedelta64):  # nanoseconds would become integers
        return label.astype(label.dtype.str.replace("[ns]", "[us]")).item()
    return label


def _interval(parts: list[Any]) -> Any:
    left, right, closed, text = parts
    try:
        from pandas import Interval, Timedelta, Timestamp
    except ImportError:
        return text
    kinds: dict[type, Any] = {dt.datetime: Timestamp, dt.timedelta: Timedelta}
    ends = (kinds.get(type(end), lambda end: end)(end) for end in map(from_json, (left, right)))
    return Interval(*ends, closed)


# By the name of a type: how its value is written, and how it is read.
_TYPES: dict[str, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    "bytes": (bytes.hex, bytes.fromhex),
    "tuple": (lambda x: list(map(to_json, x)), lambda x: tuple(map(from_json, x))),
    "Decimal": (str, Decimal),
    "date": (dt.date.isoformat, dt.date.fromisoformat),
    "time": (dt.time.isoformat, dt.time.fromisoformat),
    "datetime": (dt.datetime.isoformat, dt.datetime.fromisoformat),
    "timedelta": (lambda x: [x.days, x.seconds, x.microseconds], lambda x: dt.timedelta(*x)),
    "LabelSet": (
        lambda x: [list(map(to_json, sorted(x.labels))), x.none_applies],
        lambda x: LabelSet(frozenset(map(from_json, x[0])), bool(x[1])),
    ),
    "Interval": (lambda x: [to_json(x.left), to_json(x.right), x.closed, str(x)], _interval),
}
_HOMES = ("builtins", "datetime", "decimal", "pandas", __name__)  # of those types


def to_json(label: Any) -> Any:
    """A label of a type that neither JSON nor `_TYPES` has is stored as its text."""
    if isinstance(label, np.number | np.bool_):
        label = label.item()
    if label is None or isinstance(label, int | float):
        return label
    for kind in type(label).__mro__:
        if kind.__name__ in _TYPES and kind.__module__.startswith(_HOMES):
            return {kind.__name__: _TYPES[kind.__name__][0](label)}
    return label_text(label)


def from_json(stored: Any) -> Any:
    if not isinstance(stored, dict):
        return stored
    [(name, value)] = stored.items()
    return _TYPES[name][1](value)


log = logging.getLogger("termsieve")

_RARE = 3  # a spelling in another case is a slip if the common one has so many times its texts
_WHOLE = re.compile(r"(-?(?:0|[1-9][0-9]*))\.0+")  # 007 and 1.10 may be codes, and stay as typed
_GAPS = re.compile(r"(?<=\d)( )(?=\d)| ")  # only one between digits counts
_N_SHOWN = 5


def join_spellings(
    classes: np.ndarray, counts: np.ndarray, *, trim: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Sorted classes with one for the spellings of a label, and each given class's place there.

    `counts` has their numbers of texts. With `trim`, a name loses the spaces round it even if no
    text has it without them.
    """
    names, numbers = classes.tolist(), np.arange(len(classes))
    if not all(isinstance(name, str) for name in names):
        return classes, numbers
    sizes = dict(zip(names, counts.tolist(), strict=True))

    def size(spellings: list[str]) -> int:
        return sum(map(sizes.__getitem__, spellings))

    def usual(spellings: list[str]) -> str:
        untidy = {name: name != name.strip() or bool(_WHOLE.fullmatch(name)) for name in spellings}
        best = min(
            [name for name in spellings if sizes[name]] or spellings,
            key=lambda n: (untidy[n], -sizes[n], n != _key(n), len(n), n),
        )
        return best.strip() if trim else best

    name_of: dict[str, str] = {}
    apart: list[str] = []
    by_key = _grouped(names, _key).values()
    for cases in _grouped(by_key, lambda spellings: _caseless_key(spellings[0])).values():
        common = max(cases, key=size)
        for case in cases:
            rare = _RARE * size(case) <= size(common) or 1 == size(case) < size(common)
            name_of |= dict.fromkeys(case, usual(common if rare else case))
            if not rare and case is not common:
                apart.append(f"{usual(common)!r} and {usual(case)!r}")
    if apart:
        log.warning(
            "Labels that differ only in case stay apart where neither is rare: %s. If they are one "
            "class, spell them alike.",
            _some(apart),
        )
    if not (changed := [name for name in names if name_of[name] != name]):
        return classes, numbers
    joins = [
        f"{name!r} as {name_of[name]!r}" + f" ({sizes[name]:,})" * bool(sizes[name])
        for name in changed
    ]
    log.warning("Joined the spellings of labels, reading %s.", _some(joins))
    place = {name: i for i, name in enumerate(sorted(set(name_of.values())))}
    return as_classes(list(place)), np.array([place[name_of[name]] for name in names])


def match_labels(known: list[Any], found: list[Any]) -> list[int]:
    """Where each of `found` is among a model's classes, or -1.

    The spelling decides, and failing that the case does not count. A label that is no string also
    matches any that has its value: True is `true` and `1`, and 7 is `007`.
    """
    places = range(len(known))
    ways: list[tuple[Callable[[Any], Hashable], bool]] = [
        (lambda label: label, True),
        (label_text, True),
        (str, True),  # as pandas writes bytes
        (_key, True),
        (_caseless_key, True),
        (_value, False),
    ]
    matches = [-1] * len(found)
    for key, for_strings in ways:
        if not (waiting := [i for i, match in enumerate(matches) if match < 0]):
            break
        table = _grouped(places, lambda at: key(known[at]))  # noqa: B023
        for i in waiting:
            if len(same := table.get(key(found[i]), [])) == 1:
                strings = isinstance(found[i], str) and isinstance(known[same[0]], str)
                matches[i] = same[0] if for_strings or not strings else -1
    return matches


def _key(label: Any) -> str:
    """Equal for labels that differ only in spacing, width, Unicode form or a last `.0`."""
    if not (text := label_text(label)).isascii():
        text = "".join(char for char in text if unicodedata.category(char) != "Cf")
        text = unicodedata.normalize("NFKC", text)
    text = _GAPS.sub(r"\1", " ".join(text.split()))
    return whole[1] if (whole := _WHOLE.fullmatch(text)) else text


def _caseless_key(label: Any) -> str:
    return _key(label).casefold()


def _value(label: Any) -> Hashable:
    """The number or the time that a label spells, or else its text."""
    text = label_text(label).strip()
    if isinstance(label, float) and abs(label) < 1e38 and float(np.float32(label)) == label:
        text = str(np.float32(label))  # 0.10000000149 is a float32's 0.1
    with suppress(ArithmeticError, TypeError):
        hash(number := Decimal({"true": "1", "false": "0"}.get(text.lower(), text)))
        return number
    for kind in (dt.datetime, dt.time):
        with suppress(ValueError):
            return kind.fromisoformat(text)
    return text


def _grouped(items: Iterable[Any], key: Callable[[Any], Hashable]) -> dict[Hashable, list[Any]]:
    groups: dict[Hashable, list[Any]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def _some(parts: list[str]) -> str:
    more = len(parts) - _N_SHOWN
    return ", ".join(parts[:_N_SHOWN]) + f" and {more:,} more" * (more > 0)
