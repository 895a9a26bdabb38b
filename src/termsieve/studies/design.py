"""The options of a sweep that are not a recipe's."""

from dataclasses import dataclass
from typing import Any, Self

from termsieve.errors import TermsieveError
from termsieve.options import COUNT, SHARE, Limit, Options, option

METRICS = ("macro_f1", "accuracy", "micro_f1", "macro_precision", "macro_recall")

_FOLDS = Limit("a whole number, 2 or more", lambda x: COUNT.allows(x) and x > 1)
_PART = Limit("a share between 0 and 1, such as 0.3", lambda x: SHARE.allows(x) and 0 < x < 1)


@dataclass(kw_only=True, eq=False, repr=False)
class SplitOptions(Options):
    split_column: str | None = option(
        None, "A column that marks each row train or test. Test rows are not trained on."
    )


@dataclass(kw_only=True, eq=False, repr=False)
class Design(SplitOptions):
    """How the data is split, and how configurations are compared."""

    folds: int = option(5, "The number of stratified folds.", _FOLDS)
    holdout: float | None = option(None, "Hold out this share at random instead of folds.", _PART)
    repeats: int | None = option(None, "Split so many times: once, or 5 with --holdout.", COUNT)
    test: Any = option(None, "A test set. It is scored, and has no say in the choice.")
    group_column: str | None = option(None, "Rows that share a value here stay in one fold.")
    metric: str = option("macro_f1", "What the best is best at.", METRICS)
    baseline: str | None = option(None, "Compare with this scorer, or with OPTION=VALUE.")

    def check(self) -> Self:
        if self.test is not None and self.split_column:
            raise TermsieveError("--test and --split-column both name a test set. Leave out one.")
        return super().check()
