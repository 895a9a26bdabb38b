"""Several labels a text, in every form that files give them, and as termsieve writes them."""

import csv
import json
import random
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather

from termsieve.core.errors import TermsieveError
from termsieve.core.labels import LabelSet
from termsieve.io import arrow
from termsieve.io.arrow import label_list_column
from termsieve.io.columns import ColumnNames
from termsieve.io.label_cells import WHOLE, labels_of
from termsieve.io.reading import Corpus
from termsieve.io.writing import write_table
from termsieve.store.opening import open_files
from termsieve.store.segmented import segmented_tables

EMPTY, ZEROS = LabelSet(), LabelSet(none_applies=True)
MODEL = {"multi_label": True, "classes": {"a", "b", "c"}}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    caplog.set_level("INFO", "termsieve")


def both(*labels):
    return LabelSet(frozenset(labels))


def read(path, labelled=True, **how):
    batches = Corpus(path, labelled=labelled, **how).batches()
    return [cell and labels_of(cell) for batch in batches for cell in batch.labels.to_pylist()]


def texts(n):
    return [f"this is the text with the number {i}" for i in range(n)]


def save(name, text="text", **columns):
    """A table of these columns, after one of texts."""
    columns = {text: texts(len(next(iter(columns.values()))))} | columns
    rows = list(zip(*columns.values(), strict=True)) if name.endswith(("csv", "jsonl")) else []
    if name.endswith("csv"):
        with Path(name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([list(columns), *rows])
    elif name.endswith("jsonl"):
        lines = (json.dumps(dict(zip(columns, row, strict=True))) + "\n" for row in rows)
        Path(name).write_text("".join(lines))
    elif name.endswith("feather"):
        feather.write_feather(pa.table(columns), name, chunksize=3)
    else:
        write_table([pa.table(columns)], Path(name))
    return name


def with_class_names(name, lists, names):
    feature = {"feature": {"names": names, "_type": "ClassLabel"}, "_type": "Sequence"}
    metadata = {"huggingface": json.dumps({"info": {"features": {"labels": feature}}})}
    table = pa.table({"text": texts(len(lists)), "labels": pa.array(lists, pa.list_(pa.int64()))})
    pq.write_table(table.replace_schema_metadata(metadata), name)
    return name


def predicted(name, classes, rows):
    offsets, numbers = np.cumsum([0, *map(len, rows)]), np.array([n for r in rows for n in r], int)
    column = label_list_column(classes, offsets, numbers)
    table = pa.table({"text": texts(len(rows)), "label": column})
    write_table([table[:1], table[1:]], name and Path(name))
    return name


@pytest.mark.parametrize("name", ["a.parquet", "a.feather", "a.jsonl"])
@pytest.mark.parametrize("how", [{}, {"label_separator": "|"}, MODEL])
def test_a_list_column(name, how):
    lists = [["b", "a"], ["a"], [], None, ["a", "a"], ["a|b", None, " "], ['"\\', "中"]]
    expected = [both("a", "b"), "a", EMPTY, None, "a", "a|b", both('"\\', "中")]
    assert read(save(name, label=lists), **how) == expected
    assert read(save(name, label=[[27, 4], [0], []]), **how) == [both("4", "27"), "0", EMPTY]


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pa.array([["a", "b"], None], pa.list_(pa.string(), 2)), [both("a", "b"), None]),
        (pa.array([["b"]], pa.list_(pa.dictionary(pa.int8(), pa.string()))), ["b"]),
        (pa.array([{"choices": ["a", "b"]}, None]), [both("a", "b"), None]),
        (pa.array([None, None], pa.list_(pa.string())), [None, None]),
        (pa.array([[], []]), [EMPTY, EMPTY]),
        (pa.array([[1.5, float("nan"), 2.0]]), [both("1.5", "2.0")]),
    ],
)
def test_other_types_of_list(column, expected):
    assert read(save("a.feather", label=column), **MODEL) == expected


def test_lists_of_class_numbers_are_named():
    path = with_class_names("a.parquet", [[2, 0], [1], [], [-1], None], ["x", "y", "z"])
    assert read(path) == [both("x", "z"), "y", EMPTY, EMPTY, None]


