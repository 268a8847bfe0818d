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
_MOST_OVERCOUNT = 1.5  # beyond it, a 95% interval covers under 89%
# The weights then add up to the effective number of rows (Kish 1965). A mean of 1 would overstate it.
_HOW_TO_SCALE = "multiply each weight w by Σw/Σw²"


@dataclass(frozen=True)
class WeightColumn:
    name: str
    all_or_nothing: bool  # whether every weight is 0 or 1, so that it only chooses rows
    warnings: tuple[Notice, ...] = ()
    overcount: float = 1.0  # Σw²/Σw: how many times over they count the evidence, if each row is one observation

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
                f"A weight is a number of rows. If these are relative, {_HOW_TO_SCALE}."
            )
            raise Refusal("no_weight", detail, place)
        if total > _LARGEST_TOTAL:
            detail = (
                f"The weights in {quote(column.name)} add up to {total:.3g}, and at most {_LARGEST_TOTAL:.3g} rows can "
                "be counted. Divide them all by the same number."
            )
            raise Refusal("invalid_weight", detail, place)
        warnings: tuple[Notice, ...] = ()
        overcount = numbers.means[0] + numbers.squares[0] / total
        if overcount < 1 / 2:
            detail = (
                f"The weights in {quote(column.name)} add up to {total:,.1f}, so these {column.rows:,} rows count as "
                f"only that many, and the model is penalised to match. If the weights are relative, {_HOW_TO_SCALE}, "
                f"which is {1 / overcount:.4g}."
            )
            warnings = (Notice(code="small_weights", detail=detail),)
        return cls(column.name, numbers.whole and numbers.high == 1, warnings, overcount)

    def if_sampling_weights(self) -> Notice | None:
        """What to say if these turn out to be no counts. None if little harm comes of taking them as counts."""
        if self.overcount <= _MOST_OVERCOUNT:
            return None
        detail = (
            f"The weights in {quote(self.name)} look like sampling weights, and taken as counts they overstate the "
            f"evidence {self.overcount:,.1f} times over. The intervals are then too narrow, and the penalty too light. "
            f"If each row is one observation, {_HOW_TO_SCALE}, which is {1 / self.overcount:.4g}. If each sums "
            "several, scale their weights before summing."
        )
        return Notice(code="sampling_weights", detail=detail)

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
