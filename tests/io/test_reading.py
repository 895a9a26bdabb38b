import csv
import gzip
import io
import json
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from termsieve.core.errors import TermsieveError
from termsieve.io import arrow, columnar
from termsieve.io.lines import read_lines
from termsieve.io.reading import Corpus, read_corpus

ROWS = [("体育", "球队赢得了这场比赛"), ("007", "a quiet day"), ("NA", "今天的股票市场上涨了")]
CLEAN = "label,text\n" + "".join(f"{label},{text}\n" for label, text in ROWS)
JSONL = "".join(json.dumps({"label": a, "text": b}, ensure_ascii=False) + "\n" for a, b in ROWS)
quick = settings(
    max_examples=150, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)


def rows(path, **options):
    return [
        row
        for part in read_corpus(path, labelled=True, **options)
        for row in zip(part.labels.to_pylist(), part.texts.to_pylist(), strict=True)
    ]


def texts(path, **options):
    parts = read_corpus(path, labelled=False, **options)
    return [text for part in parts for text in part.texts.to_pylist()]


@pytest.fixture
def save(tmp_path):
    def write(name, content, encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode(encoding) if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def tiny_batches(monkeypatch):
    monkeypatch.setattr(arrow, "BATCH_BYTES", 16)


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "gbk", "gb18030", "utf-16", "utf-16-le", "utf-16-be"]
)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends(save, encoding, newline, caplog):
    assert rows(save("a.csv", CLEAN.replace("\n", newline), encoding)) == ROWS
    assert rows(save("a.jsonl", JSONL.replace("\n", newline), encoding)) == ROWS
    assert all(record.levelname == "INFO" for record in caplog.records)


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("big5", "這家餐廳的服務很好，我們下次還會再來"),
        ("cp1252", "J’ai adoré ce café et la soirée était très agréable"),
        ("shift_jis", "今日の試合はとても面白かったです。"),
        ("euc_jp", "今日の試合はとても面白かったです。"),
        ("iso2022_jp", "今日の試合はとても面白かったです。"),
        ("koi8-r", "Сегодня команда выиграла важный матч"),
    ],
)
def test_other_legacy_encodings(save, encoding, text):
    assert texts(save("a.csv", f"text\n{text}\n", encoding)) == [text]


ENGLISH = ["I will call you when I get home from work", "Net sales rose in the third quarter"]


@pytest.mark.parametrize("newline", ["\n", "\r"])
@pytest.mark.parametrize("n_rows", [60, 3000])
@pytest.mark.parametrize(
    ("encoding", "rare"),
    [
        ("gbk", "我们认为球队赢得了这场比赛"),
        ("gbk", "好评 差评"),
        ("big5", "這家餐廳的服務很好"),
        ("cp1252", "Pöyry"),
        ("cp1252", "café"),
        ("cp1252", "£5"),
        ("cp1252", "déjà Größe"),
        ("cp1252", "å£900"),
    ],
)
def test_a_little_of_a_legacy_encoding_among_english(save, encoding, rare, n_rows, newline):
    cells = [ENGLISH[i % 2] + f" {rare}" * (i % 20 == 7) for i in range(n_rows)]
    lines = [f'"{1467810369 + i}","Apr 06 22:19:45 PDT","{cell}"' for i, cell in enumerate(cells)]
    assert texts(save("a.csv", newline.join(["id,time,text", *lines]), encoding)) == cells


def test_encoding_is_chosen_where_ascii_ends(save, tiny_batches):
    path = save("a.txt", "plain words\n" * 50 + "今天的股票市场上涨了\n", "gbk")
    assert texts(path)[-1] == "今天的股票市场上涨了"


def test_nul_padding_inside_a_legacy_file(save):
    path = save("a.csv", CLEAN.replace("比赛", "比赛" + "\0" * 20), "gbk")
    assert texts(path)[-1] == ROWS[-1][1]


def test_utf16_is_decoded_across_blocks(save, tiny_batches):
    assert rows(save("a.csv", CLEAN.replace("\n", "\r\n"), "utf-16")) == ROWS


def test_encoding_option(save):
    path = save("a.txt", "привет\n", "koi8-r")
    assert texts(path, encoding="koi8-r") == ["привет"]
    with pytest.raises(TermsieveError, match="Unknown encoding 'hex'"):
        texts(path, encoding="hex")


def test_a_damaged_legacy_file_asks_for_its_encoding(save):
    path = save("a.csv", CLEAN.encode("gbk").replace(b"quiet", b"qu\xffiet"))
    with pytest.raises(TermsieveError, match=r"encoding of .*a\.csv.* encoding, such"):
        rows(path)


