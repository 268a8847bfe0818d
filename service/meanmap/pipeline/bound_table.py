"""A table together with its supervision."""

from dataclasses import dataclass
from typing import Self

from meanmap.core.folds import Unit
from meanmap.core.names import quote
from meanmap.core.problems import Notice, Refusal, pointer
from meanmap.core.tally import ClassValue
from meanmap.supervision.base import Supervision, UnitSupervision
from meanmap.supervision.descriptor import DatasetDescriptor, Descriptor
from meanmap.tables.datasets import FrameTable

_ITEM = pointer("supervision", "item_column")


@dataclass(frozen=True)
class BoundTable:
    """A table, weighted as its supervision asks, and that supervision checked against it."""

    table: FrameTable
    supervision: Supervision
    item_column: str | None = None  # as the dataset spells it

    @classmethod
    def of(cls, table: FrameTable, descriptor: Descriptor, model_classes: list[ClassValue] | None = None) -> Self:
        """With `model_classes`, the table is held out from a model that has those."""
        if not isinstance(descriptor, DatasetDescriptor):
            detail = f"`{descriptor.kind}` names its own data, so it cannot describe one dataset. Leave out `dataset`."
            raise Refusal("conflicting_fields", detail, pointer("supervision"))
        table = table.stacked(descriptor.stacking())
        table = table.weighted_by(descriptor.weight_column, pointer("supervision", "weight_column"))
        item = (
            None if descriptor.item_column is None else table.frame.profile.column(descriptor.item_column, _ITEM).name
        )
        if model_classes is not None:
            return cls(table, descriptor.bind_held_out(table, table.datasets.limits, model_classes), item)
        try:
            return cls(table, descriptor.bind(table, table.datasets.limits), item)
        except Refusal as refusal:
            if refusal.code != "one_class" or descriptor.weight_column is None:
                raise
            detail = f"{refusal.detail} Rows whose weight is 0 do not count."
            raise Refusal(refusal.code, detail, *refusal.places) from None

    def __post_init__(self) -> None:
        if self.item_column is not None and not self.holds_out_rows:
            detail = "`item_column` keeps rows together when they are held out, and this supervision holds out none "
            raise Refusal("conflicting_fields", f"{detail}one by one. Leave it out.", _ITEM)
        labels = [reading.column for reading in self.supervision.tally.readings if reading.role != "key"]
        if self.item_column in labels:
            detail = f"Column {quote(self.item_column)} holds supervision, so it cannot name the items too."
            raise Refusal("column_used_twice", detail, _ITEM)

    @property
    def holds_out_rows(self) -> bool:
        return isinstance(self.supervision, UnitSupervision) and self.supervision.unit is Unit.ROW

    @property
    def reserved(self) -> list[str]:
        """The columns that can be no features."""
        weights = [] if self.table.weights is None else [self.table.weights.name]
        read = [*(reading.column for reading in self.supervision.tally.readings), self.item_column]
        # A file with no ids names each item by its text, which is still what there is to learn from.
        items, columns = (self.item_column, self.supervision.item_key), self.table.frame.profile.by_name
        return [
            *(name for name in read if name is not None and not (name in items and columns[name].type == "text")),
            *weights,
            *self.supervision.set_aside,
            *(self.table.set_aside or ()),
        ]

    @property
    def warnings(self) -> tuple[Notice, ...]:
        of_weights = () if self.table.weights is None else self.table.weights.warnings
        return (*of_weights, *self.supervision.tally.warnings, *self.supervision.warnings)
