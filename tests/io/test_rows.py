"""Whatever the texts are, a file gives one row for each, and a header is none of them."""

import csv
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from examples import TRAIN_LABELS, TRAIN_TEXTS
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pyarrow import feather

from termsieve.core.errors import TermsieveError
from termsieve.io import arrow
from termsieve.io.reading import read_corpus
from termsieve.io.writing import write_table

PIECES = [
    '"',
    '"',
    "'",
    "\r",
    "\n",
    "\t",
    ",",
    ";",
    "|",
    " ",
    "\\",
    "\x0b",
    "\x85",
    "\u2028",
    "a",
    "中",
    "text",
]
any_text = st.lists(
    st.sampled_from(PIECES) | st.characters(codec="utf-8", min_codepoint=32), max_size=6
).map("".join)
ROWS = list(zip(TRAIN_LABELS, TRAIN_TEXTS, strict=True))


def read(path, column=0, **how):
    parts = read_corpus(path, **{"labelled": False} | how)
    return [cell for part in parts for cell in (part.texts, part.labels)[column].to_pylist()]


def save(path, text):
    path.write_bytes(text.encode())
    return path


def quoted(rows, **dialect):
    csv.writer(out := io.StringIO(), **dialect).writerows(rows)
    return out.getvalue()


def bare(rows, gap):
    """As programs write that know no quoting: they replace the delimiter and line feeds alone."""
    return "".join(
        gap.join(c.replace(gap, " ").replace("\n", " ") for c in row) + "\n" for row in rows
    )


def write(path, rows):
    records = [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]
    match path.name:
        case "a.csv" | "b.csv":
            save(path, quoted(rows, delimiter="," if path.stem == "a" else ";"))
        case "a.tsv" | "pipes.txt":
            save(path, bare(rows, "\t" if path.stem == "a" else "|"))
        case "a.jsonl":
            save(path, "".join(json.dumps(one, ensure_ascii=False) + "\n" for one in records))
        case "a.json":
            save(path, json.dumps(records, indent=1))
        case "a.parquet":
            pq.write_table(pa.Table.from_pylist(records), path)
        case "a.arrow":
            feather.write_feather(pa.Table.from_pylist(records), path)
        case "a.xlsx":
            with xlsxwriter.Workbook(path) as book:
                sheet = book.add_worksheet()
                for at, row in enumerate(rows):
                    for column, cell in enumerate(row):
                        sheet.write_string(at, column, cell)


@pytest.mark.parametrize(
    "name",
    ["a.csv", "b.csv", "a.tsv", "pipes.txt", "a.jsonl", "a.json", "a.parquet", "a.arrow", "a.xlsx"],
)
@pytest.mark.parametrize("order", [1, -1])
@settings(max_examples=60)
@given(texts=st.lists(any_text, min_size=1, max_size=8), block=st.sampled_from([32, 1 << 20]))
@example(texts=['"big', *["plain"] * 5, 'just 5"', "a\rb", "c\r"], block=32)
@example(texts=['"big', *["plain"] * 5, 'just 5"', "a\rb", "c\r"], block=1 << 20)
def test_one_row_for_each_row(tmp_path, monkeypatch, name, order, texts, block):
    monkeypatch.setattr(arrow, "BATCH_BYTES", block)
    ids = [f"row{i}" for i in range(len(texts))]
    write(
        tmp_path / name,
        [row[::order] for row in [("label", "text"), *zip(ids, texts, strict=True)]],
    )
    how = {"delimiter": "|"} if name == "pipes.txt" else {}
    assert read(tmp_path / name, 1, labelled=True, text_column="text", **how) == ids


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@given(texts=st.lists(any_text.map(lambda text: text.replace("\n", "")), min_size=1, max_size=8))
def test_one_row_for_each_line(tmp_path, end, texts):
    lines = "".join(f"{i} {text}{end}" for i, text in enumerate(texts))
    for name, content in {
        "a.lines": lines,
        "a.fasttext": lines.replace("0 ", "__label__a 0 ", 1),
    }.items():
        found = read(save(tmp_path / name, content))
        assert [text.split()[0] for text in found] == [str(i) for i in range(len(texts))]


def test_stray_quotes_in_a_lone_column(tmp_path, caplog):
    texts = ['"big', *["plain"] * 50, 'just 5"']
    path = save(tmp_path / "a.tsv", bare([["text"], *([text] for text in texts)], "\t"))
    assert read(path) == texts and 'quotes="yes"' in caplog.text
    assert len(read(path, quotes="yes")) == 1


