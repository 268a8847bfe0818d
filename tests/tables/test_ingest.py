"""Types and conventions are settled on the whole column, and every decision can be overridden."""

import pickle

import numpy as np
import pytest
from pydantic import ValidationError

from meanmap.core.limits import Limits
from meanmap.core.problems import Refusal
from meanmap.tables import Profile, ReadOptions, read_records
from tests.tables.support import column, read, refusal


@pytest.fixture(params=["one part", "many parts"], autouse=True)
def parts(request, monkeypatch):
    if request.param == "many parts":
        monkeypatch.setattr("meanmap.tables.parts.PART_BYTES", 200)


@pytest.mark.parametrize(
    ("cells", "kind", "missing"),
    [
        ([*range(50), "2.5"], "number", 0),
        ([1, 2, "NA", "", "?", "-", "#DIV/0!", "nan"], "number", 6),
        ([*range(30), *["unknown"] * 20], "number", 20),
        ([1, 2, "3+"] * 20, "category", 0),
        ([*range(20), *(f"w{n}" for n in range(40))], "category", 0),
        (["02139", "10001"], "category", 0),
        (["none", "mild", "N/A"], "category", 1),
        (["True", "FALSE", ""], "boolean", 1),
        (["2024-01-31", "1 Feb 2024", "NaT"], "date", 1),
        ([f"the parcel came on day {n}" for n in range(30)], "text", 0),
        (["[1, 2.5]", "[0 1e-3]", ""], "vector", 1),
    ],
)
def test_types(cells, kind, missing):
    summary = read(column(*cells)).profile.summary()[1]
    assert (summary.type, summary.missing) == (kind, missing)


@pytest.mark.parametrize("stray", ["about 7", "inf", "2024-01-31", "1,5"])
def test_a_stray_is_named_by_row_and_the_column_stays_numeric(stray):
    dataset = read(column(*np.arange(70) / 2, stray, 3))
    assert dataset.types["x"] == "number"
    assert f"'{stray}' in row 70" in dataset.warnings["stray_values"]
    assert dataset.numbers("x")[-3:] == [34.5, None, 3]


@pytest.mark.parametrize(
    ("cells", "separator", "options", "first"),
    [
        (["1.234"] * 60 + ["0,5"], ";", {}, 1234),
        (["1.234"] * 60 + ["0.5"], ";", {}, 1.234),
        (["1,234"] * 60 + ["1,5"], ",", {}, 1.234),
        (["1,234"] * 60 + ["1,234,567"], ";", {}, 1234),
        ([f"1.{n + 100}" for n in range(60)] + ["1.000.000"], ";", {}, 1100),
        (["1.234", "2"], ",", {}, 1.234),
        (["1.234", "2"], ";", {"decimal": ","}, 1234),
        (["1.234", "2"], ";", {"decimal": '{"X": "."}'}, 1.234),
    ],
)
def test_the_decimal_mark_is_settled_by_the_whole_column(cells, separator, options, first):
    dataset = read(column(*cells, separator=separator), **options)
    assert dataset.numbers("x")[0] == first
    assert dataset.profile.columns[1].numbers.means == pytest.approx([np.mean(dataset.numbers("x"))])


def test_an_open_column_follows_the_others_and_a_clear_one_does_not():
    assert read("a;b\n1.234;0,5\n2.345;1,5\n").numbers("a") == [1234, 2345]
    assert read("a;b\n48.13;0,5\n2.345;1,5\n").read_as.decimal == {"a": ".", "b": ","}
    assert "'1.234'" in read('a,b\n1.234,"1,2"\n2.345,3\n').warnings["decimal_assumed"]
    assert "'1,234'" in read(column("1,234", "12")).warnings["decimal_assumed"]


@pytest.mark.parametrize(
    ("last", "options", "first"),
    [
        ("13/02/2024", {}, "2024-02-01"),
        ("02/13/2024", {}, "2024-01-02"),
        ("", {"date_order": "month_first"}, "2024-01-02"),
    ],
)
def test_day_and_month_are_settled_by_the_whole_column(last, options, first):
    dataset = read(column(*["01/02/2024"] * 40, last), **options)
    assert dataset.frame.select(["x"], 0)["x"][0].as_py() == first


