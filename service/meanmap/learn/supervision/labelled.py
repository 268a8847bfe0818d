"""What the kinds that read a column of labels share."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from meanmap.core.classes import ClassIndex, check_classes, class_key, in_order
from meanmap.core.limits import Limits
from meanmap.core.matrix import Ints
from meanmap.core.names import listing, quote
from meanmap.core.problems import Notice, Place, Refusal, pointer
from meanmap.core.tally import ClassValue, Reading, Table, Tally
from meanmap.learn.supervision.base import Descriptor


@dataclass(frozen=True)
class LabelColumn:
    classes: list[ClassValue]
    tally: Tally
    labels: Ints  # the class of each entry of the tally; −1 for none

    @property
    def counts(self) -> Ints:
        """Rows a class."""
        known = self.labels >= 0
        return np.bincount(self.labels[known], self.tally.counts[known], len(self.classes)).astype(np.int64)

    @property
    def warnings(self) -> tuple[Notice, ...]:
        return self.tally.warnings + left_out(self.tally, self.labels)


class Labelled(Descriptor):
    column: str
    """The column that holds the labels. Rows where it is empty are left out."""
    classes: list[ClassValue] | None = None
    """The order of the classes; with two, the second is y = +1. By default they are sorted."""

    @property
    def reading(self) -> Reading:
        return Reading(self.column, "label", pointer("supervision", "column"))

    def read(self, table: Table, limits: Limits) -> LabelColumn:
        tally = table.tally(self.reading)
        classes = self.settle_classes(tally.values[0], limits)
        return LabelColumn(classes, tally, class_indices(tally.values[0], ClassIndex(classes), self.reading.place))

    def settle_classes(self, labels: Sequence[ClassValue | None], limits: Limits) -> list[ClassValue]:
        """The column's own values, in the order asked for."""
        found = in_order(label for label in labels if label is not None)
        check_classes(found, limits, self.reading.place)
        if self.classes is None:
            return found
        index = ClassIndex(found)
        order = [index.require(name, pointer("supervision", "classes", at)) for at, name in enumerate(self.classes)]
        if unlisted := [class_key(found[at]) for at in sorted(set(range(len(found))) - set(order))]:
            detail = f"The column {quote(self.column)} also holds {listing(unlisted)}. List every class."
            raise Refusal("missing_class", detail, pointer("supervision", "classes"))
        classes = [found[at] for at in order]
        check_classes(classes, limits, pointer("supervision", "classes"))
        return classes


def class_indices(labels: Sequence[ClassValue | None], index: ClassIndex, place: Place) -> Ints:
    """The index of each label's class; −1 for an empty cell."""
    return np.array([-1 if label is None else index.require(label, place) for label in labels], dtype=np.int64)


def left_out(tally: Tally, entry_groups: Ints) -> tuple[Notice, ...]:
    count = int(tally.counts[entry_groups < 0].sum())
    if not count:
        return ()
    detail = (
        f"Left out {count:,} of {int(tally.counts.sum()):,} rows, "
        f"which have no label in {quote(tally.readings[0].column)}."
    )
    return (Notice(code="unlabelled_rows", detail=detail),)
