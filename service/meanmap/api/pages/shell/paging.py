"""Paging through a dataset or a result. It never changes, so a place in it serves as the cursor."""

from collections.abc import Sequence
from typing import TypeVar

from meanmap.api.pages.shell.forms import Form
from meanmap.api.pages.shell.listing import PAGE_SIZE, Listing
from meanmap.core.heavy import move_out
from meanmap.core.names import fold
from meanmap.tables import Frame
from meanmap.tables.parts import PART_BYTES

Item = TypeVar("Item")

_LIGHT_CELLS = 100_000  # of a part; searching them takes some 20 ms
_PARTS_HELD = 4  # one as it is stored, and its copies as the user's values and as text


def is_light(frame: Frame) -> bool:
    return len(frame.parts) <= 1 and frame.profile.rows * len(frame.profile.columns) <= _LIGHT_CELLS


def move_out_to_show(frame: Frame) -> None:
    """Showing a few rows means fetching the whole of their part."""
    if not is_light(frame):
        move_out(_PARTS_HELD * PART_BYTES)


def offset_of(form: Form, name: str = "after") -> int:
    """0 for anything that none of our links would hold."""
    text = form.text(name)
    return int(text) if text.isdecimal() and len(text) < 16 else 0


def page_of(named: Sequence[tuple[str, Item]], query: Form, size: int = PAGE_SIZE) -> Listing[tuple[str, Item]]:
    """Of the items whose names hold every word of the search."""
    words, start = fold(query.text("q")).split(), offset_of(query)
    found = [each for each in named if all(word in fold(each[0]) for word in words)]
    stop = start + size
    return Listing(found[start:stop], query, str(stop) if found[stop:] else None)
