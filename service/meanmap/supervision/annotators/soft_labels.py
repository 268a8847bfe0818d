"""`kind: soft_labels`: each row has a probability for each class, which is its target as it stands.

The logistic loss is then the cross-entropy. Assumes that the probabilities are calibrated: of the rows given 0.7 for a
class, 70% are of it, whatever their features.
"""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import ConfigDict, Field

from meanmap.core.classes import CLASSES, ClassIndex, check_classes, class_order, classes_from_keys, unlabelled_rows
from meanmap.core.limits import Limits
from meanmap.core.matrix import Floats, Mask
from meanmap.core.names import quote
from meanmap.core.problems import Refusal, pointer
from meanmap.core.rows import Rows
from meanmap.core.shares import normalised
from meanmap.core.tally import ClassValue, Reading, Table, Tally
from meanmap.optim.estimate import Estimate, Targets
from meanmap.supervision.base import Supervision
from meanmap.supervision.context import Context
from meanmap.supervision.descriptor import DatasetDescriptor
from meanmap.supervision.design import INDEPENDENT_ROWS, Design
from meanmap.supervision.keys import check_distinct
from meanmap.supervision.rowwise import RowSupervision

_SLACK = 1e-6  # beyond 0 and 1, as single precision leaves
_ROUNDING, _MOST_ROUNDING = 0.005, 0.05  # of a probability written with two decimals, and of their sum


@dataclass(frozen=True, kw_only=True)
class GivenProbabilities(RowSupervision):
    probabilities: Floats  # (G, K)

    @property
    def weak(self) -> bool:
        return bool((self.probabilities.max(axis=1) < 1).any())

    def estimate(self, rows: Rows, context: Context) -> Estimate:
        return Estimate.from_targets(rows, Targets(self.probabilities))

    def design(self, estimate: Estimate) -> Design:
        premise = "their probabilities as calibrated" if self.weak else "their labels as correct"
        return Design(f"{INDEPENDENT_ROWS}, and {premise}.")


class SoftLabels(DatasetDescriptor):
    """Each row has a probability for each class, such as a label model or a language model gives."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"kind": "soft_labels", "columns": {"yes": "p_yes", "no": "p_no"}}]}
    )
    in_words = "soft labels"
    tells = "probabilities"
    y_field = "column"

    kind: Literal["soft_labels"]
    columns: Annotated[dict[str, str], Field(min_length=2)] | None = None
    """The column of each class's probability. They sum to 1 in each row. Rows where all are empty are left out."""
    column: str | None = None
    """With two classes, in place of `columns`: the probability of the second."""
    classes: list[ClassValue] | None = None
    """The order of the classes; with two, the second is y = +1. They are sorted by default, or 0 and 1."""

    def bind(self, table: Table, limits: Limits) -> GivenProbabilities:
        bound = self._bind(table, limits)
        if (possible := np.flatnonzero(bound.probabilities.any(axis=0))).size == 1:
            check_classes([bound.classes[possible[0]]], limits, bound.tally.readings[0].place)
        return bound

    def _bind(self, table: Table, limits: Limits) -> GivenProbabilities:
        classes, readings = self._classes_and_readings(limits)
        table.expect_to_read(10 * len(readings))
        tally = table.tally(*readings)
        check_distinct(tally.readings)
        given = np.array(tally.values, dtype=float).T  # NaN for an empty cell
        labelled = ~np.isnan(given).all(axis=1)
        if not labelled.any():
            detail = f"The column {quote(readings[0].column)} is empty. Name the one that holds the probabilities."
            raise Refusal("no_labels", detail, readings[0].place)
        _check(table, tally, given, labelled)
        given = np.nan_to_num(given[labelled]).clip(0, 1)
        given = np.column_stack([1 - given, given]) if self.column is not None else given
        groups = np.where(labelled, labelled.cumsum() - 1, -1)
        return GivenProbabilities(
            classes=classes,
            tally=tally,
            entry_groups=groups,
            warnings=unlabelled_rows(tally, groups),
            probabilities=normalised(given),
        )

    def bind_held_out(self, table: Table, limits: Limits, classes: list[ClassValue]) -> Supervision:
        own = self.classes if self.column is None else self.classes or classes
        bound = self.model_copy(update={"classes": own})._bind(table, limits)
        class_order(bound.classes, classes)
        return bound

    def _classes_and_readings(self, limits: Limits) -> tuple[list[ClassValue], list[Reading]]:
        if self.columns is not None and self.column is None:
            check_classes(list(self.columns), limits, pointer("supervision", "columns"))
            classes = self.classes or classes_from_keys(self.columns)
            check_classes(classes, limits, CLASSES)
            by_class = ClassIndex(classes).match({key: key for key in self.columns}, "supervision", "columns")
            if len(by_class) < len(classes):
                detail = "`classes` lists a class that `columns` does not. Give a column for every class."
                raise Refusal("missing_class", detail, pointer("supervision", "columns"))
            keys = [by_class[at] for at in range(len(classes))]
            return classes, [
                Reading(self.columns[key], "number", pointer("supervision", "columns", key)) for key in keys
            ]
        if self.columns is None and self.column is not None:
            check_classes(classes := self.classes or [0, 1], limits, CLASSES)
            if len(classes) > 2:
                detail = "One `column` serves two classes. For more, give `columns`, with one for each class."
                raise Refusal("conflicting_fields", detail, CLASSES)
            return classes, [Reading(self.column, "number", pointer("supervision", "column"))]
        detail = "Give either `columns`, with one for each class, or `column`, for the second of two classes."
        raise Refusal("conflicting_fields" if self.column else "column_required", detail, pointer("supervision"))


def _check(table: Table, tally: Tally, given: Floats, labelled: Mask) -> None:
    if (outside := (given < -_SLACK) | (given > 1 + _SLACK)).any():
        entry, column = map(int, np.argwhere(outside)[0])
        place = table.locate(tally, entry, column)
        detail = (
            f"Row {place.row} has the probability {given[entry, column]:g} in column {quote(place.column)}, which is "
            "outside 0 to 1. Divide percentages by 100, and turn scores or counts into probabilities."
        )
        raise Refusal("probability_out_of_range", detail, place)
    sums, columns = np.nansum(given, axis=1), given.shape[1]
    if columns > 1 and (off := labelled & (np.abs(sums - 1) > min(_ROUNDING * columns, _MOST_ROUNDING) + _SLACK)).any():
        place = table.locate(tally, int(off.argmax()), 0)
        detail = (
            f"The probabilities in row {place.row} sum to {sums[off.argmax()]:.4g}, not 1. Give a column for every "
            "class, and leave all of them empty in a row that has no label."
        )
        raise Refusal("probabilities_do_not_sum_to_one", detail, place)
