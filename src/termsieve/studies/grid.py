"""The configurations of a sweep. Every field of `Recipe` is an axis."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from termsieve.errors import TermsieveError, require_known
from termsieve.learning.relevance import ignores
from termsieve.options import SCORERS, Options, Recipe
from termsieve.studies.axes import FIXED, MAX_CONFIGURATIONS, SPECS, values_of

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
            name: None if ignores(recipe, name) else plain(getattr(recipe, name))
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
    return Recipe(**{name: value for name, value in chosen.items() if not ignores(recipe, name)})


def _baseline_option(baseline: str | None) -> dict[str, Any]:
    if baseline is None:
        return {}
    name, _, value = str(baseline).rpartition("=")
    name = name.replace("-", "_") or "scorer"
    require_known([name], [name for name in SPECS if name not in FIXED])
    if len(values := values_of(name, {"true": True, "false": False}.get(value, value))) > 1:
        raise TermsieveError(f"--baseline takes one value, not {value!r}.")
    return {name: values[0]}
