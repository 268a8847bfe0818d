"""The datasets that a request may name, wherever they are kept, and each as supervision sees it."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

from meanmap.core.limits import Limits
from meanmap.core.names import match
from meanmap.core.problems import Place
from meanmap.core.tally import Reading, Tally
from meanmap.tables.frame import Frame
from meanmap.tables.item_columns import not_of_items
from meanmap.tables.stacking import Stacking, stack
from meanmap.tables.tallies import Entries, check_few_classes, is_in_profile
from meanmap.tables.weights import WeightColumn

_CELLS_WORTH_A_WAIT = 20_000_000


class NeedsScan(Exception):
    """The answer would take a pass over a large dataset, which is a job's business."""


@dataclass(frozen=True)
class Datasets:
    open: Callable[[str, Place], Frame]  # from a dataset's name, and the field that named it
    limits: Limits
    quick: bool = False  # whether to raise `NeedsScan` in place of a long pass

    def table(self, name: str, place: Place) -> "FrameTable":
        return FrameTable(self.open(name, place), self)


@dataclass(frozen=True)
class FrameTable:
    """A `Table` over a frame."""

    frame: Frame
    datasets: Datasets
    weights: WeightColumn | None = None
    set_aside: tuple[str, ...] | None = None  # once it is stacked, the wide table's columns that are no features

    def stacked(self, stacking: Stacking | None, features: Collection[str] = ()) -> "FrameTable":
        """As a long table, if it is still a wide one. Of its own columns, only `features` may then be features.

        A file in this layout often holds other results, or the truth, beside the groups.
        """
        if stacking is None or self.set_aside is not None:
            return self
        if self.datasets.quick and self._large:
            raise NeedsScan
        (frame, weights), own = stack(self.frame, stacking), self.frame.profile.by_name
        outcomes = match([reading.column for reading in stacking.outcomes], own).values()
        wanted = set(match(features, own).values()).difference(outcomes)
        return FrameTable(frame, self.datasets, weights, tuple(name for name in own if name not in wanted))

    def expect_to_read(self, columns: int) -> None:
        if self.datasets.quick and self.frame.profile.rows * columns > _CELLS_WORTH_A_WAIT:
            raise NeedsScan

    def unweighted(self) -> "FrameTable":
        return replace(self, weights=None)

    def weighted_by(self, column: str | None, place: Place) -> "FrameTable":
        if column is None:
            return self
        return replace(self, weights=WeightColumn.of(self.frame.profile, column, place, self.frame.tables()))

    def tally(self, *readings: Reading) -> Tally:
        for reading in readings:
            if reading.of_classes:
                check_few_classes(self.frame.profile, reading, self.frame.tables(), self.weights, self.datasets.limits)
        if self.datasets.quick and self._large and (self.weights or not is_in_profile(self.frame.profile, readings)):
            raise NeedsScan
        return self.frame.tally(*readings, weights=self.weights)

    def locate(self, tally: Tally, entry: int, reading: int) -> Place:
        entries, own = Entries(tally), tally.readings[reading]
        for first_row, part in zip(self.frame.first_rows, self.frame.tables(), strict=True):
            found = (entries(part) == entry) & (True if self.weights is None else self.weights(part) > 0)
            if found.any():
                return Place(pointer=own.place.pointer, row=first_row + int(found.argmax()), column=own.column)
        raise LookupError(f"No row is in entry {entry}.")

    def not_of_items(self, key: Reading, keys: Sequence[str]) -> list[str]:
        return not_of_items(self.frame, key.column, keys)

    def other(self, dataset: str, place: Place) -> "FrameTable":
        return self.datasets.table(dataset, place)

    @property
    def _large(self) -> bool:
        return self.frame.profile.rows * len(self.frame.profile.columns) > _CELLS_WORTH_A_WAIT
