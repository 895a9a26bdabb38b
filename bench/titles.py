"""Product titles in thousands of classes, from a seed. The words are invented.

    python bench/titles.py chinese titles.parquet --classes 5000 --rows 200000 [--sizes zipf]

The two catalogues differ in what tells classes apart, and in both some titles are ambiguous.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

Random = np.random.Generator
SIZES = ("even", "zipf")

_HAN = [chr(0x4E00 + 7 * i) for i in range(2900)]
_SYLLABLES = [c + v for c in "bcdfghjklmnprstvwz" for v in ("a", "e", "i", "o", "u", "an", "er")]
_SIBLINGS = 25


def _zipf(random: Random, n: int, size: int | tuple[int, ...], power: float = 1.0) -> np.ndarray:
    shares = 1 / np.arange(1, n + 1) ** power
    return random.choice(n, size, p=shares / shares.sum())


def _words(random: Random, n: int, parts: list[str], lengths: tuple[int, int]) -> np.ndarray:
    picks = _zipf(random, len(parts), (n, max(lengths)), 0.6)
    sizes = random.integers(*lengths, n, endpoint=True)
    rows = zip(picks.tolist(), sizes, strict=True)
    return np.array(["".join(parts[i] for i in row[:size]) for row, size in rows], object)


def _sometimes(random: Random, words: np.ndarray, share: float) -> np.ndarray:
    return np.where(random.random(len(words)) < share, words, "")


def _joined(random: Random, slots: list[np.ndarray], space: str) -> list[str]:
    rows = random.permuted(np.column_stack(slots), axis=1).tolist()
    return [space.join(filter(None, row)) for row in rows]


def chinese(random: Random, labels: np.ndarray, n_classes: int) -> list[str]:
    """A tree. Siblings share brands, attributes and a head noun, and each has two names."""
    n, n_families = len(labels), -(-n_classes // _SIBLINGS)
    family = labels // _SIBLINGS
    names = _words(random, 2 * n_classes, _HAN, (2, 3)).reshape(-1, 2)
    heads, brands = _words(random, n_families, _HAN, (1, 2)), _words(random, 6000, _HAN, (2, 4))
    attributes, slogans = _words(random, 8000, _HAN, (2, 2)), _words(random, 400, _HAN, (2, 4))
    family_brands = _zipf(random, len(brands), (n_families, 12), 0.7)
    family_attributes = _zipf(random, len(attributes), (n_families, 30), 0.7)
    own_attributes = family_attributes[
        np.arange(n_classes)[:, None] // _SIBLINGS, random.integers(30, size=(n_classes, 4))
    ]
    sibling = np.minimum(family * _SIBLINGS + random.integers(_SIBLINGS, size=n), n_classes - 1)
    slots = [
        _sometimes(random, names[labels, _zipf(random, 2, n)] + heads[family], 0.8),
        _sometimes(random, names[sibling, 0], 0.2),
        brands[family_brands[family, _zipf(random, 12, n)]],
        *(attributes[own_attributes[labels, random.integers(4, size=n)]] for _ in range(2)),
        attributes[family_attributes[family, random.integers(30, size=n)]],
        *(_sometimes(random, slogans[_zipf(random, len(slogans), n)], 0.7) for _ in range(3)),
        _sometimes(random, np.char.mod(" X%d ", random.integers(9999, size=n)), 0.4),
    ]
    return _joined(random, slots, "")


def english(random: Random, labels: np.ndarray, n_classes: int) -> list[str]:
    """No tree. A class has six words, each of which other classes have too; the rest is noise."""
    n, words = len(labels), _words(random, 30_000, _SYLLABLES, (2, 4))
    own = _zipf(random, len(words), (n_classes, 6), 0.6)
    slots = [_sometimes(random, words[own[labels, _zipf(random, 6, n)]], 0.8) for _ in range(5)]
    slots += [_sometimes(random, words[_zipf(random, len(words), n)], 0.8) for _ in range(7)]
    return _joined(random, slots, " ")


CATALOGUES: dict[str, Callable[[Random, np.ndarray, int], list[str]]] = {
    "chinese": chinese,
    "english": english,
}


def generate(
    catalogue: str, n_classes: int, n_rows: int, n_test: int, sizes: str, seed: int = 0
) -> tuple[pa.Table, pa.Table]:
    """Training and test tables of `label` and `text`. Every class has a training row."""
    random = np.random.default_rng(seed)
    drawn = _zipf(random, n_classes, n_rows - n_classes + n_test, float(sizes == "zipf"))
    labels = np.concatenate([np.arange(n_classes), random.permutation(n_classes)[drawn]])
    random.shuffle(labels[:n_rows])
    texts = CATALOGUES[catalogue](random, labels, n_classes)
    table = pa.table({"label": [f"c{label}" for label in labels.tolist()], "text": texts})
    return table[:n_rows], table[n_rows:]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("catalogue", choices=CATALOGUES)
    parser.add_argument("output", type=Path)
    parser.add_argument("--classes", type=int, required=True)
    parser.add_argument("--rows", type=int, required=True)
    parser.add_argument("--sizes", choices=SIZES, default="even")
    given = parser.parse_args()
    pq.write_table(
        generate(given.catalogue, given.classes, given.rows, 0, given.sizes)[0], given.output
    )
