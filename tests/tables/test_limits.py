"""Past a limit the refusal is clear, and takes little memory."""

import gzip
import io
import json
import resource
import signal
import zipfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import openpyxl
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from meanmap.core.limits import Limits
from meanmap.core.problems import Problem, TooLarge
from meanmap.tables import ReadOptions, read_table
from tests.tables.support import column, refusal

MIB = 2**20


@pytest.mark.parametrize(
    ("content", "limit", "code"),
    [
        (column(*range(50)), {"max_upload_bytes": 100}, "upload_too_large"),
        (gzip.compress(column(*range(500)).encode()), {"max_expanded_bytes": 2000}, "expanded_too_large"),
        (column("a", "b" * 101), {"max_cell_bytes": 100}, "cell_too_large"),
        ([{"a": "b" * 101}], {"max_cell_bytes": 100}, "cell_too_large"),
        ("a,b,c\n1,2,3\n", {"max_columns": 2}, "too_many_columns"),
        ([{"a": 1}, {"b": 1}, {"c": 1}], {"max_columns": 2}, "too_many_columns"),
        ([{"a": [1, 2, 3]}], {"max_columns": 2}, "too_many_columns"),
        ([{"a": [[[1]]]}], {"max_json_depth": 3}, "json_too_deep"),
        ("1 9:1\n", {"max_sparse_features": 9}, "invalid_svmlight"),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_each_limit(content, limit, code):
    problem = refusal(content, Limits(**limit))
    assert problem.code == code
    assert isinstance(problem, TooLarge) == code.endswith("too_large")


def repeated(start, unit, megabytes=400):
    return gzip.compress(start) + gzip.compress(unit * (MIB // len(unit))) * megabytes


def saved(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def far_cell(file):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "a", 1
    book.save(file)


def one_cell_many_times(file):
    cells = pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int32), ["x" * 500_000])
    pq.write_table(pa.table({"a": cells}), file, store_schema=False, compression="zstd")


def one_long_list(file):
    pq.write_table(pa.table({"a": pa.ListArray.from_arrays([0, MIB], np.zeros(MIB, np.int8))}), file)


def compressed_batch(file):
    table = pa.table(dict.fromkeys("abcdefghij", np.zeros(8 * MIB)))
    with pa.ipc.new_stream(file, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
        writer.write_table(table)


def shared_string(file):
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", "")
        archive.writestr("xl/sharedStrings.xml", f"<si><t>{'x' * MIB}</t></si>")
        archive.writestr("xl/worksheets/sheet1.xml", '<c t="s"><v>0</v></c>' * 5000)


def huge_array(file):
    np.lib.format.write_array_header_1_0(file, {"descr": "<U500000000", "fortran_order": False, "shape": (1,)})


def zip_bomb(file):
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", b"a" * 40 * MIB)


BOMBS = {
    "one line": ("cell_too_large", lambda: repeated(b"a,b\n", b"x", 200)),
    "separators": ("too_many_columns", lambda: repeated(b"", b",", 8) + gzip.compress(b"\n1\n")),
    "rows": ("expanded_too_large", lambda: repeated(b"a,b\n", b"1,2\n")),
    "blank lines": ("expanded_too_large", lambda: repeated(b"a,b\n1,2\n", b" \n")),
    "open quote": ("unclosed_quote", lambda: repeated(b'a,b\n1,"', b"x\n", 200)),
    "json depth": ("json_too_deep", lambda: b"[" * 10**6),
    "json string": ("cell_too_large", lambda: repeated(b'{"a": "', b"x", 200)),
    "json list": ("json_too_large", lambda: repeated(b'[{"a": [', b"[],", 200)),
    "json empty rows": ("expanded_too_large", lambda: repeated(b"[", b"{},")),
    "zip": ("cell_too_large", lambda: saved(zip_bomb)),
    "xlsx": ("workbook_too_large", lambda: saved(far_cell)),
    "parquet text": ("expanded_too_large", lambda: saved(one_cell_many_times)),
    "parquet list": ("too_many_columns", lambda: saved(one_long_list)),
    "arrow": ("expanded_too_large", lambda: saved(compressed_batch)),
    "xlsx text": ("workbook_too_large", lambda: saved(shared_string)),
    "json keys": (
        "expanded_too_large",
        lambda: b'{"a": 1}\n' * 30_000 + json.dumps(dict.fromkeys(range(15_000), 1)).encode(),
    ),
    "npy": ("expanded_too_large", lambda: saved(huge_array)),
}


def refused_within(source, megabytes):
    """Runs in its own process, whose memory is capped."""
    signal.alarm(60)
    cap = psutil.Process().memory_info().data + megabytes * MIB
    resource.setrlimit(resource.RLIMIT_DATA, (cap, resource.getrlimit(resource.RLIMIT_DATA)[1]))
    try:
        read_table(source, source.parent / "parts", ReadOptions(), Limits())
    except Problem as problem:
        return problem.code
    finally:
        signal.alarm(0)


@pytest.fixture(scope="module")
def child():
    with pytest.MonkeyPatch.context() as patch, ProcessPoolExecutor(1, get_context("spawn")) as pool:
        patch.setenv("ARROW_DEFAULT_MEMORY_POOL", "system")  # the default one reserves a gigabyte at a time
        yield pool


@pytest.mark.skipif(not psutil.LINUX, reason="the cap counts mapped memory on Linux only")
@pytest.mark.parametrize("bomb", BOMBS)
def test_bombs_are_refused_under_a_memory_cap(bomb, child, tmp_path):
    code, content = BOMBS[bomb]
    (tmp_path / "file").write_bytes(content())
    assert child.submit(refused_within, tmp_path / "file", 500).result() == code
    assert not list(tmp_path.glob("parts/*"))
