"""A party's columns, and the features that they give.

Features stand as an encoder orders them: the standardised numbers, then each column's indicators, then the constant.
Rescaling a number and merging levels are linear, so sums made in one encoding can be restated exactly in another.
"""

from collections.abc import Sequence
from typing import Annotated, Literal, NamedTuple, TypeAlias

import numpy as np
from pydantic import Field

from meanmap.core.matrix import Floats
from meanmap.core.names import fold
from meanmap.core.spec import Spec


class _Column(Spec):
    name: Annotated[str, Field(pattern=r"\S")]
    flags_missing: bool = False
    """Whether an indicator marks the rows that have no value. It comes last among the column's indicators."""
    missing: tuple[str, ...] | None = None
    """The spellings of a missing value, if not the usual ones."""


class NumberColumn(_Column):
    """Its feature is (value − centre) / scale, and 0 where the value is missing."""

    type: Literal["number", "boolean"]
    centre: Annotated[float, Field(ge=-1e100, le=1e100)]
    scale: Annotated[float, Field(ge=1e-100, le=1e100)]
    decimal: Literal[".", ","] = "."


class CategoryColumn(_Column):
    """An indicator for each level."""

    type: Literal["category"]
    levels: tuple[str, ...]
    pools_rare: bool = False
    """Whether one more indicator, after those of `levels`, stands for all the levels that are not named."""


Column: TypeAlias = Annotated[NumberColumn | CategoryColumn, Field(discriminator="type")]


class Feature(NamedTuple):
    column: str
    role: Literal["value", "level", "other", "missing", "constant"]
    level: str = ""  # folded


CONSTANT = Feature("", "constant")


def positions(columns: Sequence[Column]) -> dict[Feature, int]:
    """Every feature, with its place."""
    values = [Feature(column.name, "value") for column in columns if isinstance(column, NumberColumn)]
    features = [*values, *(feature for column in columns for feature in indicators(column)), CONSTANT]
    return {feature: place for place, feature in enumerate(features)}


def indicators(column: Column) -> list[Feature]:
    found = []
    if isinstance(column, CategoryColumn):
        found += [Feature(column.name, "level", fold(level)) for level in column.levels]
        found += [Feature(column.name, "other")] * column.pools_rare
    return found + [Feature(column.name, "missing")] * column.flags_missing


def restatement(source: Sequence[Column], target: Sequence[Column]) -> Floats:
    """The M for which x·M encodes by `target` the row that x encodes by `source`. Each target column is in `source`."""
    old, new = positions(source), positions(target)
    matrix, by_name = np.zeros((len(old), len(new))), {column.name: column for column in source}
    matrix[-1, -1] = 1
    for column in target:
        before = by_name[column.name]
        for feature in indicators(before):
            if (place := new.get(feature, new.get(Feature(column.name, "other")))) is not None:
                matrix[old[feature], place] = 1
        if isinstance(column, NumberColumn) and isinstance(before, NumberColumn):
            value, shift = Feature(column.name, "value"), (before.centre - column.centre) / column.scale
            matrix[old[value], new[value]] = before.scale / column.scale
            matrix[-1, new[value]] = shift
            if before.flags_missing:  # a missing value stays at 0
                matrix[old[Feature(column.name, "missing")], new[value]] = -shift
    return matrix
