"""Word vectors, trained with gensim or read from a file."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

from termsieve.dataset.counted import Dataset
from termsieve.devices.text_format import WORDS
from termsieve.errors import TermsieveError
from termsieve.text.sequences import word_sequences

Vectors = dict[str, np.ndarray]

_WORDS_TO_SEE = 5_000_000  # a small corpus is read more often, within the limits below
_EPOCHS = 5, 200
_LONGEST_SENTENCE = 10_000  # gensim ignores what follows


@dataclass(frozen=True)
class Sentences:
    """A dataset's texts as lists of words, each made when it is read."""

    names: np.ndarray
    words: np.ndarray  # positions in `names`, text after text
    offsets: np.ndarray

    @classmethod
    def of(cls, dataset: Dataset) -> "Sentences":
        """The dataset's own rows alone: the source's other texts may be held out."""
        used = np.bincount(dataset.device.download(dataset.counts.indices))
        terms = dataset.vocabulary.spell(np.flatnonzero(used))
        terms = terms.take(np.flatnonzero(terms.features == WORDS))
        sequences = word_sequences(dataset.texts(), dataset.rows, terms, dataset.settings)
        return cls(np.array(terms.names(), object), *sequences)

    def __iter__(self) -> Iterator[list[str]]:
        for first, end in pairwise(self.offsets.tolist()):
            for start in range(first, end, _LONGEST_SENTENCE):
                yield self.names[self.words[start : min(start + _LONGEST_SENTENCE, end)]].tolist()


def train_vectors(dataset: Dataset, dimensions: int, seed: int) -> Vectors:
    """CBOW vectors for all the dataset's words, less their mean over the running text.

    Vectors from a small corpus share one large direction, which would swamp what tells them apart.
    """
    try:
        from gensim.models import Word2Vec
    except ImportError as error:
        raise TermsieveError(
            f"Training word2vec needs gensim ({error}). Install the package's `word2vec` extra, "
            "or give a file with --vectors."
        ) from error
    sentences = Sentences.of(dataset)
    epochs = int(np.clip(_WORDS_TO_SEE // len(sentences.words), *_EPOCHS))
    # One worker: several race for the vectors, and no two runs would agree.
    trained = Word2Vec(
        sentences, vector_size=dimensions, min_count=1, epochs=epochs, seed=seed, workers=1
    ).wv
    mean = np.average(trained.vectors, axis=0, weights=trained.expandos["count"])
    return dict(zip(trained.index_to_key, trained.vectors - mean.astype(np.float32), strict=True))


def read_vectors(path: Path, words: set[str]) -> Vectors:
    """The vectors of these words, from word2vec's text format, with or without its first line.

    Terms are in lower case, so a word that the file lacks takes the first that differs by case.
    """
    found: Vectors = {}
    try:
        with path.open(encoding="utf-8-sig", errors="replace", newline="\n") as file:
            first = file.readline()
            fields = first.split()
            has_header = len(fields) == 2 and all(map(str.isdecimal, fields))
            width = int(fields[1]) if has_header else len(fields) - 1
            for line in chain([] if has_header else [first], file):
                word, _, numbers = line.partition(" ")
                term = word if word in words else word.lower()
                if term in words and (term == word or term not in found):
                    found[term] = _parse_vector(word, numbers, width)
    except (OSError, ValueError) as error:
        raise TermsieveError(
            f"Cannot read vectors from {path}: {error}. --vectors takes UTF-8 text with a word and "
            "its numbers on each line, not word2vec's binary format."
        ) from error
    if not found:
        raise TermsieveError(
            f"{path} has a vector for none of the {len(words):,} kept words. Check its language, "
            "and that it is UTF-8 text with a word and its numbers on each line."
        )
    return found


def _parse_vector(word: str, numbers: str, width: int) -> np.ndarray:
    vector = np.array(numbers.split(), np.float32)
    if not 0 < len(vector) == width or not np.isfinite(vector).all():
        raise ValueError(f"{word!r} does not have {width} finite numbers")
    return vector
