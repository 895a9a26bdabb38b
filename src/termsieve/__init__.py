"""Term selection and text classification for Chinese and English, on CPU or GPU.

Each name is imported on first use, so `import termsieve` loads no NumPy, scikit-learn or CUDA.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from termsieve.core import machine  # noqa: F401 (its hooks for a fork must precede slow imports)

if TYPE_CHECKING:
    from termsieve.api import encode as encode
    from termsieve.api import score_terms as score_terms
    from termsieve.api import select_terms as select_terms
    from termsieve.api import sweep as sweep
    from termsieve.api import train as train
    from termsieve.core.errors import TermsieveError as TermsieveError
    from termsieve.estimators import TermSelector as TermSelector
    from termsieve.estimators import TermWeighter as TermWeighter
    from termsieve.estimators import TextClassifier as TextClassifier
    from termsieve.estimators import TextVectorizer as TextVectorizer
    from termsieve.features.scorers import combines as combines
    from termsieve.model.model import Model as Model
    from termsieve.model.model import load as load
    from termsieve.store.encoded import EncodedCorpus as EncodedCorpus
    from termsieve.store.resources import resources as resources
    from termsieve.text.tokens import segment as segment

__version__ = "0.2.0"

_HOMES = {
    "EncodedCorpus": "store.encoded",
    "Model": "model.model",
    "TermSelector": "estimators",
    "TermWeighter": "estimators",
    "TermsieveError": "core.errors",
    "TextClassifier": "estimators",
    "TextVectorizer": "estimators",
    "combines": "features.scorers",
    "encode": "api",
    "load": "model.model",
    "resources": "store.resources",
    "score_terms": "api",
    "segment": "text.tokens",
    "select_terms": "api",
    "sweep": "api",
    "train": "api",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'termsieve' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"termsieve.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
