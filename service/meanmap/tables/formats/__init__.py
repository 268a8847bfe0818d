"""Users' files as Arrow tables with clean column names. Content decides the format, not the file's name."""

import io
import re
import zipfile
from collections import deque
from collections.abc import Iterator
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import IO

import pyarrow as pa

from meanmap.tables.formats import arrays, columnar, delimited, image_archive, json, svmlight, workbook
from meanmap.tables.formats.explode import exploded
from meanmap.tables.formats.scan import Scan, unreadable, unsupported
from meanmap.tables.formats.text import DAMAGE, read_blocks, utf8_blocks
from meanmap.tables.images import opens_an_image
from meanmap.tables.options import Format

_GZIP, _ZSTD, _ZIP = b"\x1f\x8b", (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18"), b"PK\x03\x04"
_SUSPECT_RATIO = 50
_ARROW_STREAM = b"\xff\xff\xff\xff"
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Office file",
    b"%PDF-": "a PDF",
    b"\x89HDF": "an HDF5 file",
    b"SQLite format 3\0": "a SQLite database",
    b"\xfd7zXZ": "compressed with xz, not with gzip, zstd or zip",
    **{b"BZh%d1AY" % level: "compressed with bzip2, not with gzip, zstd or zip" for level in range(10)},
    **{b"\x80%c" % protocol: "a pickle, which is never loaded" for protocol in range(2, 6)},
}
_MARKUP = re.compile(rb"\s*<(?:!doctype|\?xml|html|table)", re.IGNORECASE)


def read_file(source: Path | bytes, scan: Scan, hint: str) -> Iterator[pa.Table]:
    return exploded(_read_by_content(source, scan, hint), scan)


def _read_by_content(source: Path | bytes, scan: Scan, hint: str) -> Iterator[pa.Table]:
    with _open(source) as file:
        head = file.read(16)
        file.seek(0)
        if head.startswith((_GZIP, *_ZSTD)):
            scan.read_as.compression = "gzip" if head.startswith(_GZIP) else "zstd"
            with _open(source) as trial:
                _measure_if_suspect(pa.CompressedInputStream(trial, scan.read_as.compression), trial, scan)
            yield from _read_text(pa.CompressedInputStream(file, scan.read_as.compression), scan, hint)
        elif head.startswith(_ZIP):
            yield from _read_archive(file, scan, hint)
        elif head.startswith(b"PAR1") and _is_binary(head):
            yield from columnar.read_parquet(source, scan)
        elif head.startswith((b"ARROW1\0", _ARROW_STREAM)):
            yield from columnar.read_arrow(source, scan, stream=head.startswith(_ARROW_STREAM))
        elif head.startswith(arrays.MAGIC):
            yield from arrays.read_npy(file, scan)
        else:
            yield from _read_text(file, scan, hint)


def is_packed(source: Path) -> bool:
    """Whether a file may hold far more than its size suggests."""
    with source.open("rb") as file:
        return file.read(8).startswith((_GZIP, *_ZSTD, _ZIP, b"PAR1", b"ARROW1", _ARROW_STREAM))


def _open(source: Path | bytes) -> IO[bytes]:
    return source.open("rb") if isinstance(source, Path) else io.BytesIO(source)


def _measure_if_suspect(expanded: IO[bytes], compressed: IO[bytes], scan: Scan) -> None:
    """Expanding is far quicker than parsing, so a file that starts like a bomb is first expanded into nothing."""
    blocks = read_blocks(expanded, scan)
    if len(next(blocks, b"")) > _SUSPECT_RATIO * compressed.tell():
        deque(blocks, maxlen=0)
    scan.expanded = 0


def _is_binary(head: bytes) -> bool:
    return any(byte < 32 and byte not in b"\t\r\n" for byte in head)


def _read_archive(file: IO[bytes], scan: Scan, hint: str) -> Iterator[pa.Table]:
    try:
        archive = zipfile.ZipFile(file)
    except (*DAMAGE, OSError, ValueError) as error:
        raise unreadable("zip file or workbook", error) from None
    names = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX/")]
    names = [name for name in names if not PurePosixPath(name).name.startswith(".")]
    if workbook.is_workbook(archive):
        yield from workbook.read_workbook(file, archive, scan)
    elif names and all(name.endswith(".npy") for name in names):
        yield from arrays.read_npz(archive, scan)
    elif image_archive.holds_images(names):
        yield from image_archive.read_images(archive, names, scan, _read_by_content)
    elif len(names) == 1:
        scan.read_as.compression = "zip"
        scan.check_expansion(archive.getinfo(names[0]).file_size)
        try:
            member = archive.open(names[0])
        except (*DAMAGE, OSError, ValueError) as error:
            raise unreadable("zip file", error) from None
        yield from _read_text(member, scan, hint)
    else:
        raise unsupported(
            f"an archive of {len(names):,} files, not an xlsx workbook",
            "Send one table. Save an xlsb, ods or Numbers file as xlsx or CSV.",
        )


def _read_text(file: IO[bytes], scan: Scan, hint: str) -> Iterator[pa.Table]:
    raw = read_blocks(file, scan)
    head = next(raw, b"")
    if opens_an_image(head):
        raise unsupported("an image", "Send it in a zip, or in a table's cell as bytes or base64.")
    for magic, what in _OTHER_FORMATS.items():
        if head.startswith(magic):
            raise unsupported(what)
    packed = (
        head.startswith((_GZIP, *_ZSTD, _ZIP, b"PAR1\x15", b"ARROW1\0", arrays.MAGIC)) or head[257:263] == b"ustar\0"
    )
    if packed:
        raise unsupported("an archive, or a binary file that was compressed again", "Unpack it and send the table.")
    blocks = utf8_blocks(chain([head], raw), scan)
    head = next(blocks, b"")
    scan.read_as.format = scan.options.format or _text_format(head[:65536], scan, hint)
    readers = {"csv": delimited.read_delimited, "json": json.read_json, "svmlight": svmlight.read_svmlight}
    if scan.read_as.format not in readers:
        raise unsupported(f"text, not {scan.read_as.format}", "Leave out the option `format`.")
    blocks = chain([head], blocks)
    del head
    yield from readers[scan.read_as.format](blocks, scan)


def _text_format(head: bytes, scan: Scan, hint: str) -> Format:
    if _MARKUP.match(head):
        raise unsupported("HTML or XML, perhaps a page that was saved in place of the data")
    if scan.options.separator is not None:
        return "csv"
    if json.looks_like(head) or ("json" in hint.lower() and head.lstrip().startswith((b"[", b"{"))):
        return "json"
    return "svmlight" if svmlight.looks_like(head) else "csv"
