"""Which columns become features, and as what type."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from pydantic import Field

from meanmap.core.names import listing, quote
from meanmap.core.problems import Notice, Place, Refusal, pointer
from meanmap.core.spec import Spec
from meanmap.features.transformers.base import SMALLEST_SCALE
from meanmap.tables.formats.scan import UNNAMED_INDEX
from meanmap.tables.options import ColumnType
from meanmap.tables.profile import Column, Profile
from meanmap.tables.survey import is_named_like_an_id

_INDEX_NAME = re.compile(rf"{UNNAMED_INDEX}_*|Unnamed: 0(\.\d+)?|__index_level_\d+__")
_ROWS_TO_JUDGE = 20  # in fewer, any column may happen to have no value twice
_REPEATED_IDS = 0.05  # the share of ids that may turn up twice


class Features(Spec):
    """By default, every column that the supervision does not use."""

    include: list[str] | None = None
    exclude: list[str] = Field(default_factory=list)
    types: dict[str, ColumnType] = Field(default_factory=dict)


@dataclass(frozen=True)
class Selection:
    types: dict[str, ColumnType]  # of the chosen columns, in order
    ids: list[str]
    constants: list[str]

    def notices(self) -> list[Notice]:
        found = []
        if self.ids:
            detail = f"Left out as row ids: {listing(self.ids)}. To use one, name it in `features.include`."
            found.append(Notice(code="id_column", detail=detail))
        if self.constants:
            detail = f"Left out because every row has the same value: {listing(self.constants)}."
            found.append(Notice(code="constant_column", detail=detail))
        return found

    def require_some(self) -> None:
        if not self.types:
            causes = "".join(f" {notice.detail}" for notice in self.notices())
            detail = f"No column is left as a feature.{causes} Add one that the supervision does not use."
            raise Refusal("no_features", detail, pointer("features"))


def choose_columns(profile: Profile, features: Features, reserved: Collection[str]) -> list[str]:
    """The feature columns, judged from the profile alone. `reserved` are the columns that the supervision uses."""
    return list(select(profile, features, reserved).types)


def select(profile: Profile, features: Features, reserved: Collection[str]) -> Selection:
    taken = {profile.column(name).name for name in reserved}

    def find(name: str, place: Place) -> Column:
        column = profile.column(name, place)
        if column.name in taken:
            detail = f"The supervision uses column {quote(column.name)}, so it cannot be a feature too. Leave it out."
            raise Refusal("reserved_column", detail, place)
        return column

    included = [find(name, pointer("features", "include", at)).name for at, name in enumerate(features.include or ())]
    excluded = {
        profile.column(name, pointer("features", "exclude", at)).name for at, name in enumerate(features.exclude)
    }
    types = {}
    for name, kind in features.types.items():
        column = find(name, place := pointer("features", "types", name))
        if not column.holds(kind):
            raise column.refuse_as(kind, "Choose another type, or set this one in the upload's option `types`.", place)
        types[column.name] = kind

    selection, asked_for = Selection({}, [], []), {*included, *types}
    for name in profile.by_name if features.include is None else dict.fromkeys(included):
        if name not in taken and name not in excluded:
            column = profile.by_name[name]
            if is_constant(column, kind := types.get(name, column.type)):
                selection.constants.append(name)
            elif name not in asked_for and not column.declared and _is_row_id(column):
                selection.ids.append(name)
            else:
                selection.types[name] = kind
    selection.require_some()
    return selection


def is_constant(column: Column, kind: ColumnType) -> bool:
    """A value in some rows and none in others is not constant."""
    if kind == "sparse":
        return not column.sparse_width
    if kind in ("number", "date", "vector"):
        moments = column.moments(kind)
        return moments is None or (moments.count == column.rows and max(moments.deviations) < SMALLEST_SCALE)
    return column.levels is not None and len(column.levels.counts) + bool(column.blanks) <= 1


def _is_row_id(column: Column) -> bool:
    """Text with no value twice is an id. Numbers often have none twice, so they must also be named like one."""
    if _INDEX_NAME.fullmatch(column.name):
        return True
    named = is_named_like_an_id(column.name)
    counter = named and column.type == "number" and column.numbers is not None and column.numbers.whole
    if not (counter or column.type == "category") or column.spellings is None:
        return False
    filled = column.rows - column.blanks
    if filled <= column.blanks or column.rows < (3 if named else _ROWS_TO_JUDGE):
        return False
    # The sample finds values that recur far apart. The count finds a few common ones beside a long tail of rare ones.
    sample = [count for cell, count in column.spellings.counts.items() if cell.strip()]
    repeats = column.repeats - max(column.blanks - 1, 0)
    return sample.count(1) >= (1 - _REPEATED_IDS) * len(sample) and repeats <= 2 * _REPEATED_IDS * filled
