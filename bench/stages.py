"""Each CPU stage that we write ourselves, beside its peer, in one warm process.

python bench/stages.py --data FOLDER
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import corpora
import numpy as np
import peer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import chi2
from sklearn.neighbors import NearestNeighbors
from sklearn.svm import LinearSVC
from timing import TERMSIEVE, host, time_call, time_process

import termsieve
from termsieve.backends.devices import get_device
from termsieve.classifiers.base import Problem
from termsieve.classifiers.registry import fit_classifier
from termsieve.core.matrices import Csr
from termsieve.core.options import ClassifierOptions
from termsieve.core.targets import Targets
from termsieve.io.arrow import as_texts
from termsieve.text.counting import count_all
from termsieve.text.settings import TextSettings

CPU = get_device("cpu")
RECIPE = {"features": "words", "scorer": "chi", "k": 20_000, "weight": "tfidf", "device": "cpu"}
NEIGHBOURS = 7


def compare(stage: str, ours, theirs, note: str = "") -> None:
    mine, peers = time_call(ours, 7), time_call(theirs, 3)
    print(
        f"| {stage} | {mine} | {peers} | {peers.seconds / mine.seconds:.1f} | {note} |", flush=True
    )


def as_rows(matrix) -> Csr:
    lengths = np.zeros(matrix.shape[0], np.int32)
    return Csr(
        matrix.indptr.astype(np.int64), matrix.indices, matrix.data, matrix.shape[1], lengths
    )


def counting(name: str, texts: list[str]) -> None:
    batches = as_texts(texts)

    def ours():
        return count_all(batches, TextSettings("words"), CPU)

    with patch.dict(os.environ, TERMSIEVE_THREADS="1"):
        rate = len(batches[0].data) / 1e6 / time_call(ours, 7).seconds
    vectorizer = CountVectorizer(analyzer=peer.as_is)
    compare(
        f"{name}: text to counts",
        ours,
        lambda: vectorizer.fit_transform(peer.words("rjieba", texts)),
        f"{rate:.0f} MB/s on one core",
    )


def learning(name: str, texts: list[str], labels: list[str], test: list[str]) -> None:
    y = np.unique(labels, return_inverse=True)[1].astype(np.int32)
    counts = termsieve.TextVectorizer(device="cpu").fit_transform(texts)
    compare(
        f"{name}: tables and chi", lambda: termsieve.score_terms(counts, y), lambda: chi2(counts, y)
    )

    model = termsieve.TextClassifier(**RECIPE).fit(texts, labels).model_
    known, queries = model.vectorize(texts), model.vectorize(test)
    problem = Problem(
        as_rows(known), Targets.of(y), ClassifierOptions(classifier="svm", C=1.0), CPU
    )
    svm = LinearSVC(class_weight="balanced")
    compare(f"{name}: svm", lambda: fit_classifier(problem), lambda: svm.fit(known, y))

    def ours():
        return CPU.index(as_rows(known)).nearest(as_rows(queries), NEIGHBOURS)

    def theirs():
        search = NearestNeighbors(n_neighbors=NEIGHBOURS, metric="cosine", n_jobs=-1)
        return search.fit(known).kneighbors(queries)

    (nearest, nearness), (distances, their_nearest) = ours(), theirs()
    same = (np.sort(nearest) == np.sort(their_nearest)).all(axis=1).mean()
    gap = abs(1 - distances - nearness).max()
    note = f"same neighbours for {same:.1%}; cosines differ by {gap:.0e} at most"
    compare(f"{name}: knn", ours, theirs, note)


def latency(texts: list[str], labels: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        termsieve.TextClassifier().fit(texts, labels).save(path := Path(folder, "model"))
        loading = time_call(lambda: termsieve.load(path).predict(texts[:1]))
        model = termsieve.load(path)
    each = time_call(lambda: [model.predict([text]) for text in texts[:2000]]).seconds / 2000
    print(f"\nLoading a model and labelling a first headline: {loading}.")
    print(f"Each further headline: {each * 1e6:.0f} µs.")


def defaults(data: Path) -> None:
    """Whole processes: `train` with no options, beside two of the recipes of recipes.py."""
    print(f"\ntrain with defaults: {time_process(*TERMSIEVE, 'train', data, '-o', '{fresh}/m')}")
    for recipe in ("usual", "expert"):
        program = (
            f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r}); import recipes\n"
            "import pyarrow.parquet as pq; table = pq.read_table(sys.argv[1]).to_pydict()\n"
            f"recipes.{recipe}(table['text'], table['label'])"
        )
        timing = time_process(sys.executable, "-c", program, data, repeats=1, warm_up=False)
        print(f"The {recipe} recipe: {timing}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    data = parser.parse_args().data
    print(f"{host()}\n\n| Stage | termsieve | Peer | Ratio | |\n| --- | --- | --- | --- | --- |")
    for name in ("sogou", "thucnews-titles", "reuters-r8"):
        counting(name, corpora.read(data / f"{name}-train.parquet")[0])
    for name in ("sogou", "iflytek"):
        test, _ = corpora.read(data / f"{name}-test.parquet")
        learning(name, *corpora.read(data / f"{name}-train.parquet"), test)
    latency(*corpora.read(data / "thucnews-titles-train.parquet"))
    defaults(data / "sogou-train.parquet")


if __name__ == "__main__":
    main()