def test_label_studio_mixes_strings_lists_and_choices():
    cells = ["a", ["a", "b"], {"choices": ["b", "c"]}, {"choices": "c"}, None, {"choices": []}]
    expected = ["a", both("a", "b"), both("b", "c"), "c", None, EMPTY]
    assert read(save("a.jsonl", label=cells)) == expected


@pytest.mark.parametrize(
    "cell",
    [
        '["a", "b"]',
        " ['b','a'] ",
        "['a' 'b']",
        "('a', 'b')",
        "{'a', 'b'}",
        "[np.str_('a'), np.str_('b')]",
        "['a', None, 'b', nan]",
        '{"choices": ["a", "b"]}',
    ],
)
def test_a_list_in_a_cell(cell):
    assert read(save("a.csv", label=[cell, "", "[]"])) == [both("a", "b"), None, EMPTY]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["[0, 1, 0]", "[1, 1, 0]"], "lists of 3 zeros and ones"),
        (["[a]", "[b]", "[a, b]"], r"not in quotes, such as \[a, b\]"),
        (["a", "b", "a|b"], r"""label_separator='\|' if .*label_separator="none\""""),
        (["['a']", "['b']", "a#b"], "label_separator='#'"),
    ],
)
def test_cells_that_would_be_misread_are_refused(cells, cause):
    with pytest.raises(TermsieveError, match=cause):
        read(save("a.csv", label=cells))


def test_the_labels_0_and_1_in_lists():
    assert read(save("a.jsonl", label=[[0], [0, 1], [1, 1]])) == ["0", both("0", "1"), "1"]


@pytest.mark.parametrize("label", ["\ufdd0", "\ufdd0[]", '\ufdd0["a", "b"]'])
@pytest.mark.parametrize("separator", [None, WHOLE, "|"])
def test_no_label_is_mistaken_for_a_set(label, separator):
    assert read(save("a.parquet", label=[label]), label_separator=separator) == [label]


def test_a_slash_is_part_of_a_name_where_labels_are_listed():
    assert read(save("a.jsonl", label=[["a", "b"], "a/b"])) == [both("a", "b"), "a/b"]


def test_fasttext():
    Path("a.txt").write_text("__label__a __label__b x\n__label__a y\nz\nw __label__c __label__c\n")
    assert read("a.txt") == [both("a", "b"), "a", EMPTY, "c"]


@pytest.mark.parametrize(
    ("separator", "cells"),
    [
        ("|", ["a|b", " a | b ", "a||b|", "b|a|b", "a｜b"]),
        (",", ["a,b", "a， b"]),
        ("，", ["a,b", "a，b"]),
        (", ", ["a,b", "a , b"]),
        (" ", ["a  b", "a\u3000b"]),
        ("tab", ["a\tb"]),
        ("::", ["a::b", "a：：b"]),
        ("]", ["a]b"]),
    ],
)
def test_a_separator(separator, cells):
    path = save("a.parquet", label=[*cells, " a ", "", None])
    expected = [both("a", "b")] * len(cells) + ["a", EMPTY, EMPTY]
    assert read(path, label_separator=separator) == expected


def test_another_separator_than_the_given_one_is_reported(caplog):
    path = save("a.csv", label=["a｜b", "a;b", "a b"])
    assert read(path, label_separator="|") == [both("a", "b"), "a;b", "a b"]
    assert "'｜' parts labels too" in caplog.text
    assert "'a;b' is read as one label" in caplog.text


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.jsonl", "a.xlsx"])
@pytest.mark.parametrize("how", [{}, {"label_column": "a,b,c"}, {"label_column": ["a", "b,c"]}])
def test_columns_of_0_and_1(name, how, caplog):
    columns = {
        "a": [1, 0, 0, 1, None],
        "b": [True, False, False, False, None],
        "c": [0.0, 1.0, None, 0.0, None],
    }
    path = save(name, "comment_text", id=[f"0f{i}" for i in range(5)], **columns)
    assert read(path, **how) == [both("a", "b"), "c", ZEROS, "a", None]
    assert "texts from 'comment_text', labels from the 3 columns of 0/1 a, b, c." in caplog.text


def test_blanks_for_zeros_and_a_label_that_comes_late():
    path = save("a.csv", a=["1", ""] * 1500, b=[""] * 2999 + ["1"])
    assert read(path) == ["a", ZEROS] * 1499 + ["a", "b"]


