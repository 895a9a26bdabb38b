"""The signatures and docstrings of the public functions and estimators, made from the options.

`help` reads what these decorators make. Editors and mypy read `__init__.pyi`, which `make format`
writes from the same signatures.
"""

import inspect
import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import Field, fields
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin

from termsieve.core.options import Options

_PLACE = re.compile(r"^( *)\*\*options\n", re.MULTILINE)


def takes[Public: Callable[..., Any]](
    *kinds: type[Options], axes: Collection[str] = ()
) -> Callable[[Public], Public]:
    """Show these options in place of `**options`, in a signature and in its docstring.

    An estimator's own fields are its options. The `axes` of a sweep take several values.
    """

    def decorate(public: Any) -> Any:
        specs = {spec.name: spec for kind in kinds or [public] for spec in fields(kind)}
        hints = {n: _several(s.type) if n in axes else s.type for n, s in specs.items()}
        lines = [line for name, spec in specs.items() for line in _describe(spec, hints[name])]
        if public.__doc__:  # python -OO drops it
            public.__doc__ = _PLACE.sub(
                lambda place: "".join(f"{place[1]}{line}\n" for line in lines), public.__doc__
            )
        if inspect.isfunction(public):
            written = inspect.signature(public)
            own = [one for one in written.parameters.values() if one.kind != one.VAR_KEYWORD]
            added = [
                inspect.Parameter(
                    name, inspect.Parameter.KEYWORD_ONLY, default=s.default, annotation=hints[name]
                )
                for name, s in specs.items()
                if name not in written.parameters
            ]
            public.__signature__ = written.replace(parameters=own + added)  # type: ignore[attr-defined]
        return public

    return decorate


def _several(hint: Any) -> Any:
    """The type of one value, a list of them, or text such as "1:9:2,all"."""
    return hint | Iterable[hint] if hint is bool else hint | str | Iterable[hint | str]


def _describe(spec: Field, hint: Any) -> list[str]:
    kinds = " or ".join(dict.fromkeys(map(_plain_name, members(hint))))
    lines = [f"{spec.name} : {kinds}, default={spec.default!r}", f"    {spec.metadata['help']}"]
    if isinstance(choices := spec.metadata["allowed"], tuple):
        lines.append(f"    One of: {', '.join(choices)}.")
    return lines


def members(hint: Any) -> tuple[Any, ...]:
    """The types that a union joins, or else the type itself."""
    return get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)


def _plain_name(hint: Any) -> str:
    if isinstance(hint, str):
        return hint.replace("|", "or")
    name = "None" if hint is NoneType else hint.__name__
    plain = {"Literal": "str", "PathLike": "path", "Mapping": "dict", "Callable": "callable"}
    return "list" if name in ("Iterable", "Sequence") else plain.get(name, name)
