"""Top and bottom codes: the Census writes an income of 2,500 or less as `2,500-`, and the highest as `250,000+`.

Accounting programs write negative numbers as `2,500-` too, so the rest of the column decides. A code is the only cell
of its kind, and lies at or beyond the end of the column's other numbers.
"""

import re
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from meanmap.core.matrix import Floats, Mask
from meanmap.core.names import listing, quote
from meanmap.core.problems import Notice, Place, Refusal
from meanmap.tables.cells import Cells
from meanmap.tables.profile import STRAY_SHARE, VARIED
from meanmap.tables.spelling.numbers import read_numbers
from meanmap.tables.spelling.strings import as_mask

# A whole number of two digits or more. Money has cents, and a lone 1- is more likely minus one.
_BOTTOM_CODE = re.compile(r"\s*\$?[1-9](?:[.,][0-9]{3}|[0-9])+(?:\.0)?-\s*")
_ROUND_CODE = re.compile(r"0-|1939-")  # the last is the Census's earliest year built


def may_be_bottom_code(cell: str) -> bool:
    return _BOTTOM_CODE.fullmatch(cell) is not None


@dataclass
class Bounds:
    """What one column has shown of such codes."""

    stated: bool | None = None  # by the user
    in_request: bool = False  # a model knows that the column holds numbers, however few rows show it
    found: dict[str, None] = field(default_factory=dict)
    unclear: tuple[int, str] | None = None  # a row and its cell, which was read as a negative number

    def without_signs(self, cells: Cells, start: int) -> pa.Array | None:
        """The distinct cells with each code as a plain number; None if there is no code. `start` is the first row."""
        text = cells.distinct
        tops, bottoms = (as_mask(pc.ends_with(text, sign)) for sign in "+-")
        if self.stated is False or not (tops.any() or bottoms.any()):
            return None
        bare = pc.if_else(tops | bottoms, pc.utf8_rtrim_whitespace(pc.utf8_slice_codeunits(text, 0, -1)), text)
        numbers = np.where(cells.dialect.are_gaps(text), np.nan, read_numbers(bare, cells.dialect.decimal))
        tops, bottoms = tops & ~np.isnan(numbers), bottoms & ~np.isnan(numbers)
        codes = tops | bottoms if self.stated else self._codes(cells, numbers, tops, bottoms, start)
        self.found |= dict.fromkeys(text.filter(codes)[:4].to_pylist())
        return pc.if_else(codes, bare, text) if codes.any() else None

    def _codes(self, cells: Cells, numbers: Floats, tops: Mask, bottoms: Mask, start: int) -> Mask:
        others = numbers[~(tops | bottoms | np.isnan(numbers))]
        others = others[~np.isin(others, cells.dialect.sentinels)]
        codes = as_mask(pc.is_in(cells.distinct, pa.array(self.found, pa.string())))
        # Often among few levels, as in 1, 2 and 3+, it is one of a category's.
        is_rare = len(others) > VARIED or 0 < tops[cells.codes].sum() <= max(STRAY_SHARE * len(cells), len(others) > 1)
        if self.in_request or (tops.sum() == 1 and is_rare and numbers[tops] >= others.max(initial=-np.inf)):
            codes = codes | tops
        if bottoms.sum() == 1 and numbers[bottoms] <= others.min(initial=np.inf):
            row = int(bottoms[cells.codes].argmax())
            if may_be_bottom_code(cells.cell(row)) and (codes.any() or self.found):
                codes = codes | bottoms
            elif may_be_bottom_code(cells.cell(row)):
                self.unclear = self.unclear or (start + row, cells.cell(row))
        return codes

    def notices(self, column: str) -> list[Notice]:
        """For a column of numbers. An upload is refused if the question is open and the number is round."""
        if self.unclear and (self.in_request or not _ROUND_CODE.search(self.unclear[1])):
            return [read_as_negative(self.unclear[1], column)]
        if self.unclear:
            row, cell = self.unclear
            detail = (
                f"Column {quote(column)} holds {quote(cell)} in row {row}, and no smaller number. Set the option "
                "`bounds` to true if that means so much or less, as in Census tables, or to false if it is negative."
            )
            raise Refusal("ambiguous_sign", detail, Place(row=row, column=column))
        if self.stated or not self.found:
            return []
        detail = (
            f"In column {quote(column)}, each of {listing(self.found)} was taken for the end of the range, and read "
            "as that number without its sign. If that is wrong, set the option `bounds` to false."
        )
        return [Notice(code="bounds_assumed", detail=detail)]


def read_as_negative(cell: str, column: str) -> Notice:
    detail = (
        f"{quote(cell)} in column {quote(column)} was read as a negative number. "
        "If it means so much or less, send it without the sign, or set the option `bounds` to true."
    )
    return Notice(code="negative_assumed", detail=detail)