def test_the_wide_files_of_goemotions(caplog):
    emotions = {f"e{i}": [int(row % 9 in (i, i + 1)) for row in range(18)] for i in range(8)}
    others = {"subreddit": ["nba", "cats"] * 9, "rater_id": [1, 0] * 9}
    path = save("a.csv", **others, example_very_unclear=[False] * 18, **emotions)
    assert read(path)[:3] == ["e0", both("e0", "e1"), both("e1", "e2")]
    assert "example_very_unclear are not taken for labels" in caplog.text


def test_a_label_column_or_a_single_0_1_column_is_read_as_it_is():
    assert read(save("a.csv", spam=[0, 1, 1, 0])) == ["0", "1", "1", "0"]
    assert read(save("a.csv", label=[0, 1], a=[1, 1], b=[0, 1])) == ["0", "1"]
    assert read(save("a.csv", a=[1, 1], b=[0, 1]), label_column="b") == ["0", "1"]


def test_0_1_columns_beside_another_of_labels_are_ambiguous(caplog):
    path = save("a.csv", mood=["up", "down"] * 2, a=[1, 1, 0, 0], b=[0, 1, 0, 0])
    with pytest.raises(TermsieveError, match=r"'mood' looks like labels too.*a,b.*mood"):
        read(path)
    expected = ["a", both("a", "b"), ZEROS, ZEROS]
    assert read(path, label_column="a,b") == read(path, **MODEL) == expected
    assert next(Corpus(path, labelled=None).batches()).labels is None
    assert "no labels are read" in caplog.text


@pytest.mark.parametrize("stray", ["2", "-1", "0.5", "yes"])
def test_another_value_in_a_0_1_column_is_named(stray):
    path = save("a.csv", a=[1] * 9 + [stray], b=[0, 1] * 5, c=[1, 0] * 5)
    with pytest.raises(TermsieveError, match=f"'a' also holds '{stray}'"):
        read(path)
    with pytest.raises(TermsieveError, match=f"'a' of a.csv holds '{stray}' for .*number 9'"):
        read(path, label_column="a,b")


def test_a_header_repeated_above_0_1_columns():
    Path("b.csv").write_text(Path(save("a.csv", a=[1, 0], b=[1, 1])).read_text() * 2)
    assert read("b.csv") == [both("a", "b"), "b"] * 2


def test_the_names_of_0_1_columns_may_be_a_models_classes():
    path = save("a.csv", "remark", a=[1, 0, 1], b=[1, 1, 0])
    assert read(path, **MODEL) == [both("a", "b"), "b", "a"]


def remembered(path, **how):
    corpus = Corpus(path, labelled=True, **how)
    list(corpus.batches())
    return ColumnNames.from_json(json.loads(json.dumps(asdict(corpus.columns))))


def test_0_1_columns_are_remembered(caplog):
    path = save("a.csv", label=["x", "y"], a=[1, 0], b=[1, 1], c=[0, 0], flag=[1, 1])
    own = remembered(path, label_column="a,b,c")
    assert read(path, trained_on=own) == [both("a", "b"), "b"]
    assert read(save("b.csv", b=[0], a=[1]), trained_on=own) == ["a"]
    assert "column(s) c are missing" in caplog.text
    assert read(save("c.csv", label=["a|c"]), trained_on=own, **MODEL) == [both("a", "c")]


def test_a_separator_is_remembered():
    own = remembered(save("a.csv", label=["a;b", "c"]), label_separator=";")
    assert read("a.csv", trained_on=own) == [both("a", "b"), "c"]
    path = save("b.csv", label=["a;b", "b|c", ""])
    assert read(path, trained_on=own, **MODEL) == [both("a", "b"), both("b", "c"), EMPTY]


def test_columns_stored_by_the_first_release_load():
    stored = {"text": ["t"], "label": "l", "width": None, "delimiter": "@"}
    assert ColumnNames.from_json(stored) == ColumnNames(("t",), "l", None, "@", None, ())


def test_a_model_with_a_bar_in_a_class_cuts_no_cell():
    path = save("a.csv", label=["a|b", "a", "b", ""])
    assert read(path, multi_label=True, classes={"a", "b", "a|b"}) == ["a|b", "a", "b", EMPTY]


