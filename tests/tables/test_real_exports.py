"""Made-up tables in the less tidy forms that programs and people save."""

import io
import json
import zipfile
from datetime import datetime, time
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from meanmap.core.limits import Limits
from meanmap.core.problems import Refusal, TooLarge
from meanmap.core.tally import Reading
from meanmap.features.features import Features, choose_columns
from meanmap.tables import Profile, ReadOptions, export_csv
from meanmap.tables.formats import read_file
from meanmap.tables.formats.scan import Scan
from tests.tables.support import column, parquet, read, refusal


def test_a_typed_number_is_never_taken_for_thousands(monkeypatch):
    commas = ["0,5", "1,5"]
    assert read(parquet(a=[Decimal("1.234"), Decimal("2.5")], b=commas)).numbers("a") == [1.234, 2.5]
    assert read([{"a": 1.234, "b": "0,5"}, {"a": "NA", "b": "1,5"}]).numbers("a") == [1.234, None]
    monkeypatch.setattr("meanmap.tables.formats.json._TABLE_CELLS", 2)
    assert read([{"a": 1.234, "b": "0,5"}, {"a": 2, "b": "1,5"}]).numbers("a") == [1.234, 2]


def test_decimal_keys_bytes_and_times_of_parquet():
    dataset = read(
        parquet(
            padded=[Decimal("9007199254740993.00"), None],
            long=[Decimal(10**30 + 1), Decimal(2)],
            digest=[b"\xff\x01", b"plain"],
            opens=[time(9, 30), time(10)],
            prices=[[Decimal("1.5")], [Decimal("2.5")]],
        )
    )
    first = [dataset.text(name)[0] for name in dataset.types]
    assert first == ["9007199254740993", str(10**30 + 1), "0xff01", "09:30:00", "[1.5]"]
    assert dataset.text("digest")[1] == "plain"


ROWS = [{"a": 1, "b": "x"}, {"a": 2, "b": "y"}]


@pytest.mark.parametrize(
    "document",
    [
        {"errors": [], "users": ROWS, "count": 2},
        {"response": {"docs": ROWS}, "took": 3},
        {"links": [{"next": None}], "users": ROWS},
        {"columns": ["a", "b"], "data": ROWS},
        {"a": [1, 2], "extra": [{"c": 1}, {"c": 2}]},
        [["a", "b"], ["1", "x"], [2, "y"]],
    ],
)
def test_rows_are_found_in_what_apis_answer(document):
    assert read(json.dumps(document)).numbers("a") == [1, 2]


def test_json_that_is_one_row_or_unclear():
    assert read('{"a": 1, "tags": []}').numbers("a") == [1]
    assert refusal(pd.DataFrame(ROWS, ["p", "q"]).to_json()).code == "ambiguous_json"


@pytest.mark.parametrize("item", [int, "g{}".format])
def test_lists_of_ids_or_tags_count_as_words(item):
    rows = [{"genres": [item(n), item(12), item(35)][: n % 4], "n": n} for n in range(40)]
    for content in (rows, pd.DataFrame(rows).to_csv(index=False)):
        dataset = read(content)
        encoder = dataset.encoder("n")
        assert dataset.types["genres"] == "text"
        np.testing.assert_allclose(dataset.encoded(encoder), encoder.encode_records(rows)[0].to_array())


def test_measurements_of_differing_length_are_refused():
    assert refusal([{"v": [0.5, 1.5][: 1 + n % 2]} for n in range(40)]).code == "ragged_vector"


def test_a_merged_cell_fills_its_rows():
    table = pd.DataFrame({"ward": ["n", "n", "s", "s"], "home": [1, 2, 1, 2], "age": [30, 40, 50, 60]})
    table.set_index(["ward", "home"]).to_excel(file := io.BytesIO(), startrow=1, startcol=2)
    assert read(file.getvalue()).text("ward") == table.ward.tolist()


def test_a_tab_file_without_quoting_loses_no_row():
    texts = ['"it starts', "plain", 'it ends"', 'a 5" screen']
    dataset = read("text\ty\n" + "".join(f"{text}\t1\n" for text in texts))
    assert (dataset.text("text"), "quotes_kept" in dataset.warnings) == (texts, True)
    assert read('text\ty\n"two\nlines"\t1\nplain\t0\n').text("text") == ["two\nlines", "plain"]


def test_row_names_from_r():
    dataset = read('"mpg"\t"cyl"\n"Fiat"\t21\t6\n"Volvo"\t22.8\t4\n"Saab"\t21.4\t6\n')
    assert (dataset.numbers("mpg"), "row_names_assumed" in dataset.warnings) == ([21, 22.8, 21.4], True)


