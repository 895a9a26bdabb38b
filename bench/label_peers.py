"""The peers for several labels a text, as whole programs on the expert recipe's features.

    python bench/label_peers.py PEER DATA MODEL

This file imports nothing of termsieve's, and each library only if needed.
"""

import pickle
import sys
from pathlib import Path
from typing import Any
from unittest.mock import MagicMock

import pyarrow.parquet as pq
from peer import CORES
from recipes import expert_features

# LibMultiLabel imports this for its label trees alone, and it does not build on Python 3.14.
sys.modules.setdefault("sparsekmeans", MagicMock())


def read(path: Path) -> tuple[list[str], list[list[str]]]:
    table = pq.ParquetFile(path).read()
    return table["text"].to_pylist(), table["label"].to_pylist()


def libmultilabel(x: Any, y: Any) -> Any:
    """One-vs-rest SVMs with intercepts and a cross-validated threshold for each label."""
    import numpy as np
    from libmultilabel import linear
    from scipy.sparse import csc_matrix

    class Labels(csc_matrix):
        """Version 0.10 counts each label's texts with sum(axis=2), which SciPy refuses."""

        def sum(self, axis: int | None = None, **how: Any) -> Any:
            return super().sum(0 if axis == 2 else axis, **how)

    np.random.seed(0)  # noqa: NPY002 (it draws its folds from the global generator)
    return linear.train_thresholding(Labels(y), x, options=f"-B 1 -m {CORES}", verbose=False)


def one_vs_rest(x: Any, y: Any) -> Any:
    """scikit-learn's, with a balanced LinearSVC for each label, on all cores."""
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.svm import LinearSVC

    svm = LinearSVC(class_weight="balanced", random_state=0)
    return OneVsRestClassifier(svm, n_jobs=CORES).fit(x, y)


PEERS = {"libmultilabel": libmultilabel, "one-vs-rest": one_vs_rest}


def train(peer: str, data: Path, model: Path) -> None:
    from sklearn.preprocessing import MultiLabelBinarizer

    texts, labels = read(data)
    features, binarizer = expert_features(texts), MultiLabelBinarizer(sparse_output=True)
    fitted = PEERS[peer](features.fit_transform(texts), binarizer.fit_transform(labels))
    with model.open("wb") as file:
        pickle.dump((features, binarizer.classes_, fitted), file)


def predict(peer: str, model: Path, texts: list[str]) -> list[list[str]]:
    with model.open("rb") as file:
        features, classes, fitted = pickle.load(file)
    score = fitted.predict_values if peer == "libmultilabel" else fitted.decision_function
    return [classes[scores > 0].tolist() for scores in score(features.transform(texts))]


if __name__ == "__main__":
    train(sys.argv[1], *map(Path, sys.argv[2:]))
