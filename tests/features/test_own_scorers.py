"""Users' scorers: skips, infinities, and random formulas against one cell at a time."""

import operator
import random
from types import SimpleNamespace

import numpy as np
import pytest
from examples import TRAIN_LABELS, TRAIN_TEXTS, random_counts
from numpy.testing import assert_allclose
from scipy.stats import norm

import termsieve
from termsieve import TermSelector, TermsieveError, score_terms
from termsieve.core.options import COMBINATIONS

COUNTS, LABELS = random_counts(24, 14, 3, seed=4, length=8)
DENSE = COUNTS.toarray()


def frequent(t, xp):
    """Never above 0, so a skipped term that scored 0 would lead."""
    return xp.where(t.A >= 6, xp.log(t.A / (t.df + 1)), xp.skip)


def frequent_words():
    vectorizer = termsieve.TextVectorizer(features="words", device="cpu")
    present, labels = vectorizer.fit_transform(TRAIN_TEXTS).toarray() > 0, np.array(TRAIN_LABELS)
    most = np.max([present[labels == name].sum(axis=0) for name in set(labels)], axis=0)
    return set(vectorizer.get_feature_names_out()[most >= 6])


@pytest.mark.parametrize("combine", COMBINATIONS)
def test_a_term_that_every_class_skips_is_never_kept(device, combine):
    expected = frequent_words()
    options = {"scorer": frequent, "combine": combine, "features": "words", "device": device.name}

    def selected(k):
        table = termsieve.select_terms(TRAIN_TEXTS, TRAIN_LABELS, k=k, **options)
        return table["term"].to_pylist()

    assert set(everything := selected("all")) == expected
    assert selected(3) == everything[:3]
    options["classifier"] = "rocchio"
    model = termsieve.train(TRAIN_TEXTS, TRAIN_LABELS, k=1000, **options)
    assert set(model.terms.names()) == expected


@pytest.mark.parametrize("combine", COMBINATIONS)
def test_a_sweep_keeps_no_skipped_term(combine):
    def common(t, xp):
        return xp.where(t.df >= 4, -t.df, xp.skip)

    def macro_f1(**options):
        fixed = {"features": "words", "classifier": "nb", "k": 1000, "folds": 3, "combine": combine}
        found = termsieve.sweep(TRAIN_TEXTS, TRAIN_LABELS, **fixed, **options)
        return found.results["macro_f1"].to_pylist()

    assert macro_f1(scorer=common) == macro_f1(scorer="df", min_df=4) != macro_f1(scorer="df")


def test_a_scorer_that_skips_shares_no_cell_with_one_that_keeps_every_term():
    fixed = {"features": "words", "classifier": "nb", "k": "all", "folds": 3}
    both, first, second = (
        termsieve.sweep(TRAIN_TEXTS, TRAIN_LABELS, scorer=scorers, **fixed).results["macro_f1"]
        for scorers in (["chi", frequent], "chi", frequent)
    )
    assert first != second and set(both) == {*first, *second}


def test_a_scorer_that_skips_everything_is_explained():
    with pytest.raises(TermsieveError, match=r"gives xp\.skip for every term"):
        TermSelector(scorer=lambda t, xp: xp.skip).fit(COUNTS, LABELS)


@pytest.mark.parametrize("combine", COMBINATIONS)
@pytest.mark.parametrize(
    "scorer",
    [
        lambda t, xp: xp.log(t.A),
        lambda t, xp: -1 / t.A,
        lambda t, xp: xp.where(t.A > 0, t.A, -np.inf),
        lambda t, xp: xp.where(t.A > 1, xp.skip, xp.log(t.A)),
    ],
)
def test_minus_infinity_is_no_skip(device, scorer, combine):
    with pytest.raises(TermsieveError, match="NaN or infinity"):
        score_terms(COUNTS, LABELS, scorer, combine=combine, device=device.name)


def test_a_sum_that_overflows_is_no_skip(device):
    with pytest.raises(TermsieveError, match="NaN or infinity"):
        score_terms(COUNTS, LABELS, lambda t, xp: -1e308, combine="sum", device=device.name)


@pytest.mark.parametrize(
    ("scorer", "expected"),
    [
        (lambda t, xp: (t.A > 0) + (t.T > 1), 2),
        (lambda t, xp: (t.A > 0) - (t.T > 5), 1),
        (lambda t, xp: -(t.df > 0), -1),
        (lambda t, xp: xp.exp(t.A > 0), np.e),
        (lambda t, xp: (t.T & t.A) + (True | t.B) + ~t.df, 2),
    ],
)
def test_a_comparison_is_a_number(device, scorer, expected):
    assert_allclose(score_terms([[2], [0]], [0, 1], scorer, device=device.name), [expected], 1e-15)


SYMBOLS = ["A", "B", "C", "D", "T", "Q", "S", "n", "N", "df", "cf", "J", "tpr", "fpr", "excess"]
TESTS = [operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne]
ARITHMETIC = [operator.add, operator.sub, operator.mul, operator.truediv]
# The last bits of these depend on the device, so no test is made of their results.
INEXACT = {"log": np.log, "log1p": np.log1p, "log2": np.log2, "exp": np.exp}
INEXACT["normal_quantile"] = norm.ppf
SKIP = None


