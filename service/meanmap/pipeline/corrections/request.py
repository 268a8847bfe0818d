"""Corrections as the user sends them: in the request itself, or in a table such as an audit that was filled in."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from meanmap.core.audit_columns import CORRECT_LABEL, PROBABILITY_WRONG, ROW, carried_names
from meanmap.core.classes import ClassIndex
from meanmap.core.names import match, quote, suggestion
from meanmap.core.problems import Notice, Place, Refusal, pointer
from meanmap.core.spec import Spec
from meanmap.core.tally import ClassValue
from meanmap.supervision.registry import AnyDescriptor
from meanmap.tables.datasets import Datasets
from meanmap.tables.export import unguarded
from meanmap.tables.frame import Frame
from meanmap.tables.parts import columns_of
from meanmap.tables.profile import Profile

_SUSPECTS_AS_RANDOM = Notice(
    code="suspects_as_random",
    detail="These corrections come from a label audit's table, and are said to be a random sample. If the rows were "
    "picked for looking suspect, the noise will be overstated: make the corrections again without `random`.",
)


class CorrectionTable(Spec):
    dataset: str
    label: str = CORRECT_LABEL
    """Its column of true classes. A row where that is empty was not checked."""
    key: str | None = None
    """Its column of ids. By default that is named as in the dataset, or is `row` for row numbers."""


class Corrections(Spec):
    """Exactly one of `labels` and `table`. Include the labels that were checked and found right."""

    key: str | None = None
    """The dataset's column of ids. An id may cover several rows. By default the ids are row numbers, from 0."""
    labels: Annotated[dict[str, ClassValue], Field(min_length=1)] | None = None
    """The true class, by id."""
    table: CorrectionTable | None = None
    """The same as an uploaded table."""
    random: bool = False
    """Whether the rows were picked at random. Only then do they measure the noise."""
    supervision: AnyDescriptor | None = None
    """What is known of the labels so far. The dataset's own by default."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.labels is None) == (self.table is None):
            raise ValueError("Send exactly one of `labels` and `table`.")
        return self


@dataclass(frozen=True)
class Checked:
    """One item for each correction."""

    ids: list[str]
    classes: list[str]  # as the dataset spells them
    place: Callable[[int], Place]  # of an item's id
    warnings: tuple[Notice, ...] = ()

    def refusal(self, code: str, item: int, detail: str) -> Refusal:
        return Refusal(code, _located(detail, self.place(item)), self.place(item))


def read_corrections(request: Corrections, datasets: Datasets, classes: ClassIndex) -> Checked:
    if request.table is not None:
        return _from_table(datasets.open(request.table.dataset, pointer("table", "dataset")), request, classes)
    labels = request.labels or {}
    ids = list(labels)
    found = [classes.keys[classes.require(label, pointer("labels", key))] for key, label in labels.items()]
    return Checked([key.strip() for key in ids], found, lambda item: pointer("labels", ids[item]))


def single_column(profile: Profile, name: str, place: Place) -> str:
    """The dataset's spelling of a column that has one value in each row."""
    column = profile.column(name, place)
    if column.type not in ("number", "boolean", "category", "date", "text"):
        detail = f"Column {quote(column.name)} has type {column.type}, so it holds no ids or classes. Name another."
        raise Refusal("wrong_type", detail, place.model_copy(update={"column": column.name}))
    return column.name


def _from_table(frame: Frame, request: Corrections, classes: ClassIndex) -> Checked:
    assert request.table is not None
    profile, from_audit = frame.profile, bool(match([PROBABILITY_WRONG], frame.profile.by_name))
    default = ROW if request.key is None else carried_names([request.key])[0] if from_audit else request.key
    key = single_column(profile, request.table.key or default, pointer("table", "key"))
    label = single_column(profile, request.table.label, pointer("table", "label"))
    if not (filled := list(_filled_rows(frame, key, label, classes))):
        detail = f"The column {quote(label)} of the corrections is empty. Fill in the true class of the rows checked."
        raise Refusal("no_corrections", detail, Place(pointer="/table/label", column=label))
    rows, ids, found = map(list, zip(*filled, strict=True))
    warnings = (_SUSPECTS_AS_RANDOM,) if request.random and from_audit else ()
    return Checked(ids, found, lambda item: Place(pointer="/table/key", row=rows[item], column=key), warnings)


def _filled_rows(frame: Frame, key: str, label: str, classes: ClassIndex) -> Iterator[tuple[int, str, str]]:
    """The number, id and class of each row that has a label."""
    for table, first_row in zip(frame.tables(), frame.first_rows, strict=True):
        ids, labels = columns_of(table, [key, label])
        gaps, meant = labels.dialect.are_gaps(labels.distinct), list[str | None]()
        for code, cell in enumerate(labels.distinct.to_pylist()):
            spellings = (cell, unguarded(cell), labels.dialect.level(cell) or cell)
            found = next((at for each in spellings if (at := classes.find(each)) is not None), None)
            if found is None and not gaps[code] and (holding := np.flatnonzero(labels.codes == code)).size:
                place = Place(pointer="/table/label", row=first_row + int(holding[0]), column=label)
                detail = f"There is no class {quote(cell)}. {suggestion(cell, classes.keys)}"
                raise Refusal("unknown_class", _located(detail, place), place)
            meant.append(None if found is None else classes.keys[found])
        rows = np.flatnonzero(np.array([each is not None for each in meant])[labels.codes])
        for row, written in zip(rows.tolist(), ids.distinct.take(ids.codes[rows]).to_pylist(), strict=True):
            yield first_row + row, written, str(meant[labels.codes[row]])


def _located(detail: str, place: Place) -> str:
    return detail if place.row is None else f"In row {place.row} of the corrections: {detail}"
