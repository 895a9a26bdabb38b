"""`train`, for the command line and for Python: with the recipe given, or after a search."""

from typing import Any

from termsieve.dataset.source import Source
from termsieve.learning import training
from termsieve.model.fitted import Model
from termsieve.options import TrainOptions


def train(texts: Any, labels: Any, **options: Any) -> Model:
    """The model that `TextClassifier(**options).fit(texts, labels)` has as `model_`.

    This spares the import of scikit-learn, which takes longer than a small job.
    """
    return train_on(Source.of_texts(texts), TrainOptions.named(options), labels)


def train_on(source: Source, options: TrainOptions, labels: Any = None) -> Model:
    """`labels` are for a source that has none of its own."""
    if not options.check().auto:
        return training.train(source, options, labels)
    from termsieve.studies.auto.search import search_and_train

    return search_and_train(source, options, labels)
