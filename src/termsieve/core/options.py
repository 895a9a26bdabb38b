"""How a blend is written: its members with their shares, as in `svm:1+rocchio:0.1`.

Every setting of the pipeline, once: its name, default, help and limits.

The command line's options and the estimators' parameters are both made from these classes. They
check nothing when they are built, as scikit-learn requires; `check` does that.

The options of a sweep that are not a recipe's.
"""

import math
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, ClassVar, Literal, Self, get_args

from termsieve.core.errors import TermsieveError, require_choice, require_known

_PART = re.compile(r"([a-z-]+):(\d{1,6}(?:\.\d+)?)")


def parse_shares(text: object) -> dict[str, float]:
    """Each member's share. It is empty unless all are above 0, and each is named once."""
    parts = [_PART.fullmatch(part) for part in str(text).split("+")]
    shares = {part[1]: float(part[2]) for part in parts if part and float(part[2]) > 0}
    return shares if len(shares) == len(parts) else {}


def spell_shares(shares: dict[str, float]) -> str:
    return "+".join(f"{name}:{share:g}" for name, share in shares.items())


# The methods by name. Each stage has a table of its own with the same names.
ScorerName = Literal[
    "df", "tfidf", "chi", "mi", "ig", "chmi", "tf-chi", "ichi", "ic", "ic-as-worded", "bns", "odds",
    "gss", "ngl", "dfs", "gini", "ece", "tf-xgb",
]  # fmt: skip
WeightName = Literal[
    "binary", "tf", "tfidf", "tfidf-lr", "tf-chi", "tf-cv", "tf-ic", "tf-ig", "tf-gr", "tf-rf",
    "tf-icf", "bm25", "tf-igm",
]  # fmt: skip
ClassifierName = Literal[
    "blend", "svm", "nbsvm", "nb", "bernoulli-nb", "complement-nb", "knn", "rocchio", "svc",
    "logreg", "llsf", "xgboost", "tree", "mlp",
]  # fmt: skip
SCORERS, WEIGHTS, CLASSIFIERS = map(get_args, (ScorerName, WeightName, ClassifierName))
DEVICES = ("auto", "cpu", "gpu")
KERNELS = ("linear", "rbf", "poly")
REPRESENTATIONS = ("sparse", "lsa", "word2vec")
COMBINATIONS = ("max", "sum", "weighted", "round-robin")
IDFS = ("smooth", "plus-one", "plain")
LOCAL_FACTORS = ("log", "count", "binary")
NORMS = ("l2", "none")


@dataclass(frozen=True)
class Limit:
    wanted: str
    allows: Callable[[Any], bool]

    def require(self, name: str, value: Any) -> None:
        if not self.allows(value):
            raise TermsieveError(f"{name} must be {self.wanted}, not {value!r}.")


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def _is_whole(value: Any, least: int) -> bool:
    return _is_number(value) and isinstance(value, Integral) and least <= int(value) < 2**31


def _is_k(value: Any) -> bool:
    if isinstance(value, str) and re.fullmatch(r"\d+(\.\d+)?%", value):
        return 0 < float(value[:-1]) <= 100
    return _is_whole(value, 1) or (isinstance(value, str) and value == "all")


def parse_size(size: Any) -> int | None:
    """The bytes in a number, or in text such as 1.5GB, 800M or 2GiB."""
    if not (found := re.fullmatch(r"(\d+(?:\.\d+)?) ?(?:([kmgt])(i?))?b?", str(size).lower())):
        return None
    return int(float(found[1]) * (1024 if found[3] else 1000) ** " kmgt".index(found[2] or " "))


LEAST_MEMORY = 500_000_000  # the libraries and jieba's tables take nearly half of this

_YES_NO = ("yes", "no")

