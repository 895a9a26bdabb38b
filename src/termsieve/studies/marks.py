"""The columns that mark rows: with their group, or as train or test. They are not labels."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from termsieve.corpus import read_corpus
from termsieve.corpus.files import Data, expand
from termsieve.corpus.label_cells import WHOLE
from termsieve.dataset.counted import Dataset
from termsieve.dataset.labels import is_missing
from termsieve.dataset.source import encoded_among
from termsieve.errors import TermsieveError
from termsieve.options import flag_of
from termsieve.text.columns import on_host

_IS_TEST = dict.fromkeys(("train", "training", "dev", "val", "valid", "validation"), False)
_IS_TEST |= dict.fromkeys(("test", "testing"), True)


def read_marks(data: Data, option: str, column: str, how: dict[str, Any]) -> list[Any]:
    """Each row's value in the column that `option` names. `how` is how to read the file."""
    for path in (paths := expand(data)):
        if not (path.is_file() or path.is_dir()) or encoded_among([path]):
            raise TermsieveError(
                f"{flag_of(option)} needs a file with columns, and {path} is not one."
            )
    how = how | {"label_column": column, "label_separator": WHOLE}
    try:
        batches = read_corpus(paths, labelled=True, quiet=True, **how)
    except TermsieveError as error:
        raise TermsieveError(str(error).replace("--label-column", flag_of(option))) from error
    return [value for batch in batches for value in batch.labels.to_pylist()]  # type: ignore[union-attr]


def number_marks(column: Any, name: str) -> tuple[list[Any], np.ndarray]:
    """The distinct values as typed, so that 01 is not 1, and each row's number. A blank is -1."""
    column, numbers = on_host(column), dict[Any, int]()
    if (
        isinstance(column, str)
        or not isinstance(column, Iterable)
        or getattr(column, "ndim", 1) > 1
    ):
        raise TermsieveError(f"Give {name} as a list or a column, with one value for each text.")
    values = column.to_pylist() if hasattr(column, "to_pylist") else column
    try:
        rows = [-1 if is_missing(v) else numbers.setdefault(v, len(numbers)) for v in values]
    except (TypeError, ValueError) as error:
        raise TermsieveError(
            f"The values of {name} must be strings or numbers: {error}."
        ) from error
    return list(numbers), np.array(rows, np.int32)


def marked_test(split: Any) -> np.ndarray:
    """Which rows are the test set's."""
    names, numbers = number_marks(split, "split")
    found = [str(name).strip().lower() for name in names] + [""] * bool((numbers < 0).any())
    if odd := [name for name in found if name not in _IS_TEST]:
        raise TermsieveError(
            f"A row's split is {odd[0]!r}. Mark each row train, dev or test, or give a sweep a "
            "column of other values as --group-column."
        )
    return np.array([_IS_TEST[name] for name in found], np.bool_)[numbers]


def without_test_rows(dataset: Dataset, is_test: np.ndarray | None) -> Dataset:
    """What the saved model learns from. `is_test` has a value for each row of the source."""
    if is_test is None or not is_test.any():
        return dataset
    training = dataset.take(np.flatnonzero(~is_test[dataset.rows]))
    if len(training.classes) < 2:
        raise TermsieveError(
            "The labelled rows for training have fewer than two classes. Check DATA and "
            "--split-column."
        )
    return training
