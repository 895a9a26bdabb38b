"""The options name the methods, and the stages have them."""

from termsieve import options
from termsieve.selection import factors, scorers


def test_every_method_has_a_name_and_every_name_a_method():
    assert (*scorers.FORMULAS, scorers.TF_XGB) == options.SCORERS
    assert (*factors.FACTORS, factors.TF_IGM) == options.WEIGHTS
    assert tuple(factors.IDFS) == options.IDFS
