"""Cells that stand for a count which was withheld for being small, such as `<5` or `*`."""

import re

import numpy as np

from meanmap.core.names import quote
from meanmap.core.problems import Place, Refusal
from meanmap.core.tally import Reading
from meanmap.tables.cells import Cells

_BOUND = re.compile(r"(?:(<|less than|fewer than|under)|<=|≤|[01] ?(?:-|–|to)) ?([0-9]{1,15})", re.IGNORECASE)
_MARK = re.compile(r"[*†‡]+|[(\[][a-z][)\]]|suppressed|withheld|redacted|masked", re.IGNORECASE)  # such as (D) or [c]


def looks_withheld(cell: str) -> bool:
    return bool(_BOUND.fullmatch(cell) or _MARK.fullmatch(cell))


def check_marks(cells: Cells, reading: Reading, below: float) -> None:
    """Refuse a cell that holds neither a number nor a mark. A mark has no digit, or is a bound within `below`."""
    for code in np.unique(cells.codes[cells.unread(np.isnan(cells.numbers()))]):
        cell = cells.distinct[code].as_py()
        if bound := _BOUND.fullmatch(cell):
            if (needed := int(bound[2]) + (bound[1] is None)) > below:
                detail = (
                    f"Column {quote(reading.column)} holds {quote(cell)}, and `withheld_below` is {below:g}. "
                    f"Make it {needed}."
                )
                raise Refusal("threshold_differs", detail, reading.place, Place(column=reading.column))
        elif any(letter.isdigit() for letter in cell):
            detail = (
                f"Column {quote(reading.column)} holds {quote(cell)}, which is neither a number nor a mark such as "
                f"'<{below:g}' or '*'. Correct the cell."
            )
            raise Refusal("wrong_type", detail, reading.place, Place(column=reading.column))
