"""The table of classifiers. A family's module is imported only when it is used."""

from dataclasses import dataclass

from termsieve.errors import TermsieveError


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
    "nbsvm": Method("nbsvm.fit", needs_counts=True),
    "nb": Method("bayes.fit_multinomial", needs_counts=True, with_cuml=_BAYES),
    "bernoulli-nb": Method("bayes.fit_bernoulli", needs_counts=True, with_cuml=_BAYES),
    "complement-nb": Method("bayes.fit_complement", needs_counts=True, with_cuml=_BAYES),
    "knn": Method("knn.fit", with_cuml="cuML"),
    "rocchio": Method("rocchio.fit"),
    "svc": Method("svc.fit", "scikit-learn", with_cuml="cuML"),
    "logreg": Method("logreg.fit", "scikit-learn", with_cuml=_LOGREG),
    "llsf": Method("llsf.fit", "scikit-learn"),
    "xgboost": Method("trees.fit_boosted", "XGBoost"),
    "tree": Method("trees.fit_single", "scikit-learn"),
    "mlp": Method("mlp.fit", "scikit-learn"),
}
# How a fitted classifier is stored: the name in a model file, and "module.Class" in this package.
FORMS = {
    "linear": "linear.Linear",
    "neighbours": "knn.Neighbours",
    "kernel": "svc.KernelMachine",
    "trees": "trees.Forest",
    "network": "mlp.Network",
}

KERNELS = ("linear", "rbf", "poly")
REPRESENTATIONS = ("sparse", "lsa", "word2vec")


def check_combination(classifier: str, representation: str) -> None:
    if representation != "sparse" and CLASSIFIERS[classifier].needs_counts:
        raise TermsieveError(
            f"{classifier} takes weights as evidence of terms, and {representation} vectors are "
            "dense and can be negative. Use another classifier, such as svm, or --represent sparse."
        )
