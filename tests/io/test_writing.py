import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from python_calamine import CalamineWorkbook

from termsieve.core.errors import TermsieveError
from termsieve.io import workbook
from termsieve.io.writing import write_table

TABLE = pa.table(
    {"predicted": ["体育", 'a,"b"\n', "=1+1", "-1.5", None], "score": [0.5, -2, 3, None, 1]}
)


def test_stdout_is_verbatim_and_quoted_only_where_needed(capsysbinary):
    write_table([TABLE[:0], TABLE[:2], TABLE[2:]], None)
    expected = 'predicted,score\n体育,0.5\n"a,""b""\n",-2\n=1+1,3\n-1.5,\n,1\n'
    assert capsysbinary.readouterr().out == expected.encode()


def test_a_lone_empty_cell_is_not_a_blank_line(capsysbinary):
    write_table([pa.table({"text": ["", "a"]})], None)
    assert capsysbinary.readouterr().out == b'text\n""\na\n'


@pytest.mark.parametrize(("name", "d"), [("a.csv", ","), ("a.TSV", "\t")])
def test_files_are_made_for_excel(tmp_path, name, d):
    write_table([TABLE], tmp_path / name)
    expected = f'\ufeffpredicted{d}score\n体育{d}0.5\n"a,""b""\n"{d}-2\n\'=1+1{d}3\n-1.5{d}\n{d}1\n'
    assert (tmp_path / name).read_bytes() == expected.encode()


def test_jsonl_and_parquet_are_verbatim(tmp_path):
    write_table([TABLE[:2], TABLE[2:]], tmp_path / "a.parquet")
    assert pq.read_table(tmp_path / "a.parquet") == TABLE
    write_table([TABLE, pa.table({"score": [float("nan")]})], tmp_path / "a.jsonl")
    lines = (tmp_path / "a.jsonl").read_bytes().splitlines()
    assert [json.loads(line) for line in lines] == [*TABLE.to_pylist(), {"score": None}]


def test_xlsx_cells_are_strings(tmp_path):
    cells = ["007", "=1+1", "<r>a</r>", "http://a.b", "体育\n", "_x0041_"]
    write_table([pa.table({"a": cells, "n": range(6)})] * 2, tmp_path / "a.xlsx")
    with CalamineWorkbook.from_path(tmp_path / "a.xlsx") as book:
        expected = [[cell, str(i)] for i, cell in enumerate(cells)]
        sheet = book.get_sheet_by_index(0, load_merged_cells=False)
        assert sheet.to_python() == [["a", "n"], *expected, *expected]


@pytest.mark.parametrize("cells", [pa.nulls(workbook.MAX_ROWS), ["a" * 40_000]])
def test_what_a_sheet_cannot_hold_is_refused(tmp_path, cells):
    with pytest.raises(TermsieveError, match=r"holds .*\.parquet"):
        write_table([pa.table({"a": cells})], tmp_path / "a.xlsx")
    assert not list(tmp_path.iterdir())


def failing():
    yield TABLE
    raise RuntimeError


def test_unknown_suffix_is_refused_before_any_work(tmp_path):
    tables = failing()
    with pytest.raises(TermsieveError, match=r"\.csv, \.tsv, \.jsonl, \.parquet"):
        write_table(tables, tmp_path / "a.doc")
    assert next(tables) is TABLE


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.parquet", "a.xlsx"])
def test_a_failure_leaves_the_old_file(tmp_path, name):
    (tmp_path / name).write_bytes(b"old")
    with pytest.raises(RuntimeError):
        write_table(failing(), tmp_path / name)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]