def test_quoted_tsv_keeps_its_line_breaks(tmp_path):
    texts = ["one\ntwo", 'a "b"\tc', "three\n\nfour"]
    for rows in ([("a", text) for text in texts], [[text] for text in texts]):
        header = ["label", "text"][-len(rows[0]) :]
        assert read(save(tmp_path / "a.tsv", quoted([header, *rows], delimiter="\t"))) == texts


@pytest.mark.parametrize("order", [1, -1])
def test_a_csv_cell_that_swallows_rows_is_reported(tmp_path, caplog, order):
    rows = [("label", "text"), ("a", "fine"), ("a", '"big'), ("b", "plain"), ("b", 'just 5"')]
    path = save(tmp_path / "a.csv", bare([row[::order] for row in rows], ","))
    assert len(read(path)) == 2
    assert "from line 3 on holds 2 more line(s)" in caplog.text and 'quotes="no"' in caplog.text
    assert read(path, quotes="no") == [text for _, text in rows[1:]]
    caplog.clear()
    rows = [*rows[:2], ("b", "Dear all,\nwe are well, and you?\nYours")]
    rows.append(("b", "央行,下调\n股市,上涨"))
    assert len(read(save(path, quoted(row[::order] for row in rows)))) == 3
    assert "shaped like" not in caplog.text


@pytest.mark.parametrize(
    "header", [("Topic", "What did the customer say to us today?"), ("主题", "留言"), None]
)
@pytest.mark.parametrize(
    "how", [{}, {"text_column": "2", "label_column": "1"}, {"text_column": "2"}]
)
@pytest.mark.parametrize(
    ("name", "gap"), [("a.csv", ","), ("a.csv", ";"), ("a.txt", "\t"), ("a.txt", ",")]
)
def test_a_header_of_unknown_names_is_no_text(tmp_path, header, how, name, gap):
    path = save(tmp_path / name, quoted([*filter(None, [header]), *ROWS], delimiter=gap))
    assert read(path, 1, labelled=True, **how) == TRAIN_LABELS
    assert read(path, **how) == TRAIN_TEXTS


@pytest.mark.parametrize("header", [("no", "message"), None])
def test_a_header_over_numbers(tmp_path, header):
    rows = [*filter(None, [header]), *enumerate(TRAIN_TEXTS[:4])]
    assert read(save(tmp_path / "a.csv", quoted(rows)), text_column="2") == TRAIN_TEXTS[:4]


def test_the_header_option_settles_a_doubt(tmp_path, caplog):
    caplog.set_level("INFO", "termsieve")
    path = save(tmp_path / "a.csv", quoted([("rare", "a first text"), *ROWS]))
    assert read(path) == TRAIN_TEXTS and 'header="no"' in caplog.text
    assert read(path, header="no") == ["a first text", *TRAIN_TEXTS]
    path = save(tmp_path / "b.csv", "remarks by guests\ngood\nbad\n")
    with pytest.raises(TermsieveError, match=r'header="yes".*input_format="lines"'):
        read(path)
    assert read(path, header="yes") == read(path, input_format="lines")[1:] == ["good", "bad"]


@pytest.mark.parametrize("header", [("label", "text"), ("topic", "remark")])
def test_files_joined_with_their_headers(tmp_path, caplog, header):
    one = "\ufeff" + quoted([header, *ROWS], quoting=csv.QUOTE_ALL)
    assert read(save(tmp_path / "a.csv", one * 3)) == TRAIN_TEXTS * 3
    assert "dropped 2 row(s) that repeat the header" in caplog.text


@pytest.mark.parametrize(
    ("gap", "typed"),
    [("|", "|"), ("_!_", "_!_"), ("\x01", r"\x01"), ("｜", "｜"), ("\t", "tab"), ("]", "]")],
)
def test_any_delimiter(tmp_path, gap, typed):
    rows = [("label", "text"), *ROWS, ("food", f'"one{gap}two"')]
    path = save(tmp_path / "a.dat", "".join(gap.join(row) + "\n" for row in rows))
    assert read(path, delimiter=typed) == [*TRAIN_TEXTS, f"one{gap}two"]


