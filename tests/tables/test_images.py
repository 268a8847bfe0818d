"""Images in every form of upload, and how each kind of file is turned into pixels."""

import io
import json
import struct
import zlib

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image, ImageOps

from meanmap.core.limits import Limits
from meanmap.core.problems import Refusal
from meanmap.tables import Frame, Profile, ReadOptions, export_csv, export_parquet, parts, read_table
from meanmap.tables.formats import columnar
from meanmap.tables.formats.scan import Scan
from meanmap.tables.images import BadImage, measure, pixels
from meanmap.tables.pieces import Pieces
from tests.support.pictures import file_of, in_base64, stripes, zipped

PIXELS = stripes([0, 1, 2])
FILES = [file_of(each) for each in PIXELS]


@pytest.fixture
def read(tmp_path_factory):
    def upload(content, **options):
        folder = tmp_path_factory.mktemp("upload")
        (folder / "file").write_bytes(content)
        return read_table(folder / "file", folder, ReadOptions(**options), Limits())

    return upload


def parquet(**columns):
    pq.write_table(pa.table(columns), content := io.BytesIO())
    return content.getvalue()


def columns(upload):
    return pq.read_table(io.BytesIO(b"".join(export_parquet(Frame.of(upload))))).to_pydict()


def png_that_claims(width, height):
    header = b"IHDR" + struct.pack(">II", width, height) + FILES[0][24:29]
    return FILES[0][:12] + header + struct.pack(">I", zlib.crc32(header)) + FILES[0][33:]


def test_every_mode_is_read_as_a_viewer_shows_it():
    grey = PIXELS[0, ..., 0]
    in_rgb, hidden = np.dstack([grey] * 3), np.arange(64).reshape(8, 8) < 20
    over_white, alpha = np.where(hidden[..., None], 255, in_rgb), np.where(hidden, 0, 255).astype(np.uint8)
    palette = Image.fromarray(np.where(hidden, 0, 255 - grey).astype(np.uint8))
    palette.putpalette(np.repeat(np.arange(255, -1, -1), 3).tolist())
    for content, expected in [
        (FILES[0], PIXELS[0]),
        (file_of(grey), in_rgb),
        (file_of(grey.astype(np.uint16) * 257), in_rgb),
        (file_of(grey > 110), (in_rgb > 110) * 255),
        (file_of(np.dstack([in_rgb, alpha])), over_white),
        (file_of(np.dstack([grey, alpha])), over_white),
        (file_of(palette, transparency=0), over_white),
    ]:
        np.testing.assert_array_equal(pixels(content, 8, 8), expected)
    orange = Image.new("RGB", (400, 300), (250, 120, 10)).convert("CMYK")
    np.testing.assert_allclose(pixels(file_of(orange, "JPEG"), 8, 8).mean(axis=(0, 1)), (250, 120, 10), atol=3)


@pytest.mark.parametrize("format", ["JPEG", "PNG"])
def test_a_photograph_taken_sideways_is_turned_upright(format):
    upright = np.zeros((32, 16, 3), np.uint8)
    upright[:8] = 255
    exif = Image.Exif()
    exif[0x0112] = 6  # to be turned clockwise
    content = file_of(np.rot90(upright), format, exif=exif)
    assert measure(content) == (32, 16)
    np.testing.assert_allclose(pixels(content, 32, 16), upright, atol=10)


@pytest.mark.parametrize("orientation", range(10))
def test_an_odd_tag_beside_the_orientation_changes_nothing(orientation):
    def photograph(*tags):
        entries = (struct.pack("<HHI4s", *each) for each in [*tags, (0x0112, 3, 1, bytes([orientation]))])
        exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, len(tags) + 1) + b"".join(entries) + bytes(4)
        return file_of(PIXELS[0, :5], "JPEG", exif=exif)

    expected = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(photograph()))))
    for odd in (0x010F, 11, 1, b""), (0x011A, 2, 3, b"72"):  # the maker as a number, and the resolution as text
        assert measure(photograph(odd)) == expected.shape[:2]
        np.testing.assert_array_equal(pixels(photograph(odd), *expected.shape[:2]), expected)


def test_exif_data_that_cannot_be_read_is_ignored():
    np.testing.assert_array_equal(pixels(file_of(PIXELS[0], exif=b"Exif\0\0no tags at all"), 8, 8), PIXELS[0])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (FILES[0][:-40], "damaged"),
        (file_of(stripes([0], side=64)[0], "JPEG")[:-300], "damaged"),
        (file_of(PIXELS[0], "GIF"), "neither PNG nor JPEG"),
        (png_that_claims(8000, 8000), "pixels"),
        (png_that_claims(10**6, 10**6), "pixels"),
        (png_that_claims(1, 10**7), "a side of over"),
    ],
    ids=["png", "jpeg", "gif", "large", "huge", "thin"],
)
def test_a_bad_image_is_refused_by_row_wherever_images_were_asked_for(read, content, cause):
    with pytest.raises(BadImage, match=cause):
        measure(content)
    table = parquet(photo=[*FILES, content])
    archive = zipped({f"{row}.png": each for row, each in enumerate([*FILES, content])})
    for attempt in (lambda: read(table, types={"photo": "image"}), lambda: read(archive)):
        with pytest.raises(Refusal, match=f"row 3 .*{cause}") as caught:
            attempt()
        assert (caught.value.code, caught.value.places[0].row) == ("invalid_image", 3)
    [warning] = read(table).warnings
    assert warning.code == "invalid_image" and "row 3" in warning.detail


