"""Checks termsieve against its oracles on real corpora, which the tests cannot ship.

    python bench/agreement.py --data FOLDER [--gpu real|emulated]

Tokens against jieba, counts against the tests' plain-Python reference, labels against LinearSVC;
and with --gpu, the kernels' counts and kept terms against the CPU's.
"""

import argparse
import sys
from contextlib import nullcontext
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import corpora
from conftest import emulated_gpu
from examples import USER_DICT, counted
from reference import count_terms, jieba_with
from sklearn.svm import LinearSVC

import termsieve
from termsieve.backends.devices import get_device

FEATURES = "words+chars+bigrams"
RECIPE = {"features": "words", "scorer": "chi", "k": 20_000, "weight": "tfidf", "classifier": "svm"}


def n_different(ours: list, theirs: list) -> int:
    return sum(a != b for a, b in zip(ours, theirs, strict=True))


def against_oracles(texts: list[str]) -> dict[str, int]:
    differing = {}
    for name, lines in {"tokens": [], "tokens with a dictionary": USER_DICT}.items():
        with jieba_with(lines) as lcut:
            cut = termsieve.segment(texts, user_dict=lines)
            differing[name] = n_different(cut, [lcut(text) for text in texts])
    with jieba_with() as lcut:
        expected = [count_terms(text, lcut, features=FEATURES) for text in texts]
    differing["counts"] = n_different(
        counted(texts, get_device("cpu"), features=FEATURES), expected
    )
    return differing


def against_cpu(texts: list[str], labels: list[str]) -> dict[str, int]:
    counts = (counted(texts, get_device(name), features=FEATURES) for name in ("gpu", "cpu"))
    kept = (termsieve.select_terms(texts, labels, k=20_000, device=name) for name in ("gpu", "cpu"))
    terms = (table["term"].to_pylist() for table in kept)
    return {"GPU counts": n_different(*counts), "GPU terms": n_different(*terms)}


def svm_agreement(texts: list[str], labels: list[str], test: list[str], device: str) -> float:
    model = termsieve.TextClassifier(**RECIPE, device=device).fit(texts, labels).model_
    model.device = "cpu"
    theirs = LinearSVC(class_weight="balanced").fit(model.vectorize(texts), labels)
    return (model.predict(test) == theirs.predict(model.vectorize(test))).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--data", type=Path, required=True, help="holds NAME-train.parquet and NAME-test.parquet"
    )
    parser.add_argument("--gpu", choices=["real", "emulated"])
    arguments, failed = parser.parse_args(), False
    for path in sorted(arguments.data.glob("*-train.parquet")):
        train, test = corpora.read(path), corpora.read(Path(str(path).replace("-train.", "-test.")))
        texts, labels = train[0] + test[0], train[1] + test[1]
        with emulated_gpu() if arguments.gpu == "emulated" else nullcontext():
            differing = against_cpu(texts, labels) if arguments.gpu else against_oracles(texts)
        share = svm_agreement(*train, test[0], "gpu" if arguments.gpu == "real" else "cpu")
        print(
            f"{path.name}: {len(texts):,} texts, differing {differing}, svm agrees on {share:.2%}",
            flush=True,
        )
        failed |= any(differing.values()) or share < 0.995
    sys.exit(int(failed))


if __name__ == "__main__":
    main()
