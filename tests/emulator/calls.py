"""A record of what is asked of the stand-ins, to be held against the real libraries."""

from collections.abc import Callable
from functools import wraps
from inspect import isfunction
from typing import NamedTuple


class Use(NamedTuple):
    path: str  # as in "cuml.svm.SVC.fit"
    n_positional: int | None = None  # None for an attribute that is read; `self` counts
    keywords: tuple[tuple[str, str | None], ...] = ()  # each with its value, if that is a string


uses: set[Use] = set()


def record_call(path: str, args: tuple, kwargs: dict) -> None:
    keywords = ((name, value if isinstance(value, str) else None) for name, value in kwargs.items())
    uses.add(Use(path, len(args), tuple(keywords)))


def recorded(home: str) -> Callable:
    """Record the uses of a function or class that the real library has in the module `home`."""

    def decorate(thing):
        path = f"{home}.{thing.__name__}"
        if isfunction(thing):
            return _recording(path, thing)
        for name, member in list(vars(thing).items()):
            if isinstance(member, property):
                setattr(thing, name, _reading(f"{path}.{name}", member))
            elif isfunction(member) and (name == "__init__" or not name.startswith("_")):
                setattr(thing, name, _recording(f"{path}.{name}", member))
        thing.__module__ = home
        return thing

    return decorate


def _recording(path: str, function: Callable) -> Callable:
    @wraps(function)
    def call(*args, **kwargs):
        record_call(path, args, kwargs)
        return function(*args, **kwargs)

    return call


def _reading(path: str, attribute: property) -> property:
    def read(self):
        uses.add(Use(path))
        return attribute.fget(self)

    return property(read, attribute.fset)
