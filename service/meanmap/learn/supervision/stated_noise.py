"""What the kinds that state their noise share."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from meanmap.core.classes import ClassIndex
from meanmap.core.limits import Limits
from meanmap.core.matrix import Floats
from meanmap.core.problems import Notice, Place
from meanmap.core.tally import ClassValue, Table
from meanmap.learn.noise.transition import check_invertible, check_prior, conditioning_warnings
from meanmap.learn.supervision.label_signal import KnownNoise
from meanmap.learn.supervision.labelled import Labelled


class StatedNoise(Labelled):
    place: ClassVar[Place]  # of the field that states it

    def transition(self, classes: Sequence[ClassValue]) -> Floats:
        """T[true, observed] over these classes, in their order."""
        transition = self._stated(ClassIndex(classes))
        check_invertible(transition, self.place)
        return transition

    def bind(self, table: Table, limits: Limits) -> KnownNoise:
        column = self.read(table, limits)
        transition, index = self.transition(column.classes), ClassIndex(column.classes)
        check_prior(transition, column.counts, index.keys, self.place)
        return KnownNoise(
            classes=column.classes,
            tally=column.tally,
            entry_groups=column.labels,
            warnings=column.warnings + self._assumptions(index) + conditioning_warnings(transition),
            transition=transition,
        )

    @abstractmethod
    def _stated(self, index: ClassIndex) -> Floats: ...

    def _assumptions(self, index: ClassIndex) -> tuple[Notice, ...]:
        """What was filled in for the user."""
        return ()
