"""A zip of image files, with a table that names one in each row. The files are read a few at a time.

The rows gain the column `image`. With no table there is a row for each file, with its `file` name and its `folder`.
"""

import posixpath
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import PurePosixPath
from typing import TypeAlias
from unicodedata import normalize

import pyarrow as pa

from meanmap.core.limits import MIB
from meanmap.core.names import listing, match, quote
from meanmap.core.problems import Place, Refusal, TooLarge, pointer
from meanmap.tables.formats.scan import Scan, unreadable
from meanmap.tables.formats.text import DAMAGE
from meanmap.tables.formats.values import value_text
from meanmap.tables.images import IMAGE, MOST_BYTES, TOO_LONG, refuse_image

ReadFile: TypeAlias = Callable[[bytes, Scan, str], Iterator[pa.Table]]

_IMAGE_COLUMN = "image"
# The other formats are listed so that such a file is refused by its row, and is not passed over.
_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".gif", ".heic", ".tif", ".tiff", ".webp")
_TABLE_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".arrow", ".feather", ".xlsx")
_BYTES_AT_ONCE = 16 * MIB
_CELLS_TO_JUDGE = 1000


def holds_images(names: Iterable[str]) -> bool:
    return any(name.lower().endswith(_IMAGE_SUFFIXES) for name in names)


def read_images(archive: zipfile.ZipFile, names: Sequence[str], scan: Scan, read_file: ReadFile) -> Iterator[pa.Table]:
    """`names` are the archive's files, and `read_file` reads a table of any format."""
    images, table = [name for name in names if holds_images([name])], _sole_table(names)
    if table is None:
        if others := [name for name in names if not holds_images([name])]:
            detail = (
                f"The archive's files {listing(others, 4)} are not named as images or as a table, and were left out."
            )
            scan.warn("files_ignored", detail)
        folders = [PurePosixPath(name).parent.name for name in images]
        tables: Iterable[pa.Table] = [pa.table({"file": images, "folder": folders})]
    elif archive.getinfo(table).file_size > scan.limits.max_body_bytes:
        detail = f"The table {quote(table)} is over {scan.limits.max_body_bytes:,} bytes. Send it in several archives."
        raise TooLarge("expanded_too_large", detail)
    else:
        tables = read_file(_extracted(archive, table), scan, table)

    files, column, first_row = _Files(images, posixpath.dirname(table or "")), None, 0
    for rows in filter(len, tables):
        column = column or _column_of_files(rows, files, scan)
        cells = rows[column].to_pylist() if column in rows.column_names else [None] * len(rows)
        named = [files.take(value_text(cell), first_row + row, column) for row, cell in enumerate(cells)]
        for start, contents in _in_pieces(archive, named, first_row, column, scan):
            yield _with_images(rows.slice(start, len(contents)), column, pa.array(contents, IMAGE), scan)
        first_row += len(rows)
    scan.read_as.compression = "zip"
    if files.unused and first_row:
        detail = f"No row names {listing(files.unused, 4)}, so those files of the archive were left out."
        scan.warn("images_unused", detail)


class _Files:
    """Finds a file by its path from the table's folder, or by any end of its path, with or without its suffix."""

    def __init__(self, names: Sequence[str], folder: str) -> None:
        self.unused, self._folder = dict.fromkeys(names), normalize("NFC", folder)
        self._paths = {_path(name): name for name in names}
        self._ends: dict[str, str | None] = {}  # None where several files end so
        for path, name in self._paths.items():
            steps = path.split("/")
            for end in ("/".join(steps[start:]) for start in range(len(steps))):
                for key in (end, posixpath.splitext(end)[0]):
                    self._ends[key] = None if key in self._ends else name

    def find(self, cell: str) -> str | None:
        path = _path(cell)
        return self._paths.get(_path(posixpath.join(self._folder, path))) or self._ends.get(path)

    def take(self, cell: str, row: int, column: str) -> str | None:
        """None for an empty cell."""
        if not cell.strip():
            return None
        if (name := self.find(cell)) is None:
            count = "several files" if _path(cell) in self._ends else "no image"
            detail = (
                f"Row {row} names {quote(cell)} in column {quote(column)}, and the archive has {count} of that name. "
                "Give its path inside the archive, or leave the row out."
            )
            raise Refusal("invalid_image", detail, Place(row=row, column=column))
        self.unused.pop(name, None)
        return name


