"""`train`, for the command line and for Python: with the recipe given, or after a search."""

from typing import Any

import numpy as np

from termsieve.core.options import TrainOptions
from termsieve.model import training
from termsieve.model.predictor import Model
from termsieve.store.sources import Source
from termsieve.tuning.inputs import without_test_rows


def train(texts: Any, labels: Any, **options: Any) -> Model:
    """The model that `TextClassifier(**options).fit(texts, labels)` has as `model_`.

    This spares the import of scikit-learn, which takes longer than a small job.
    """
    return train_on(Source.of_texts(texts), TrainOptions.named(options), labels)


def train_on(
    source: Source, options: TrainOptions, labels: Any = None, is_test: np.ndarray | None = None
) -> Model:
    """`labels` are for a source that has none of its own. Rows that are `is_test` are left out."""
    if options.check().auto:
        from termsieve.tuning.auto import search_and_train

        return search_and_train(source, options, labels, is_test)
    if is_test is None:
        return training.train(source, options, labels)
    dataset = without_test_rows(training.count_for(source, options, labels), is_test)
    return training.fit_model(dataset, options, spend=True)
