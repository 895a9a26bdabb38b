"""Whether one configuration is better than another, on the same splits.

Student's distribution is written out here, since importing SciPy's would slow every sweep.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

LEVEL = 0.05
TEST_NAME = "corrected resampled t-test"


class Difference(NamedTuple):
    mean: float
    error: float  # its standard error
    freedom: int
    p: float | None  # one split gives none, and no interval

    def interval(self, level: float) -> tuple[float | None, float | None]:
        """It holds 0 just when p is `level` or more."""
        if self.p is None:
            return None, None
        reach = _critical_t(self.freedom, level) * self.error
        return self.mean - reach, self.mean + reach


def corrected_t(differences: np.ndarray, held_per_trained: float) -> Difference:
    """Nadeau and Bengio's two-sided test, which allows for the overlap of the training sets."""
    n, mean = len(differences), float(differences.mean())
    if n < 2:
        return Difference(mean, math.inf, 0, None)
    error = math.sqrt((1 / n + held_per_trained) * differences.var(ddof=1))
    p = two_tails(mean / error, n - 1) if error else float(mean == 0)
    return Difference(mean, error, n - 1, p)


def holm(p_values: list[float]) -> list[float]:
    """Holm's step-down adjustment for making all these tests."""
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    scaled = np.array(p_values)[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return adjusted.tolist()


def holm_level(adjusted: list[float]) -> float:
    """The level where Holm's method stops: a p is below it just when, adjusted, it is below 5%."""
    return LEVEL / max(1, sum(p >= LEVEL for p in adjusted))


def shown_p(p: float) -> float:
    """To three decimals, which never carry it across the level."""
    return min(round(p, 3), LEVEL - 0.001) if p < LEVEL else round(p, 3)


def two_tails(t: float, freedom: int) -> float:
    """P(|T| > |t|), by the finite series for whole degrees of freedom."""
    angle, odd = math.atan(abs(t) / math.sqrt(freedom)), freedom % 2
    term, total = math.cos(angle) ** odd, 0.0
    for power in range(odd, freedom - 1, 2):
        total += term
        term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
    inside = math.sin(angle) * total
    return max(0.0, 1 - ((angle + inside) * 2 / math.pi if odd else inside))


@cache
def _critical_t(freedom: int, level: float) -> float:
    low, high = 0.0, math.pi / 2  # the arc tangent of t, which has no bound itself
    for _ in range(60):
        middle = (low + high) / 2
        is_below = two_tails(math.tan(middle), freedom) > level
        low, high = (middle, high) if is_below else (low, middle)
    return math.tan(high)