def test_bytes_and_base64_give_the_same_column_which_downloads_as_it_came(read):
    cells = [in_base64(FILES[0]), None, "data:image/png;base64," + in_base64(FILES[1])]
    uploads = [
        read(parquet(photo=[FILES[0], None, FILES[1]], n=[1, 2, 3])),
        read(json.dumps([{"photo": cell, "n": 1} for cell in cells]).encode()),
    ]
    for upload in [*uploads, read(b"".join(export_csv(Frame.of(uploads[0]))))]:
        assert upload.profile.summary()[0].model_dump(include={"type", "missing"}) == {"type": "image", "missing": 1}
        assert columns(upload)["photo"] == [FILES[0], None, FILES[1]]


def test_an_image_may_be_longer_than_any_other_cell(read):
    large = file_of(np.random.default_rng(0).integers(256, size=(700, 700, 3), dtype=np.uint8), compress_level=0)
    assert len(large) > Limits().max_cell_bytes
    assert columns(read(json.dumps([{"photo": in_base64(large)}]).encode()))["photo"] == [large]


def test_images_are_known_and_counted_across_parts(read, monkeypatch):
    monkeypatch.setattr(parts, "PART_BYTES", 600)
    cells = [None] * 40 + FILES * 2 + [b"not an image"]
    upload = read(parquet(photo=pa.array(cells, pa.large_binary())))
    [column] = upload.profile.columns
    assert len(upload.parts) > 3 and columns(upload)["photo"] == cells
    assert list(column.strays["image"].values()) == [46] and column.images.typical_size == pytest.approx([8, 8])


def test_other_bytes_are_read_and_stored_as_they_always_were(read):
    for upload in read(parquet(x=[b"\xff\x00", b"\xfe"])), read(parquet(x=FILES), types={"x": "category"}):
        assert upload.profile.columns[0].type == "category" and columns(upload)["x"][0].startswith("0x")
        assert json.loads(upload.profile.model_dump_json())["version"] == 1
        assert next(Frame.of(upload).tables()).schema.metadata[b"meanmap.rows"] == b"1"
    assert Profile.model_validate_json(read(parquet(x=FILES)).profile.model_dump_json()).version == 2


@pytest.mark.parametrize(
    "cells",
    [["img/0.png", "img/1.png", "img/é.png"], ["img\\0.png", "./1.png", "set/img/e\u0301.png"], ["0", "1", "é"]],
)
def test_a_table_in_a_zip_names_its_images(read, cells):
    table = "label,path\n" + "".join(f"{label},{cell}\n" for label, cell in zip([1, 0, 1], cells, strict=True))
    files = {f"set/img/{name}.png": each for name, each in zip("01é", FILES, strict=True)}
    upload = read(zipped({"set/labels.csv": table, "set/README.txt": "", "set/logo.png": FILES[0], **files}))
    assert columns(upload)["image"] == FILES and list(columns(upload)) == ["label", "path", "image"]
    assert upload.warnings[0].code == "images_unused" and "logo.png" in upload.warnings[0].detail


def test_a_zip_may_have_no_table_or_name_its_own_column(read):
    files = {"cat/a.png": FILES[0], "dog/a.png": FILES[1]}
    assert columns(read(zipped(files))) == {"file": list(files), "folder": ["cat", "dog"], "image": FILES[:2]}
    [warning] = read(zipped(files | {"dog/b": FILES[2], "labels.txt": ""})).warnings
    assert warning.code == "files_ignored" and "'dog/b', 'labels.txt'" in warning.detail
    with pytest.raises(Refusal, match="in a zip"):
        read(FILES[0])
    found = columns(read(zipped(files | {"t.csv": "image,y\ndog/a.png,1\ncat/a.png,2\n"})))
    assert (found["image"], found["image_file"]) == (FILES[1::-1], ["dog/a.png", "cat/a.png"])


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"t.csv": "file,y\ncat/a.png,1\nb.png,2\n"}, "Row 1 .* no image"),
        ({"t.csv": "file,y\ncat/a.png,1\na.png,2\n"}, "Row 1 .* several files"),
        ({"t.csv": "x,y\n1,2\n"}, "No column"),
        ({"t.csv": "left,right\ncat/a.png,dog/a.png\n"}, "'left', 'right' all name"),
        ({"t.csv": "x\n1\n", "u.csv": "x\n1\n"}, "several tables"),
    ],
)
def test_a_zip_that_is_unclear_is_refused(read, tables, message):
    with pytest.raises(Refusal, match=message):
        read(zipped({"cat/a.png": FILES[0], "dog/a.png": FILES[1]} | tables))


def test_the_client_sends_the_images_of_a_zip_as_bytes(tmp_path):
    (path := tmp_path / "new.zip").write_bytes(zipped({f"{row}.png": each for row, each in enumerate(FILES)}))
    assert pa.concat_tables(Pieces(path, {}, ["image"]))["image"].to_pylist() == FILES


def test_a_batch_of_a_large_row_group_holds_only_its_own_images(monkeypatch):
    monkeypatch.setattr(columnar, "PART_BYTES", 20_000)
    content = parquet(photo=[FILES[0] + b"%2000d" % row for row in range(100)])
    sizes = [table.nbytes for table in columnar.read_parquet(content, Scan(ReadOptions(), Limits()))]
    assert max(sizes) < 20_000 < sum(sizes)
