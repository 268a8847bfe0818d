"""Excel workbooks. A sheet is held in memory as a full rectangle, so its extent is checked before it is opened."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from typing import IO

import numpy as np
import pyarrow as pa
from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from meanmap.core.matrix import Ints
from meanmap.core.names import listing, match, quote, suggestion
from meanmap.core.problems import Refusal, TooLarge, pointer
from meanmap.tables.formats.grid import tables_of_grid
from meanmap.tables.formats.records import Record
from meanmap.tables.formats.scan import Scan, unreadable
from meanmap.tables.formats.text import BLOCK_BYTES, DAMAGE
from meanmap.tables.formats.values import cell_text

_CELL_BYTES = 32  # what the reader takes for a cell, filled or not
_WORKBOOK_TYPE = re.compile(rb"(?:spreadsheetml|ms-excel)\.(?:sheet|template)(?:\.macroEnabled)?\.main\+xml")
_SHARED_STRING = re.compile(rb"<(?:\w+:)?si[\s>/]")
_SHARED_CELL = re.compile(rb"""t=["']s["'][^<>]{0,200}>\s*<(?:\w+:)?v>(\d{1,9})<""")
_FILLED_CELL = re.compile(rb"""[<:]c\s(?:[^<>]{0,200}?\s)?r\s*=\s*["']([A-Za-z]+)(\d{1,12})["'][^<>]{0,200}(?<!/)>""")


def is_workbook(archive: zipfile.ZipFile) -> bool:
    """Its parts may have any names, so this goes by the package's list of content types."""
    if "xl/workbook.xml" in (names := archive.namelist()) or "[Content_Types].xml" not in names:
        return "xl/workbook.xml" in names
    try:
        with archive.open("[Content_Types].xml") as types:
            return _WORKBOOK_TYPE.search(types.read(BLOCK_BYTES)) is not None
    except (*DAMAGE, OSError, ValueError) as error:
        raise unreadable("workbook", error) from None


def read_workbook(file: IO[bytes], archive: zipfile.ZipFile, scan: Scan) -> Iterator[pa.Table]:
    scan.read_as.format = "xlsx"
    _check_size(archive, scan)
    file.seek(0)
    try:
        sheet = _choose_sheet(CalamineWorkbook.from_filelike(file), scan)
    except (Refusal, MemoryError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in the Rust reader is no Exception
        raise unreadable("workbook", error) from None
    yield from tables_of_grid(_records(sheet), scan)


def _records(sheet: CalamineSheet) -> Iterator[Record]:
    """A cell that is merged down over several rows gives its value to each."""
    if sheet.start is None:
        return
    merged = defaultdict(list)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        if left == right and 0 <= left - sheet.start[1] < sheet.width:
            merged[top + 1].append((left - sheet.start[1], bottom + 1))
    carried: dict[int, tuple[str, int]] = {}  # by column, the text and the last line that it covers
    for line, row in enumerate(sheet.iter_rows(), 1):
        record = Record(line, list(map(cell_text, row[-sheet.width :])))
        if not record.is_blank:
            for column, (text, last) in carried.items():
                if line <= last:
                    record.cells[column] = text
            yield record
        carried |= {column: (record.cells[column], last) for column, last in merged.get(line, ())}


def _check_size(archive: zipfile.ZipFile, scan: Scan) -> None:
    limit = scan.limits.max_workbook_bytes
    refusal = TooLarge(
        "workbook_too_large",
        f"The workbook would take over {limit:,} bytes of memory. Save the sheet as CSV, or clear its far-off cells.",
    )
    members = [member for member in archive.infolist() if "/media/" not in member.filename]
    size = sum(member.file_size for member in members)
    if size > limit:
        raise refusal
    scan.check_expansion(size)
    lengths = _shared_lengths(archive, members)
    for member in members:
        rows, letters, tail, shared = 0, b"", b"", 0
        try:
            with archive.open(member) as content:  # reading to the end also proves the stated size
                while block := content.read(BLOCK_BYTES):
                    if found := _FILLED_CELL.findall(tail + block):
                        rows = max(rows, *(int(row) for row in {row for _, row in found}))
                        letters = max(letters, *{name.upper() for name, _ in found}, key=lambda name: (len(name), name))
                    tail = block[-500:]
                    used = np.array(_SHARED_CELL.findall(block), "S9").astype(np.int64)
                    shared += int(lengths[used[used < len(lengths)]].sum())
        except (*DAMAGE, OSError, ValueError) as error:
            raise unreadable("workbook", error) from None
        columns = sum((letter - 64) * 26**place for place, letter in enumerate(letters[:8][::-1]))
        if rows * columns * _CELL_BYTES + shared > limit:
            raise refusal


def _shared_lengths(archive: zipfile.ZipFile, members: list[zipfile.ZipInfo]) -> Ints:
    """Roughly how long each shared string is. The reader copies one for every cell that uses it."""
    starts, position = [], 0
    try:
        for member in members:
            if member.filename.lower().endswith("sharedstrings.xml"):
                with archive.open(member) as content:
                    while block := content.read(BLOCK_BYTES):
                        starts += [position + found.start() for found in _SHARED_STRING.finditer(block)]
                        position += len(block)
    except (*DAMAGE, OSError, ValueError) as error:
        raise unreadable("workbook", error) from None
    return np.diff([*starts, position])


def _choose_sheet(workbook: CalamineWorkbook, scan: Scan) -> CalamineSheet:
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if (wanted := scan.options.sheet) is not None:
        by_position = {str(position): name for position, name in enumerate(names, 1)}
        name = (match([wanted], names).get(wanted) if isinstance(wanted, str) else None) or by_position.get(str(wanted))
        if name is None:
            detail = f"The workbook has no sheet {quote(wanted)}. {suggestion(str(wanted), names)}"
            raise Refusal("unknown_sheet", detail, pointer("options", "sheet"))
        scan.read_as.sheet = name
        return workbook.get_sheet_by_name(name)

    visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible] or names
    opened = (workbook.get_sheet_by_name(name) for name in visible)
    chosen = next((sheet for sheet in opened if sheet.height > 1 and sheet.width > 1), None)
    chosen = chosen or workbook.get_sheet_by_name(visible[0])
    scan.read_as.sheet = chosen.name
    if others := [name for name in visible if name != chosen.name]:
        detail = f"Sheet {quote(chosen.name)} was read, and not {listing(others)}. The option `sheet` picks another."
        scan.warn("sheet_assumed", detail)
    return chosen
