"""Rows whose true class someone has checked, among labels that may be wrong.

Every checked row trains by its true class. Only those that were picked at random, the audit, say anything of the other
rows: they alone count the noise, repair the classifier and measure its accuracy.
"""

from collections.abc import Container
from dataclasses import dataclass
from typing import Self

import numpy as np

from meanmap.core.batch import Batch
from meanmap.core.classes import ClassIndex, class_key
from meanmap.core.findings import Finding
from meanmap.core.matrix import Floats, Ints
from meanmap.core.names import quote, suggestion
from meanmap.core.problems import Notice, Refusal, pointer
from meanmap.core.shares import wilson_interval
from meanmap.core.tally import Reading, Table, Tally
from meanmap.supervision.descriptor import DatasetDescriptor

AUDIT_COLUMN, RECHECK_COLUMN = pointer("supervision", "audit_column"), pointer("supervision", "recheck_column")

ASK_FOR_AN_AUDIT = "Check 100 or so rows picked at random, and name them in `audit_column`."

_AUDITED, _RECHECKED = "audited", "rechecked"  # in `Batch.arrays`


@dataclass(frozen=True)
class Checked:
    """The true class of each of some rows, or −1 where it was not checked in that way."""

    audited: Ints
    rechecked: Ints

    @classmethod
    def of(cls, batch: Batch) -> Self:
        unknown = np.full(len(batch), -1)
        return cls(batch.arrays.get(_AUDITED, unknown), batch.arrays.get(_RECHECKED, unknown))

    @staticmethod
    def has_audit(arrays: Container[str]) -> bool:
        return _AUDITED in arrays

    def __getitem__(self, rows: Ints) -> Self:
        return type(self)(self.audited[rows], self.rechecked[rows])

    @property
    def classes(self) -> Ints:
        return np.maximum(self.audited, self.rechecked)

    def override(self, by_class: Floats) -> Floats:
        """(m, K), with each checked row replaced by its one-hot true class."""
        true = self.classes[:, None]
        return np.where(true >= 0, true == np.arange(by_class.shape[1]), by_class)

    @property
    def arrays(self) -> dict[str, Ints]:
        """For `Supervision.entry_arrays`."""
        both = {_AUDITED: self.audited, _RECHECKED: self.rechecked}
        return {name: classes for name, classes in both.items() if (classes >= 0).any()}


class Checkable(DatasetDescriptor):
    audit_column: str | None = None
    """A column with the true class of some rows, picked at random, and empty elsewhere."""
    recheck_column: str | None = None
    """The same for rows that were picked in any other way, such as for looking wrong."""

    def checked_column(self, *, random: bool) -> str | None:
        return self.audit_column if random else self.recheck_column

    def with_checked_labels(self, column: str, *, random: bool) -> Self:
        return self.model_copy(update={"audit_column" if random else "recheck_column": column})

    @property
    def checked_readings(self) -> list[Reading]:
        named = ((self.audit_column, AUDIT_COLUMN), (self.recheck_column, RECHECK_COLUMN))
        return [Reading(column, "label", place, of_classes=True) for column, place in named if column is not None]

    def read_checked(self, table: Table, tally: Tally, index: ClassIndex, blanks: ClassIndex | None = None) -> Checked:
        """By entry, from a tally that has `checked_readings` among its own. `blanks` that are no class are as empty."""
        at = {reading.place: number for number, reading in enumerate(tally.readings)}
        audited, rechecked = (
            _true_classes(table, tally, at[place], index, blanks) if place in at else np.full(len(tally.counts), -1)
            for place in (AUDIT_COLUMN, RECHECK_COLUMN)
        )
        if (clashes := (np.minimum(audited, rechecked) >= 0) & (audited != rechecked)).any():
            one, other = (quote(index.keys[each[clashes.argmax()]]) for each in (audited, rechecked))
            detail = (
                f"A row has the true class {one} in {quote(self.audit_column)} and {other} in "
                f"{quote(self.recheck_column)}. Correct the one that is wrong."
            )
            raise Refusal("conflicting_labels", detail, RECHECK_COLUMN)
        return Checked(audited, rechecked)

    def empty_audit(self) -> Refusal:
        detail = f"No row has both a label and a value in {quote(self.audit_column)}. Fill some in, or leave it out."
        return Refusal("empty_audit", detail, AUDIT_COLUMN)

    def audited_rows_only(self) -> Notice:
        """For an evaluation. Counted rates would add as much error as the other rows remove, and an assumption."""
        detail = (
            f"Only the rows with a true class in {quote(self.audit_column)} are used. "
            "The figures hold for all the rows if those were picked at random."
        )
        return Notice(code="audited_rows_only", detail=detail)


def _true_classes(table: Table, tally: Tally, reading: int, index: ClassIndex, blanks: ClassIndex | None) -> Ints:
    classes = np.full(len(tally.counts), -1)
    for entry, label in enumerate(tally.values[reading]):
        if label is None:
            continue
        if (found := index.find(label)) is not None:
            classes[entry] = found
        elif blanks is None or blanks.find(label) is None:
            place, key = table.locate(tally, entry, reading), class_key(label)
            detail = (
                f"Row {place.row} has the true class {quote(key)} in column {quote(place.column)}, which is none of "
                f"the classes. {suggestion(key, index.keys)} Leave the cell empty if the row was not checked."
            )
            raise Refusal("unknown_class", detail, place)
    return classes


def audit_finding(counts: Floats, labels: str) -> Finding:
    """From the audited rows, (K, K), by [true, given]. `labels` is what was given, in the plural."""
    checked, wrong = counts.sum(), counts.sum() - np.trace(counts)
    low, high = wilson_interval(wrong / checked, checked)
    detail = (
        f"The audit found {wrong:,.0f} of {checked:,.0f} {labels} wrong, which is {wrong / checked:.0%}. "
        f"Among all the rows the share is likely between {low:.0%} and {high:.0%}."
    )
    return Finding(code="noise_audited", level="note", detail=detail)
