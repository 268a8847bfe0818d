"""One table, however it was saved, gives the same features."""

import gzip
import io
import json
import pickle
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

from meanmap.core.limits import Limits
from meanmap.tables import ReadOptions
from tests.tables.support import orders, read, refusal

TABLE = orders()
CSV = TABLE.to_csv(index=False)
HEADER, *LINES = CSV.splitlines()


def saved(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def arrow_stream(file):
    table = pa.Table.from_pandas(TABLE)
    with pa.ipc.new_stream(file, table.schema) as writer:
        writer.write_table(table, max_chunksize=50)


def zipped(file):
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("orders.csv", CSV)
        archive.writestr("__MACOSX/._orders.csv", "")


def respelt(template, marks=",."):
    prices = [template.format(price).translate(str.maketrans(",.", marks)) for price in TABLE.price]
    return TABLE.assign(price=prices)


FORMS = {
    "bom and crlf": CSV.replace("\n", "\r\n").encode("utf-8-sig"),
    "cr": CSV.replace("\n", "\r"),
    "cp1252": CSV.encode("cp1252"),
    "utf-16 tabs": TABLE.to_csv(index=False, sep="\t").encode("utf-16"),
    "utf-16 without a mark": CSV.encode("utf-16-be"),
    "pipes": TABLE.to_csv(index=False, sep="|"),
    "spaces": TABLE.to_csv(index=False, sep=" "),
    "decimal comma": TABLE.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal comma": TABLE.to_csv(index=False, decimal=","),
    "thousands points": respelt("{:,.2f} €", ".,").to_csv(index=False, sep=";"),
    "thousands spaces": respelt("{:,.2f}", "\u202f,").to_csv(index=False, sep=";"),
    "dollars": respelt("${:,.2f}").to_csv(index=False),
    "sep line": "sep=;\n" + TABLE.to_csv(index=False, sep=";"),
    "title": "Orders, by shop,,,\n,,,,\n" + CSV,
    "notes": "Exported,2024-01-31\nRows,120\n\n" + CSV,
    "comments": '# made up, for a 5" screen\n# a,b,c,d,e\n' + CSV + "# end\n",
    "group names": "money,,where,,outcome\n" + CSV,
    "units": "\n".join([HEADER, "(EUR),(pieces),,,", *LINES]),
    "code fence": f"```csv\n{CSV}```\n",
    "empty rows": "\n".join([HEADER, "", *LINES[:9], "  ", *LINES[9:], ",,,,", ",,", ""]),
    "trailing separators": "".join(line + ",\n" for line in [HEADER, *LINES]),
    "trailing separators on rows only": HEADER + "\n" + "".join(line + ",\n" for line in LINES),
    "two files joined": "\n".join([HEADER, *LINES[:60], HEADER, *LINES[60:]]),
    "space after separator": TABLE.to_csv(index=False, sep="|", quoting=2).replace("|", ", "),
    "backslashes": TABLE.to_csv(index=False, quoting=2, doublequote=False, escapechar="\\"),
    "index": TABLE.to_csv(),
    "row names from R": "\n".join([HEADER, *(f'"{n}",{line}' for n, line in enumerate(LINES, 1))]),
    "header case": "\n".join([" Price ,ITEMS,Shop,Gift,Returned", *LINES]),
    "integers as floats": TABLE.astype({"items": float}).to_csv(index=False),
    "gzip": gzip.compress(CSV.encode()),
    "zstd": pa.compress(CSV.encode(), "zstd", asbytes=True),
    "zip": saved(zipped),
    "json lines": TABLE.to_json(orient="records", lines=True),
    **{f"json {how}": TABLE.to_json(orient=how, indent=1) for how in ("records", "split", "columns", "index")},
    "json lists": json.dumps(TABLE.to_dict("list")),
    "json under a key": json.dumps({"count": 120, "rows": TABLE.to_dict("records")}),
    "parquet": saved(TABLE.astype({"shop": "category"}).to_parquet),
    "feather": saved(TABLE.to_feather),
    "arrow stream": saved(arrow_stream),
    "xlsx": saved(lambda file: TABLE.to_excel(file, index=False, startrow=2, startcol=1)),
    "npy records": saved(lambda file: np.save(file, TABLE.to_records(False, {"shop": "U20", "returned": "U3"}))),
}


@pytest.fixture(scope="module")
def plain():
    dataset = read(CSV)
    return dataset.encoder("returned"), dataset.encoded(dataset.encoder("returned"))


def test_the_plain_file_gives_standardised_numbers_and_indicators(plain):
    encoder, encoded = plain
    numbers = TABLE[["price", "items", "gift"]].astype(float)
    shops = pd.get_dummies(TABLE.shop, prefix="shop", prefix_sep="=")
    expected = pd.concat([(numbers - numbers.mean()) / numbers.std(ddof=0), shops], axis=1)
    assert sorted(encoder.units.names) == sorted(expected.columns)
    np.testing.assert_allclose(encoded[:, :-1], expected[encoder.units.names].to_numpy(float), atol=1e-12)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_trains_and_predicts_alike(form, plain):
    encoder, expected = plain
    content = FORMS[form].encode() if isinstance(FORMS[form], str) else FORMS[form]
    dataset = read(content)
    np.testing.assert_allclose(dataset.encoded(dataset.encoder("returned")), expected, atol=1e-9)
    np.testing.assert_allclose(encoder.encode_file(content, ReadOptions(), Limits())[0].to_array(), expected, atol=1e-9)


def test_read_as_shows_the_decisions():
    found = read(("Title\n\n" + TABLE.to_csv(index=False, sep=";", decimal=",")).encode("cp1252")).read_as
    assert (found.format, found.encoding, found.separator, found.decimal) == ("csv", "cp1252", ";", ",")
    assert (found.header_row, found.data_row) == (3, 4)


def test_a_workbook_names_its_sheet_and_takes_another():
    def write(file):
        with pd.ExcelWriter(file) as book:
            pd.DataFrame().to_excel(book, sheet_name="Empty")
            TABLE.to_excel(book, sheet_name="2023", index=False, startrow=3)
            pd.DataFrame({"on": pd.to_datetime(["2024-03-01", "2024-03-02"])}).to_excel(book, sheet_name="Days")

    first = read(saved(write))
    assert (first.read_as.sheet, first.read_as.header_row) == ("2023", 4)
    assert "Days" in first.warnings["sheet_assumed"]
    assert read(saved(write), sheet="days").text("on") == read(saved(write), sheet="3").text("on")
    assert read(saved(write), sheet=3).text("on") == ["2024-03-01", "2024-03-02"]
    assert "Days" in refusal(saved(write), sheet="Dais").detail


def test_a_numeric_cell_is_never_taken_for_thousands():
    table = pd.DataFrame({"number": [1.234, 5.678], "typed": ["0,5", "1,5"]})
    assert read(saved(lambda file: table.to_excel(file, index=False))).numbers("number") == [1.234, 5.678]
    table = table.assign(number=["1.200", 7])
    assert read(saved(lambda file: table.to_excel(file, index=False))).numbers("number") == [1200, 7]


def test_sparse_files_stay_sparse_and_unscaled():
    x = sparse.random(40, 30, 0.2, "csr", random_state=0)
    x = sparse.csr_matrix(x.toarray().round(3))
    y = np.arange(40) % 2 * 2 - 1
    parts = {"data": x.data, "indices": x.indices, "indptr": x.indptr, "shape": x.shape, "format": b"csr"}
    for content in (
        saved(lambda file: dump_svmlight_file(x, y, file, comment="made up")),
        saved(lambda file: np.savez_compressed(file, label=y, **parts)),
    ):
        dataset = read(content)
        matrix = dataset.encoder("label").encode(next(dataset.frame.tables()))
        assert dataset.numbers("label") == y.tolist()
        assert matrix.dense.shape == (40, 0)
        np.testing.assert_allclose(matrix.sparse.toarray(), x.toarray())


def test_svmlight_query_ids_are_a_column():
    assert read("+1 qid:07 2:1 # first\n-1 qid:7 1:.5 3:2\n").text("qid") == ["07", "7"]


@pytest.mark.parametrize("order", "CF")
def test_numpy_matrices(order):
    x = np.arange(6, dtype=">f4").reshape(3, 2).copy(order)
    assert read(saved(lambda file: np.save(file, x))).numbers("column_2") == [1, 3, 5]
    assert list(read(saved(lambda file: np.savez(file, X=x, y=[0, 1, 0]))).types) == ["X_1", "X_2", "y"]


def test_nested_objects_become_columns_and_late_keys_are_kept(monkeypatch):
    monkeypatch.setattr("meanmap.tables.parts.PART_BYTES", 64)
    monkeypatch.setattr("meanmap.tables.formats.json._TABLE_CELLS", 10)
    dataset = read([{"a": {"b": n}} for n in range(50)] + [{"a": {"b": 50}, "late": 1.5}])
    assert dataset.numbers("a.b") == list(range(51))
    assert dataset.numbers("late") == [None] * 50 + [1.5]


def test_typed_columns_of_parquet():
    table = pa.table(
        {
            "at": pa.array([0, 90_000_000], pa.timestamp("ms", "Europe/Paris")),
            "took": pa.array([1500, None], pa.duration("ms")),
            "cost": pa.array([1, 2]).cast(pa.decimal128(22, 2)),
            "big": pa.array([2**63 + 1, 5], pa.uint64()),
            "embedding": pa.array([[1, 2], [3, 4]], pa.list_(pa.float32(), 2)),
            "tags": [["a", "b"], []],
        }
    )
    dataset = read(saved(lambda file: pa.parquet.write_table(table, file)))
    assert list(dataset.types.values()) == ["date", "number", "number", "number", "vector", "category"]
    assert dataset.text("at") == ["1970-01-01", "1970-01-02 01:00:00"]
    assert dataset.numbers("took") == [1.5, None]
    assert dataset.text("big")[0] == str(2**63 + 1)


@pytest.mark.parametrize(
    ("content", "code", "named"),
    [
        ("", "no_rows", "empty"),
        (HEADER, "no_rows", "row"),
        ("\n".join([HEADER, *LINES[:70], "", LINES[70] + ",7", *LINES[71:]]), "ragged_row", "Line 73"),
        ('a,b\n"two\nlines",1\n2\n3,4\n', "ragged_row", "Line 4"),
        ('a,b\n1,2\n3,"4\n5,6\n', "unclosed_quote", "line 3"),
        ('a,b\n1,"x\n2,"y"\n', "unclosed_quote", "line 2"),
        ("a,b, a\n1,2,3\n", "duplicate_column", "'a'"),
        ("x\n1,5\n2,5\n3,5\n", "ambiguous_header", "separator"),
        ("a,b\nkg,cm\n1,2\n3,4\n", "ambiguous_header", "data_row"),
        ("a,b\né,1\n".encode() + b"\xe9,2\n", "undecodable_text", "Line 3"),
        ('{"a": 1}\n{"a": }\n', "invalid_json", "Line 2"),
        ('[{"a": 1}, {"a": 2}', "invalid_json", "Line 1"),
        ('[{"a": 1, "a": 2}]', "duplicate_column", "'a'"),
        ("[{}, [1, 2]]", "row_not_an_object", "Row 1"),
        ("1 1:1\n1 1:1\n1 1:1\n0 2:1 2:3\n", "invalid_svmlight", "Line 4"),
        (FORMS["gzip"][:-30], "unreadable_file", "gzip"),
        (FORMS["zstd"][:-30], "unreadable_file", "zstd"),
        (FORMS["parquet"][:-30], "unreadable_file", "Parquet"),
        (FORMS["xlsx"][:-30], "unreadable_file", "workbook"),
        (FORMS["npy records"][:-30], "unreadable_file", "NumPy"),
        (saved(lambda file: np.save(file, np.array([{}]))), "unsupported_format", "pickle"),
        (pickle.dumps([1]), "unsupported_format", "pickle"),
        ("<!DOCTYPE html><p>Not found", "unsupported_format", "HTML"),
        (np.random.default_rng(0).bytes(5000), "unsupported_format", "binary"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_refusals_name_the_cause(content, code, named):
    problem = refusal(content)
    assert (problem.code, named in problem.detail) == (code, True), problem.detail
