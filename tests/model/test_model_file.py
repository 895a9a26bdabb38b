import gzip
import io
import pickle

import numpy as np
import pytest
from examples import TEST_TEXTS, TRAIN_LABELS, TRAIN_TEXTS

import termsieve
from termsieve.core.archive import read_archive, write_archive
from termsieve.core.errors import TermsieveError
from termsieve.core.options import Recipe
from termsieve.model.model import load
from termsieve.model.training import train
from termsieve.store.opening import open_texts


@pytest.fixture(scope="module", params=["svm", "knn"])
def model(request):
    recipe = Recipe(classifier=request.param, features="words", k=200, device="cpu")
    return train(open_texts(TRAIN_TEXTS, TRAIN_LABELS), recipe)


@pytest.fixture
def path(model, tmp_path):
    model.save(tmp_path / "news.model")
    return tmp_path / "news.model"


def assert_refused(path, message="is damaged"):
    with pytest.raises(TermsieveError, match=f"news.model .*{message}"):
        load(path)


def test_scores_survive_saving(model, path):
    loaded = load(path, device="cpu")
    np.testing.assert_array_equal(loaded.assess(TEST_TEXTS).scores, model.assess(TEST_TEXTS).scores)


def test_truncated(path):
    whole = path.read_bytes()
    for size in np.linspace(0, len(whole) - 1, 30, dtype=int):
        path.write_bytes(whole[:size])
        assert_refused(path)


def test_a_changed_byte_is_refused_or_changes_nothing(path):
    whole, n_refused = path.read_bytes(), 0
    for at in np.random.default_rng(0).integers(len(whole), size=150):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x10]) + whole[at + 1 :])
        try:
            load(path).save(path)
        except TermsieveError:
            n_refused += 1
        else:
            assert path.read_bytes() == whole
    assert n_refused > 100


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 999}, "version 999.*Upgrade"),
        ({"jieba": "0"}, "another jieba"),
        ({"format": "other"}, "not a termsieve model"),
        ({"form": "os.system"}, "is damaged"),
        ({"classes": ["a", "b"]}, "is damaged"),
        ({"text": {}}, "is damaged"),
    ],
)
def test_an_altered_header(path, change, message):
    header, arrays = read_archive(path)
    write_archive(path, header | change, arrays)
    assert_refused(path, message)


def test_no_unchecked_array_reaches_a_loop(path):
    header, arrays = read_archive(path)
    for name, array in arrays.items():
        wrong = [array[:-1], array.astype(np.float16)]
        for value in {"i": [-1, 10**6], "f": [np.nan], "u": [0xFF]}[array.dtype.kind]:
            wrong.append(array.copy())
            wrong[-1].flat[array.size // 2] = value
        for altered in wrong:
            write_archive(path, header, arrays | {name: altered})
            assert_refused(path)


def test_a_pickled_array_is_not_opened(path, monkeypatch):
    header, arrays = read_archive(path)
    monkeypatch.setattr(np, "save", lambda file, array, **_: np.lib.format.write_array(file, array))
    write_archive(path, header, arrays | {"extra": np.array([{}], object)})
    assert_refused(path, "allow_pickle")


def test_a_model_goes_through_a_file_object(tmp_path):
    model = termsieve.train(TRAIN_TEXTS, TRAIN_LABELS, k=50)
    model.save(tmp_path / "m")
    model.save(file := io.BytesIO())
    assert file.getvalue() == (tmp_path / "m").read_bytes()
    with gzip.open(tmp_path / "m.gz", "wb") as packed:
        model.save(packed)
    with gzip.open(tmp_path / "m.gz") as stored:
        assert (
            termsieve.load(stored).predict(TEST_TEXTS).tolist()
            == model.predict(TEST_TEXTS).tolist()
        )
    with pytest.raises(TermsieveError, match="damaged"):
        termsieve.load(io.BytesIO(file.getvalue()[:-99]))


def test_a_pickle_names_only_what_is_public():
    fitted = termsieve.TextClassifier(k=50).fit(TRAIN_TEXTS, TRAIN_LABELS)
    names = set()

    class Watching(pickle.Unpickler):
        def find_class(self, module, name):
            names.add(f"{module}.{name}")
            return super().find_class(module, name)

    again = Watching(io.BytesIO(pickle.dumps(fitted))).load()
    assert again.predict(TEST_TEXTS).tolist() == fitted.predict(TEST_TEXTS).tolist()
    ours = {name for name in names if name.startswith("termsieve")}
    assert ours == {"termsieve.load", "termsieve.estimators.TextClassifier"}
