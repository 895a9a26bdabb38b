"""The recipes that termsieve's accuracy is compared with.

Each takes training texts and labels, and returns a `Fitted`. Words are rjieba's, in lower case.
This file imports nothing of termsieve's, and each library only if needed.
"""

import pickle
import re
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

_HAN = re.compile(r"[\u4e00-\u9fff]+")


class Fitted(NamedTuple):
    predict: Callable[[list[str]], Sequence[str]]
    n_bytes: int  # of the model as its library saves it


def words(text: str) -> list[str]:
    import rjieba

    return [word.lower() for word in rjieba.cut(text) if not word.isspace()]


def spaced(text: str) -> str:
    return " ".join(words(text))


def han_grams(text: str) -> list[str]:
    runs = _HAN.findall(text)
    return [run[i : i + n] for run in runs for n in (1, 2) for i in range(len(run) - n + 1)]


def _fit_pipeline(steps: list[Any], texts: list[str], labels: list[str]) -> Fitted:
    from sklearn.pipeline import make_pipeline

    pipeline = make_pipeline(*steps).fit(texts, labels)
    return Fitted(pipeline.predict, len(pickle.dumps(pipeline)))


def usual(texts: list[str], labels: list[str]) -> Fitted:
    """TfidfVectorizer and LinearSVC as they come."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.svm import LinearSVC

    steps = [TfidfVectorizer(preprocessor=spaced), LinearSVC(random_state=0)]
    return _fit_pipeline(steps, texts, labels)


def expert_features(texts: list[str]) -> Any:
    """A transformer to fit: all words and Han 1- and 2-grams, with sublinear TF-IDF on each."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline, make_union
    from sklearn.preprocessing import Normalizer

    analyzers = [words, han_grams] if any(map(_HAN.search, texts)) else [words]
    blocks = make_union(*(TfidfVectorizer(analyzer=one, sublinear_tf=True) for one in analyzers))
    return make_pipeline(blocks, Normalizer())


def expert(texts: list[str], labels: list[str]) -> Fitted:
    """Those features, and a balanced LinearSVC."""
    from sklearn.svm import LinearSVC

    steps = [expert_features(texts), LinearSVC(class_weight="balanced", random_state=0)]
    return _fit_pipeline(steps, texts, labels)


def fasttext(texts: list[str], labels: list[str]) -> Fitted:
    """50 epochs at rate 1.0, with 50 dimensions."""
    from fasttext import train_supervised

    classes = sorted(set(labels))
    with tempfile.TemporaryDirectory() as folder:
        lines, saved = Path(folder, "train.txt"), Path(folder, "model.bin")
        rows = zip(map(classes.index, labels), map(spaced, texts), strict=True)
        lines.write_text("".join(f"__label__{c} {text}\n" for c, text in rows), "utf-8")
        model = train_supervised(str(lines), epoch=50, lr=1.0, dim=50, verbose=0)
        model.save_model(str(saved))
        n_bytes = saved.stat().st_size

    def predict(texts: list[str]) -> list[str]:
        found, _ = model.predict([spaced(text) for text in texts])
        return [classes[int(best[0].removeprefix("__label__")) if best else 0] for best in found]

    return Fitted(predict, n_bytes)


PEERS = {"usual": usual, "expert": expert, "fasttext": fasttext}