def test_a_table_with_another_delimiter_is_not_taken_for_lines(tmp_path):
    path = save(tmp_path / "a.txt", bare(ROWS, "|"))
    with pytest.raises(TermsieveError, match=r"input_format=.lines.*delimiter='\|'"):
        read(path)
    assert read(path, delimiter="|") == TRAIN_TEXTS


def test_deeply_nested_json_is_carried(tmp_path):
    deep = "[" * 600 + '{"k": 1.50}' + "]" * 600
    path = save(tmp_path / "a.jsonl", f'{{"text": "a", "deep": {deep}}}\n')
    [part] = read_corpus(path, labelled=False, carry="all")
    assert part.carried.to_pylist() == [{"text": "a", "deep": deep}]


@pytest.mark.parametrize(
    "labels",
    [["a", "b", f"a{gap}b"] for gap in ("|", ", ", "#", "；", " ", "/")]
    + [["4", "27", "4,27"], ["a|b", "b|c", "c|a"], ["0", "1", "0,27"]],
)
def test_cells_made_of_other_labels_are_refused(tmp_path, labels):
    path = save(tmp_path / "a.csv", quoted([("label", "text"), *((c, "x") for c in labels)]))
    with pytest.raises(TermsieveError, match='label_separator="none"'):
        read(path, labelled=True)
    assert read(path, 1, labelled=True, label_separator="none") == labels


@pytest.mark.parametrize(
    "labels",
    [
        ["Sci/Tech", "World"],
        ["a|x", "a|y", "b|x", "b|y"],
        ["spam", "not spam"],
        ["[ad]", "(0, 5]"],
        ["Yes", "Yes, often"],
    ],
)
def test_other_labels_stay_whole(tmp_path, labels):
    path = save(tmp_path / "a.csv", quoted([("label", "text"), *((c, "x") for c in labels)]))
    assert read(path, 1, labelled=True) == labels


@pytest.mark.parametrize(
    ("first", "classes"),
    [
        (("spam", "hello"), {"spam", "food"}),
        (("Food", "hello"), ()),
        (("rare", "so " * 30 + "long"), ()),
        (("rare", "It ends so."), ()),
    ],
)
def test_a_first_row_like_the_others_is_no_header(tmp_path, first, classes):
    rows = [first, *(("food", f"This is the text with the number {i}.") for i in range(20))]
    assert len(read(save(tmp_path / "a.tsv", bare(rows, "\t")), classes=classes)) == 21


@pytest.mark.parametrize("name", ["0", "what people wrote to us"])
def test_a_series_saved_by_pandas(tmp_path, name):
    path = save(tmp_path / "a.csv", quoted([("", name), *enumerate(TRAIN_TEXTS[:3])]))
    assert read(path) == TRAIN_TEXTS[:3]


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_a_lone_column_keeps_its_first_text(tmp_path, name):
    texts = ["Thanks", *TRAIN_TEXTS]
    write(tmp_path / name, [[text] for text in texts])
    with pytest.raises(TermsieveError, match="'Thanks' is its header"):
        read(tmp_path / name)
    assert read(tmp_path / name, header="no") == texts


@pytest.mark.parametrize("key", ["https://example.com/" + "a-long-slug/" * 20, "cd613e30-" * 30])
@pytest.mark.parametrize("order", [1, -1])
def test_ids_and_urls_are_not_the_texts(tmp_path, key, order):
    rows = [(f"{key}{i}", text)[::order] for i, text in enumerate(TRAIN_TEXTS[:8])]
    assert read(save(tmp_path / "a.tsv", bare(rows, "\t"))) == TRAIN_TEXTS[:8]


@pytest.mark.parametrize("again", [("Label", "TEXT"), ("类别", "内容")])
@pytest.mark.parametrize("labelled", [True, False])
def test_a_header_repeated_in_other_words(tmp_path, again, labelled):
    path = save(tmp_path / "a.csv", quoted([("label", "text"), *ROWS, again, ("food", "text")]))
    assert read(path, labelled=labelled) == [*TRAIN_TEXTS, "text"]


@pytest.mark.parametrize("suffix", ["csv", "tsv"])
def test_labels_written_for_excel_are_read_back(tmp_path, suffix):
    labels = ["+pos", "-neg", "=", "@home", "'tis", "-1"]
    write_table([pa.table({"label": labels, "text": labels})], tmp_path / f"a.{suffix}")
    assert read(tmp_path / f"a.{suffix}", 1, labelled=True) == labels
