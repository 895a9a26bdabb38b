"""Corpora as they are published: each is read rightly, or refused with a remedy that works."""

import json
import re
import shlex
import shutil
import subprocess
import unicodedata
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather

import termsieve
from termsieve.io.reading import read_corpus

SHAPES = Path(__file__).parents[1] / "fixtures/shapes"
ENGLISH, CHINESE = ["food", "money", "sport"], ["体育", "美食", "财经"]
CLEAN = pd.read_csv(SHAPES / "header_long.csv").set_axis(["label", "text"], axis=1)


@pytest.fixture
def train(cli, tmp_path):
    shutil.copytree(SHAPES, tmp_path, dirs_exist_ok=True)

    def call(words):
        result = cli("train", *shlex.split(words), "-o", "m")
        if result.code:
            return result.code, result.err
        model = termsieve.load("m")
        return model.facts["texts"], model.classes.tolist()

    return call


def refusal(train, words):
    code, message = train(words)
    assert code == 1
    return message


@pytest.mark.parametrize(
    ("words", "n_texts", "classes"),
    [
        ("header_long.csv", 42, ENGLISH),
        ("header_two_cols.csv --text-column 2 --label-column 1", 42, ENGLISH),
        ("header_repeated.csv", 42, ENGLISH),
        ("tabs_named_unquoted.csv", 42, [f"{name},{name}##新闻" for name in CHINESE]),
        ("stray_quotes.tsv", 42, ENGLISH),
        ("space_after_comma.csv", 42, ENGLISH),
        ("ft_comma_glued.txt", 42, CHINESE),
        ("ft_label_space_tab.txt", 42, ["local food", "local sport", "world money"]),
        ("ft_as.csv", 42, ENGLISH),
        ("mixed_float.csv", 42, ["0", "1", "2"]),
        ("hf_classlabel.parquet", 42, ENGLISH),
        ("hf_data.arrow", 42, ENGLISH),
        ("hf_shards", 42, ENGLISH),
        ("'hf_shards/train-*'", 42, ENGLISH),
        ("hf_minus_one.parquet", 31, ENGLISH),
        ("doccano_list.jsonl", 37, ENGLISH),
        ("list_in_cell.csv", 37, ENGLISH),
        ("file_per_class", 42, ENGLISH),
        ("file_per_class/sport.txt file_per_class/food.txt", 28, ["food", "sport"]),
        ("tokens.jsonl --segmented", 42, CHINESE),
        ("header_long.csv hf_data.arrow stray_quotes.tsv", 126, ENGLISH),
    ],
)
def test_read(train, words, n_texts, classes):
    assert train(words) == (n_texts, classes)


@pytest.mark.parametrize(
    "name", ["ft_as.csv", "hf_classlabel.parquet", "hf_data.arrow", "hf_shards", "file_per_class"]
)
def test_every_text_keeps_its_label(name):
    rows = [
        row
        for part in read_corpus(SHAPES / name, labelled=True)
        for row in zip(part.labels.to_pylist(), part.texts.to_pylist(), strict=True)
    ]
    assert sorted(rows) == sorted(CLEAN.itertuples(index=False, name=None))


@pytest.mark.parametrize(
    ("name", "encoding"), [("enc_euckr.csv", "cp949"), ("enc_cp1251.csv", "cp1251")]
)
def test_a_legacy_encoding_is_read_and_named(cli, name, encoding):
    result = cli("segment", SHAPES / name)
    expected = pd.read_csv(SHAPES / name, encoding=encoding)["text"].str.replace(" ", "")
    assert [row["text"].replace(" ", "") for row in result.rows] == expected.tolist()
    assert f"read as {encoding}" in result.err


@pytest.mark.parametrize(
    ("data", "wrong", "classes"),
    [
        ("text_first_3col.tsv", "", ["0", "1", "2"]),
        ("text_first_3col.tsv", "--text-column 2 --label-column 1", ["0", "1", "2"]),
        ("text_first_3col.tsv", "--text-column 1 --label-column 3", ["0", "1", "2"]),
        ("toutiao.txt", "", ["news_food", "news_money", "news_sport"]),
        ("header_long.csv", "--text-column Topic --label-column Topic", ENGLISH),
    ],
)
def test_the_options_that_a_refusal_suggests_work(train, data, wrong, classes):
    message = refusal(train, f"{data} {wrong}")
    assert "3 value(s) in 42 cells, such as" in message
    flags = re.findall(r"--(?:delimiter|text-column|label-column) (?:'[^']*'|\w+)", message)
    assert train(f"{data} {' '.join(flags)}") == (42, classes)


def test_a_folder_of_splits_points_to_one(train):
    inner = re.search(r"such as (\S+)\.", refusal(train, "levels"))[1]
    assert Path(inner) == Path("levels/train") and train(shlex.quote(inner)) == (12, ENGLISH)
    shutil.copy("hf_classlabel.parquet", "hf_shards/test-00000-of-00001.parquet")
    pattern = re.search(r"such as ('.*')", refusal(train, "hf_shards"))[1]
    assert train(pattern) == (42, ENGLISH)


def test_files_of_splits_or_of_documents_are_no_classes(train):
    lines = Path("file_per_class/food.txt").read_text()
    for folder, names in {"splits": ["train", "test"], "docs": ["doc1", "doc2", "doc3"]}.items():
        Path(folder).mkdir()
        for name in names:
            Path(folder, f"{name}.txt").write_text(lines)
        assert "--input-format lines" in refusal(train, folder)
        assert "no labels" in refusal(train, f"'{folder}/*.txt'")
    assert train("docs --input-format lines") == (42, ["doc1", "doc2", "doc3"])