def test_a_folder_in_two_legacy_encodings_is_refused(save, tmp_path):
    save("a/1.txt", "这家餐厅的服务很好，我们下次还会再来。" * 5, "gbk")
    save("b/1.txt", "今日の試合はとても面白かったです。" * 5, "shift_jis")
    with pytest.raises(TermsieveError, match="several encodings"):
        rows(tmp_path)


@pytest.mark.parametrize(("encoding", "chosen"), [("utf-8", None), ("gbk", "gbk")])
def test_bad_bytes_are_replaced_and_reported_once(save, encoding, chosen, caplog):
    path = save("a.csv", CLEAN.encode(encoding).replace(b"quiet", b"qu\xff\xffiet"))
    assert rows(path, encoding=chosen) == [ROWS[0], ("007", "a qu\ufffd\ufffdiet day"), ROWS[2]]
    [message] = [r.getMessage() for r in caplog.records if r.levelname == "WARNING"]
    assert "2 undecodable byte(s), starting in line 3" in message


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("\n", "\n\n  \n"),
        CLEAN.rstrip(),
        CLEAN + "\0\0\0",
        "Survey, 2024\n,\n\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("label,text", " Label ,TEXT"),
        CLEAN.replace("label,text", '"类别","正文"'),
    ],
)
def test_tables_as_people_save_them(save, content):
    path = save("a.csv", content)
    assert rows(path) == ROWS
    assert texts(path) == [text for _, text in ROWS]


def test_chosen_columns(save):
    path = save("a.csv", "id,Topic,title,text\n1,a,b,c\n")
    assert rows(path, text_column="title", label_column="topic") == [("a", "b")]


def test_missing_values_keep_their_rows(save):
    assert rows(save("a.csv", "label,text\na,\n ,b\n,\n")) == [("a", ""), (None, "b"), (None, "")]
    assert texts(save("b.csv", 'text\na\n\n""\nb\n')) == ["a", "", "", "b"]
    assert texts(save("c.txt", "a, b\n\nc\u2028d\n")) == ["a, b", "", "c\u2028d"]
    assert texts(save("d.csv", "label,text\n\n")) == []


def test_quotes(save):
    path = save("a.csv", 'label,text\na,a 5" screen\nb,"two\nlines, ""quoted"""\n')
    assert texts(path) == ['a 5" screen', 'two\nlines, "quoted"']
    assert texts(save("a.tsv", 'label\ttext\na\t"two\nlines"\n')) == ["two\nlines"]
    bare = ['"Great" she said', '"never closed', "plain"]
    assert texts(save("b.tsv", "label\ttext\n" + "".join(f"a\t{t}\n" for t in bare))) == bare


def test_excel_unicode_text_is_a_table(save):
    path = save("a.txt", CLEAN.replace(",", "\t"), "utf-16")
    assert rows(path) == ROWS
    assert texts(path) == [text for _, text in ROWS]


def test_a_very_long_cell(save):
    text = 'a "long", line\n' * 700_000
    cell = text.replace('"', '""')
    assert texts(save("a.csv", f'label,text\na,"{cell}"\nb,end\n')) == [text, "end"]


def test_json_values_stay_as_typed(save):
    labels = ["1.0", "1e3", "7", '"007"', "true", "null", "NaN"]
    path = save("a.jsonl", "".join(f'{{"label": {x}, "text": "a\u2028b"}}\n\n' for x in labels))
    assert rows(path) == [(x, "a\u2028b") for x in ["1.0", "1e3", "7", "007", "true", None, None]]
    path = save("b.jsonl", '{"label": 1}\n{"label": 2, "text": "cut \\ud83d"}\n')
    assert rows(path) == [("1", ""), ("2", "cut ?")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "id,text,topic\n1,a,b\n", "(?s)no column of labels.*3 'topic': 1 value"),
        ("a.csv", "label,内容,正文\na,b,c\n", "several columns.* text_column"),
        ("a.csv", "label,text,text\na,b,c\n", "several columns"),
        ("a.csv", 'label,text\na,"b\nc"\nd,e,f\n', "line 4: found 3 cell"),
        ("a.csv", 'label,text\na,b\nc,"open\nd,e\n', "line 3: a quote"),
        ("a.csv", 'label,text\na,"open\nb,"closed"\n', "line 2: a quote"),
        ("a.csv", "", "is empty"),
        ("a.csv", "label\n" + "good\nbad\n" * 10, "has one column"),
        ("a.tsv", "good\tnice\nbad\tawful\n", "has no header. No column looks like labels"),
        ("a.jsonl", JSONL + "{oops}\n", "line 4: bad JSON"),
        ("a.jsonl", JSONL + "null\n", "line 4: not a JSON object"),
        ("a.jsonl", '{"label": {"a": 1}, "text": "b"}\n', "line 1: 'label' holds an object"),
        ("a.parquet", "PAR1 cut short", "damaged"),
        ("a.xlsx", b"PK\x03\x04", "damaged"),
        ("a.csv", b"PK\x03\x04" + bytes(26) + b"xl/", 'input_format="xlsx"'),
        ("a.csv.gz", gzip.compress(CLEAN.encode())[:-12], "damaged"),
        ("a.json", '[{"label": 1, "text": 2},\n3]', "item 2: not a JSON object"),
        ("a.json", '[{"label": 1, "text": 2},\n{]', "line 2: bad JSON"),
        ("a.csv", b"\x1f\x8b\x08", "gzip"),
        ("a.pdf", "%PDF-1.7", "a PDF file"),
    ],
)
def test_faults_are_named(save, name, content, message):
    with pytest.raises(TermsieveError, match=message):
        rows(save(name, content))


