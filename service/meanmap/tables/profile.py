"""What is known of a dataset without reading its rows. Profiles of parts add up to the profile of the whole."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, Field, field_serializer

from meanmap.core.matrix import Floats
from meanmap.core.names import listing, match, quote, suggestion
from meanmap.core.problems import Place, Refusal, pointer
from meanmap.tables.images import refuse_image
from meanmap.tables.options import ColumnType
from meanmap.tables.spelling.dialect import BOOLEANS, TRUTH_VALUES, Dialect, Levels

MOST_LEVELS = 1000  # that a profile is sure to list
MOST_STRAYS = 4
SAMPLE_LEVELS, SAMPLE_LENGTH = 100, 64
_LEVEL_CHARACTERS = 50  # on average, in a full list
STRAY_SHARE = 0.05
VARIED = 20  # a column with more different values than this holds measurements
_COUNTERS = ("rows", "blanks", "gaps", "lists", "words")


class Moments(BaseModel, frozen=True):
    """Of numbers, of dates, or of each place in a vector. `squares` sums the squared distances from the mean."""

    count: int
    means: list[float]
    squares: list[float]
    low: float
    high: float
    whole: bool

    @classmethod
    def of(cls, values: Floats) -> Self | None:
        """Of an array (m, width) without NaN."""
        if not values.size:
            return None
        shifted = values - values[0]  # so that a constant has no spread at all
        offset = shifted.mean(axis=0)
        shifted -= offset
        return cls(
            count=len(values),
            means=(values[0] + offset).tolist(),
            squares=np.einsum("ij,ij->j", shifted, shifted).tolist(),
            low=values.min(),
            high=values.max(),
            whole=not (values[:16] % 1).any() and bool((values == np.trunc(values)).all()),
        )

    @classmethod
    def of_each(cls, columns: Floats) -> list[Self]:
        """`of` for n columns of numbers at once, (n, m). Each has a value, and may have NaN for a gap."""
        gaps = np.isnan(columns)
        firsts = np.take_along_axis(columns, gaps.argmin(axis=1, keepdims=True), axis=1)
        values, counts = np.where(gaps, firsts, columns), (~gaps).sum(axis=1)
        shifted = values - firsts
        offsets = shifted.sum(axis=1, keepdims=True) / counts[:, None]
        fields = {
            "count": counts,
            "means": firsts + offsets,
            "squares": np.square(np.where(gaps, 0, shifted - offsets)).sum(axis=1, keepdims=True),
            "low": values.min(axis=1),
            "high": values.max(axis=1),
            "whole": (values == np.trunc(values)).all(axis=1),
        }
        listed = zip(*(each.tolist() for each in fields.values()), strict=True)
        return [cls(**dict(zip(fields, own, strict=True))) for own in listed]

    @property
    def deviations(self) -> list[float]:
        return [(squares / self.count) ** 0.5 for squares in self.squares]


def _add_moments(left: Moments | None, right: Moments | None) -> Moments | None:
    if left is None or right is None or len(left.means) != len(right.means):
        return left or right
    count = left.count + right.count
    steps = [other - mean for mean, other in zip(left.means, right.means, strict=True)]
    weight = left.count * right.count / count
    return Moments(
        count=count,
        means=[mean + step * right.count / count for mean, step in zip(left.means, steps, strict=True)],
        squares=[a + b + step * step * weight for a, b, step in zip(left.squares, right.squares, steps, strict=True)],
        low=min(left.low, right.low),
        high=max(left.high, right.high),
        whole=left.whole and right.whole,
    )


class Spellings(BaseModel, frozen=True):
    """A column's distinct cells, counted: all of them, or else a sample of those that sort first.

    Such a sample merges exactly and does not depend on how the rows were split.
    """

    counts: dict[str, int]
    complete: bool = True

    @classmethod
    def bounded(cls, counts: Mapping[str, int], most: int, *, complete: bool = True) -> Self:
        characters = _LEVEL_CHARACTERS * max(most, 2 * MOST_LEVELS)
        if complete and len(counts) <= most and sum(map(len, counts)) <= characters:
            return cls(counts=dict(counts))
        sample: Counter[str] = Counter()
        for cell in sorted(counts)[:SAMPLE_LEVELS]:
            sample[cell[:SAMPLE_LENGTH]] += counts[cell]
        return cls(counts=sample, complete=False)


class Images(BaseModel, frozen=True):
    """Of the cells in a column of images. The first few that are broken are among the column's `strays`."""

    log_sizes: Moments | None  # of the height and the width of those that can be read
    broken: int

    @property
    def typical_size(self) -> Floats:
        """The geometric mean height and width."""
        return np.exp(self.log_sizes.means if self.log_sizes else np.zeros(2))


