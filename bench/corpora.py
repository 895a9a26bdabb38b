"""Large corpora, made by recombining a real corpus's sentences within each class.

Invented words are mixed in, and their number grows with the corpus, as a real vocabulary's does.

    python bench/corpora.py sogou-train.parquet large.parquet --megabytes 2000
"""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from termsieve.core.atomic import atomic_write
from termsieve.core.threads import thread_map
from termsieve.io.reading import read_corpus

PART_BYTES = 16_000_000
BYTES_PER_INVENTED_WORD = 400  # half of these words are new to the corpus
_SENTENCE = re.compile(r".+?(?:[。！？]|[.!?]\s|$)", re.DOTALL)
_WORD_LETTERS = 7


def read(path: Path) -> tuple[list[str], list[str]]:
    batches = list(read_corpus(path, labelled=True))
    texts = [text for batch in batches for text in batch.texts.to_pylist()]
    return texts, [label for batch in batches for label in batch.labels.to_pylist()]


def _invented_words(numbers: np.ndarray) -> pa.Array:
    """A word of its own for each number, with a space on either side."""
    letters = np.full((len(numbers), _WORD_LETTERS + 2), ord(" "), np.uint8)
    letters[:, 1:-1] = ord("a") + numbers[:, None] // 26 ** np.arange(_WORD_LETTERS) % 26
    return pa.array(letters.view(f"S{_WORD_LETTERS + 2}").ravel()).cast(pa.string())


def recombine(source: Path, n_bytes: int, seed: int = 0) -> Iterator[pa.Table]:
    """Tables of `label` and `text`. Each text has the class and sentence count of a real one."""
    texts, labels = read(source)
    order = sorted(range(len(texts)), key=labels.__getitem__)
    split = [_SENTENCE.findall(texts[i]) or [""] for i in order]
    names, classes = np.unique([labels[i] for i in order], return_inverse=True)
    sizes = np.array([len(sentences) for sentences in split])
    pool = pa.array([sentence for sentences in split for sentence in sentences])
    pool_sizes = np.bincount(classes, sizes).astype(np.int64)
    pool_starts = np.cumsum(pool_sizes) - pool_sizes
    n_parts = -(-n_bytes // PART_BYTES)
    n_words = n_bytes // n_parts // BYTES_PER_INVENTED_WORD
    n_docs = int(
        (n_bytes / n_parts - n_words * (_WORD_LETTERS + 2)) * len(texts) / pool.buffers()[2].size
    )

    def part(number: int) -> pa.Table:
        random = np.random.default_rng([seed, number])
        like = random.integers(len(texts), size=n_docs)
        of_class = np.repeat(classes[like], sizes[like])
        picks = pool_starts[of_class] + random.integers(pool_sizes[of_class])
        words = number * n_words + np.arange(n_words)
        words[::2] = (words[::2] + 1) ** random.random(len(words[::2]))  # earlier ones come back
        docs = np.concatenate(
            [np.repeat(np.arange(n_docs), sizes[like]), random.integers(n_docs, size=n_words)]
        )
        picks = np.concatenate([picks, len(pool) + np.arange(n_words)])[
            np.argsort(docs, kind="stable")
        ]
        _, offsets, data = pa.concat_arrays([pool, _invented_words(words)]).take(picks).buffers()
        ends = np.frombuffer(offsets, np.int32)[np.append(0, np.cumsum(np.bincount(docs)))]
        joined = pa.Array.from_buffers(pa.string(), n_docs, [None, pa.py_buffer(ends), data])
        return pa.table({"label": pa.array(names).take(classes[like]), "text": joined})

    return thread_map(part, range(n_parts))


def bytes_for_rows(source: Path, n_rows: int) -> int:
    """What to ask of `recombine` for at least so many rows."""
    texts = read(source)[0]
    per_row = sum(len(text.encode()) for text in texts) / len(texts)
    return int(1.001 * n_rows * per_row / (1 - (_WORD_LETTERS + 2) / BYTES_PER_INVENTED_WORD))


def subdivided(tables: Iterator[pa.Table], n_parts: int) -> Iterator[pa.Table]:
    """Each class dealt out into so many."""
    for table in tables:
        labels = [f"{name}-{i % n_parts}" for i, name in enumerate(table["label"].to_pylist())]
        yield table.set_column(0, "label", pa.array(labels))


def write(tables: Iterator[pa.Table], path: Path) -> Path:
    schema = pa.schema([("label", pa.string()), ("text", pa.string())])
    how = {"use_dictionary": ["label"], "write_statistics": False}
    with atomic_write(path) as file, pq.ParquetWriter(file, schema, **how) as writer:
        for table in tables:
            writer.write_table(table)
    return path


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("source", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--megabytes", type=int, required=True)
    arguments = parser.parse_args()
    write(recombine(arguments.source, arguments.megabytes * 10**6), arguments.output)