@pytest.mark.parametrize("name", ["a.tsv", "a.txt"])
def test_headerless_tables_are_not_taken_for_text(save, name):
    with pytest.raises(TermsieveError, match="no header"):
        texts(save(name, "news\tone\nreview\ttwo\nnews\tthree\n"))


HEADERLESS = [*ROWS, ("体育", "another match was played"), ("review", "and one more text")]


@pytest.mark.parametrize("name", ["a.tsv", "a.txt", "a.train"])
@pytest.mark.parametrize("line", ["{0}\t{1}", "{1}\t{0}", "__label__{0} {1}", "{1} __label__{0}"])
def test_the_fields_own_forms(save, name, line):
    if "__label__" in line:
        name = name.replace("tsv", "fasttext")
    path = save(name, "".join(line.format(*row) + "\n" for row in HEADERLESS))
    assert rows(path) == HEADERLESS
    assert texts(path) == [text for _, text in HEADERLESS]


def test_a_label_that_looks_like_a_column_name(save):
    assert len(texts(save("a.tsv", "review\tgood film\nreview\tbad film\n" * 2))) == 4


def test_columns_by_number(save):
    path = save("a.tsv", "good\tnice\n2\tawful\n")
    assert rows(path, text_column="2") == [("good", "nice"), ("2", "awful")]
    assert rows(path, label_column="2") == [("nice", "good"), ("awful", "2")]
    assert rows(save("b.csv", "7,a,b\n"), text_column="3", label_column="2") == [("a", "b")]
    assert rows(save("c.csv", CLEAN), text_column="2", label_column="1") == ROWS
    assert rows(save("d.csv", "0,1\na,b\n"), text_column="1", label_column="0") == [("a", "b")]


@pytest.mark.parametrize("chosen", ["title,body", ["Title", "body"]])
def test_several_text_columns(save, chosen):
    path = save("a.jsonl", '{"body": "b", "title": "a"}\n{"body": "c"}\n')
    assert texts(path, text_column=chosen) == ["a\n\nb", "\n\nc"]


@pytest.mark.parametrize("name", ["a.json", "a.jsonl", "a.txt"])
def test_a_json_array(save, name):
    records = [{"label": label, "text": text} for label, text in ROWS]
    assert rows(save(name, json.dumps(records, indent=2))) == ROWS
    assert rows(save(name, JSONL)) == ROWS


@pytest.mark.parametrize(("suffix", "codec"), [("gz", "gzip"), ("ZST", "zstd"), ("bz2", "bz2")])
def test_compressed_files(save, tiny_batches, suffix, codec):
    path = save(f"a.jsonl.{suffix}", "")
    with pa.output_stream(path, codec) as file:
        file.write(JSONL.encode())
    assert rows(path) == ROWS


@pytest.mark.parametrize("content", [CLEAN, "A title\n" + CLEAN, JSONL, CLEAN.replace(",", "\t")])
def test_standard_input_can_be_read_twice(monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content.encode("gbk"))))
    corpus = Corpus("-", labelled=False)
    for _ in range(2):
        [part] = corpus.batches()
        assert part.texts.to_pylist() == [text for _, text in ROWS]


def test_input_format_overrides_the_name(save):
    assert texts(save("a.csv", "text\na,b\n"), input_format="lines") == ["text", "a,b"]


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, table in sheets.items():
            sheet = book.add_worksheet(name)
            for row, cells in enumerate(table):
                sheet.write_row(row, 0, cells)
    return path


