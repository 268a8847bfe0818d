import csv
import io

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from meanmap.core.limits import Limits
from meanmap.tables import export_csv, export_parquet, write_tables
from tests.tables.support import Dataset, column, orders, parquet, read


def exported(dataset):
    return list(csv.reader(io.StringIO(b"".join(export_csv(dataset.frame)).decode(), newline="")))


def test_formulas_become_text_and_numbers_stay_numbers():
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "＝1"]
    rows = exported(read([{"=name": cell, "n": -1.5} for cell in [*formulas, "-3", "a;=1", 'say "hi"\n']]))
    assert [row[0] for row in rows] == ["'=name", *("'" + cell for cell in formulas), "-3", "a;=1", 'say "hi"\n']
    assert {row[1] for row in rows[1:]} == {"-1.5"}


@pytest.mark.parametrize("export", [export_csv, export_parquet])
def test_an_export_reads_back_the_same(export, monkeypatch):
    monkeypatch.setattr("meanmap.tables.parts.PART_BYTES", 2000)
    table = orders().assign(day=[f"2/{n % 28 + 1}/2024" for n in range(120)], v=[[n, 0.5] for n in range(120)])
    dataset = read(table.to_csv(index=False, sep=";", decimal=","))
    again = read(b"".join(export(dataset.frame)))
    assert again.types == dataset.types
    assert again.encoded(again.encoder()) == pytest.approx(dataset.encoded(dataset.encoder()))


def test_parquet_has_types():
    content = b"".join(export_parquet(read("n,x,ok,on,zip\n1.0,0.50,TRUE,1 Feb 2024,01\n2,NA,false,,02\n").frame))
    assert list(map(str, pq.read_table(pa.BufferReader(content)).schema.types)) == [
        "int64",
        "double",
        "bool",
        "date32[day]",
        "string",
    ]


@pytest.mark.parametrize(
    "ids", [["007", "7", "NA"], ["1.10", "1.1", "2"], ["9007199254740993", "1"], ["3", "", "4"], ["1/2/24", "x", "y"]]
)
def test_kept_columns_come_through_our_own_tables_unchanged(ids, tmp_path):
    kept = read(column(*ids)).frame.select(["X"], 0)
    output = Dataset(write_tables([kept.append_column("score", [[-0.25] * len(ids)])], tmp_path, Limits()))
    assert exported(output) == [["x", "score"], *([cell, "-0.25"] for cell in ids)]


@pytest.mark.parametrize(
    "columns",
    [
        {"x": [1, None, 3]},
        {"x": [None, 1.5, None]},
        {"room name": ["Room 1", None, "Room 2", "Room 3"]},
        {"a|b": ["c|d", "e|f", None]},
        {"x": [1, None, 3], "y": ["a", None, None]},
    ],
)
def test_rows_without_a_value_survive_a_download(columns):
    dataset = read(parquet(**columns))
    again = read(b"".join(export_csv(dataset.frame)))
    assert (again.profile.rows, again.profile.summary()) == (dataset.profile.rows, dataset.profile.summary())


def test_in_one_column_only_a_quoted_blank_is_a_row():
    for odd_quote in ("", '5" screen\n'):  # which takes the slower reader
        assert read(f'x\na\n\n""\n \nb\n{odd_quote}').text("x")[:3] == ["a", "", "b"]
