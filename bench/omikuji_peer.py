"""Omikuji with one tree on the expert recipe's features, as a process of its own for classes.py.

    python bench/omikuji_peer.py train DATA.parquet FOLDER THREADS
    python bench/omikuji_peer.py predict DATA.parquet FOLDER OUTPUT.csv

FOLDER gets Omikuji's model as `tree`, and beside it the vectorizer that a text must go through.
"""

import csv
import pickle
import sys
import tempfile
from pathlib import Path

import numpy as np
import omikuji
import pyarrow.parquet as pq
from recipes import han_grams, words


def train(data: str, folder: str, n_threads: str) -> None:
    from sklearn.datasets import dump_svmlight_file
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline, make_union
    from sklearn.preprocessing import Normalizer

    table = pq.read_table(data)
    texts = table["text"].to_pylist()
    classes, labels = np.unique(table["label"].to_pylist(), return_inverse=True)
    analyzers = [words, han_grams] if any(map(han_grams, texts)) else [words]
    blocks = make_union(*(TfidfVectorizer(analyzer=one, sublinear_tf=True) for one in analyzers))
    vectorizer = make_pipeline(blocks, Normalizer())
    matrix = vectorizer.fit_transform(texts).astype(np.float32)
    settings = omikuji.Model.default_hyper_param()
    settings.n_trees = 1
    with tempfile.TemporaryDirectory() as scratch:  # Omikuji reads nothing but a file
        with (path := Path(scratch, "rows.txt")).open("wb") as file:
            file.write(f"{len(texts)} {matrix.shape[1]} {len(classes)}\n".encode())
            dump_svmlight_file(matrix, labels, file)
        model = omikuji.Model.train_on_data(str(path), settings, int(n_threads))
    Path(folder).mkdir(exist_ok=True)
    model.save(str(Path(folder, "tree")))
    Path(folder, "vectorizer").write_bytes(pickle.dumps((vectorizer, classes)))


def predict(data: str, folder: str, output: str) -> None:
    vectorizer, classes = pickle.loads(Path(folder, "vectorizer").read_bytes())
    model = omikuji.Model.load(str(Path(folder, "tree")))
    matrix = vectorizer.transform(pq.read_table(data)["text"].to_pylist())
    rows = (np.split(array, matrix.indptr[1:-1]) for array in (matrix.indices, matrix.data))
    best = [
        model.predict(zip(terms.tolist(), values.tolist(), strict=True), top_k=1)[0][0]
        for terms, values in zip(*rows, strict=True)
    ]
    with Path(output).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["predicted"], *classes[best, None].tolist()])


if __name__ == "__main__":
    {"train": train, "predict": predict}[sys.argv[1]](*sys.argv[2:])
