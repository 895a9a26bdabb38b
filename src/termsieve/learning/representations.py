"""Dense representations. Each is a vector for every kept term, and a text's is their weighted sum.

The sum is then scaled to unit length, so it points where the weighted mean does.
"""

import logging
from pathlib import Path

import numpy as np

from termsieve.classifiers.solvers import one_blas_thread
from termsieve.dataset.counted import Dataset
from termsieve.devices.matrices import Csr
from termsieve.devices.sparse import to_scipy
from termsieve.devices.text_format import WORDS
from termsieve.errors import TermsieveError
from termsieve.learning.word_vectors import read_vectors, train_vectors
from termsieve.options import Recipe

_NOISE = 1e-5  # a singular value below this share of the largest is rounding error


def fit_projection(
    dataset: Dataset, columns: np.ndarray, weights: Csr, recipe: Recipe
) -> np.ndarray:
    """float32 [term, dimension] and a last row of zeros. `weights` has these columns."""
    if recipe.represent == "word2vec":
        vectors = _word_vectors(dataset, columns, recipe)
    elif recipe.vectors is None:
        vectors = _latent_axes(dataset, weights, recipe)
    else:
        raise TermsieveError(
            "lsa finds its own vectors. Leave out --vectors, or use --represent word2vec."
        )
    return np.ascontiguousarray(np.pad(vectors, [(0, 1), (0, 0)]), np.float32)


def _latent_axes(dataset: Dataset, weights: Csr, recipe: Recipe) -> np.ndarray:
    """The first right singular vectors: `dimensions` of them, or as many as the matrix has."""
    from sklearn.utils.extmath import randomized_svd

    matrix = to_scipy(weights, dataset.device)
    n_axes = min(int(recipe.dimensions), *matrix.shape)
    with one_blas_thread():
        _, sizes, axes = randomized_svd(matrix, n_axes, n_iter=10, random_state=int(recipe.seed))
    return axes[sizes >= _NOISE * sizes[0]].T


def _word_vectors(dataset: Dataset, columns: np.ndarray, recipe: Recipe) -> np.ndarray:
    """A term with no vector gets zeros, and so has no say."""
    terms = dataset.vocabulary.spell(columns)
    positions = np.flatnonzero(terms.features == WORDS)
    if not len(positions):
        raise TermsieveError(
            "word2vec has vectors for words, and no kept term is one. Use --features words, or "
            "--represent lsa."
        )
    words = terms.take(positions).names()
    if recipe.vectors is None:
        known = train_vectors(dataset, int(recipe.dimensions), int(recipe.seed))
    else:
        known = read_vectors(Path(recipe.vectors), set(words))
    found = {at: known[word] for at, word in zip(positions, words, strict=True) if word in known}
    if len(found) < len(terms):
        logging.getLogger("termsieve").warning(
            "%s of the %s kept terms have no vector and are ignored (%s of those are not words).",
            *(f"{n:,}" for n in (len(terms) - len(found), len(terms), len(terms) - len(words))),
        )
    stacked = np.stack(list(found.values()))
    vectors = np.zeros((len(terms), stacked.shape[1]), np.float32)
    vectors[list(found)] = stacked
    return vectors
