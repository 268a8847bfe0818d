"""The verdict's checks that need the table itself, and not only the rows that were encoded."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from meanmap.core.batch import Batch
from meanmap.core.findings import Finding
from meanmap.core.items import ITEM
from meanmap.core.names import match
from meanmap.diagnostics.codes import code_findings
from meanmap.diagnostics.count_columns import count_findings
from meanmap.diagnostics.left_out import LeftOut, left_out_finding
from meanmap.diagnostics.outlying import NumberColumn, outlying_findings
from meanmap.diagnostics.verdict import Check, class_shares
from meanmap.features.columns import columns_of as features_of
from meanmap.features.encoder import Encoder
from meanmap.features.features import Features
from meanmap.pipeline.bound_table import BoundTable
from meanmap.pipeline.loading import RowReader, load_rows
from meanmap.pipeline.runtime import Runtime
from meanmap.supervision.base import UnitSupervision
from meanmap.supervision.study import Study
from meanmap.tables.parts import columns_of, open_part
from meanmap.tables.profile import Moments
from meanmap.training import Fitted

_MANY_ROWS = 0.05  # as a share, to be left out
_SAMPLE_PARTS, _ROWS_ON_A_SIDE, _LAYOUT_ROWS = 4, 3000, 5000
_MOST_COLUMNS = 50  # of a table of counts, and of those tried as codes


@dataclass(frozen=True)
class TableChecks:
    bound: BoundTable
    reader: RowReader
    encoder: Encoder
    features: Features
    runtime: Runtime

    def each(self) -> tuple[Check, ...]:
        return self._left_out, self._counts, self._outlying, self._codes

    def _left_out(self, study: Study, fit: Fitted) -> Iterator[Finding]:
        supervision = self.bound.supervision
        counts, kept = supervision.tally.counts, supervision.entry_groups >= 0
        lost = supervision.unsupervised_entries()
        if (share := float(counts[lost].sum() / counts[lost | kept].sum())) < _MANY_ROWS:
            return
        if self.bound.holds_out_rows:
            assert isinstance(supervision, UnitSupervision)
            left_out = LeftOut(share, "a label", "Label some of them, picked at random.", supervision.rewards_copying)
        else:
            left_out = LeftOut(share, "a total", "Give their totals, or `withheld_below` if small ones were withheld.")

        frame = self.bound.table.frame
        parts = np.unique(np.linspace(0, len(frame.parts) - 1, _SAMPLE_PARTS).astype(int))
        frame = replace(frame, parts=[frame.parts[at] for at in parts], part_rows=[frame.part_rows[at] for at in parts])
        reader = replace(self.reader, entry_groups=np.where(lost, 1, np.where(kept, 0, -1)), entry_arrays={})
        if not self.bound.holds_out_rows:  # a bag is left out whole, and rows that have no key one by one
            keyed = [any(cell is not None for cell in cells) for cells in zip(*supervision.tally.values, strict=True)]
            reader = replace(reader, entry_arrays={ITEM: np.where(keyed, ~np.arange(len(lost)), 0)})
        rows = load_rows(frame, self.encoder, reader, self.runtime)
        rates = _ROWS_ON_A_SIDE / np.maximum(rows.sum(lambda batch: batch.group_weights(2)), 1)
        sample = rows.collect(lambda batch: _with_units(batch.thinned(rates[batch.groups], 0)))
        yield left_out_finding(left_out, sample, class_shares(fit.predictor, sample.x), self.encoder.units.names)

    def _counts(self, study: Study, fit: Fitted) -> Iterator[Finding]:
        types = {item.name: item.type for item in self.encoder.inputs}
        candidates = [name for name, moments in self._whole_numbers.items() if moments.low >= 0]
        tabular = len(types) <= _MOST_COLUMNS and set(types.values()) <= {"number", "boolean", "category", "date"}
        if candidates and tabular and self.bound.table.weights is None and self.bound.supervision.tally.readings:
            table = open_part(self.bound.table.frame.parts[0]()).slice(0, _LAYOUT_ROWS)
            groups = self.reader.entry_groups[self.reader.entries(table)]
            levels = {
                name: cells.codes[groups >= 0] for name, cells in zip(types, columns_of(table, types), strict=True)
            }
            if (groups >= 0).any():
                numbers = [name for name, kind in types.items() if kind == "number"]
                yield from count_findings(levels, groups[groups >= 0], numbers, candidates)

    def _outlying(self, study: Study, fit: Fitted) -> Iterator[Finding]:
        units = study.context.units
        columns = [
            NumberColumn(each.name, self._numbers[each.name], at, units.centres[at], units.scales[at])
            for each in features_of(self.encoder)
            if each.name in self._numbers
            for at in each.dense[:1]
        ]
        return outlying_findings(columns, study, fit)

    def _codes(self, study: Study, fit: Fitted) -> Iterator[Finding]:
        columns = [each for each in features_of(self.encoder) if each.name in self._whole_numbers and each.dense]
        return code_findings({each.name: each.dense[0] for each in columns[:_MOST_COLUMNS]}, study, fit)

    @cached_property
    def _whole_numbers(self) -> dict[str, Moments]:
        """Those with over two values, all whole."""
        return {name: each for name, each in self._numbers.items() if each.whole and each.high - each.low > 1}

    @cached_property
    def _numbers(self) -> dict[str, Moments]:
        """The inputs that were read as numbers for want of a stated type."""
        profile = self.bound.table.frame.profile
        stated = match(self.features.types, profile.by_name).values()
        columns = (profile.column(item.name) for item in self.encoder.inputs if item.type == "number")
        return {
            column.name: column.numbers
            for column in columns
            if column.name not in stated and not column.declared and column.numbers
        }


def _with_units(batch: Batch) -> Batch:
    """A row that has no item is its own."""
    items = batch.arrays.get(ITEM, np.zeros(len(batch), np.int64))
    return replace(batch, arrays={ITEM: np.where(items == 0, batch.ids, items)})
