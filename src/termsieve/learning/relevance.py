"""Which options of a recipe have no effect, given its others."""

import logging
from collections.abc import Callable

from termsieve.options import Recipe, flag_of

# Where an option has no effect. One that is not listed counts everywhere, which is always safe.
_IGNORED: dict[str, Callable[[Recipe], bool]] = {
    "rho": lambda r: r.scorer != "chmi",
    "alpha": lambda r: r.scorer != "ichi",
    "m": lambda r: r.scorer != "tf-xgb",
    "scorer_params": lambda r: isinstance(r.scorer, str) and ":" not in r.scorer,
    "tf": lambda r: r.weight in ("binary", "bm25"),
    "idf": lambda r: r.weight != "tfidf",
    "dimensions": lambda r: r.represent == "sparse",
    "vectors": lambda r: r.represent != "word2vec",
}
# Which of their parameters the classifiers read. One that is not listed may read them all.
_READS: dict[str, set[str]] = {
    **{name: {"C"} for name in ("svm", "logreg", "llsf")},
    **{name: {"smoothing"} for name in ("nb", "bernoulli-nb", "complement-nb")},
    **{name: set() for name in ("rocchio", "xgboost", "tree", "mlp")},
    "svc": {"C", "kernel"},
    "knn": {"neighbours"},
    "blend": {"blend", "C", "smoothing"},
}
_PARAMETERS = set().union(*_READS.values())


def ignores(recipe: Recipe, name: str) -> bool:
    if name in _PARAMETERS:
        return name not in _READS.get(recipe.classifier, _PARAMETERS)
    return name in _IGNORED and _IGNORED[name](recipe)


def warn_of_ignored(recipe: Recipe) -> None:
    # A built-in scorer either reads its `scorer_params` or refuses them.
    given = [name for name in recipe.changed() if name != "scorer_params"]
    if idle := [flag_of(name) for name in given if ignores(recipe, name)]:
        logging.getLogger("termsieve").warning(
            "No effect with this scorer, weight, classifier and representation: %s.",
            ", ".join(idle),
        )
