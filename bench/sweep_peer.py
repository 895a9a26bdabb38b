"""The peer of a sweep: one count, then GridSearchCV on all cores.

    python bench/sweep_peer.py TOOL DATA CLASSIFIERS

TOOL is jieba or rjieba, and CLASSIFIERS is some of svm,nb,knn. The grid is that of speed.py.
scikit-learn's `chi2` is not the 2x2 statistic of `chi`, so the scores are close but not equal.
"""

import sys

import peer
import pyarrow.parquet as pq
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.svm import LinearSVC

CLASSIFIERS = {
    "svm": LinearSVC(class_weight="balanced"),
    "nb": MultinomialNB(),
    "knn": KNeighborsClassifier(7, metric="cosine", weights="distance"),
}


def main(tool: str, path: str, names: str) -> None:
    table = pq.ParquetFile(path).read()
    vectorizer = CountVectorizer(analyzer=peer.as_is)
    counts = vectorizer.fit_transform(peer.words(tool, table["text"].to_pylist()))
    words = [any(map(str.isalnum, term)) for term in vectorizer.get_feature_names_out()]

    classifiers = [CLASSIFIERS[name] for name in names.split(",")]
    steps = [
        ("select", SelectKBest(chi2)),
        ("weigh", TfidfTransformer(sublinear_tf=True)),
        ("classify", classifiers[0]),
    ]
    search = GridSearchCV(
        Pipeline(steps),
        {"select__k": range(100, 1501, 100), "classify": classifiers},
        scoring="f1_macro",
        cv=StratifiedKFold(5, shuffle=True, random_state=0),
        n_jobs=peer.CORES,
    ).fit(counts[:, words], table["label"].to_pylist())
    print(f"macro-F1 {search.best_score_:.4f} with {search.best_params_}")


if __name__ == "__main__":
    main(*sys.argv[1:])
