"""One page of a list that can be searched."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from meanmap.api.pages.shell.addresses import with_query
from meanmap.api.pages.shell.forms import Form

Item = TypeVar("Item")

PAGE_SIZE = 25


@dataclass(frozen=True)
class Listing(Generic[Item]):
    """Pages follow a cursor, as the API's do, so the last is as quick as the first."""

    items: Sequence[Item]
    query: Form  # `q` is the search and `after` the cursor; any other field is a filter, which the links keep
    last: str | None  # the cursor of the next page, if there is one

    @property
    def first_page(self) -> str | None:
        return self._link(None) if self.query.text("after") else None

    @property
    def next_page(self) -> str | None:
        return None if self.last is None else self._link(self.last)

    def _link(self, after: str | None) -> str:
        return with_query("", **{**self.query.values, "after": after}) or "?"
