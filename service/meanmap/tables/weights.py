"""A column of row weights. A row of weight n counts as n rows, and a row of weight 0 as none."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from meanmap.core.matrix import Floats
from meanmap.core.names import quote
from meanmap.core.problems import Notice, Place, Refusal
from meanmap.tables.cells import SPARSE
from meanmap.tables.parts import columns_of
from meanmap.tables.profile import Profile

LARGEST_WEIGHT = 1e15  # whole numbers are exact up to about here
_LARGEST_TOTAL = 2**53  # results report it as a whole number, which JSON holds exactly up to here


@dataclass(frozen=True)
class WeightColumn:
    name: str
    all_or_nothing: bool  # whether every weight is 0 or 1, so that it only chooses rows
    warnings: tuple[Notice, ...] = ()

    @classmethod
    def of(cls, profile: Profile, name: str, place: Place, tables: Iterable[pa.Table]) -> Self:
        """Refuses a column that cannot be weights. It reads `tables` only to find the row that is at fault."""
        column = profile.column(name, place)
        place, numbers = place.model_copy(update={"column": column.name}), column.numbers
        if numbers is None or numbers.count < column.rows or numbers.low < 0 or numbers.high > LARGEST_WEIGHT:
            raise _first_fault(column.name, place, tables)
        total = numbers.means[0] * numbers.count
        if total < 1 - 1e-6:
            detail = (
                f"The weights in {quote(column.name)} add up to {total:.3g}, which is less than one row. "
                "A weight is a number of rows, so scale relative weights to a mean of 1."
            )
            raise Refusal("no_weight", detail, place)
        if total > _LARGEST_TOTAL:
            detail = (
                f"The weights in {quote(column.name)} add up to {total:.3g}, and at most {_LARGEST_TOTAL:.3g} rows can "
                "be counted. Divide them all by the same number."
            )
            raise Refusal("invalid_weight", detail, place)
        warnings: tuple[Notice, ...] = ()
        if not numbers.whole and total < column.rows / 2:
            detail = (
                f"The weights in {quote(column.name)} add up to {total:,.1f}, so these {column.rows:,} rows count as "
                "only that many, and the model is penalised to match. If the weights are relative, scale them to a "
                "mean of 1."
            )
            warnings = (Notice(code="small_weights", detail=detail),)
        return cls(column.name, numbers.whole and numbers.high == 1, warnings)

    def __call__(self, table: pa.Table) -> Floats:
        """The weight of each row of a stored part."""
        return columns_of(table, [self.name])[0].numbers()


def _first_fault(name: str, place: Place, tables: Iterable[pa.Table]) -> Refusal:
    row, found = 0, "no number"
    for table in tables:
        [cells] = columns_of(table, [name])
        if cells.values.type == SPARSE or pa.types.is_list(cells.values.type):
            break
        weights = cells.numbers()
        if len(faults := np.flatnonzero(~((weights >= 0) & (weights <= LARGEST_WEIGHT)))):
            cell = cells.cell(int(faults[0])).strip()
            row, found = row + int(faults[0]), f"the weight {quote(cell)}" if cell else "no weight"
            break
        row += table.num_rows
    detail = (
        f"Row {row} has {found} in column {quote(name)}. Give every row a number from 0 to {LARGEST_WEIGHT:.0e}; "
        "0 leaves the row out."
    )
    return Refusal("invalid_weight", detail, place.model_copy(update={"row": row}))
