"""The options name the methods, and the stages have them."""

from termsieve.core import options
from termsieve.features import scorers, weights


def test_every_method_has_a_name_and_every_name_a_method():
    assert (*scorers.FORMULAS, scorers.TF_XGB) == options.SCORERS
    assert (*weights.FACTORS, weights.TF_IGM) == options.WEIGHTS
    assert tuple(weights.IDFS) == options.IDFS