def _path(name: str) -> str:
    """Windows writes backslashes, and macOS decomposes accents."""
    return posixpath.normpath(normalize("NFC", name.strip()).replace("\\", "/"))


def _sole_table(names: Sequence[str]) -> str | None:
    tables = [name for name in names if name.lower().endswith(_TABLE_SUFFIXES)]
    if len(tables) > 1:
        detail = f"The archive has images and several tables: {listing(tables)}. Keep the one that names the images."
        raise Refusal("unsupported_format", detail)
    return tables[0] if tables else None


def _column_of_files(rows: pa.Table, files: _Files, scan: Scan) -> str:
    """The one that was given the type `image`, or else the one that names the most files."""
    declared = [name for name, kind in scan.options.types.items() if kind == "image"]
    if found := match(declared, rows.column_names):
        return next(iter(found.values()))
    counts = Counter[str]()
    for name in rows.column_names:
        cells = map(value_text, rows[name][:_CELLS_TO_JUDGE].to_pylist())
        counts[name] = len({files.find(cell) for cell in cells} - {None})
    best = [name for name, count in counts.items() if count == max(counts.values()) > 0]
    # A row's number or its label may happen to equal a file's name without its suffix.
    best = [name for name in best if holds_images([value_text(rows[name][0].as_py())])] or best
    if len(best) == 1:
        return best[0]
    cause = f"The columns {listing(best)} all name" if best else "No column of the table names"
    detail = (
        f"{cause} the images in the archive, such as {quote(next(iter(files.unused)))}. Put each row's path in one "
        'column, and set that column to "image" in the option `types`.'
    )
    raise Refusal("unknown_column", detail, pointer("options", "types"))


def _in_pieces(
    archive: zipfile.ZipFile, names: Sequence[str | None], first_row: int, column: str, scan: Scan
) -> Iterator[tuple[int, list[bytes | None]]]:
    """The contents of runs of these files, each with the place at which it starts."""
    start, contents, held = 0, list[bytes | None](), 0
    for place, name in enumerate(names):
        if held > _BYTES_AT_ONCE:
            yield start, contents
            start, contents, held = place, [], 0
        size = 0 if name is None else archive.getinfo(name).file_size
        if size > MOST_BYTES:
            raise refuse_image(TOO_LONG, first_row + place, column)
        scan.spend(size)
        if name is not None and not size:
            raise refuse_image("is an empty file", first_row + place, column)
        contents.append(None if name is None else _extracted(archive, name))
        held += size
    yield start, contents


def _with_images(rows: pa.Table, column: str, images: pa.Array, scan: Scan) -> pa.Table:
    """If the column of paths is itself meant as the images, it gives them its name and becomes `NAME_file`."""
    in_place = match([_IMAGE_COLUMN, *(name for name, kind in scan.options.types.items() if kind == "image")], [column])
    name = column if in_place else _IMAGE_COLUMN
    scan.images[name] = True
    scan.declared_images.add(name)
    others = [f"{other}_file" if in_place and other == column else other for other in rows.column_names]
    return pa.table([*rows.columns, images], names=scan.name_columns([*others, name]))


def _extracted(archive: zipfile.ZipFile, name: str) -> bytes:
    try:
        with archive.open(name) as member:
            return member.read(archive.getinfo(name).file_size)  # with no size, it would expand whatever is there
    except (*DAMAGE, OSError, ValueError) as error:
        raise unreadable("zip file", error) from None
