"""What the kinds that read a column of labels share."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from meanmap.core.classes import ClassIndex, class_indices, class_order, settle_classes, unlabelled_rows
from meanmap.core.label_values import doubts_about
from meanmap.core.limits import Limits
from meanmap.core.matrix import Floats, Ints
from meanmap.core.names import quote
from meanmap.core.problems import Notice, Refusal, pointer
from meanmap.core.tally import ClassValue, Reading, Table, Tally
from meanmap.supervision.descriptor import DatasetDescriptor
from meanmap.supervision.labels.supervision import KnownNoise


@dataclass(frozen=True)
class LabelColumn:
    classes: list[ClassValue]
    tally: Tally
    labels: Ints  # the class of each entry of the tally; −1 for none
    doubts: tuple[Notice, ...] = ()  # of whether its values are classes

    @classmethod
    def for_model(cls, reading: Reading, table: Table, classes: list[ClassValue], *others: Reading) -> Self:
        """A held-out column, in a model's classes."""
        tally = table.tally(reading, *others)
        labelled = np.array([value is not None for value in tally.values[0]])
        if not labelled.any():
            detail = f"The column {quote(reading.column)} is empty. Name the one that holds the labels."
            raise Refusal("no_labels", detail, reading.place)
        labels = np.full(len(labelled), -1)
        labels[labelled] = class_order([each for each in tally.values[0] if each is not None], classes, reading.place)
        return cls(classes, tally, labels)

    @property
    def counts(self) -> Floats:
        """The rows in each class."""
        known = self.labels >= 0
        return np.bincount(self.labels[known], self.tally.counts[known], len(self.classes)).astype(np.float64)

    @property
    def warnings(self) -> tuple[Notice, ...]:
        return (*self.doubts, *unlabelled_rows(self.tally, self.labels))

    def with_noise(self, transition: Floats | None, kind: type[KnownNoise] = KnownNoise) -> KnownNoise:
        return kind(
            classes=self.classes,
            tally=self.tally,
            entry_groups=self.labels,
            warnings=self.warnings,
            transition=transition,
        )


class Labelled(DatasetDescriptor):
    tells = "labels"
    y_field = "column"

    column: str
    """The column that holds the labels. Rows where it is empty are left out."""
    classes: list[ClassValue] | None = None
    """The order of the classes; with two, the second is y = +1. By default they are sorted."""

    @property
    def reading(self) -> Reading:
        return Reading(self.column, "label", pointer("supervision", "column"), of_classes=True)

    def read(self, table: Table, limits: Limits, *others: Reading) -> LabelColumn:
        """`others` are further columns to tally beside the labels."""
        tally = table.tally(self.reading, *others)
        classes = settle_classes(tally.values[0], self.classes, self.reading, limits)
        labels = class_indices(tally.values[0], ClassIndex(classes), self.reading.place)
        return LabelColumn(classes, tally, labels, self.doubts(classes, tally))

    def doubts(self, classes: list[ClassValue], tally: Tally) -> tuple[Notice, ...]:
        return () if self.classes else doubts_about(classes, tally.readings[0].column, tally.counts.sum())

    def for_label_audit(self) -> DatasetDescriptor:
        return self