def test_workbooks(tmp_path):
    table = [["A title"], [], ["类别", "正文"], *ROWS, [7, 'two\n"lines"'], [1.5, True]]
    expected = [*ROWS, ("7", 'two\n"lines"'), ("1.5", "TRUE")]
    assert rows(workbook(tmp_path / "a.xlsx", notes=[["hello"]], data=table, empty=[])) == expected
    path = workbook(tmp_path / "b.xlsx", train=table, test=table[:4])
    assert rows(path, sheet="test") == ROWS[:1]
    with pytest.raises(TermsieveError, match=r"several sheets \(train, test\).*with sheet"):
        rows(path)
    with pytest.raises(TermsieveError, match="Choose from: train, test"):
        rows(path, sheet="dev")


def test_a_legend_is_not_preferred_to_the_data(tmp_path, caplog):
    caplog.set_level("INFO", "termsieve")
    data, legend = [["kind", "message"], *ROWS * 5], [["label", "text"], ["NA", "no answer"]]
    path = workbook(tmp_path / "a.xlsx", data=data, legend=legend)
    with pytest.raises(TermsieveError, match=r"several sheets \(data, legend\)"):
        rows(path)
    assert rows(path, text_column="message", label_column="kind") == ROWS * 5
    assert "read the sheet 'data'" in caplog.text


def test_all_among_other_carried_columns(save):
    [part] = read_corpus(save("a.csv", "id,text\n1,a\n"), labelled=False, carry=["id", "all"])
    assert part.carried.column_names == ["id", "text"]


@pytest.mark.parametrize(
    ("name", "content", "labelled"),
    [("a.csv", CLEAN, True), ("a.csv", "text\na\n", False), ("a.txt", "a\n", False)],
)
def test_labels_if_there_are_any(save, name, content, labelled):
    [part] = read_corpus(save(name, content), labelled=None)
    assert (part.labels is not None) == labelled


def test_carried_values_stay_as_typed(save):
    line = '{"id": 1.50, "text": "a", "tags": [1, "二", {"k": null}]}'
    [part] = read_corpus(save("a.jsonl", line), labelled=False, carry="all")
    assert part.carried.to_pylist() == [
        {"id": "1.50", "text": "a", "tags": '[1, "二", {"k": null}]'}
    ]
    [part] = read_corpus(save("a.csv", "x,x,,text\n1,2,3,4\n"), labelled=False, carry="all")
    assert part.carried.to_pylist() == [{"x": "1", "x_": "2", "3": "3", "text": "4"}]


def test_an_endless_line_is_refused(save, tiny_batches, monkeypatch):
    monkeypatch.setattr(arrow, "MAX_ROW_BYTES", 100)
    with pytest.raises(TermsieveError, match="the limit"):
        texts(save("a.txt", "a" * 1000))


def test_missing_file_or_column_is_raised_before_iterating(save, tmp_path):
    with pytest.raises(TermsieveError, match="does not exist"):
        read_corpus(tmp_path / "none.csv", labelled=True)
    with pytest.raises(TermsieveError, match="no labels"):
        read_corpus(save("a.csv", "text\na\n"), labelled=True)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (pa.array([7, None]), ["7", None]),
        (pa.array([1.0, float("nan")]), ["1.0", None]),
        (pa.array(["007", " "]).dictionary_encode(), ["007", None]),
        (pa.nulls(2), [None, None]),
    ],
)
def test_parquet_types(tmp_path, labels, expected):
    pq.write_table(pa.table({"Text": ["a", None], "label": labels}), tmp_path / "a.parquet")
    assert rows(tmp_path / "a.parquet") == list(zip(expected, ["a", ""], strict=True))


def test_parquet_strings_are_validated(tmp_path, caplog):
    column = pa.array([b"ok", b"a\xffb"]).view(pa.string())
    pq.write_table(pa.table({"text": column}), tmp_path / "a.parquet")
    assert texts(tmp_path / "a.parquet") == ["ok", "a\ufffdb"]
    assert "1 undecodable" in caplog.text


@pytest.mark.parametrize("group_rows", [1, 7, 60, 100])
def test_parquet_keeps_order_across_row_groups(tmp_path, monkeypatch, group_rows):
    monkeypatch.setattr(arrow, "BATCH_BYTES", 150)
    monkeypatch.setattr(columnar, "WAVE_BYTES", 700)
    expected = [f"text number {i}" for i in range(100)]
    pq.write_table(pa.table({"text": expected}), tmp_path / "a.parquet", row_group_size=group_rows)
    assert texts(tmp_path / "a.parquet") == expected
    done = [part.done for part in read_corpus(tmp_path / "a.parquet", labelled=False)]
    assert len(done) > 2 and done == sorted(done) and done[-1] == 1


