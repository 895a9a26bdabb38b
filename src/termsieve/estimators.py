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
from termsieve.backends.sparse import counts_from, is_cupy_sparse, to_scipy, to_sparse_like
from termsieve.core.matrices import Csr
from termsieve.core.options import SelectionOptions, TextOptions, TrainOptions, WeightOptions
from termsieve.features.scoring import TermStatistics, keep_columns, score_all
from termsieve.features.selection import choose, within_df_limits
from termsieve.features.term_lists import device_for, matrix_evidence
from termsieve.features.weights import fit_weighting, needs_labels
from termsieve.store.sources import Source
from termsieve.text.counting import KnownTerms, count_all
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

    def fit(self, X: Any, y: Any) -> Self:
        self.model_ = train_on(Source.of_texts(X), self, _labels(y))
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
        source = Source.of_texts(X)
        device = get_device(self.device, source.n_bytes)
        if device not in self._counters:
            self._counters[device] = KnownTerms(self.terms_, self.settings_, device)
        return to_scipy(self._counters[device].count(source.texts()), device)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        return np.array(self.terms_.names(), object)

    def _fit(self, X: Any) -> tuple[Csr, Any]:
        source, settings = Source.of_texts(X), text_settings(self.check())
        device = get_device(self.device, source.n_bytes)
        counts, vocabulary = count_all(source.texts(), settings, device)
        doc_freq = TermStatistics.gather(counts, np.zeros(counts.n_docs, np.int32), device).doc_freq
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
        evidence = matrix_evidence(X, _labels(y), device_for(X, self.device))
        scores = score_all(evidence, self)
        self.scores_, self.columns_ = scores.values, np.sort(choose(evidence, scores, self))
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
            evidence = matrix_evidence(X, _labels(y), device)
        else:
            evidence = TermStatistics.gather(
                counts_from(X, device), np.zeros(X.shape[0], np.int32), device
            )
        self.weighting_ = fit_weighting(evidence, np.arange(X.shape[1]), self)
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
