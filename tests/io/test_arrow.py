import numpy as np
import pyarrow as pa
import pytest

from termsieve.io.arrow import from_numpy, strings, to_numpy


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int32, np.int64, np.float32, np.float64])
@pytest.mark.parametrize("n", [0, 21])
def test_numbers_equal_pyarrows_own_conversion(dtype, n):
    values = (np.arange(2 * n) % 3).astype(dtype)[::2]
    assert from_numpy(values).equals(pa.array(values))
    np.testing.assert_array_equal(to_numpy(pa.array(values)[3:]), values[3:], strict=True)


def test_nulls_are_refused():
    with pytest.raises(ValueError, match="nulls"):
        to_numpy(pa.array([1, None]))


def test_strings():
    assert strings(["中文", "", "a\ud800"]).to_pylist() == ["中文", "", "a?"]
    assert strings([]).equals(pa.array([], pa.large_string()))
