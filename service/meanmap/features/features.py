"""Which columns become features, and as what type."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field

from meanmap.core.names import listing, quote
from meanmap.core.problems import Notice, Place, Refusal, pointer
from meanmap.core.spec import Spec
from meanmap.features.crosses import MOST_CROSSES
from meanmap.features.transformers.base import SMALLEST_SCALE
from meanmap.features.transformers.pixels import LARGEST_SIZE, SHORTEST_SIDE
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
    crosses: list[Annotated[list[str], Field(min_length=2)]] | None = Field(default=None, max_length=MOST_CROSSES)
    """Each adds an indicator for every combination of these columns' levels. They are read as categories."""
    embed: list[str] | None = None
    """Add a pretrained sentence embedding of each of these columns to its words. They are read as text."""
    image_size: Annotated[int, Field(ge=SHORTEST_SIDE, le=LARGEST_SIZE)] | None = None
    """Larger images are shrunk to the area of a square of this side, which is 64 by default."""


@dataclass(frozen=True)
class Selection:
    types: dict[str, ColumnType]  # of the chosen columns, in order
    ids: list[str]
    constants: list[str]
    crosses: list[tuple[str, ...]] = field(default_factory=list)
    embedded: list[str] = field(default_factory=list)

    def notices(self) -> list[Notice]:
        found = []
        if self.ids:
            detail = (
                f"Left out as row ids: {listing(self.ids)}. To keep one, such as a category with one weighted row per "
                "level, give its type in `features.types`, or list it with the other features in `features.include`."
            )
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
    types: dict[str, ColumnType] = {}
    for name, kind in features.types.items():
        column = find(name, place := pointer("features", "types", name))
        if not column.holds(kind):
            raise column.refuse_as(kind, "Choose another type, or set this one in the upload's option `types`.", place)
        types[column.name] = kind

    crosses = [_cross(names, at, find, types, excluded) for at, names in enumerate(features.crosses or ())]
    crossed = [name for names in crosses for name in names]
    types |= dict.fromkeys(crossed, "category")
    places = ((name, pointer("features", "embed", at)) for at, name in enumerate(features.embed or ()))
    embedded = [_embedded(find(name, place), place, types, excluded) for name, place in places]
    types |= dict.fromkeys(embedded, "text")

    selection, asked_for = Selection({}, [], [], crosses, embedded), {*included, *types}
    for name in profile.by_name if features.include is None else dict.fromkeys([*included, *crossed, *embedded]):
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


def _cross(
    names: list[str],
    number: int,
    find: Callable[[str, Place], Column],
    types: dict[str, ColumnType],
    excluded: Collection[str],
) -> tuple[str, ...]:
    """Its columns, as the dataset spells them."""
    columns: list[str] = []
    for at, name in enumerate(names):
        column = find(name, place := pointer("features", "crosses", number, at))
        kind, shown = types.get(column.name, column.type), quote(column.name)
        if column.name in columns:
            raise Refusal("column_used_twice", f"This cross names column {shown} twice. Name it once.", place)
        if column.name in excluded:
            detail = f"Column {shown} is both crossed and in `features.exclude`. Take it out of one."
            raise Refusal("conflicting_fields", detail, place)
        if kind != "category" and (column.name in types or column.levels is None or kind in ("vector", "sparse")):
            detail = (
                f"Only categories can be crossed, and column {shown} has type {kind}. Group its values into bands, "
                "or if they are codes, make it a category in `features.types`."
            )
            raise Refusal("wrong_type", detail, place, Place(column=column.name))
        columns.append(column.name)
    return tuple(columns)


def _embedded(column: Column, place: Place, types: dict[str, ColumnType], excluded: Collection[str]) -> str:
    """Short texts are often taken for a category, so one of those may be embedded unless it is needed as such."""
    kind, shown = types.get(column.name, column.type), quote(column.name)
    if column.name in excluded:
        detail = f"Column {shown} is both embedded and in `features.exclude`. Take it out of one."
        raise Refusal("conflicting_fields", detail, place)
    if kind != "text" and (kind != "category" or column.name in types):
        detail = (
            f"Only text can be embedded, and column {shown} is read as type {kind}. Take it out of `features.embed`, "
            "or make it text in `features.types` and leave it out of any cross."
        )
        raise Refusal("wrong_type", detail, place, Place(column=column.name))
    return column.name


def is_constant(column: Column, kind: ColumnType) -> bool:
    """A value in some rows and none in others is not constant."""
    if kind == "image":
        return column.blanks == column.rows
    if kind == "sparse":
        return not column.sparse_width
    if kind in ("number", "date", "vector"):
        moments = column.moments(kind)
        return moments is None or (moments.count == column.rows and max(moments.deviations) < SMALLEST_SCALE)
    return column.levels is not None and len(column.levels.counts) + bool(column.blanks) <= 1


def _is_row_id(column: Column) -> bool:
    """Text with no value twice is an id. Numbers often have none twice, so they must also be named like one.

    Weights are no repeats here: nothing tells a weighted row per city from one per customer, and an id that became a
    feature would spoil the model with no warning.
    """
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
