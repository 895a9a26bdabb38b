"""cuDF's columns and its Parquet reader, over its stand-in, against Python's own strings."""

from collections import Counter
from importlib import import_module
from itertools import product
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from examples import TEST_TEXTS, TRAIN_LABELS, TRAIN_TEXTS

from termsieve import TextClassifier, TextVectorizer, segment
from termsieve.backends.sparse import to_scipy
from termsieve.core.errors import TermsieveError
from termsieve.core.matrices import offsets_of
from termsieve.core.texts import Texts
from termsieve.io.columnar import TypedTable
from termsieve.store import cudf_input
from termsieve.store.dataset import count_corpus
from termsieve.store.opening import open_files
from termsieve.text.settings import TextSettings

pytestmark = pytest.mark.rapids

SEGMENTED = ["好 吃 好", "", None, "不\u3000好 <b> NA", "😀 café", " a  a "] * 4


def counters(matrix, names):
    return [Counter(dict(zip(names, row, strict=True))) for row in matrix.toarray()]


def split(texts):
    return [Counter((text or "").split()) for text in texts]


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string()])
@pytest.mark.parametrize("rows", [slice(None), slice(3, 6), slice(4, 15), slice(1, 3), slice(0)])
def test_segmented_columns_stay_on_the_device(cudf, used, monkeypatch, kind, rows):
    monkeypatch.setattr(import_module("termsieve.text.feed_gpu"), "PIECE_BYTES", 50)
    column = cudf.Series(pa.array(SEGMENTED, kind))
    vectorizer = TextVectorizer(segmented=True, device="gpu").fit(column)
    matrix = vectorizer.transform(cudf.Series(pa.array(SEGMENTED, kind)[rows]))
    assert counters(matrix, vectorizer.get_feature_names_out()) == split(SEGMENTED[rows])
    assert not used("cudf.Series.to_arrow")


@pytest.mark.parametrize(("name", "segmented"), [("gpu", False), ("cpu", False), ("cpu", True)])
def test_other_columns_go_through_arrow(cudf, used, name, segmented):
    texts, labels = [f"<p>{text}</p>" for text in TRAIN_TEXTS], [len(x) for x in TRAIN_LABELS]
    options = {"classifier": "rocchio", "segmented": segmented}
    ours = TextClassifier(device=name, **options).fit(cudf.Series(texts), cudf.Series(labels))
    plain = TextClassifier(device="cpu", **options).fit(texts, labels)
    assert ours.model_.terms.names() == plain.model_.terms.names()
    assert (ours.predict(cudf.Series(TEST_TEXTS)) == plain.predict(TEST_TEXTS)).all()
    assert not used("pylibcudf")


def test_segment_takes_a_column(cudf):
    assert segment(cudf.Series(["南京市长江大桥", None])) == [["南京市", "长江大桥"], []]


def test_a_column_of_numbers_is_refused(cudf):
    with pytest.raises(TermsieveError, match="must be strings"):
        TextVectorizer(segmented=True, device="gpu").fit(cudf.Series([1, 2]))


def test_utf8_is_judged_as_python_judges_it(emulated):
    is_utf8 = import_module("termsieve.text.feed_gpu").is_utf8
    leads, seconds = b"a\x80\xc1\xc2\xdf\xe0\xed\xef\xf0\xf4\xf5\xff", b"a\x8f\x90\x9f\xa0\xbf\xc2"
    for lead, second, tail in product(leads, seconds, (b"", b"\x80", b"\x80\x80", b"\x80a")):
        data = bytes([lead, second]) + tail
        for texts in ([data], [data[:1], data[1:]]):
            valid = all(text.decode(errors="ignore").encode() == text for text in texts)
            placed = emulated.upload(np.frombuffer(data, np.uint8))
            assert is_utf8(Texts(placed, offsets_of(list(map(len, texts))))) == valid, texts


@pytest.fixture
def read(cudf, emulated, tmp_path, monkeypatch):
    """Writes a corpus in small row groups, and counts it: each text's terms and its label."""
    monkeypatch.setattr(cudf_input, "READ_BYTES", 1)

    def read(texts, labels, *, segmented=True, path=tmp_path / "corpus.parquet", **how):
        path.parent.mkdir(exist_ok=True)
        pq.write_table(pa.table({"类别": labels, "Body": texts}), path.absolute(), row_group_size=5)
        source = open_files(path, labelled=True, **how)
        dataset = count_corpus(source, TextSettings(segmented=segmented), emulated)
        return as_rows(dataset), dataset.targets.classes[dataset.targets.labels].tolist()

    return read


def as_rows(dataset):
    matrix = to_scipy(dataset.counts, dataset.device)
    columns = np.unique(matrix.indices)
    return counters(matrix[:, columns], dataset.vocabulary.spell(columns).names())


@pytest.mark.parametrize(
    "labels", [pa.array([7, 8]), pa.array(["7", "8"]), pa.array(["7", "8"]).dictionary_encode()]
)
def test_cudf_reads_segmented_parquet(read, monkeypatch, labels):
    monkeypatch.delattr(TypedTable, "batch")  # what the host's reader calls
    assert read(SEGMENTED, labels.take([0, 1] * 12)) == (split(SEGMENTED), ["7", "8"] * 12)


@pytest.mark.parametrize(
    ("name", "other"),
    [
        ("data[1].parquet", "data1.parquet"),
        ("a?.parquet", "a0.parquet"),
        ("*/a.parquet", "(/a.parquet"),
        ("x/a.parquet::b.parquet", "x/a.parquet"),
        ("~/a.parquet", "home/a.parquet"),
        ("类别=z/a.parquet", "a.parquet"),
    ],
)
def test_a_path_names_one_file_and_nothing_more(read, tmp_path, monkeypatch, name, other):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    read(["c", "d"], ["v", "w"], path=Path(other))
    assert read(["a", "b"], ["x", "y"], path=Path(name)) == (split("ab"), ["x", "y"])


def test_raw_parquet_is_read_on_the_host(read, used):
    read(SEGMENTED, ["a", "b"] * 12, segmented=False)
    assert not used("cudf")


def test_labels_are_watched_as_on_the_host(read):
    assert read(list("abcd"), ["x", " ", "[]", "['y']"]) == (split("ad"), ["x", "y"])
    with pytest.raises(TermsieveError, match="made of other labels"):
        read(list("abc"), ["x", "y", "x|y"])


def test_the_host_takes_over_at_text_that_is_not_utf8(read, used):
    texts, labels = [f"词{i}" for i in range(14)], [str(i % 3) for i in range(14)]
    cells = [text.encode() for text in texts]
    cells[7], texts[7] = b"a \xe5 b", "a \ufffd b"
    column = pa.array(cells).view(pa.string())
    assert read(column, labels) == (split(texts), labels)
    assert used("cudf.read_parquet")


def test_the_host_converts_other_types_and_explains_mistakes(read, used):
    assert read([1, 2], [True, False]) == (split("12"), ["true", "false"])
    with pytest.raises(TermsieveError, match="has no column 'title'"):
        read(["a", "b"], ["a", "b"], text_column="title")
    assert not used("cudf.read_parquet")
