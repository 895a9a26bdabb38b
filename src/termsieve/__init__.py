"""Term selection and text classification for Chinese and English, on CPU or GPU.

Each name is imported on first use, so `import termsieve` loads no NumPy, scikit-learn or CUDA.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from termsieve.dataset.encoding import encode as encode
    from termsieve.errors import TermsieveError as TermsieveError
    from termsieve.estimators import TermSelector as TermSelector
    from termsieve.estimators import TermWeighter as TermWeighter
    from termsieve.estimators import TextClassifier as TextClassifier
    from termsieve.estimators import TextVectorizer as TextVectorizer
    from termsieve.learning.matrix_input import score_terms as score_terms
    from termsieve.learning.term_lists import select_terms as select_terms
    from termsieve.model.fitted import Model as Model
    from termsieve.model.storage import load as load
    from termsieve.scale.encoded import EncodedCorpus as EncodedCorpus
    from termsieve.scale.resources import resources as resources
    from termsieve.selection.scorers import combines as combines
    from termsieve.studies.sweeping import sweep as sweep
    from termsieve.studies.train import train as train
    from termsieve.text.segment import segment as segment

__version__ = "0.2.0"

_HOMES = {
    "EncodedCorpus": "scale.encoded",
    "Model": "model.fitted",
    "TermSelector": "estimators",
    "TermWeighter": "estimators",
    "TermsieveError": "errors",
    "TextClassifier": "estimators",
    "TextVectorizer": "estimators",
    "combines": "selection.scorers",
    "encode": "dataset.encoding",
    "load": "model.storage",
    "resources": "scale.resources",
    "score_terms": "learning.matrix_input",
    "segment": "text.segment",
    "select_terms": "learning.term_lists",
    "sweep": "studies.sweeping",
    "train": "studies.train",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'termsieve' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"termsieve.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
