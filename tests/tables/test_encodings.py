"""Which encoding a file is read in."""

import codecs
import io

import pandas as pd
import pytest

from tests.tables.support import read, refusal

TEXT = "名,unit\n" + "東京,µ±½\n" * 2 + "Köln,20°\n" * 9


@pytest.mark.parametrize(
    ("bom", "written", "options", "reported"),
    [
        (b"", "utf-8", {}, "utf-8"),
        (codecs.BOM_UTF8, "utf-8", {}, "utf-8"),
        (codecs.BOM_UTF16_LE, "utf-16-le", {}, "utf-16"),
        (codecs.BOM_UTF16_BE, "utf-16-be", {}, "utf-16"),
        (codecs.BOM_UTF32_LE, "utf-32-le", {}, "utf-32"),
        (codecs.BOM_UTF32_BE, "utf-32-be", {}, "utf-32"),
        (b"", "utf-16-le", {}, "utf-16-le"),
        (b"", "utf-16-be", {}, "utf-16-be"),
        (codecs.BOM_UTF16_BE, "utf-16-be", {"encoding": "utf-16-be"}, "utf-16-be"),
        (b"", "gb18030", {"encoding": "gb18030"}, "gb18030"),
    ],
)
def test_an_encoding_that_is_shown_or_named(bom, written, options, reported):
    dataset = read(bom + TEXT.encode(written), **options)
    assert (dataset.read_as.encoding, dataset.warnings) == (reported, {})
    assert dataset.text("名") == ["東京"] * 2 + ["Köln"] * 9


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("last", ["café", "café au lait\n", "Œuf\n"])
def test_the_first_accent_may_fall_anywhere_in_a_block(encoding, last, monkeypatch):
    content = ("n,dish\n" + "1,soup\n" * 9 + f"2,{last}").encode(encoding)
    for size in range(66, 82):
        monkeypatch.setattr("meanmap.tables.formats.text.BLOCK_BYTES", size)
        dataset = read(content)
        assert dataset.text("dish") == ["soup"] * 9 + [last.strip()]
        assert (dataset.read_as.encoding, "encoding_assumed" in dataset.warnings) == (encoding, encoding == "cp1252")


@pytest.mark.parametrize("block", [16, 2**20])
@pytest.mark.parametrize(
    ("first", "last", "encoding"),
    [
        (b"n,x\n1,\xc3\xa9", b"\xe9", "utf-8"),
        (b"\xef\xbb\xbfn,x\n1,e", b"\xe9", "utf-8"),
        (b"n,x\n1,\xe9", b"\x81", "cp1252"),
        (b"n,x\n1,e", b"\x81", "cp1252"),
    ],
)
def test_a_byte_that_does_not_fit_is_refused_by_line(first, last, encoding, block, monkeypatch):
    monkeypatch.setattr("meanmap.tables.formats.text.BLOCK_BYTES", block)
    problem = refusal(first + b"\n1,a" * 9 + b"\n2," + last + b"\n")
    assert problem.code == "undecodable_text"
    assert f"Line 12 is not valid {encoding}." in problem.detail


def test_a_bom_that_another_program_left_in_the_text_is_ignored():
    assert read("n,x\n1,a\n2,b\n".encode("utf-8-sig") * 2).numbers("n") == [1, 2, 1, 2]
    pd.DataFrame({"\ufeffn": [1, 2]}).to_parquet(converted := io.BytesIO())
    assert list(read(converted.getvalue()).types) == ["n"]
