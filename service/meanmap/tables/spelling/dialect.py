"""The conventions by which one column's text is read, and the levels that its spellings stand for."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property, lru_cache
from typing import Generic, TypeVar
from unicodedata import normalize

import pyarrow as pa
import pyarrow.compute as pc

from meanmap.core.matrix import Mask
from meanmap.core.names import fold, listing, quote
from meanmap.core.problems import Notice
from meanmap.core.spec import Spec
from meanmap.tables.options import DateOrder, Decimal
from meanmap.tables.spelling.numbers import LARGEST, read_number, write_number
from meanmap.tables.spelling.strings import as_mask

_MISSING = frozenset(["", "na", "n/a", "nan", "null", "<na>", "nat", "#n/a", "\\n", "?", "(null)"])
# These could be a category or a class, so they are gaps only among numbers, dates or vectors.
_NO_VALUE = _MISSING | {"none", "nil", "missing", "n.a.", "-nan", "-", "--", "–", "—", ".", "..", "#null!"}
_NO_VALUE |= {"#div/0!", "#value!", "#ref!", "#num!", "#name?", "#nv"}

BOOLEANS = {"false": False, "true": True}
TRUTH_VALUES = {"0": 0.0, "1": 1.0, "false": 0.0, "true": 1.0, "no": 0.0, "yes": 1.0}
TRUTH_VALUES |= {"f": 0.0, "t": 1.0, "n": 0.0, "y": 1.0}

_DECIMAL = re.compile(r"-?(?:0|[1-9][0-9]{0,15})\.[0-9]+(?:e[+-]?[0-9]+)?|-?[0-9]e-[0-9]+|\+(?:0|[1-9][0-9]{0,8})")

Count = TypeVar("Count", int, float)  # of rows, or of their weights


class Dialect(Spec):
    decimal: Decimal = "."
    date_order: DateOrder | None = None  # None if no cell has shown it
    missing: tuple[str, ...] | None = None  # None for the usual spellings

    @cached_property
    def sentinels(self) -> list[float]:
        """The numbers that stand for a missing value, such as −999."""
        return [value for cell in self.missing or () if (value := read_number(cell, self.decimal)) is not None]

    def gaps(self, *, among_values: bool = False) -> frozenset[str]:
        """The spellings of a missing value, in lower case."""
        return _gaps(self.missing, among_values)

    def are_gaps(self, trimmed: pa.Array, *, among_values: bool = False) -> Mask:
        return as_mask(pc.is_in(pc.utf8_lower(trimmed), pa.array(self.gaps(among_values=among_values))))

    def level(self, cell: str) -> str | None:
        """The form in which spellings of one category or class are equal: `Yes` and ` yes `, 3 and 3.0."""
        folded = fold(cell)
        if folded in _gaps(self.missing, False):
            return None
        number = folded.replace(",", ".") if self.decimal == "," and "." not in folded else folded
        if _DECIMAL.fullmatch(number) and abs(value := float(number)) <= LARGEST:
            return write_number(value)
        return folded


@lru_cache(maxsize=64)
def dialect_of(decimal: Decimal, date_order: DateOrder | None, missing: tuple[str, ...] | None) -> Dialect:
    """One object for all the columns that share it."""
    return Dialect(decimal=decimal, date_order=date_order, missing=missing)


@lru_cache(maxsize=64)
def _gaps(missing: tuple[str, ...] | None, among_values: bool) -> frozenset[str]:
    if missing is None:
        return _NO_VALUE if among_values else _MISSING
    return frozenset(["", *(spelling.strip().lower() for spelling in missing)])


class Levels(Generic[Count]):
    """Counted spellings, merged into levels. Each level is shown in its most frequent spelling, trimmed."""

    def __init__(self, counts: Iterable[tuple[str, Count]], dialect: Dialect) -> None:
        self._spellings: dict[str, dict[str, Count]] = defaultdict(dict)
        for cell, count in counts:
            if (level := dialect.level(cell)) is not None:
                self._spellings[level][cell] = self._spellings[level].get(cell, 0) + count
        self.counts: Mapping[str, Count] = {level: sum(found.values()) for level, found in self._spellings.items()}

    def shown(self, level: str) -> str:
        found = self._spellings[level]
        if all(fold(cell) != level for cell in found):
            return level  # a number, in its standard spelling
        plain = (cell for cell in found if fold(cell) == level)
        return normalize("NFC", min(plain, key=lambda cell: (-found[cell], cell.strip() != level, cell)).strip())

    def notices(self, column: str) -> tuple[Notice, ...]:
        merged = sorted(level for level, found in self._spellings.items() if len(found) > 1)
        if not merged:
            return ()
        told = [f"{listing(sorted(self._spellings[level]), 4)} as {quote(self.shown(level))}" for level in merged[:3]]
        more = f", and likewise {len(merged) - 3:,} more" if len(merged) > 3 else ""
        return (Notice(code="spellings_merged", detail=f"Column {quote(column)}: read {'; '.join(told)}{more}."),)