NUMBER = Limit("a number", _is_number)
POSITIVE = Limit("a number above 0", lambda x: _is_number(x) and x > 0)
SHARE = Limit("a number from 0 to 1", lambda x: _is_number(x) and 0 <= x <= 1)
COUNT = Limit("a whole number, 1 or more", lambda x: _is_whole(x, 1))
SEED = Limit("a whole number from 0 to 2147483647", lambda x: _is_whole(x, 0))
K = Limit("a whole number, a percentage such as 10%, or all", _is_k)
BLEND = Limit("shares such as svm:1+nb:0.2", lambda x: bool(parse_shares(x)))
SIZE = Limit("a size of 500MB or more, such as 2GB", lambda x: (parse_size(x) or 0) >= LEAST_MEMORY)
DF = Limit("a number of texts, or a share such as 0.5", lambda x: SEED.allows(x) or SHARE.allows(x))


def number_or_text(text: str) -> int | float | str:
    """A value as typed on a command line."""
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return text


def option(default: Any, help: str, allowed: Limit | Collection[str] | None = None) -> Any:
    return field(default=default, metadata={"help": help, "allowed": allowed})


def redefault(owner: Any, name: str, default: Any) -> Any:
    """The option `name` of the class `owner`, with another default."""
    return field(default=default, metadata=owner.__dataclass_fields__[name].metadata)


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


@dataclass(kw_only=True, eq=False, repr=False)
class Options:
    def check(self) -> Self:
        for spec in fields(self):
            value, allowed = getattr(self, spec.name), spec.metadata["allowed"]
            if allowed is None or (value is None and spec.default is None):
                continue
            if isinstance(allowed, Limit):
                allowed.require(flag_of(spec.name), value)
            else:
                require_choice(flag_of(spec.name), value, allowed)
        return self

    def changed(self) -> list[str]:
        """The options that are not at their defaults. A `min_df` of 1.0 is not one of 1."""
        return [s.name for s in fields(self) if repr(getattr(self, s.name)) != repr(s.default)]

    @classmethod
    def named(cls, given: dict[str, Any]) -> Self:
        """From a caller's keyword arguments."""
        require_known(given, [spec.name for spec in fields(cls)])
        return cls(**given)

    @classmethod
    def taken_from(cls, other: "Options") -> Self:
        """The options of this class that `other` has; the rest keep their defaults."""
        names = {spec.name for spec in fields(cls)} & {spec.name for spec in fields(other)}
        return cls(**{name: getattr(other, name) for name in names})


@dataclass(kw_only=True, eq=False, repr=False)
class DeviceOptions(Options):
    device: str = option("auto", "auto takes a GPU, if there is one, for large inputs.", DEVICES)


@dataclass(kw_only=True, eq=False, repr=False)
class RunOptions(DeviceOptions):
    seed: int = option(0, "Seed for everything random.", SEED)


@dataclass(kw_only=True, eq=False, repr=False)
class TextOptions(DeviceOptions):
    typed: ClassVar[frozenset[str]] = frozenset()  # those named on the command line

    features: str = option(
        "words", "words, chars (Han 1- and 2-grams), bigrams, lead (openings again); join with +."
    )
    segmented: bool = option(False, "The texts are already segmented: only split on white space.")
    stop_words: Any = option(None, "Words to drop: zh, en, zh+en, or a file with one a line.")
    user_dict: Any = option(None, "A dictionary in jieba's format.")
    emoji: bool = option(True, "Keep emoji as terms.")
    simplify: bool = option(False, "Fold Traditional Chinese to Simplified.")
    stem: bool = option(False, "Reduce English words to their stems.")
    join_lines: bool = option(False, "Mend text that was broken into lines of a fixed width.")
    strip: Any = option(None, "A regular expression for boilerplate to remove. Give it for each.")


@dataclass(kw_only=True, eq=False, repr=False)
class ScorerOptions(RunOptions):
    scorer: Any = option("chi", f"{', '.join(SCORERS)}, or your own as FILE.py:FUNCTION.")
    scorer_params: dict[str, Any] | None = option(None, "NAME=VALUE for your own scorer.")
    combine: str | None = option(
        None, "How classes combine, if not as the scorer says.", COMBINATIONS
    )
    rho: float = option(0.5, "chmi: the share of chi in the blend.", SHARE)
    alpha: float = option(0.8, "ichi: the weight of a positive association.", SHARE)
    m: int = option(10_000, "tf-xgb: how many terms, the best by tfidf, the trees see.", COUNT)


