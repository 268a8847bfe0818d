"""The layout of ecological-inference packages: a row for each bag, and a column for each group."""

from typing import Annotated

from pydantic import StringConstraints

from meanmap.core.names import fold, quote
from meanmap.core.problems import Refusal, pointer
from meanmap.core.spec import Spec
from meanmap.core.tally import Reading
from meanmap.supervision.bags.reported.report import first_repeat
from meanmap.supervision.bags.reported.tables import Columns, named_readings
from meanmap.tables.profile import MOST_LEVELS
from meanmap.tables.stacking import Stacking

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]

_PATH = ("supervision", "groups")


class Groups(Spec):
    """The dataset has a row for each bag, and a column for each group. Give either `counts` or `proportions`."""

    name: Name = "group"
    """What to call the feature whose levels are the groups. No other column is a feature unless `features` names it."""
    counts: Columns | None = None
    """The column that counts each group. In a list, each column has the name of its group."""
    proportions: Columns | None = None
    """The column that holds each group's share of `size`."""
    size: str | None = None
    """The column that counts everyone in the bag."""
    rest: Name | None = None
    """The group of those in `size` who are in no other. It is "other" for counts, and beside a single share."""

    def stacking(self, key: list[Reading], outcomes: list[Reading]) -> Stacking:
        place, columns = pointer(*_PATH), self.counts or self.proportions
        if columns is None or (self.counts is not None and self.proportions is not None):
            raise Refusal("one_form_of_groups", "Give exactly one of `counts` and `proportions` in `groups`.", place)
        shares = self.counts is None
        named = named_readings(columns, *_PATH, "proportions" if shares else "counts")
        if self.size is None and (shares or self.rest is not None or len(named) == 1):
            cause = "Shares need" if shares else "The rest of a bag needs" if self.rest else "A single group needs"
            detail = f"{cause} the number of people in each bag. Name that column as `groups.size`."
            raise Refusal("groups_need_size", detail, pointer(*_PATH, "size"))
        rest = self.rest or ("other" if self.size is not None and (len(named) == 1 or not shares) else None)

        labels = [*(name.strip() for name, _ in named), *([rest] if rest else [])]
        if not all(labels):
            raise Refusal("unnamed_group", "A group's name is empty. Give each a name.", place)
        if (repeat := first_repeat([fold(label) for label in labels])) is not None:
            remedy = "Give the rest another name as `groups.rest`." if repeat == len(named) else "Keep one."
            raise Refusal("duplicate_group", f"Two groups are called {quote(labels[repeat])}. {remedy}", place)
        if len(labels) > MOST_LEVELS:
            detail = f"There are {len(labels):,} groups, and the limit is {MOST_LEVELS:,}. Merge some."
            raise Refusal("too_many_groups", detail, place)
        size = None if self.size is None else Reading(self.size, "number", pointer(*_PATH, "size"))
        groups = {name.strip(): reading for name, reading in named}
        return Stacking(self.name, place, groups, shares, size, rest, key, outcomes)
