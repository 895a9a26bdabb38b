"""CuPy's sparse matrices as input, on either device, against the same matrix as SciPy's."""

from importlib import import_module

import numpy as np
import pytest
from examples import random_counts
from numpy.testing import assert_allclose
from scipy import sparse

from termsieve import TermSelector, TermWeighter, score_terms
from termsieve.backends.sparse import is_cupy_sparse
from termsieve.core.errors import TermsieveError

COUNTS, LABELS = random_counts(40, 30, 3)


@pytest.fixture
def on_gpu(gpu):
    """Makes CuPy's matrix from the arrays of SciPy's, exactly as they are."""

    def convert(host):
        arrays = (
            host.data.astype(np.float32),
            *(a.astype(np.int32) for a in (host.indices, host.indptr)),
        )
        kind = import_module("cupyx.scipy.sparse").csr_matrix
        return kind(tuple(map(gpu.upload, arrays)), shape=host.shape)

    return convert


@pytest.mark.parametrize("name", ["auto", "cpu"])
def test_scores(on_gpu, name):
    scores = score_terms(on_gpu(COUNTS), LABELS, "tf-chi", device=name)
    assert_allclose(scores, score_terms(COUNTS, LABELS, "tf-chi", device="cpu"))


def test_duplicates_are_added_and_zeros_dropped_in_a_copy(on_gpu):
    untidy = sparse.csr_array(([1, 2, 1, 0, 3], [2, 0, 2, 1, 2], [0, 3, 5]), (2, 3))
    given, tidy = on_gpu(untidy), [[2, 0, 2], [0, 0, 3]]
    for scorer in ("df", "tf-chi"):
        assert_allclose(score_terms(given, [0, 1], scorer), score_terms(tidy, [0, 1], scorer))
    assert given.data.tolist() == [1, 2, 1, 0, 3]


@pytest.mark.parametrize("scale", [1, 0.5])
@pytest.mark.parametrize(
    ("step", "options"), [(TermSelector, {"k": 9}), (TermWeighter, {"tf": "count"})]
)
def test_transforms_stay_on_the_device(on_gpu, step, options, scale):
    result = step(**options).fit(on_gpu(COUNTS), LABELS).transform(on_gpu(COUNTS * scale))
    expected = step(device="cpu", **options).fit(COUNTS, LABELS).transform(COUNTS * scale)
    assert is_cupy_sparse(result)
    assert result.has_canonical_format
    assert_allclose(result.get().toarray(), expected.toarray(), rtol=1e-6)


@pytest.mark.parametrize(
    ("array", "value", "complaint"),
    [
        ("data", -1, "not counts"),
        ("data", np.nan, "not counts"),
        ("data", 0.5, "whole numbers"),
        ("indices", 30, "outside its shape"),
    ],
)
def test_what_is_not_counts_is_refused(on_gpu, array, value, complaint):
    given = on_gpu(COUNTS)
    getattr(given, array)[0] = value
    with pytest.raises(TermsieveError, match=complaint):
        score_terms(given, LABELS)