def test_a_model_is_told_of_a_separator_that_it_does_not_know():
    with pytest.raises(TermsieveError, match="label_separator=';'"):
        read(save("a.csv", label=["a;b"]), **MODEL)


def test_a_model_of_combinations_reads_new_ones_whole():
    assert read(save("a.csv", label=["b|c", "c"]), classes={"a", "b", "a|b"}) == ["b|c", "c"]


def test_lists_of_labels_are_joined_in_csv_and_stay_lists_elsewhere(capsys):
    classes, rows = np.array(["=a", "b"], object), [[0, 1], [], [1]]

    def cells(text):
        return [row[1] for row in csv.reader(text.splitlines()[1:])]

    predicted(None, classes, rows)
    assert cells(capsys.readouterr().out) == ["=a|b", "", "b"]
    assert cells(Path(predicted("a.csv", classes, rows)).read_text("utf-8")) == ["'=a|b", "", "b"]
    lists = pq.read_table(predicted("a.parquet", classes, rows))["label"]
    assert lists.to_pylist() == [["=a", "b"], [], ["b"]]
    lines = Path(predicted("a.jsonl", np.array([7, 9]), rows)).read_text().splitlines()
    assert [json.loads(line)["label"] for line in lines] == [[7, 9], [], [9]]
    predicted(None, np.array(["a|b", "c"], object), rows)
    assert cells(capsys.readouterr().out) == ['["a|b", "c"]', "[]", '["c"]']
    write_table([pa.table({"id": [1], "carried": [["a", "b"]]})], None)
    assert cells(capsys.readouterr().out) == ['["a", "b"]']


PLAIN = ["a", "b", "a/b", "007", "-1", "=x", "+1", "体育", "it's", 'q"', "c\\d", "x,y", "a;b"]
AWKWARD = ["a b", "a|b", "a｜b", "[1]", "[]", "'=x", '["a', 'b"]', "('a')", "label", "text2"]


def every_form(names, rows):
    """Each as (path, options, what a row without labels is)."""
    lists = [[names[i] for i in row] for row in rows]
    for name in ("lists.parquet", "lists.feather", "lists.jsonl"):
        yield save(name, label=lists), {}, EMPTY
    yield with_class_names("named.parquet", rows, names), {}, EMPTY
    yield save("choices.jsonl", label=[{"choices": one} for one in lists]), {}, EMPTY
    yield save("python.csv", label=list(map(repr, lists))), {}, EMPTY
    wide = {name: [int(i in row) for row in rows] for i, name in enumerate(names)}
    for name in ("wide.csv", "wide.parquet", "wide.jsonl", "wide.xlsx"):
        yield save(name, **wide), {"label_column": names} if "label" in names else {}, ZEROS
    for suffix in ("csv", "tsv", "xlsx", "jsonl", "parquet"):
        path = predicted(f"predicted.{suffix}", np.array(names, object), rows)
        yield path, {"multi_label": True, "classes": set(names)}, EMPTY
    if set(names) <= set(PLAIN):
        yield save("cut.csv", label=list(map(" # ".join, lists))), {"label_separator": "#"}, EMPTY
        lines = ["".join(f"__label__{label} " for label in one) + "some text\n" for one in lists]
        Path("a.fasttext").write_text("".join(lines), "utf-8")
        yield "a.fasttext", {}, EMPTY


@pytest.mark.parametrize("seed", range(12))
def test_every_form_reads_the_same_and_segment_keeps_it(seed, monkeypatch):
    monkeypatch.setattr(arrow, "BATCH_BYTES", 600)
    rng = random.Random(seed)
    names = ["a", "b", *rng.sample(PLAIN[2:] + AWKWARD * (seed % 2), rng.randint(1, 11))]
    rows = [rng.sample(range(len(names)), rng.randint(0, 3)) for _ in range(40)]
    for path, how, none in every_form(names, rows):
        sets = [both(*(names[i] for i in row)) for row in rows]
        expected = [min(s.labels) if len(s.labels) == 1 else s if s.labels else none for s in sets]
        assert read(path, **how) == expected, path
        if "classes" not in how:
            source = open_files(path, labelled=None, **{"label_separator": WHOLE} | how)
            out = Path(f"cut-up.{rng.choice(['csv', 'parquet', 'jsonl'])}")
            write_table(segmented_tables(source, None), out)
            assert read(out) == expected, path
