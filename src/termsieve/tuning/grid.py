"""The configurations of a sweep. Every field of `Recipe` is an axis, typed or in a TOML file."""

import math
import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import Field, dataclass
from decimal import Decimal
from itertools import product
from pathlib import Path
from typing import Any

from termsieve.core.errors import TermsieveError, require_known
from termsieve.core.options import (
    DF,
    FIXED,
    NUMBER,
    SCORERS,
    SPECS,
    Limit,
    Options,
    Recipe,
    flag_of,
    number_or_text,
)
from termsieve.model.recipes import is_unused

MAX_CONFIGURATIONS = 100_000


def read_toml(path: str | os.PathLike[str]) -> dict[str, Any]:
    try:
        options = tomllib.loads(Path(path).read_text("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise TermsieveError(f"{path} is not TOML in UTF-8: {error}. Correct it.") from error
    return {name.replace("-", "_"): value for name, value in options.items()}


def values_of(name: str, given: Any) -> list[Any]:
    """The values in `given`, which is one, text such as `1:9:2,all`, or a list of either."""
    spec = SPECS[name]
    if name == "scorer_params":
        return _parameter_sets(given)
    if name == "strip" and _is_list(given):  # several patterns, which all apply
        return [tuple(given) or None]
    if name in FIXED and _is_list(given):
        raise TermsieveError(f"{flag_of(name)} is the same for a whole sweep. Give one value.")
    numeric = isinstance(spec.metadata["allowed"], Limit)
    if name in FIXED:
        return [number_or_text(given) if numeric and isinstance(given, str) else given]
    values = _expand(given, numeric=numeric)
    if not values:
        raise TermsieveError(f"{flag_of(name)} has no value. Give one, or leave it out.")
    return [_typed(spec, value) for value in values]


def _is_list(given: Any) -> bool:
    return isinstance(given, list | tuple | range) or getattr(given, "ndim", 0) > 0


def _expand(given: Any, *, numeric: bool) -> list[Any]:
    values: list[Any] = []
    for item in given if _is_list(given) else [given]:
        if not isinstance(item, str) or (not numeric and os.path.isfile(item)):  # noqa: PTH113
            values.append(item.item() if hasattr(item, "item") else item)
            continue
        for part in filter(None, map(str.strip, item.split(","))):
            values += _numbers(part) if numeric else [part]
    return values


def _numbers(text: str) -> list[Any]:
    """One value, or those of START:STOP:STEP with both ends included."""
    parts = text.split("-" if re.fullmatch(r"\d+-\d+", text) else ":")
    if not all(NUMBER.allows(number_or_text(part)) for part in parts) or len(parts) == 1:
        return [number_or_text(text)]
    start, stop, step = map(Decimal, parts) if len(parts) == 3 else [Decimal(0)] * 3
    if step <= 0 or not 0 <= (stop - start) / step < MAX_CONFIGURATIONS:
        raise TermsieveError(
            f"{text} is no range. Write START:STOP:STEP, rising in fewer than "
            f"{MAX_CONFIGURATIONS:,} steps, as in 100:1500:100."
        )
    return [number_or_text(str(start + i * step)) for i in range(int((stop - start) / step) + 1)]


def _typed(spec: Field, value: Any) -> Any:
    """Equal settings get one spelling, so that `--C 1` finds the cells of C = 1.0."""
    if isinstance(spec.default, bool) and value not in (True, False):
        raise TermsieveError(f"{flag_of(spec.name)} must be true or false, not {value!r}.")
    if spec.default is None and value == "none":
        return None
    if spec.name == "class_weight" and value is None:
        return "none"
    is_real = "float" in str(spec.type) and spec.metadata["allowed"] is not DF
    return float(value) if is_real and NUMBER.allows(value) else value


def _parameter_sets(given: Any) -> list[dict[str, Any] | None]:
    if not given:
        return [None]
    if not isinstance(given, Mapping):
        raise TermsieveError(f"scorer_params maps names to values, and {given!r} does not.")
    axes = [_expand(values, numeric=True) for values in given.values()]
    return [dict(zip(given, values, strict=True)) for values in product(*axes)]


DEFAULT_AXES = {"scorer": "chi,ig,chmi,tf-chi,ichi", "k": "100,300,1000,3000,10000,all"}
_ALWAYS_SHOWN = ("scorer", "k", "weight", "classifier", "features")


@dataclass(frozen=True)
class Grid:
    recipes: list[Recipe]
    shown: list[str]  # the options that name a configuration
    baselines: list[int | None]  # for each recipe, the one that it is compared with

    @classmethod
    def of(cls, options: dict[str, Any], baseline: str | None = None) -> "Grid":
        """All combinations. With nothing to compare, that is the usual scorers at several k."""
        axes = {name: values_of(name, options[name]) for name in SPECS if name in options}
        size = math.prod(map(len, axes.values()))
        if size == 1 and not axes.keys() & DEFAULT_AXES.keys():
            return cls.of(options | DEFAULT_AXES, baseline)
        if size > MAX_CONFIGURATIONS:
            raise TermsieveError(
                f"The grid has {size:,} configurations, and the limit is {MAX_CONFIGURATIONS:,}. "
                "Give fewer values."
            )
        swap = _baseline_option(baseline)
        found: dict[tuple[str, ...], Recipe] = {}
        partners: dict[tuple[str, ...], tuple[str, ...]] = {}
        for values in product(*axes.values()):
            chosen = dict(zip(axes, values, strict=True))
            pair = [_recipe(chosen), *([_recipe(chosen | swap)] if swap else [])]
            keys = [key_of(recipe) for recipe in pair]
            found |= dict(zip(keys, pair, strict=True))
            if keys[0] != keys[-1]:
                partners.setdefault(keys[0], keys[-1])
        place = {key: i for i, key in enumerate(found)}
        varied = [name for i, name in enumerate(SPECS) if len({key[i] for key in found}) > 1]
        return cls(
            list(found.values()),
            list(dict.fromkeys([*_ALWAYS_SHOWN, *varied])),
            [place[partners[key]] if key in partners else None for key in found],
        )

    def settings(self, recipe: Recipe) -> dict[str, Any]:
        """The options that name this recipe, with None for those that it ignores."""
        return {
            name: None if is_unused(recipe, name) else plain(getattr(recipe, name))
            for name in self.shown
        }


def keeps_every_term(recipe: Recipe) -> bool:
    """A scorer of the user's own may skip terms, which are then left out."""
    uncut = recipe.k in ("all", "100%") and recipe.threshold is None and recipe.share is None
    return uncut and recipe.scorer in SCORERS


def key_of(recipe: Recipe, names: Iterable[str] = SPECS) -> tuple[str, ...]:
    """Equal for recipes that agree in these options. A min_df of 1 is not one of 1.0."""
    return tuple(repr(getattr(recipe, name)) for name in names)


def plain(value: Any) -> Any:
    """An option's value as JSON and tables can hold it."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, dict):
        return " ".join(f"{name}={item}" for name, item in value.items())
    if isinstance(value, list | tuple | set | frozenset):
        return f"{len(value)} entries"
    return str(value) if isinstance(value, Path) else getattr(value, "__name__", repr(value))


def _recipe(chosen: dict[str, Any]) -> Recipe:
    """A wrong value is refused now. Values that only clash make a cell that fails later."""
    recipe = Recipe(**chosen)
    Options.check(recipe)
    return Recipe(**{name: value for name, value in chosen.items() if not is_unused(recipe, name)})


def _baseline_option(baseline: str | None) -> dict[str, Any]:
    if baseline is None:
        return {}
    name, _, value = str(baseline).rpartition("=")
    name = name.replace("-", "_") or "scorer"
    require_known([name], [name for name in SPECS if name not in FIXED])
    if len(values := values_of(name, {"true": True, "false": False}.get(value, value))) > 1:
        raise TermsieveError(f"--baseline takes one value, not {value!r}.")
    return {name: values[0]}