@dataclass(kw_only=True, eq=False, repr=False)
class SelectionOptions(ScorerOptions):
    k: int | str = option("all", "How many terms to keep: a number, a percentage or all.", K)
    threshold: float | None = option(None, "Keep only terms with at least this score.", NUMBER)
    share: float | None = option(
        None, "Keep the best terms that hold this share of all score.", SHARE
    )
    min_df: float = option(1, "First drop terms in fewer texts than this number or share.", DF)
    max_df: float = option(1.0, "First drop terms in more texts than this number or share.", DF)


@dataclass(kw_only=True, eq=False, repr=False)
class TermListOptions(SelectionOptions, TextOptions):
    per_class: int | None = option(None, "List so many terms for each class instead.", COUNT)


@dataclass(kw_only=True, eq=False, repr=False)
class WeightOptions(DeviceOptions):
    weight: str = option("tfidf", "The factor for each term.", WEIGHTS)
    tf: str = option("log", "The factor for a count; log is 1 + log count.", LOCAL_FACTORS)
    idf: str = option("smooth", "tfidf: log((N+1)/(df+1))+1, log(N/(df+1)) or log(N/df).", IDFS)
    norm: str = option("l2", "l2 scales each text's weights to unit length.", NORMS)


@dataclass(kw_only=True, eq=False, repr=False)
class ClassifierOptions(RunOptions):
    classifier: str = option("svm", "The classifier.", CLASSIFIERS)
    class_weight: str = option(
        "balanced", "balanced gives every class the same total weight.", ("balanced", "none")
    )
    blend: str = option("svm:1+complement-nb:0.2", "blend: its members and their shares.", BLEND)
    C: float = option(
        1.0, "The cost of an error, for SVMs and regressions; blend halves it.", POSITIVE
    )
    kernel: str = option("rbf", "svc: the kernel.", KERNELS)
    smoothing: float = option(1.0, "Naive Bayes: what is added to each count.", POSITIVE)
    neighbours: int = option(7, "knn: how many neighbours vote.", COUNT)
    represent: str = option("sparse", "What the classifier sees.", REPRESENTATIONS)
    dimensions: int = option(100, "lsa, word2vec: the size of a text's vector.", COUNT)
    vectors: Any = option(None, "word2vec: a file of vectors, instead of training them.")
    calibrate: bool = option(False, "Fit probabilities, on out-of-fold scores.")


@dataclass(kw_only=True, eq=False, repr=False)
class Recipe(ClassifierOptions, WeightOptions, SelectionOptions, TextOptions):
    """All that turns a labelled corpus into a model.

    A single stage has the textbook's defaults. These are the ones that classify best together;
    docs/defaults.md has the evidence.
    """

    features: str = redefault(TextOptions, "features", "words+chars+lead")
    scorer: Any = redefault(ScorerOptions, "scorer", "tf-chi")  # noqa: RUF009
    k: int | str = redefault(SelectionOptions, "k", 80_000)
    weight: str = redefault(WeightOptions, "weight", "tfidf-lr")
    classifier: str = redefault(ClassifierOptions, "classifier", "blend")


@dataclass(kw_only=True, eq=False, repr=False)
class EncodeOptions(TextOptions):
    features: str = redefault(TextOptions, "features", Recipe.features)


@dataclass(kw_only=True, eq=False, repr=False)
class ReadingOptions(Options):
    """How files are read."""

    text_column: Any = option(None, "The column of texts, or several to join, as in title,body.")
    label_column: str | None = option(None, "The column of labels, if it has an unusual name.")
    label_separator: str | None = option(
        None, "What parts the labels in a cell; none takes a cell such as a|b for one label."
    )
    encoding: str | None = option(None, "The encoding of DATA, if it should not be detected.")
    sheet: str | None = option(None, "The sheet to read, if a workbook has several.")
    input_format: str | None = option(None, "Read DATA as if it had this suffix, such as csv.")
    delimiter: str | None = option(None, "What stands between cells, such as '|', _!_ or tab.")
    header: Any = option(None, "Whether the first row is a header, if it is misjudged.", _YES_NO)
    quotes: Any = option(None, "Whether quotes enclose cells, if that is misjudged.", _YES_NO)