@pytest.mark.parametrize(
    ("content", "options", "code", "named"),
    [
        (column("1.234", "2", separator=";"), {}, "ambiguous_decimal", "`decimal`"),
        (column("1,234", "2", separator="\t"), {}, "ambiguous_decimal", "row 0"),
        (column(*["1,5", "2.5"] * 30), {}, "mixed_spellings", "'2.5' in row 1"),
        (column("1.5", "2.5"), {"decimal": ","}, "wrong_type", "`decimal`"),
        (column("01/02/2024", "03/04/2024"), {}, "ambiguous_date", "`date_order`"),
        (column("13/02/2024", *["01/01/2024"] * 40, "02/13/2024"), {}, "mixed_spellings", "row 41"),
        (column("02/13/2024", "02/14/2024"), {"date_order": "day_first"}, "wrong_type", "`date_order`"),
        (column(*["[1, 2]"] * 30, "[1]"), {}, "ragged_vector", "row 30"),
        (column("a", "b"), {"types": {"x": "number"}}, "wrong_type", "row 0"),
        (column(1, 2), {"types": {"ex": "number"}}, "unknown_column", "'x'"),
        (column(1, 2), {"header_row": 9}, "no_header", "Line 9"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_what_is_open_is_refused_with_the_option_that_settles_it(content, options, code, named):
    problem = refusal(content, **options)
    assert (problem.code, named in problem.detail) == (code, True), problem.detail


def test_dates_of_open_order_cannot_be_read_as_dates_later():
    with pytest.raises(Refusal, match="as type date"):
        read(column("01/02/2024", "03/04/2024"), types={"x": "category"}).encoder(types={"x": "date"})


def test_rows_that_may_not_be_data_are_reported():
    assert "'Total'" in read("shop,n\na,1\nb,2\nTotal,3\n").warnings["totals_row"]
    assert read("a,b\n-,-\n1,2\n3,4\n").numbers("a") == [1, 3]


def test_overrides():
    assert read(column("02139", "10001"), types={"x": "number"}).numbers("x") == [2139, 10001]
    assert read(column("01/02/2024", "03/04/2024"), types={"X": "category"}).types["x"] == "category"
    assert read(column("NA", "ZA"), missing=[]).profile.summary()[1].levels == ["NA", "ZA"]
    assert read("a,b\nŘež,1\n".encode("cp1250"), encoding="windows-1250").text("a") == ["Řež"]
    assert read("a,b\nkg,cm\n1,2\n3,4\n", data_row="3").numbers("a") == [1, 3]
    assert read("a,b\nkg,cm\n1,2\n3,4\n", header_row=2).numbers("kg") == [1, 3]
    assert read("a,b\nc,d\n", header="false").text("column_1") == ["a", "c"]
    assert read("a:b\n1:2\n", separator=":").numbers("b") == [2]
    sentinel = read(column(1, -999, "-999.0", 2), missing="-999")
    assert (sentinel.numbers("x"), sentinel.warnings) == ([1, None, None, 2], {})


@pytest.mark.parametrize("options", [{"encoding": "zlib"}, {"encoding": "a\0"}, {"separator": ";;"}, {"types": "{"}])
def test_bad_options(options):
    with pytest.raises(ValidationError):
        ReadOptions(**options)


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        ("1.5,a\n2,b\n3,a\n4,b\n", ["column_1", "column_2"], 4),
        ("0,1,2\n5.5,3,1\n6,2,0\n", ["0", "1", "2"], 2),
        (",0,1\n0,3.5,1\n1,2,0\n", ["unnamed_index", "0", "1"], 2),
        ("0,1,label\n5.5,3,1\n6,2,0\n", ["0", "1", "label"], 2),
        ("0,1,label\n5.5,3,a\n6,2,b\n", ["0", "1", "label"], 2),
        ("land,2019,2020\nx,1,2\ny,3,4\nz,5,6\n", ["land", "2019", "2020"], 3),
        ("# a b\n1 2\n3 4\n", ["a", "b"], 2),
        ("#,b\n1,2\n3,4\n", ["#", "b"], 2),
        ("#,b\nu,x\nv,y\nw,z\n", ["#", "b"], 3),
        ("a,,c\nx,y,z\nu,v,w\n", ["a", "column_2", "c"], 2),
        ("a,b,c\nx,,\n,,z\n", ["a", "b", "c"], 2),
        ("colour,b\n#fff,1\n#000,2\n", ["colour", "b"], 2),
        ("note\nfirst of all\nthen; more\n", ["note"], 2),
        ('"two\nlines",b\n1,2\n', ["two\nlines", "b"], 1),
        ("price, EUR;n\n1,5;2\n2,5;3\n", ["price, EUR", "n"], 2),
        ("a,b\nx,y\n", ["a", "b"], 1),
    ],
)
def test_headers(content, names, rows):
    dataset = read(content)
    assert (list(dataset.types), dataset.profile.rows) == (names, rows)


def test_an_accent_far_down_decides_the_encoding(monkeypatch):
    monkeypatch.setattr("meanmap.tables.formats.text.BLOCK_BYTES", 64)
    dataset = read(column(*["a"] * 50, "Köln").encode("cp1252"))
    assert dataset.text("x")[-2:] == ["a", "Köln"]
    assert "Köln" in dataset.warnings["encoding_assumed"]


def test_concat_adds_up_and_refuses_other_columns():
    first, second = read("a,c\n1.5,x\n2,y\n"), read("C;A\nz;0,5\nX;\n")
    number, category = Profile.concat([first.profile, second.profile]).columns
    assert number.numbers.deviations == pytest.approx([np.std([1.5, 2, 0.5])])
    assert (number.summary().missing, category.summary().levels) == (1, ["x", "y", "z"])
    for other, named in (("a,d\n1,x\n", "'c', 'd'"), ("a,c\nu,x\n", "number in one dataset and category")):
        with pytest.raises(Refusal, match=named):
            Profile.concat([first.profile, read(other).profile])


def test_an_upload_crosses_a_process_boundary(tmp_path):
    upload = read_records([{"a": "x"}], tmp_path, ReadOptions(), Limits())
    assert pickle.loads(pickle.dumps(upload)).profile.summary() == upload.profile.summary()


def test_a_full_disk_stays_an_os_error(monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("meanmap.tables.ingest.write_part", full)
    with pytest.raises(OSError, match="No space"):
        read(column(1, 2))


def test_blocks_that_are_read_together_keep_their_rows_and_line_numbers(monkeypatch):
    monkeypatch.setattr("meanmap.tables.formats.text.BLOCK_BYTES", 50)
    monkeypatch.setattr("meanmap.tables.formats.text.HEAD_BYTES", 200)
    monkeypatch.setattr("meanmap.tables.formats.delimited._COLUMNS_PER_BLOCK", 1)
    lines = ["a,b,c", *(f"{row},{row},{row}" for row in range(150))]
    assert read("\n".join(lines)).numbers("c") == list(range(150))
    lines[120] += ",1"
    with pytest.raises(Refusal, match=r"[Ll]ine 121"):
        read("\n".join(lines))
