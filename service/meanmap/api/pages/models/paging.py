"""Paging through a result. It never changes, so a place in it serves as the cursor."""

from collections.abc import Sequence
from typing import TypeVar

from meanmap.api.pages.shell.forms import Form
from meanmap.api.pages.shell.listing import PAGE_SIZE, Listing
from meanmap.core.names import fold

Item = TypeVar("Item")


def offset_of(form: Form, name: str = "after") -> int:
    """0 for anything that none of our links would hold."""
    text = form.text(name)
    return int(text) if text.isdecimal() and len(text) < 16 else 0


def page_of(named: Sequence[tuple[str, Item]], query: Form) -> Listing[tuple[str, Item]]:
    """Of the items whose names hold every word of the search."""
    words, start = fold(query.text("q")).split(), offset_of(query)
    found = [each for each in named if all(word in fold(each[0]) for word in words)]
    stop = start + PAGE_SIZE
    return Listing(found[start:stop], query, str(stop) if found[stop:] else None)