def test_no_line_is_skipped_in_silence():
    dataset = read("a,b,c\n1,2,3\n#2,3\n4,5,6\n\nSource: made up\nUnits: none\n")
    assert dataset.numbers("a") == [1, 4]
    assert "Line 3" in dataset.warnings["comment_skipped"] and "line 6" in dataset.warnings["footnote_skipped"]
    assert "Line 4" in refusal("a,b\n1,2\n\n3\n4,5\n").detail


def test_accounting_format():
    assert read(column(" $ 1,234.50 ", " $-   ", " $ (12.00)", "$   7.25")).numbers("x") == [1234.5, 0, -12, 7.25]


def test_two_digit_years_far_ahead_are_reported():
    assert "1/13/50" in read(column("1/13/50", "1/13/85")).warnings["century_assumed"]
    assert not read(column("1/13/2050", "1/13/1985")).warnings
    assert read(column("31JAN2024:12:00:00", "01FEB2024:12:00:00")).types["x"] == "date"


@pytest.mark.parametrize("tail", [100, 2500])
def test_common_levels_with_a_long_tail_are_no_id(tail):
    dataset = read(column(*["web", "word of mouth"] * tail, *(f"site{n}" for n in range(tail))))
    assert "x" in choose_columns(dataset.profile, Features(), [])


def test_two_spellings_of_yes_are_reported():
    [notice] = read(column(1, 0, "true", "false")).frame.tally(Reading("x", "label")).warnings
    assert notice.code == "classes_alike"


def test_joined_uploads_share_their_conventions():
    with pytest.raises(Refusal, match="`missing`"):
        Profile.concat([read(column("ZA")).profile, read(column("NA"), missing=[]).profile])
    joined = Profile.concat([read(column(day)).profile for day in ("2024-01-31", "02/13/2024")])
    assert joined.column("x").dialect.date_order == "month_first"


@pytest.mark.parametrize("encoding", ["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY", "PLAIN"])
def test_parquet_text_in_any_encoding(encoding):
    table = pa.table({"city": ["Lyon", None, "Lyons"], "tags": [["a"], ["a", "b"], None], "kind": ["x", "y", "x"]})
    encodings = {"city": encoding, "tags.list.element": encoding}
    pq.write_table(table, file := io.BytesIO(), use_dictionary=["kind"], column_encoding=encodings, row_group_size=2)
    dataset = read(file.getvalue())
    assert (dataset.text("city"), dataset.text("tags")) == (["Lyon", "", "Lyons"], ['["a"]', '["a","b"]', ""])


def test_deltas_that_repeat_a_long_cell_are_stopped_at_the_limit():
    table = pa.table({"text": ["x" * 20_000] * 2000})
    pq.write_table(table, file := io.BytesIO(), use_dictionary=False, column_encoding="DELTA_BYTE_ARRAY")
    scan = Scan(ReadOptions(), Limits(max_expanded_bytes=10**6))
    with pytest.raises(TooLarge):
        list(read_file(file.getvalue(), scan, ""))
    assert scan.expanded < 3 * 10**6, "the whole column takes 40 MB"


def test_int96_dates_far_from_today():
    days = pa.array([datetime(1, 1, 1), datetime(2024, 1, 2, 3, 4, 5, 6), datetime(9999, 12, 31)], pa.timestamp("us"))
    pq.write_table(
        pa.table({"to": days}), file := io.BytesIO(), use_deprecated_int96_timestamps=True, store_schema=False
    )
    assert read(file.getvalue()).text("to") == ["0001-01-01", "2024-01-02 03:04:05.000006", "9999-12-31"]


@pytest.mark.parametrize(
    ("lists", "first"),
    [([[1, None, 3], [4, 5], None], "[1, null, 3]"), ([[1.5, None], [None, 2], None], "[1.5, null]")],
)
def test_lists_with_nulls_keep_their_values(lists, first):
    dataset = read(parquet(v=lists, n=[1, 2, 3]))
    assert dataset.text("v")[::2] == [first, ""] and first.encode() in b"".join(export_csv(dataset.frame))
    assert "incomplete_vectors" in dataset.warnings
    assert "incomplete_vectors" in read([{"v": each} for each in lists]).warnings


def test_long_ids_in_lists_keep_their_digits():
    assert read(parquet(v=[[2**60 + 1, 2], [3]])).text("v")[0] == f"[{2**60 + 1},2]"


@pytest.mark.parametrize("folder", ["", "book/"])
def test_a_workbook_may_keep_its_parts_anywhere(folder):
    pd.DataFrame(ROWS).to_excel(usual := io.BytesIO(), index=False)
    with zipfile.ZipFile(usual) as source, zipfile.ZipFile(moved := io.BytesIO(), "w") as target:
        for name in source.namelist():
            target.writestr(name.replace("xl/", folder), source.read(name).replace(b"xl/", folder.encode()))
    dataset = read(moved.getvalue())
    assert (dataset.numbers("a"), dataset.text("b")) == ([1, 2], ["x", "y"])
