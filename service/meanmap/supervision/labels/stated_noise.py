"""What the kinds that state their noise share."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np

from meanmap.core.classes import ClassIndex, class_order, named_first
from meanmap.core.limits import Limits
from meanmap.core.matrix import Floats
from meanmap.core.problems import Notice, Place
from meanmap.core.tally import ClassValue, Table
from meanmap.supervision.labels.column import LabelColumn, Labelled
from meanmap.supervision.labels.noise.transition import check_invertible, check_prior, conditioning_warnings
from meanmap.supervision.labels.supervision import KnownNoise


class StatedNoise(Labelled):
    place: ClassVar[Place]  # of the field that states it
    matrix_caption = "as you gave it"

    def transition(self, classes: Sequence[ClassValue]) -> Floats:
        """T[true, observed] over these classes, in their order."""
        transition = self._stated(ClassIndex(classes))
        check_invertible(transition, self.place)
        return transition

    def bind(self, table: Table, limits: Limits) -> KnownNoise:
        column = self.read(table, limits)
        transition, index = self.transition(column.classes), ClassIndex(column.classes)
        check_prior(transition, column.counts, index.keys, self.place)
        warnings = column.warnings + self._assumptions(index) + conditioning_warnings(transition)
        return replace(column.with_noise(transition), warnings=warnings)

    def bind_held_out(self, table: Table, limits: Limits, classes: list[ClassValue]) -> KnownNoise:
        own = named_first(self.classes or [], classes)
        order = np.argsort(class_order(own, classes))
        transition = self.transition(own)[np.ix_(order, order)]
        return LabelColumn.for_model(self.reading, table, classes).with_noise(transition)

    @abstractmethod
    def _stated(self, index: ClassIndex) -> Floats: ...

    def _assumptions(self, index: ClassIndex) -> tuple[Notice, ...]:
        """What was filled in for the user."""
        return ()
