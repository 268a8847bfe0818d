"""What the readers of all formats share during one pass over a file: its options, its budget and its findings."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from meanmap.core.limits import Limits
from meanmap.core.names import STRAY_BOM, quote
from meanmap.core.problems import Notice, Place, Refusal, TooLarge
from meanmap.tables.options import ReadAs, ReadOptions

UNNAMED_INDEX = "unnamed_index"
_LONGEST_NAME = 1000


@dataclass
class Scan:
    options: ReadOptions
    limits: Limits
    size: int = 0  # of the file as sent; 0 if there is none
    expected: Sequence[str] = ()  # names by which to know the header

    read_as: ReadAs = field(default_factory=ReadAs)
    notices: list[Notice] = field(default_factory=list)
    unnamed: set[str] = field(default_factory=set)  # columns whose name is ours
    quoted: set[str] = field(default_factory=set)  # columns that a typed format gave as text
    categories: set[str] = field(default_factory=set)  # columns that a data frame declared as such
    images: dict[str, bool] = field(default_factory=dict)  # whether each column holds images, once that is known
    declared_images: set[str] = field(default_factory=set)  # columns that were filled from an archive's image files
    supervision: dict[str, Any] | None = None  # of a file that is a whole JSON request
    expanded: int = 0

    def again(self) -> "Scan":
        return Scan(self.options, self.limits, self.size, self.expected)

    def warn(self, code: str, detail: str) -> None:
        """Once for each code."""
        if all(notice.code != code for notice in self.notices):
            self.notices.append(Notice(code=code, detail=detail))

    def spend(self, size: int) -> None:
        self.expanded += size
        self.check_expansion(self.expanded)

    def check_expansion(self, size: int) -> None:
        limits = self.limits
        if size > limits.max_expanded_bytes:
            detail = f"The file expands to over {limits.max_expanded_bytes:,} bytes. Send it in smaller pieces."
            raise TooLarge("expanded_too_large", detail)
        if self.size and size > max(limits.max_body_bytes, limits.max_expansion_ratio * self.size):
            detail = f"The file expands to over {limits.max_expansion_ratio:,} times its size. Send it uncompressed."
            raise TooLarge("expanded_too_large", detail)

    def check_width(self, columns: int) -> None:
        if columns > self.limits.max_columns:
            detail = (
                f"The table has more than {self.limits.max_columns:,} columns, or a vector that long. "
                "Leave some out, or send sparse data as svmlight."
            )
            raise Refusal("too_many_columns", detail)

    def long_cell(self, place: Place) -> TooLarge:
        where = f"Line {place.line}" if place.line else f"Row {place.row} of column {quote(place.column)}"
        detail = f"{where} has a cell of over {self.limits.max_cell_bytes:,} bytes. Shorten it, or close its quote."
        return TooLarge("cell_too_large", detail, place)

    def name_columns(self, header: Iterable[str], line: int | None = None) -> list[str]:
        """Trimmed and distinct names, with one of our own for each blank."""
        names = [name.strip().strip(STRAY_BOM + "\0").strip() for name in header]
        self.check_width(len(names))
        taken: set[str] = set()
        for name in filter(None, names):
            if len(name) > _LONGEST_NAME:
                detail = f"The column name {quote(name)} is over {_LONGEST_NAME:,} characters. Is the header missing?"
                raise Refusal("name_too_long", detail, Place(line=line))
            if name in taken:
                detail = f"Two columns are named {quote(name)}. Rename one of them."
                raise Refusal("duplicate_column", detail, Place(line=line, column=name))
            taken.add(name)
        for position, name in enumerate(names):
            if not name:
                stem = UNNAMED_INDEX if position == 0 and taken else f"column_{position + 1}"
                names[position] = next(ours for extra in count() if (ours := stem + "_" * extra) not in taken)
                self.unnamed.add(names[position])
        return names


def unreadable(kind: str, error: BaseException | str) -> Refusal:
    return Refusal(
        "unreadable_file", f"This {kind} is damaged or cut short ({str(error)[:200]}). Save and send it again."
    )


def out_of_memory() -> TooLarge:
    return TooLarge("out_of_memory", "There is too little memory to read this file. Send it as CSV, which streams.")


def unsupported(what: str, remedy: str = "Send CSV, Parquet, Arrow, JSON, xlsx, svmlight or NumPy.") -> Refusal:
    return Refusal("unsupported_format", f"This is {what}. {remedy}")
