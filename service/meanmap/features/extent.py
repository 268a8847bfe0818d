"""How far each input may go before a score is a guess, and the warning for a value that goes further."""

from collections.abc import Iterator, Mapping
from typing import TypeAlias

import numpy as np

from meanmap.core.matrix import Floats
from meanmap.core.names import quote
from meanmap.core.problems import Notice
from meanmap.features.layout import Layout, Slot
from meanmap.features.transformers import Date, Number, Vector
from meanmap.tables.ingest import at_most
from meanmap.tables.profile import Profile
from meanmap.tables.spelling.numbers import LARGEST

Ranges: TypeAlias = Mapping[str, tuple[float, float]]  # the least and the greatest value in training, by column

_SPANS = 3.0  # beyond either end of the training range, in multiples of its width
_DEVIATIONS = 50.0  # from the mean, where the range is not known: an export does not hold it
_SHOWN = 8


class Extent:
    def __init__(self, layout: Layout, ranges: Ranges) -> None:
        self.ranges, measured = ranges, Number | Date | Vector
        self._slots = [(slot, slot.input) for slot in layout.slots if isinstance(slot.input, measured)]
        self._low, self._high = np.full(layout.dense_width, -LARGEST), np.full(layout.dense_width, LARGEST)
        for slot, item in self._slots:
            if item.name in ranges and item.bounds is None:
                least, greatest = ranges[item.name]
                low, high = least - _SPANS * (greatest - least), greatest + _SPANS * (greatest - least)
                self._low[slot.dense], self._high[slot.dense] = max(low, -LARGEST), min(high, LARGEST)
            else:
                centres, reach = layout.centres[slot.dense], _DEVIATIONS / layout.inverse_scales[slot.dense]
                lowest, highest = np.transpose(item.bounds or [(-LARGEST, LARGEST)])
                self._low[slot.dense] = np.maximum(centres - reach, lowest)
                self._high[slot.dense] = np.minimum(centres + reach, highest)

    @property
    def bounds(self) -> tuple[Floats, Floats]:
        """The least and the greatest value of each dense feature that `holds` accepts."""
        return self._low, self._high

    def ranges_in(self, profile: Profile) -> Ranges:
        found = {item.name: profile.column(item.name).moments(item.type) for _, item in self._slots}
        return {name: (moments.low, moments.high) for name, moments in found.items() if moments}

    def holds(self, values: Floats) -> bool:
        """Whether a dense block, in the uploaded units, has neither a gap nor a far value."""
        return bool(((self._low <= values) & (values <= self._high)).all())

    def screen(self, values: Floats) -> list[Notice]:
        """The warnings for a dense block, whose wild values are then tamed in place."""
        far = np.asarray(((values < self._low) | (values > self._high)).any(axis=0))
        notices: list[Notice] = []
        for slot, item in self._slots if far.any() else ():
            if far[slot.dense].any():
                notices += self.notices(slot, values[:, slot.dense])
                values[:, slot.dense] = item.tamed(values[:, slot.dense])
        return at_most(notices)

    def notices(self, slot: Slot, values: Floats) -> Iterator[Notice]:
        """For one input's values, (m, width)."""
        if (far := (values < self._low[slot.dense]) | (values > self._high[slot.dense])).any():
            rows = np.flatnonzero(far.any(axis=1))
            more = f" and {len(rows) - _SHOWN:,} more" if len(rows) > _SHOWN else ""
            yield _notice(slot, f", in {'rows' if len(rows) > 1 else 'row'} {', '.join(map(str, rows[:_SHOWN]))}{more}")

    def notices_of(self, profile: Profile) -> list[Notice]:
        """For a stored dataset, without reading its rows."""
        ranges = self.ranges_in(profile)
        return at_most(
            _notice(slot, " in some rows")
            for slot, item in self._slots
            if (own := ranges.get(item.name))
            and (own[0] < self._low[slot.dense].min() or own[1] > self._high[slot.dense].max())
        )


def _notice(slot: Slot, where: str) -> Notice:
    effect = "Those scores are extrapolations"
    if getattr(slot.input, "bounds", None):
        effect += ", or take the value as missing if it is as wild as some were in training"
    detail = (
        f"Column {quote(slot.input.name)} is far outside the range that the model was trained on{where}. {effect}. "
        "Check the units, and send null for a missing value."
    )
    return Notice(code="outside_training_range", detail=detail)
