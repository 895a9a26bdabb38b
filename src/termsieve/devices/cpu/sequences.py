"""Texts to their words in order, by the same loops that count them."""

import numpy as np
from numpy import ndarray as Array

from termsieve.devices.cpu.keys import key_table
from termsieve.devices.cpu.segmenter import PIECE_BYTES
from termsieve.devices.cpu.terms import ROW_END
from termsieve.devices.cpu.worker import Worker
from termsieve.devices.text_format import WORDS, TextRules, Texts


class WordLister:
    """Lists the words of a closed vocabulary, and skips all others."""

    def __init__(self, rules: TextRules, keys: Array) -> None:
        self._worker = Worker(rules._replace(features=WORDS), key_table(keys, 0), None)

    def list(self, texts: Texts) -> tuple[Array, Array]:
        """Each word's id, and the number of its text."""
        ids = np.concatenate([*map(self._worker.list_terms, texts.split(PIECE_BYTES))])
        return ids[ids >= 0], np.cumsum(ids == ROW_END)[ids >= 0]
