"""What the automatic search tries: changes to the best recipe so far, the most promising first."""

from collections.abc import Callable, Iterator
from typing import Any

from termsieve.classifiers.shares import parse_shares, spell_shares
from termsieve.options import AutoOptions, Recipe

Change = dict[str, Any]

ALL_FEATURES = "words+chars+bigrams+lead"
SCORERS = ("chi", "ig", "ichi", "chmi", "dfs")
_NBSVM_CLASSES = 30  # it fits each class alone, and tiny classes give it nothing to go by

# To give the first of these is to give the second, without which it would mean something else.
_IMPLIES = {
    **dict.fromkeys(("combine", "rho", "alpha", "m", "scorer_params"), ("scorer",)),
    **dict.fromkeys(("threshold", "share"), ("scorer", "k")),
    **dict.fromkeys(("blend", "C", "represent"), ("classifier",)),
    **dict.fromkeys(("tf", "idf"), ("weight",)),
}


def fixed_options(recipe: Recipe, options: AutoOptions) -> set[str]:
    """Those that are named as fixed or are not at their defaults, and what they imply."""
    given = {*recipe.changed(), *options.fixed_names}
    return given.union(*(_IMPLIES.get(name, ()) for name in given))


class Moves:
    """Each change is worked out when its turn comes, from `best` as it then is."""

    def __init__(self, best: Recipe, n_classes: int, n_terms: Callable[[str], int]) -> None:
        self.best, self._n_classes, self._n_terms = best, n_classes, n_terms

    def __iter__(self) -> Iterator[Change]:
        if self._n_classes <= _NBSVM_CLASSES and self.best.classifier == "blend":
            yield {"blend": "nbsvm:1+complement-nb:0.1"}
        yield {"C": 0.4}
        yield {"weight": "tfidf"}
        yield {"C": 0.15 if self.best.C < 1 else 2.5}
        yield from self._more_of("complement-nb")
        yield from self._more_of("rocchio")
        if self._cuts:
            yield {"k": "all"}
        yield {"features": ALL_FEATURES}
        yield {"tf": "binary"}
        yield {"k": max(1, min(20_000, self._n_terms(self.best.features) // 4))}
        for scorer in SCORERS:
            if self._cuts:
                yield {"scorer": scorer}
        yield {"mix": True}
        yield from ({"weight": weight} for weight in ("tf-rf", "bm25", "tf-igm"))
        yield from ({"classifier": name} for name in ("svm", "complement-nb"))
        yield {"class_weight": "none"}
        yield from ({"features": features} for features in ("words+lead", "chars+lead"))

    @property
    def _cuts(self) -> bool:
        """Whether the scorer matters."""
        k = self.best.k
        return k != "all" if isinstance(k, str) else k < self._n_terms(self.best.features)

    def _more_of(self, member: str) -> Iterator[Change]:
        """The blend with a larger share for this member."""
        if self.best.classifier == "blend":
            shares = parse_shares(self.best.blend)
            yield {"blend": spell_shares(shares | {member: shares.get(member, 0) + 0.3})}