@dataclass(kw_only=True, eq=False, repr=False)
class Resources(Options):
    """What a run may use. No result depends on it."""

    memory: Any = option(
        None, "The most memory to use, as in 2GB. Default: 80% of what is free.", SIZE
    )
    workers: int | None = option(None, "Start so many Dask workers: one a GPU, if any.", COUNT)
    scheduler: str | None = option(None, "Join the Dask cluster at this address.")


@dataclass(kw_only=True, eq=False, repr=False)
class AutoOptions(Options):
    """How to search for a recipe. These are no part of one."""

    DEFAULT_TIME: ClassVar[int] = 60

    auto: bool = option(False, "Search for better options by cross-validation.")
    time: float | None = option(
        None, f"auto: seconds to spend; {DEFAULT_TIME} unless --trials is given.", POSITIVE
    )
    trials: int | None = option(None, "auto: recipes to try, for a repeatable run.", COUNT)
    fixed: str | None = option(None, "auto: options to leave at their defaults, as in k,C.")

    @property
    def fixed_names(self) -> list[str]:
        return [name.replace("-", "_") for name in re.findall(r"\w[\w-]*", str(self.fixed or ""))]

    def check(self) -> Self:
        super().check()
        for name in self.fixed_names:
            require_choice("option in --fixed", name, [spec.name for spec in fields(Recipe)])
        for name in ("time", "trials", "fixed"):
            if getattr(self, name) is not None and not self.auto:
                raise TermsieveError(f"--{name} is for the search. Add --auto, or leave it out.")
        return self


@dataclass(kw_only=True, eq=False, repr=False)
class TrainOptions(AutoOptions, Recipe):
    """All that `train` takes."""


METRICS = ("macro_f1", "accuracy", "micro_f1", "macro_precision", "macro_recall")

_FOLDS = Limit("a whole number, 2 or more", lambda x: COUNT.allows(x) and x > 1)
_FRACTION = Limit("a share between 0 and 1, such as 0.3", lambda x: SHARE.allows(x) and 0 < x < 1)


@dataclass(kw_only=True, eq=False, repr=False)
class RowWeightOptions(Options):
    row_weight_column: str | None = option(
        None, "A column with each row's weight in training. A weight of 0 leaves a row out."
    )


@dataclass(kw_only=True, eq=False, repr=False)
class SplitOptions(RowWeightOptions):
    split_column: str | None = option(
        None, "A column that marks each row train or test. Test rows are not trained on."
    )


@dataclass(kw_only=True, eq=False, repr=False)
class Design(SplitOptions):
    """How the data is split, and how configurations are compared."""

    folds: int = option(5, "The number of stratified folds.", _FOLDS)
    holdout: float | None = option(
        None, "Hold out this share at random instead of folds.", _FRACTION
    )
    repeats: int | None = option(None, "Split so many times: once, or 5 with --holdout.", COUNT)
    test: Any = option(None, "A test set. It is scored, and has no say in the choice.")
    group_column: str | None = option(None, "Rows that share a value here stay in one fold.")
    metric: str = option("macro_f1", "What the best is best at.", METRICS)
    baseline: str | None = option(None, "Compare with this scorer, or with OPTION=VALUE.")

    def check(self) -> Self:
        if self.test is not None and self.split_column:
            raise TermsieveError("--test and --split-column both name a test set. Leave out one.")
        return super().check()


FIXED = ("device", "seed", "segmented", "strip", "calibrate")  # the same for every cell


SPECS = {spec.name: spec for spec in fields(Recipe)}