def _add_images(left: Images | None, right: Images | None) -> Images | None:
    if left is None or right is None:
        return left or right
    return Images(log_sizes=_add_moments(left.log_sizes, right.log_sizes), broken=left.broken + right.broken)


def level_budget(columns: int) -> int:
    """How many distinct cells each column may list, so that a wide table's profile stays small."""
    return max(20, min(2 * MOST_LEVELS, 200_000 // max(columns, 1)))


class ColumnSummary(BaseModel):
    name: str
    type: ColumnType
    missing: int
    levels: list[str] | None = Field(default=None, description="A category's levels, unless it has very many.")
    width: int | None = Field(default=None, description="A vector's length.")


class Column(BaseModel, frozen=True):
    """The evidence for every type that a column might have."""

    name: str
    rows: int
    declared: ColumnType | None = None
    dialect: Dialect = Dialect()
    one_dialect: bool = True  # false if uploads with different conventions were joined
    quoted: bool = False  # its format has types, and gave text

    blanks: int = 0  # cells that are missing under any type
    gaps: int = 0  # cells that are missing among numbers, dates or vectors
    gap_spellings: list[str] = Field(default_factory=list)  # a plain default would be deep-copied for each column
    numbers: Moments | None = None
    respelt: bool = False  # some number is not in its standard spelling
    zero_padded: bool = False
    dates: Moments | None = None
    vectors: Moments | None = None
    lists: int = 0  # vectors of any width
    sparse_width: int | None = None
    images: Images | None = None
    words: int = 0
    spellings: Spellings | None = None  # None for a column of many different numbers
    repeats: int = 0  # cells like an earlier one; where `spellings` is a sample, like an earlier one in their part
    # By type, the first few cells that do not fit it, each with its row.
    strays: dict[str, dict[str, int]] = Field(default_factory=dict)

    def followed_by(self, other: "Column", most_levels: int) -> "Column":
        spellings, repeats = None, self.repeats + other.repeats
        if self.spellings and other.spellings:
            counts = Counter(self.spellings.counts) + Counter(other.spellings.counts)
            complete = self.spellings.complete and other.spellings.complete
            spellings = Spellings.bounded(counts, most_levels, complete=complete)
            repeats = counts.total() - len(counts) if complete else repeats
        strays = {kind: dict(found) for kind, found in self.strays.items()}
        for kind, found in other.strays.items():
            for cell, row in found.items():
                if len(strays.setdefault(kind, {})) < MOST_STRAYS:
                    strays[kind].setdefault(cell, self.rows + row)
        widths = [width for width in (self.sparse_width, other.sparse_width) if width is not None]
        return Column(
            name=self.name,
            rows=self.rows + other.rows,
            declared=self.declared or other.declared,
            dialect=self.dialect,
            one_dialect=self.one_dialect and other.one_dialect,
            quoted=self.quoted or other.quoted,
            blanks=self.blanks + other.blanks,
            gaps=self.gaps + other.gaps,
            gap_spellings=sorted({*self.gap_spellings, *other.gap_spellings})[:20],
            numbers=_add_moments(self.numbers, other.numbers),
            respelt=self.respelt or other.respelt,
            zero_padded=self.zero_padded or other.zero_padded,
            dates=_add_moments(self.dates, other.dates),
            vectors=_add_moments(self.vectors, other.vectors),
            lists=self.lists + other.lists,
            sparse_width=max(widths, default=None),
            images=_add_images(self.images, other.images),
            words=self.words + other.words,
            spellings=spellings,
            repeats=repeats,
            strays=strays,
        )

    def repeated(self, times: int) -> "Column":
        """With each row that many times over. Strays keep their rows, which are those that the user knows."""
        changes: dict[str, object] = {name: getattr(self, name) * times for name in _COUNTERS}
        for name in ("numbers", "dates", "vectors"):
            if moments := getattr(self, name):
                squares = [each * times for each in moments.squares]
                changes[name] = moments.model_copy(update={"count": moments.count * times, "squares": squares})
        if self.spellings:
            counts = {cell: count * times for cell, count in self.spellings.counts.items()}
            changes["spellings"] = Spellings(counts=counts, complete=self.spellings.complete)
        return self.changed(**changes, repeats=self.repeats + self.rows * (times - 1))

    def changed(self, **fields: object) -> "Column":
        """Unlike `model_copy`, this drops what was cached."""
        own = vars(self)
        if all(own[name] is value for name, value in fields.items()):
            return self
        return Column.model_validate(own | fields)  # which ignores whatever is no field

    @cached_property
    def levels(self) -> Levels[int] | None:
        """None if there are too many to list."""
        return (
            Levels(self.spellings.counts.items(), self.dialect) if self.spellings and self.spellings.complete else None
        )

    def moments(self, kind: ColumnType) -> Moments | None:
        return {"number": self.numbers, "date": self.dates, "vector": self.vectors}.get(kind)

    def misfits(self, kind: ColumnType) -> int:
        """How many cells are neither missing nor a number, a date or a vector, whichever is asked."""
        moments = self.moments(kind)
        return self.rows - self.gaps - (moments.count if moments else 0)

    def holds(self, kind: ColumnType) -> bool:
        """Whether the column can be read as this type, a few strays aside."""
        if self.images or kind == "image":
            return kind == "image" and (self.images is not None or self.blanks == self.rows)
        if self.sparse_width is not None or kind == "sparse":
            return kind == "sparse" and (self.sparse_width is not None or self.blanks == self.rows)
        if kind in ("category", "text"):
            return True
        if kind == "boolean":
            return self.levels is not None and self.levels.counts.keys() <= TRUTH_VALUES.keys()
        moments, misfits = self.moments(kind), self.misfits(kind)
        if moments is None:
            return misfits == 0
        if kind == self.declared or misfits <= STRAY_SHARE * (self.rows - self.gaps) or misfits == 1 < moments.count:
            return True
        # Many different values, and a word or two such as "unknown" where one was lacking.
        varied = self.levels is None or len(self.levels.counts) > VARIED
        return varied and 0 < len(self.strays.get(kind, ())) < MOST_STRAYS

    @cached_property
    def type(self) -> ColumnType:
        if self.declared:
            return self.declared
        if self.images:
            return "image"
        if self.sparse_width is not None:
            return "sparse"
        if self.numbers and self.holds("number"):
            return "category" if self.zero_padded and self.numbers.whole else "number"  # such as postcodes
        if self.dates and self.holds("date"):
            return "date"
        if self.vectors and self.vectors.whole and self.vectors.count < (1 - STRAY_SHARE) * self.lists:
            return "text"  # lists of ids, which count as its words
        if self.vectors and self.holds("vector"):
            return "vector"
        present, levels = self.rows - self.blanks, self.levels
        if levels and levels.counts and levels.counts.keys() <= BOOLEANS.keys():
            return "boolean"
        varied = levels is None or len(levels.counts) > min(100, max(5, present / 2))
        tagged = self.spellings and any(cell.startswith(('["', "['")) for cell in self.spellings.counts)
        return "text" if varied and (tagged or self.words >= 3 * present) else "category"

    def refuse_as(self, kind: ColumnType, remedy: str, *places: Place) -> Refusal:
        cell, row = next(iter(self.strays.get(kind, {}).items()), (None, None))
        example = "" if cell is None else f" (row {row} holds {quote(cell)})"
        detail = f"Column {quote(self.name)} cannot be read as type {kind}{example}. {remedy}"
        return Refusal("wrong_type", detail, *places, Place(row=row, column=self.name))

    def check_images(self) -> None:
        """Refuse the first image that cannot be read."""
        for cause, row in self.strays.get("image", {}).items():
            raise refuse_image(cause, row, self.name)

    def summary(self) -> ColumnSummary:
        moments = self.moments(self.type)
        levels = self.levels if self.type == "category" else None
        return ColumnSummary(
            name=self.name,
            type=self.type,
            missing=self.rows - moments.count if moments else self.blanks,
            levels=list(map(levels.shown, sorted(levels.counts))) if levels and len(levels.counts) <= 100 else None,
            width=len(moments.means) if moments and self.type == "vector" else self.sparse_width,
        )


class Profile(BaseModel, frozen=True):
    version: Literal[1, 2] = 1
    rows: int
    columns: list[Column]

    @field_serializer("version")
    def _least_version(self, _: int) -> int:
        """Version 2 added images. A reader of version 1 would take such a column for a category."""
        return 2 if any(column.images for column in self.columns) else 1

    @cached_property
    def by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    def column(self, name: str, place: Place | None = None) -> Column:
        """The column that a user means by `name`."""
        if name in self.by_name:
            return self.by_name[name]
        if found := match([name], self.by_name):
            return self.by_name[found[name]]
        remedy = suggestion(name, self.by_name)
        if outer := next((own for own in self.by_name if name.startswith((f"{own}.", f"{own}["))), None):
            path = re.sub(r"\[[\d*]*\]|\.\d+\b", "", name)
            remedy = f"To reach inside the lists in {quote(outer)}, upload with the option `explode`: {quote(path)}."
        detail = f"The dataset has no column {quote(name)}. {remedy}"
        raise Refusal("unknown_column", detail, (place or Place()).model_copy(update={"column": name}))

    def spelt(self, names: Sequence[str], field: str) -> list[str]:
        """The columns that a request lists in `field`, as the dataset spells them and each once."""
        return list(dict.fromkeys(self.column(name, pointer(field, at)).name for at, name in enumerate(names)))

    def summary(self) -> list[ColumnSummary]:
        return [column.summary() for column in self.columns]

    @classmethod
    def concat(cls, profiles: Sequence["Profile"]) -> "Profile":
        joined = profiles[0]
        for position, other in enumerate(profiles[1:], 1):
            place = pointer("concat", position)
            own = match(joined.by_name, other.by_name)
            if odd := sorted((joined.by_name.keys() - own.keys()) | (other.by_name.keys() - own.values())):
                detail = f"Only some of the datasets have {listing(odd)}. Join datasets that have the same columns."
                raise Refusal("columns_differ", detail, place)
            budget = level_budget(len(own))
            columns = [_join(column, other.by_name[own[column.name]], budget, place) for column in joined.columns]
            joined = cls(rows=joined.rows + other.rows, columns=columns)
        return joined


def _join(first: Column, second: Column, most_levels: int, place: Place) -> Column:
    if first.dialect.gaps() != second.dialect.gaps():
        detail = "The datasets differ in how they spell a missing value. Upload them with the same `missing` option."
        raise Refusal("columns_differ", detail, place)
    joined = first.followed_by(second, most_levels)
    kinds = [column.summary() for column in (first, second) if column.gaps < column.rows]
    if len(kinds) == 2:
        types = {kind.type for kind in kinds}
        codes = types <= {"number", "category"} and first.numbers and second.numbers  # 1, 2 here and 01, 2b there
        widths_differ = types == {"vector"} and kinds[0].width != kinds[1].width
        if widths_differ or not (len(types) == 1 or types == {"category", "text"} or codes):
            told = [f"{kind.type} of width {kind.width}" if kind.width else kind.type for kind in kinds]
            detail = (
                f"Column {quote(first.name)} has type {told[0]} in one dataset and {told[1]} in another. "
                "Upload them with the same `types` option."
            )
            raise Refusal("columns_differ", detail, place)
    if first.dialect == second.dialect:
        return joined
    order = first.dialect.date_order or second.dialect.date_order
    dialect = Dialect(decimal=first.dialect.decimal, date_order=order, missing=first.dialect.missing)
    return joined.changed(dialect=dialect, one_dialect=False)
