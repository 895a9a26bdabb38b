"""The table of classifiers. A family's module is imported only when it is used.

Roughly how much memory a classifier takes to train, in bytes that cannot be mapped from disk.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from termsieve.core.errors import TermsieveError, require_choice
from termsieve.core.matrices import offsets_of
from termsieve.core.options import ClassifierOptions, parse_shares


@dataclass(frozen=True)
class Method:
    fit: str  # "module.function" in this package: (Problem) -> Classifier
    library: str | None = None  # what trains it, if not our own loops and kernels
    needs_counts: bool = False  # it takes weights as evidence of terms, so they cannot be dense
    with_cuml: str | None = None  # what does the work instead, on a GPU that has cuML


_BAYES = "cuML, or CUDA kernels if weights differ by class or are negative"
_LOGREG = "cuML, or scikit-learn if over two classes differ in weight"

CLASSIFIERS = {
    "blend": Method("blend.fit"),
    "svm": Method("svm.fit"),
    "nbsvm": Method("svm.fit_nbsvm", needs_counts=True),
    "nb": Method("bayes.fit_multinomial", needs_counts=True, with_cuml=_BAYES),
    "bernoulli-nb": Method("bayes.fit_bernoulli", needs_counts=True, with_cuml=_BAYES),
    "complement-nb": Method("bayes.fit_complement", needs_counts=True, with_cuml=_BAYES),
    "knn": Method("knn.fit", with_cuml="cuML"),
    "rocchio": Method("bayes.fit_rocchio"),
    "svc": Method("svc.fit", "scikit-learn", with_cuml="cuML"),
    "logreg": Method("regression.fit_logreg", "scikit-learn", with_cuml=_LOGREG),
    "llsf": Method("regression.fit_llsf", "scikit-learn"),
    "xgboost": Method("trees.fit_boosted", "XGBoost"),
    "tree": Method("trees.fit_single", "scikit-learn"),
    "mlp": Method("mlp.fit", "scikit-learn"),
}
# How a fitted classifier is stored: the name in a model file, and "module.Class" in this package.
FORMS = {
    "linear": "base.Linear",
    "neighbours": "knn.Neighbours",
    "kernel": "svc.KernelMachine",
    "trees": "trees.Forest",
    "network": "mlp.Network",
}


def check_combination(options: ClassifierOptions) -> None:
    classifier, representation = options.classifier, options.represent
    for member in parse_shares(options.blend):
        require_choice(
            "member of --blend",
            member,
            ("svm", "nbsvm", "nb", "complement-nb", "rocchio", "logreg", "llsf"),
        )
    if representation != "sparse" and CLASSIFIERS[classifier].needs_counts:
        raise TermsieveError(
            f"{classifier} takes weights as evidence of terms, and {representation} vectors are "
            "dense and can be negative. Use another classifier, such as svm, or --represent sparse."
        )


# For each:
_WEIGHT = {"logreg": 280, "nbsvm": 8, "rocchio": 4, "llsf": 4}  # class and term
_WEIGHT |= {"svm": 4, "nb": 4, "complement-nb": 4, "bernoulli-nb": 4}
_TERM = {"mlp": 3200}  # term
_SCORE = {"logreg": 24, "xgboost": 20, "tree": 8}  # text and class, which these libraries hold
_ENTRY = 40  # non-zero, of which a library makes copies and knn an index
_BIN, _MOST_BINS = (
    1300,
    32,
)  # distinct value of a term, in XGBoost's histograms for a level of nodes

_KERNEL_CACHE = 200 << 20  # LIBSVM's
_XGBOOST = 100 << 20  # the library itself


class Need(NamedTuple):
    fixed: int
    by_term: int
    by_entry: int
    by_bin: int = 0

    def total(self, n_terms: int, n_entries: int) -> int:
        """At most, however the entries fall among the terms."""
        n_bins = min(_MOST_BINS * n_terms, n_entries)
        return (
            self.fixed + self.by_term * n_terms + self.by_entry * n_entries + self.by_bin * n_bins
        )

    def running(self, doc_freq: np.ndarray) -> np.ndarray:
        """For none of the terms with these document frequencies, for the first, and so on."""
        by_bins = self.by_bin * np.minimum(doc_freq, _MOST_BINS)
        return self.fixed + offsets_of(self.by_term + self.by_entry * doc_freq + by_bins)


def need_of(options: ClassifierOptions, n_docs: int, n_classes: int, *, on_host: bool) -> Need:
    """With one thread."""
    blends, n_outputs = options.classifier == "blend", n_classes if n_classes > 2 else 1
    needs = [
        Need(
            n_docs * n_outputs * _SCORE.get(name, 0),
            n_outputs * (_WEIGHT.get(name, 0) + 4 * blends) + _TERM.get(name, 0),
            _ENTRY * (on_host and bool(CLASSIFIERS[name].library or name == "knn")),
        )
        for name in (parse_shares(options.blend) if blends else [options.classifier])
    ]
    fixed, by_term, by_entry, _ = map(max, zip(*needs, strict=True))
    thread = need_of_thread(options, n_docs) if on_host else Need(0, 0, 0)
    boosts = on_host and options.classifier == "xgboost"
    fixed += thread.fixed + boosts * _XGBOOST
    return Need(fixed, by_term + thread.by_term, by_entry, boosts * _BIN)


def need_of_thread(options: ClassifierOptions, n_docs: int) -> Need:
    """What each further thread adds: it works on classes of its own."""
    if options.classifier == "svc":
        return Need(min(4 * n_docs**2, _KERNEL_CACHE), 0, _ENTRY // 2)
    return Need(16 * n_docs, 80, 0)
