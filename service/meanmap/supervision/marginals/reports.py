"""One report as the user sent it: a table with a row per cell."""

from collections import Counter
from dataclasses import dataclass
from typing import Annotated, TypeAlias

import numpy as np
from pydantic import Field

from meanmap.core.classes import ClassIndex
from meanmap.core.matrix import Floats, Mask
from meanmap.core.names import listing, quote
from meanmap.core.problems import Place, Refusal, pointer
from meanmap.core.spec import Spec
from meanmap.core.tally import ClassValue, Reading, Table, Tally
from meanmap.supervision.keys import KeyColumns, check_distinct
from meanmap.tables.formats.values import value_text

Cell: TypeAlias = tuple[str | None, ...]  # a level for each column of a key; None is a missing value

_LARGEST_COUNT = 1e18


class Report(Spec):
    """A table with a row per cell. Each of the rows falls in one cell."""

    dataset: str
    key: KeyColumns
    """The columns that define its cells. The rows have columns of the same names."""
    counts: str | Annotated[dict[str, str], Field(min_length=1)]
    """The column that counts each class, or one column that counts the second class out of the cell's rows."""
    rows: str | None = None
    """The column of each cell's size. With it, the uploaded rows may be a sample of those that were counted."""

    def key_readings(self, number: int) -> list[Reading]:
        """As labels, whose spellings merge as a category's do: a cell must be found again in a prediction."""
        path = ("supervision", "reports", number, "key")
        if isinstance(self.key, str):
            return [Reading(self.key, "label", pointer(*path))]
        return [Reading(column, "label", pointer(*path, at)) for at, column in enumerate(self.key)]


@dataclass(frozen=True)
class Reported:
    number: int
    key: list[Reading]
    cells: list[Cell]  # distinct
    counts: Floats  # (cells, K), with NaN where none is given
    counted: list[int]  # the classes that have a column
    sizes: Floats | None  # (cells,), with NaN where none is given
    repeated: Mask  # (cells,), whether it has several lines, of which one is kept

    def __str__(self) -> str:
        return f"report {self.number} (by {listing([reading.column for reading in self.key])})"

    def place(self, *path: str) -> Place:
        return pointer("supervision", "reports", self.number, *path)


def read_report(
    report: Report, number: int, rows: Table, classes: list[ClassValue], scale: float, withheld_below: float | None
) -> Reported:
    path, key = ("supervision", "reports", number), report.key_readings(number)
    by_class = _class_readings(report, classes, withheld_below, *path, "counts")
    size = [] if report.rows is None else [Reading(report.rows, "number", pointer(*path, "rows"))]
    table = rows.other(report.dataset, pointer(*path, "dataset"))
    try:
        tally = table.tally(*key, *by_class.values(), *size)
        check_distinct(tally.readings)
    except Refusal as refusal:
        raise Refusal(refusal.code, f"In report {number}: {refusal.detail}", *refusal.places) from None

    numbers = np.array(tally.values[len(key) :], dtype=float).T
    counts = np.full((len(numbers), len(classes)), np.nan)
    counts[:, list(by_class)] = numbers[:, : len(by_class)] / scale
    cells = cells_of(tally, len(key))
    entries, lines = list({cell: entry for entry, cell in enumerate(cells)}.values()), Counter[Cell]()
    for cell, count in zip(cells, tally.counts.tolist(), strict=True):
        lines[cell] += round(count)
    sizes, repeated = numbers[entries, -1] if size else None, np.array(list(lines.values())) > 1
    reported = Reported(number, key, list(lines), counts[entries], list(by_class), sizes, repeated)
    if (np.abs(counts) > _LARGEST_COUNT).any() or (np.abs(numbers[:, len(by_class) :]) > _LARGEST_COUNT).any():
        detail = f"There is a count above {_LARGEST_COUNT:g} in {reported}. Check its columns, and `count_scale`."
        raise Refusal("impossible_count", detail, reported.place("counts"))
    return reported


def cells_of(tally: Tally, columns: int) -> list[Cell]:
    """Each entry's cell, from the tally's first `columns` readings."""
    texts = ([None if value is None else value_text(value) for value in values] for values in tally.values[:columns])
    return list(zip(*texts, strict=True))


def shown(cell: Cell) -> str:
    return " × ".join("(missing)" if level is None else quote(level) for level in cell)


def _class_readings(
    report: Report, classes: list[ClassValue], below: float | None, *path: str | int
) -> dict[int, Reading]:
    if isinstance(report.counts, str):
        by_class = {1: Reading(report.counts, "number", pointer(*path), below)}
    else:
        readings = {
            name: Reading(column, "number", pointer(*path, name), below) for name, column in report.counts.items()
        }
        by_class = ClassIndex(classes).match(readings, *path)
    if len(by_class) < len(classes) > 2:
        detail = f"With {len(classes)} classes, a report needs a column for each: {listing(classes)}."
        raise Refusal("totals_need_classes", detail, pointer(*path))
    return by_class