def test_folder_per_class(save, tmp_path, caplog):
    save("体育/2.txt", "球队赢得了这场比赛\r\n\0\0\0", "gbk")
    save("体育/1.txt", "今天的比赛很精彩", "utf-8-sig")
    save("007/a", "今天的股票市场上涨了".encode("gbk") + b"\xff")
    save("007/b", "wide", "utf-16")
    for stray in [".DS_Store", "007/.DS_Store", "007/Thumbs.db", "007/a.png", "README"]:
        save(stray, b"\0\1\2")
    assert rows(tmp_path) == [
        ("007", "今天的股票市场上涨了\ufffd"),
        ("007", "wide"),
        ("体育", "今天的比赛很精彩"),
        ("体育", "球队赢得了这场比赛\n"),
    ]
    assert "skipped 2 stray" in caplog.text and "1 undecodable" in caplog.text
    assert len(texts(tmp_path)) == 4


def test_flat_folder_has_no_labels(save, tmp_path):
    save("b.txt", "")
    save("a.txt", "one")
    assert texts(tmp_path) == ["one", ""]
    with pytest.raises(TermsieveError, match="no class folders"):
        rows(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk", "utf-16"])
def test_read_lines(save, encoding):
    path = save("words", "机器学习 5 n\r\n\r\n人工智能", encoding)
    assert read_lines(path) == ["机器学习 5 n", "", "人工智能"]


@quick
@given(
    cells=st.lists(st.text('a中 ,;\t"\n\u2028\\'), max_size=8), delimiter=st.sampled_from(",;\t")
)
def test_whatever_the_csv_module_writes_is_read_back(save, tiny_batches, cells, delimiter):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter).writerows([("label", "text"), *(("a", c) for c in cells)])
    # With tabs, a quoted text can be the very bytes of two rows that have stray quotes.
    doubtful = delimiter == "\t" and any("\t" in cell and "\n" in cell for cell in cells)
    assert texts(save("a.csv", out.getvalue()), quotes=doubtful or None) == cells


@quick
@given(cells=st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\r\0")), min_size=1))
def test_any_unicode_is_read_back(save, cells):
    out = io.StringIO()
    csv.writer(out).writerows([("label", "text"), *(("a", cell) for cell in cells)])
    assert texts(save("a.csv", out.getvalue()), text_column="text") == cells
    lines = (json.dumps({"text": cell}, ensure_ascii=False) for cell in cells)
    assert texts(save("a.jsonl", "\n".join(lines)), text_column="text") == cells


@quick
@given(
    tail=st.binary() | st.text('a,\t"\n\r\0{}[]:').map(str.encode),
    name=st.sampled_from(["a.csv", "a.tsv", "a.jsonl", "a.txt", "a.json", "a.xlsx", "a.txt.gz"]),
    headed=st.booleans(),
)
def test_any_bytes_give_valid_text_or_a_message(save, tiny_batches, tail, name, headed):
    head = {"a.csv": b"label,text\n", "a.tsv": b"label\ttext\n", "a.jsonl": b'{"text":"a"}\n'}
    try:
        for part in read_corpus(save(name, head.get(name, b"") * headed + tail), labelled=False):
            part.texts.validate(full=True)
    except TermsieveError:
        pass


def test_clean_files_need_no_slow_imports(save, tmp_path):
    pq.write_table(pa.table({"label": [1, None], "text": ["a", None]}), tmp_path / "a.parquet")
    paths = [tmp_path / "a.parquet", save("a.csv", CLEAN + ",\n"), save("a.jsonl", JSONL)]
    script = """
import sys, pathlib, numpy, pyarrow
from termsieve.io import arrow
from termsieve.io.reading import read_corpus
from termsieve.io.writing import write_table
for path in map(pathlib.Path, sys.argv[1:]):
    [part] = read_corpus(path, labelled=True)
    numbers = arrow.from_numpy(numpy.arange(len(part.texts)))
    arrow.to_numpy(numbers)
    write_table([pyarrow.table({"label": part.labels, "n": numbers})], path.with_stem("out"))
slow = {"pandas", "pyarrow.dataset", "chardet", "python_calamine"}
assert not slow & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script, *paths], check=True)
