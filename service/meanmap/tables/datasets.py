"""The datasets that a request may name, wherever they are kept, and each as supervision sees it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from meanmap.core.limits import Limits
from meanmap.core.problems import Place
from meanmap.core.tally import Reading, Tally
from meanmap.tables.frame import Frame
from meanmap.tables.tallies import is_in_profile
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

    def weighted_by(self, column: str | None, place: Place) -> "FrameTable":
        if column is None:
            return self
        return replace(self, weights=WeightColumn.of(self.frame.profile, column, place, self.frame.tables()))

    def tally(self, *readings: Reading) -> Tally:
        profile = self.frame.profile
        large = profile.rows * len(profile.columns) > _CELLS_WORTH_A_WAIT
        if self.datasets.quick and large and (self.weights or not is_in_profile(profile, readings)):
            raise NeedsScan
        return self.frame.tally(*readings, weights=self.weights)

    def other(self, dataset: str, place: Place) -> "FrameTable":
        return self.datasets.table(dataset, place)
