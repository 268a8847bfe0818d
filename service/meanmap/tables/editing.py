"""A copy of a dataset in which some cells are set. It is made a part at a time."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from meanmap.tables.cells import Cells
from meanmap.tables.frame import Frame
from meanmap.tables.ingest import Written
from meanmap.tables.parts import Part, columns_of, write_part
from meanmap.tables.profile import Column, Profile, level_budget
from meanmap.tables.spelling.dialect import Dialect
from meanmap.tables.survey import survey

# From a stored part and the number of its first row: by column, the new text of each cell, or null to leave it be.
Edits: TypeAlias = Callable[[pa.Table, int], Mapping[str, pa.Array]]

_NEW = Dialect(missing=())


def edited(frame: Frame, edits: Edits, folder: Path) -> Written:
    """A column that the dataset lacks is added as a category, in which only an empty cell is missing."""
    old, parts, surveys = frame.profile.by_name, list[Part](), dict[str, Column]()
    budget = level_budget(len(old) + 1)
    for table, first_row in zip(frame.tables(), frame.first_rows, strict=True):
        columns = dict(zip(old, columns_of(table, old), strict=True))
        for name, text in edits(table, first_row).items():
            columns[name] = _overlaid(text, old[name], columns[name]) if name in old else _coded(text, _NEW)
            found = survey(name, columns[name], budget)
            surveys[name] = surveys[name].followed_by(found, budget) if name in surveys else found
        parts.append(write_part(folder / f"part-{len(parts):06}.arrow", columns))
    changed = {name: _settled(column, old.get(name)) for name, column in surveys.items()}
    return Written(parts, Profile(rows=frame.profile.rows, columns=list((old | changed).values())))


def _overlaid(text: pa.Array, column: Column, cells: Cells) -> Cells:
    if column.type == "number":
        text = pc.replace_substring(text, ".", cells.dialect.decimal)
    return _coded(pc.coalesce(text, cells.text()), cells.dialect)


def _coded(text: pa.Array, dialect: Dialect) -> Cells:
    return Cells(Cells(text).coded, None, dialect)


def _settled(surveyed: Column, old: Column | None) -> Column:
    """With what was decided of the column when it was uploaded, which its cells do not show."""
    if old is None:
        return surveyed.changed(declared="category")
    kept = ("declared", "dialect", "one_dialect", "quoted", "respelt")
    return surveyed.changed(**{name: getattr(old, name) for name in kept})