def random_formula(rng, depth, exact=False):
    """A scorer, and the same for one cell in scalars, with None for a skip."""

    def pair(ours, plain, n, exact=exact):
        parts = [random_formula(rng, depth - 1, exact) for _ in range(n)]
        return (
            lambda t, xp: ours(xp, *(part(t, xp) for part, _ in parts)),
            lambda t: plain(*(part(t) for _, part in parts)),
        )

    def arithmetic(function):
        return lambda *xs: SKIP if any(x is SKIP for x in xs) else function(*xs)

    def number(x):
        return -np.inf if x is SKIP else x

    def test(function):
        return lambda *xs: np.float64(function(*map(number, xs)))

    if depth == 0:
        name = rng.choice(SYMBOLS)
        return lambda t, xp: getattr(t, name), lambda t: getattr(t, name)
    compare, combine = rng.choice(TESTS), rng.choice(ARITHMETIC)
    constant, power = rng.choice([0, 1, 2, -3, 0.25, True]), rng.choice([2, 0.5, 3, -1, 0])
    name = rng.choice(list(INEXACT))
    choices = [
        (lambda xp, a, b: combine(a, b), arithmetic(combine), 2),
        (lambda xp, a, b: combine(a, b), arithmetic(combine), 2),
        (lambda xp, a: combine(constant, a), arithmetic(lambda a: combine(constant, a)), 1),
        (lambda xp, a: -a, arithmetic(operator.neg), 1),
        (lambda xp, a: xp.sqrt(abs(a)), arithmetic(lambda a: np.sqrt(abs(a))), 1),
        (lambda xp, a, b: compare(a, b), test(compare), 2, True),
        (lambda xp, a: compare(constant, a), test(lambda a: compare(constant, a)), 1, True),
        (lambda xp, a, b: a & ~b, test(lambda a, b: a != 0 and b == 0), 2, True),
        (lambda xp, a, b: a | b, test(lambda a, b: a != 0 or b != 0), 2, True),
        (lambda xp, a, b, c: xp.where(a, b, c), lambda a, b, c: c if a == 0 else b, 3, True),
        (
            lambda xp, a, b: xp.where(a > 1, b, xp.skip),
            lambda a, b: b if number(a) > 1 else SKIP,
            2,
            True,
        ),
        (lambda xp, a, b: xp.maximum(a, b), lambda a, b: a if number(a) > number(b) else b, 2),
        (
            lambda xp, a, b: xp.ratio(a, b),
            lambda a, b: np.float64(0) if b == 0 else arithmetic(operator.truediv)(a, b),
            2,
            True,
        ),
    ]
    if not exact:
        choices += 2 * [(lambda xp, a: getattr(xp, name)(a), arithmetic(INEXACT[name]), 1, True)]
        choices += [(lambda xp, a: a**power, arithmetic(lambda a: a**power), 1, True)]
    return pair(*rng.choice(choices))


def cells_of(column):
    for label in range(3):
        inside, outside = column[label == LABELS], column[label != LABELS]
        A, B, n, N = (inside > 0).sum(), (outside > 0).sum(), len(inside), len(column)
        C, D = n - A, N - n - B
        values = {"A": A, "B": B, "C": C, "D": D, "n": n, "N": N, "df": A + B, "J": 3}
        values |= {"T": inside.sum(), "Q": inside @ inside, "S": column.sum()}
        values |= {"tpr": A / n, "fpr": B / (B + D), "excess": A * D - B * C}
        values["cf"] = len(set(LABELS[column > 0]))
        yield SimpleNamespace(**{name: np.float64(value) for name, value in values.items()})


def cell_by_cell(plain, combine):
    """Each term's score; NaN if a class gives no finite number."""
    for column in DENSE.T:
        scored = [(t, value) for t in cells_of(column) if (value := plain(t)) is not SKIP]
        if not column.any():
            yield 0.0
        elif not all(np.isfinite(value) for _, value in scored):
            yield np.nan
        elif not scored:
            yield -np.inf
        elif combine in ("sum", "weighted"):
            yield sum(value * (t.n / t.N if combine == "weighted" else 1) for t, value in scored)
        else:
            yield max(value for _, value in scored)


def test_random_formulas_score_as_they_do_cell_by_cell(device):
    n_refused = n_skipping = 0
    for seed in range(n_formulas := 1000 if device.name == "cpu" else 60):  # each is compiled
        rng = random.Random(seed)
        (scorer, plain), combine = random_formula(rng, rng.randint(2, 4)), rng.choice(COMBINATIONS)
        with np.errstate(all="ignore"):
            expected = np.array(list(cell_by_cell(plain, combine)))
        options = {"combine": combine, "device": device.name}
        if np.isnan(expected).any():
            n_refused += 1
            with pytest.raises(TermsieveError, match=f"for {np.isnan(expected).sum()} terms"):
                score_terms(COUNTS, LABELS, scorer, **options)
        else:
            n_skipping += np.isinf(expected).any()
            scores = score_terms(COUNTS, LABELS, scorer, **options)
            assert_allclose(scores, expected, rtol=1e-9, atol=1e-9, err_msg=f"seed {seed}")
    assert 0 < n_refused < n_formulas / 2 and n_skipping
