"""Labels of any Python type: as text, and in the JSON of a model or an encoded corpus."""

import datetime as dt
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np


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
    "Interval": (lambda x: [to_json(x.left), to_json(x.right), x.closed, str(x)], _interval),
}
_HOMES = ("builtins", "datetime", "decimal", "pandas")  # of those types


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
