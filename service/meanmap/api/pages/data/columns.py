"""Some of a dataset's columns, with their first values."""

from dataclasses import dataclass

from meanmap.api.pages.shell.forms import Form
from meanmap.api.pages.shell.listing import Listing
from meanmap.api.pages.shell.paging import page_of
from meanmap.tables import ColumnSummary, Frame
from meanmap.tables.formats.values import value_text

_COLUMNS_PER_PAGE = 50
_ROWS_SHOWN = 8
_STAND_INS = {"image": "(an image)", "sparse": "(sparse numbers)"}


@dataclass(frozen=True)
class Shown:
    summary: ColumnSummary
    values: list[str | None]


def columns_shown(frame: Frame, query: Form) -> Listing[Shown]:
    listing = page_of([(column.name, column) for column in frame.profile.columns], query, _COLUMNS_PER_PAGE)
    page = [column.summary() for _, column in listing.items]
    count = min(_ROWS_SHOWN, frame.profile.rows)
    rows = frame.rows(0, count, [column.name for column in page if column.type not in _STAND_INS]) if page else None

    def values(column: ColumnSummary) -> list[str | None]:
        if rows is None or column.type in _STAND_INS:
            return [_STAND_INS[column.type]] * count
        return [None if value is None else value_text(value) for value in rows[column.name].to_pylist()]

    return Listing([Shown(column, values(column)) for column in page], query, listing.last)
