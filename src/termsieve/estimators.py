"""The scikit-learn faces of the pipeline. Their parameters are the options of options.py."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, OneToOneFeatureMixin, TransformerMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from termsieve.api import train_on
from termsieve.backends.devices import get_device
from termsieve.backends.sparse import (
    counts_from,
    device_for,
    is_cupy_sparse,
    to_scipy,
    to_sparse_like,
)
from termsieve.core.matrices import Csr
from termsieve.core.options import SelectionOptions, TextOptions, TrainOptions, WeightOptions
from termsieve.features.scoring import TermStatistics, keep_columns
from termsieve.features.selection import choose, score_all, within_df_limits
from termsieve.features.weights import fit_weighting, needs_labels
from termsieve.store.opening import open_texts
from termsieve.text.counting import KnownTerms
from termsieve.text.settings import text_settings


def _labels(y: Any) -> Any:
    """`y` as one column, from the other shapes that scikit-learn allows."""
    if hasattr(y, "__array__") and not isinstance(y, Iterable):
        y = np.asarray(y)
    return column_or_1d(y, warn=True) if getattr(y, "shape", ())[1:] == (1,) else y


class _TakesTexts:
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


class _TakesCounts:
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        tags.target_tags.required = not isinstance(self, WeightOptions) or needs_labels(self.weight)
        return tags

    def _validated(self, X: Any, *, reset: bool) -> Any:
        on_gpu = is_cupy_sparse(X)
        return validate_data(self, X, accept_sparse="csr", reset=reset, skip_check_array=on_gpu)


@dataclass(kw_only=True, eq=False, repr=False)
class TextClassifier(TrainOptions, _TakesTexts, ClassifierMixin, BaseEstimator):
    """Texts to labels: counting, selection, weighting and a classifier in one estimator.

    After `fit`, `model_` is the `Model` that `termsieve.load` would return. With `auto=True`,
    the options that are at their defaults and not named in `fixed` are chosen by cross-validation.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self.model_ = train_on(open_texts(X, _labels(y), sample_weight=sample_weight), self)
        self.classes_ = self.model_.classes
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.model_.predict(X)

    def decision_function(self, X: Any) -> np.ndarray:
        """Scores as [text, class]; with two classes, one score that is positive for the second."""
        check_is_fitted(self)
        scores = self.model_.assess(X).scores
        return (scores[:, 1] - scores[:, 0]) / 2 if len(self.classes_) == 2 else scores

    @available_if(lambda self: self.calibrate)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.model_.predict_proba(X)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file, which needs neither pickle nor scikit-learn to load."""
        check_is_fitted(self)
        self.model_.save(path)


@dataclass(kw_only=True, eq=False, repr=False)
class TextVectorizer(TextOptions, _TakesTexts, TransformerMixin, BaseEstimator):
    """Texts to a SciPy matrix of counts, with columns in the order of the terms' UTF-8 bytes."""

    def fit(self, X: Any, y: Any = None) -> Self:
        self._fit(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        return to_scipy(*self._fit(X))

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        source = open_texts(X)
        device = get_device(self.device, source.n_bytes)
        if device not in self._counters:
            self._counters[device] = KnownTerms(self.terms_, self.settings_, device)
        [chunk] = source.chunks(self._counters[device])
        return to_scipy(chunk.count(self._counters[device]), device)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        return np.array(self.terms_.names(), object)

    def _fit(self, X: Any) -> tuple[Csr, Any]:
        source, settings = open_texts(X), text_settings(self.check())
        settings = source.settle(settings)
        counts, vocabulary, device = source.count(settings, get_device(self.device, source.n_bytes))
        doc_freq = TermStatistics.of_counts(counts, None, device).doc_freq
        columns = within_df_limits(doc_freq, counts.n_docs, SelectionOptions())
        terms = vocabulary.spell(columns)
        order = terms.order()
        self.settings_, self.terms_ = settings, terms.take(order)
        self._counters: dict[Any, KnownTerms] = {}
        return keep_columns(counts, columns[order], device), device

    def __getstate__(self) -> dict[str, Any]:
        return {k: {} if k == "_counters" else v for k, v in super().__getstate__().items()}


@dataclass(kw_only=True, eq=False, repr=False)
class TermSelector(SelectionOptions, _TakesCounts, SelectorMixin, BaseEstimator):
    """Keeps the best columns of a matrix of counts. Ties go to the earlier column."""

    def fit(self, X: Any, y: Any) -> Self:
        X = self.check()._validated(X, reset=True)
        statistics = TermStatistics.of_matrix(X, _labels(y), device_for(X, self.device))
        scores = score_all(statistics, self)
        self.scores_, self.columns_ = scores.values, np.sort(choose(statistics, scores, self))
        return self

    def transform(self, X: Any) -> Any:
        if not is_cupy_sparse(X):
            return super().transform(X)
        check_is_fitted(self)
        device = device_for(self._validated(X, reset=False), self.device)
        return to_sparse_like(
            keep_columns(counts_from(X, device), self.columns_, device), X, device
        )

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return np.bincount(self.columns_, minlength=self.n_features_in_) > 0


@dataclass(kw_only=True, eq=False, repr=False)
class TermWeighter(
    WeightOptions, _TakesCounts, OneToOneFeatureMixin, TransformerMixin, BaseEstimator
):
    """Counts to float32 weights. Labels are used in `fit` alone, and only by supervised weights.

    `bm25` takes a document's length from the matrix it is given, so after any selection.
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        X = self.check()._validated(X, reset=True)
        device = device_for(X, self.device)
        if needs_labels(self.weight):
            statistics = TermStatistics.of_matrix(X, _labels(y), device)
        else:
            statistics = TermStatistics.of_counts(counts_from(X, device), None, device)
        self.weighting_ = fit_weighting(statistics, np.arange(X.shape[1]), self)
        return self

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        X = self._validated(X, reset=False)
        device = device_for(X, self.device)
        weights = device.weigh(counts_from(X, device), self.weighting_.moved(device.upload))
        return to_sparse_like(weights, X, device)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
