"""How supervision looks at a dataset: as the distinct values of a few columns, counted.

`supervision` asks the questions and `tables` answers them, so the vocabulary lives below both.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol, TypeAlias

from meanmap.core.matrix import Floats
from meanmap.core.problems import Notice, Place

ClassValue: TypeAlias = bool | int | float | str


@dataclass(frozen=True)
class Reading:
    """A column, and how its cells are to be read. An empty cell is None under every role.

    label:  the user's own value. Spellings that fold alike are one label, and so are 3 and 3.0.
    key:    the cell's text, trimmed. `01`, `1` and `NA` are three keys.
    number: a float.
    """

    column: str
    role: Literal["label", "key", "number"]
    place: Place = field(default_factory=Place, compare=False)  # the request field that named the column
    withheld_below: float | None = None  # with it, a mark such as `<5` or `*` among numbers is read as an empty cell
    of_classes: bool = field(default=False, compare=False)  # a label, refused unread if it has far too many values


@dataclass(frozen=True)
class Tally:
    """The distinct combinations of some readings ("entries"), in an order that does not depend on the rows'."""

    readings: tuple[Reading, ...]  # with each column spelt as the dataset spells it
    values: tuple[list[ClassValue | None], ...]  # a list per reading, with an item per entry
    counts: Floats  # the rows in each entry, by weight; all positive
    warnings: tuple[Notice, ...] = ()


class Table(Protocol):
    """A dataset, as supervision may see it."""

    def tally(self, *readings: Reading) -> Tally:
        """Count the rows by these readings; with none, all rows are one entry. Refuses an unknown column."""

    def expect_to_read(self, columns: int) -> None:
        """Say that many tallies will follow, so that a caller who is waiting can leave them to a job."""

    def locate(self, tally: Tally, entry: int, reading: int) -> Place:
        """For a refusal: the first row of an entry of one of its tallies, in the column of one of the readings."""

    def not_of_items(self, key: Reading, keys: Sequence[str]) -> list[str]:
        """Where rows share a key, the columns that are no features of what it names: ids, and those that differ."""

    def unweighted(self) -> "Table":
        """The same, with every row counted once."""

    def other(self, dataset: str, place: Place) -> "Table":
        """Another dataset that the supervision names, such as its totals. Its rows have no weights."""