def test_a_damaged_file_is_named(train):
    assert str(Path("food/1.txt")) in refusal(train, "one_stray_byte")
    assert train("one_stray_byte --encoding utf-8") == (12, ENGLISH)


@pytest.mark.parametrize(
    "words",
    ["doccano_hash.csv", "doccano_multi.jsonl", "labelstudio_min.json --label-column topic"],
)
def test_several_labels_a_text_are_refused_or_kept_whole(train, cli, words):
    assert "--label-separator none" in refusal(train, words)
    n_texts, classes = train(f"{words} --label-separator none")
    assert n_texts == 42 and len(classes) > 3
    figures = json.loads(cli("evaluate", "m", words.split()[0], "--json").out)
    assert figures["labels"] == classes


@pytest.mark.parametrize("name", ["table.zip", "folders.tar.gz"])
def test_an_archive_is_to_be_unpacked(train, name):
    assert "Unpack it" in refusal(train, name)
    shutil.unpack_archive(name, "unpacked", **{"filter": "data"} if "tar" in name else {})
    [inside] = Path("unpacked").iterdir()
    assert train(shlex.quote(str(inside)))[1] == (ENGLISH if "zip" in name else ["food", "sport"])


@pytest.mark.parametrize(
    ("name", "tool", "n_classes"), [("trec.txt", "sed", 3), ("nested.json", "jq", 3)]
)
def test_the_command_that_a_refusal_gives_makes_a_table(train, name, tool, n_classes):
    command, made = re.search(rf"({tool} .*) > (\S+)", refusal(train, name)).groups()
    if not shutil.which(tool):
        pytest.skip(f"needs {tool}")
    words = [name if word == "FILE" else word for word in shlex.split(command)]
    Path(made).write_bytes(subprocess.run(words, capture_output=True, check=True).stdout)
    n_texts, classes = train(made)
    assert (n_texts, len(classes)) == (42, n_classes)


@pytest.mark.parametrize("orient", ["columns", "split", "list", "index", "table", "values"])
def test_the_shapes_that_pandas_saves_are_named(train, orient):
    text = json.dumps(CLEAN.to_dict("list")) if orient == "list" else CLEAN.to_json(orient=orient)
    Path("a.json").write_text(text)
    assert re.search(r'orient="records", lines=True|jq ', refusal(train, "a.json"))
    CLEAN.to_json("a.json", orient="records", lines=True)
    assert train("a.json") == (42, ENGLISH)


@pytest.mark.parametrize(
    ("name", "cause"), [("labelstudio_full.json", "JSON-MIN"), ("weka.arff", "ARFF")]
)
def test_other_formats_are_named(train, name, cause):
    assert cause in refusal(train, name)


def test_a_word_is_one_term_in_either_unicode_form(cli):
    rows = cli("select", SHAPES / "nfd.csv").rows
    assert [
        int(row["A"]) + int(row["B"])
        for row in rows
        if row["term"][0] == "m" and len(row["term"]) <= 4
    ] == [6]
    texts = ["món phở Größe", "한국어 시험", "がっこう パン"]
    apart = [unicodedata.normalize("NFD", text) for text in texts]
    counts = termsieve.TextVectorizer().fit_transform(texts + apart).toarray()
    assert (counts[:3] == counts[3:]).all()


def test_scripts_without_spaces_need_segmenting(cli):
    assert "--segmented" in cli("select", SHAPES / "thai.csv").err
    assert "Thai" not in cli("select", SHAPES / "thai.csv", "--segmented").err
    assert "Thai" not in cli("select", SHAPES / "header_long.csv").err


def test_lists_of_class_numbers_and_feather_files(train):
    names = {"feature": {"names": ENGLISH, "_type": "ClassLabel"}, "_type": "Sequence"}
    metadata = {"huggingface": json.dumps({"info": {"features": {"labels": names}}})}
    lists = [[ENGLISH.index(label)] for label in CLEAN["label"]]
    table = pa.table({"text": CLEAN["text"], "labels": lists}).replace_schema_metadata(metadata)
    pq.write_table(table, "a.parquet")
    feather.write_feather(table, "a.feather", chunksize=10)
    assert train("a.parquet") == train("a.feather") == (42, ENGLISH)


@pytest.mark.parametrize("data", [["file_per_class"], ["file_per_class/*.txt"], ["hf_shards"]])
def test_every_command_takes_several_files(train, cli, data):
    assert train(shlex.join(data)) == (42, ENGLISH)
    assert len(cli("predict", "m", *data).rows) == len(cli("segment", *data).rows) == 42
    assert json.loads(cli("evaluate", "m", *data, "--json").out)["accuracy"] == 1
    assert cli("vectorize", "m", *data, "-o", "vectors").code == 0
    assert cli("encode", *data, "-o", "encoded").code == 0
    assert cli("select", *data).rows == cli("select", "encoded", "--features", "words").rows
    assert cli("sweep", *data, "-o", "run", "--k", "5,10").code == 0
    assert termsieve.load("run/best.model").facts["texts"] == 42


def test_an_output_never_replaces_a_file_of_a_pattern(train, cli):
    train("hf_shards")
    result = cli("predict", "m", "header_*.csv", "-o", "header_long.csv")
    assert result.code == 1 and "would replace the input" in result.err


def test_files_with_other_columns_are_not_carried_as_one(train, cli):
    train("hf_shards")
    result = cli("predict", "m", "header_repeated.csv", "doccano_hash.csv", "--carry", "all")
    assert result.code == 1 and "Give files with the same columns" in result.err
