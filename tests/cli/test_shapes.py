"""Corpora as they are published: each is read rightly, or refused with a remedy that works."""

import json
import re
import shlex
import shutil
import subprocess
import sys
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
ROWS = list(CLEAN.itertuples(index=False, name=None))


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


def write(name, lines):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def follow(message, tool, name=None):
    """Run the command that a message gives, and return the file that it makes."""
    if not shutil.which(tool):
        pytest.skip(f"needs {tool}")
    command, made = re.search(rf"({tool} .*) > (\S+\.[a-z]+)", message).groups()
    words = [name if word == "FILE" else word for word in shlex.split(command)]
    Path(made).write_bytes(subprocess.run(words, capture_output=True, check=True).stdout)
    return made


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
    assert sorted(rows) == sorted(ROWS)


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


def test_a_file_with_a_stray_byte_is_named(train, cli):
    assert str(Path("food/1.txt")) in cli("segment", "one_stray_byte").err
    assert train("one_stray_byte --encoding utf-8") == (12, ENGLISH)


@pytest.mark.parametrize(
    "words",
    ["doccano_hash.csv", "doccano_multi.jsonl", "labelstudio_min.json --label-column topic"],
)
def test_several_labels_a_text_may_be_kept_whole(train, cli, words):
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
    n_texts, classes = train(follow(refusal(train, name), tool, name))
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


@pytest.mark.parametrize(
    ("line", "flags"),
    [
        ("{1}\t{0}", ""),
        ("{1}\t{0}", "--input-format tsv"),
        ("{1}\t{0}", "--text-column 1 --label-column 2"),
        ("{0}@{1}", "--delimiter @"),
        ("__label__{0} {1}", ""),
        ("__label__{0} {1}", "--input-format fasttext"),
    ],
)
def test_a_folder_of_tables_named_txt_is_shards(train, line, flags):
    for i, name in enumerate(["amazon", "imdb", "yelp"]):
        write(f"all/{name}.txt", [line.format(*row) for row in ROWS[14 * i : 14 * (i + 1)]])
    assert train(f"all {flags}") == (42, ENGLISH)
    Path("all/imdb.txt").rename("all/news.train.txt")
    Path("all/yelp.txt").rename("all/news.test.txt")
    assert "news.train.txt'" in refusal(train, f"all {flags}")


def test_labels_or_stop_words_beside_texts_are_no_class(train):
    write("file_per_class/stopwords.txt", ["the", "and", "of", "a"])
    assert "stopwords.txt looks like a list of words" in refusal(train, "file_per_class")
    assert len(train("file_per_class --input-format lines")[1]) == 4
    write("apart/label", CLEAN["label"])
    write("apart/seq.in", CLEAN["text"])
    assert train(follow(refusal(train, "apart"), "paste")) == (42, ENGLISH)


def test_the_names_of_class_files(train):
    for i, name in enumerate(ENGLISH):
        shutil.copy(f"file_per_class/{name}.txt", f"train_{name}.txt")
        shutil.copy(f"file_per_class/{name}.txt", f"{i}star.txt")
    assert train("'train_*.txt'") == (42, ENGLISH)
    assert "differ only in a number" in refusal(train, "'*star.txt'")
    assert train("'*star.txt' --input-format lines") == (42, ["0star", "1star", "2star"])


def test_row_numbers_are_no_labels(train):
    for name in ENGLISH:
        texts = [text for label, text in ROWS if label == name]
        write(f"ids/{name}.txt", [f"{i}\t{text}" for i, text in enumerate(texts)])
    assert "--input-format lines" in refusal(train, "'ids/*'")
    assert train("'ids/*' --input-format lines") == (42, ENGLISH)


def test_class_folders_as_arguments(train, cli):
    assert train("'levels/train/*'") == (12, ENGLISH)
    assert train("levels/train/food levels/train/sport") == (8, ["food", "sport"])
    assert json.loads(cli("evaluate", "m", "levels/train/[fs]*", "--json").out)["accuracy"] == 1


@pytest.mark.parametrize("data", ["deep", "'deep/*'"])
def test_either_of_two_levels_of_folders_may_be_the_classes(train, data):
    for i, (label, text) in enumerate(ROWS):
        write(f"deep/{label}/{['new', 'old'][i % 2]}/{i}.txt", [text])
    outer, inner = re.findall(r"give (.*?)(?:\.| as the data)", refusal(train, data))
    assert train(f"{data} {outer}") == (42, ENGLISH)
    assert train(inner) == (42, ["new", "old"])


def test_hugging_faces_cache_is_no_shard(train):
    Path("saved").mkdir()
    for name in ("data-00000-of-00001", "cache-0a1b2c3d4e5f6789"):
        shutil.copy("hf_data.arrow", f"saved/{name}.arrow")
    assert train("saved") == (42, ENGLISH)


def test_an_encoded_corpus_without_its_manifest(train, cli):
    cli("encode", "header_long.csv", "-o", "encoded")
    Path("encoded/termsieve.json").unlink()
    assert "lost its termsieve.json" in refusal(train, "encoded")


def test_labels_in_the_names_of_partitions(train):
    pq.write_to_dataset(pa.table(CLEAN), "parts", partition_cols=["label"])
    [_, *words] = shlex.split(re.search("python -c .*", refusal(train, "parts"))[0])
    subprocess.run([sys.executable, *words], check=True)
    assert train("table.parquet") == (42, ENGLISH)


@pytest.mark.parametrize(
    ("name", "line"), [("a.txt", "{0} {1}, and {1}?"), ("a.csv", '{0},"{1} \\"so\\" it is"')]
)
def test_sed_mends_a_space_after_the_label_and_escaped_quotes(train, name, line):
    write(name, [line.format(*row) for row in ROWS])
    assert train(follow(refusal(train, name), "sed", name)) == (42, ENGLISH)


@pytest.mark.parametrize("keywords", [["a,b", "a,c"], ["", "a,b", "a,b,c"]])
def test_commas_do_not_hide_another_delimiter(train, keywords):
    lines = (f"{i}_!_{a}_!_{b}_!_{keywords[i % len(keywords)]}" for i, (a, b) in enumerate(ROWS))
    write("a.txt", lines)
    assert "--delimiter '_!_'" in refusal(train, "a.txt")


def test_the_delimiter_that_gives_labels_is_taken(train):
    write("a.csv", [f"{label};{text}, she said {i}" for i, (label, text) in enumerate(ROWS)])
    assert train("a.csv") == (42, ENGLISH)


def test_fasttext_may_start_with_an_unlabelled_line(train):
    write("a.txt", ["no label here", *(f"__label__{label} {text}" for label, text in ROWS)])
    assert train("a.txt") == (42, ENGLISH)
