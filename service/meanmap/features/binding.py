"""Finding a model's inputs among the names that a request, a file or a dataset offers."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any

from meanmap.core.limits import Limits
from meanmap.core.names import listing, match, nearest, quote
from meanmap.core.problems import Place, Refusal
from meanmap.tables.formats.documents import flat_record


class Binding:
    def __init__(self, names: Iterable[str]) -> None:
        self.names = list(names)

    def bind(self, offered: Collection[str], subject: str, row: int | None = None) -> list[str]:
        """What each input is called among the offered names."""
        own = match(self.names, offered)
        if absent := [name for name in self.names if name not in own]:
            close = nearest(absent[0], set(offered) - set(own.values()))
            remedy = f"Is {quote(close)} meant?" if close else "Send every input, with null where a value is missing."
            places = (Place(row=row, column=name) for name in absent[:20])
            raise Refusal(
                "missing_column", f"{subject} lacks {listing(absent)}, which the model needs. {remedy}", *places
            )
        return [own[name] for name in self.names]

    @cached_property
    def _outer_keys(self) -> dict[str, list[str]]:
        """The inputs inside each nested object: a null `address` stands for a missing `address.city`."""
        inside = defaultdict(list)
        for name in self.names:
            for key in accumulate(name.split(".")[:-1], "{}.{}".format):
                inside[key].append(name)
        return inside

    def columns_of_records(self, rows: Sequence[Any], first_row: int = 0) -> list[list[Any]]:
        """The values of each input. Slow, but it takes nested or loosely spelt names, and says what is wrong."""
        keys: Collection[str] | None = None
        columns: list[list[Any]] = [[] for _ in self.names]
        for number, row in enumerate(rows, first_row):
            if type(row) is not dict or dict in map(type, row.values()):
                row = flat_record(row, number, Limits().max_json_depth) | row
            if empty := [key for key in self._outer_keys if key in row and row[key] is None]:
                row = dict.fromkeys(name for key in empty for name in self._outer_keys[key]) | row
            if row.keys() != keys:
                keys, names = row.keys(), self.bind(row, f"Row {number}", number)
            for column, name in zip(columns, names, strict=True):
                column.append(row[name])
        return columns
