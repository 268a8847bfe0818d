"""Clean labels: μ = mean(y·x), exactly."""

from typing import Literal, Self

from pydantic import ConfigDict

from meanmap.core.limits import Limits
from meanmap.core.tally import ClassValue, Table
from meanmap.supervision.labels.column import LabelColumn, Labelled
from meanmap.supervision.labels.supervision import KnownNoise
from meanmap.supervision.labels.unknown_noise import UnknownNoise


class Labels(Labelled):
    """Each row has its true class."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"kind": "labels", "column": "churned"}]})
    in_words = "clean labels"

    kind: Literal["labels"]

    def bind(self, table: Table, limits: Limits) -> KnownNoise:
        return self.read(table, limits).with_noise(None)

    def bind_held_out(self, table: Table, limits: Limits, classes: list[ClassValue]) -> KnownNoise:
        return LabelColumn.for_model(self.reading, table, classes).with_noise(None)

    def checked_column(self, *, random: bool) -> str:
        """These labels are taken as true, so a checked one replaces its row's."""
        return self.column

    def with_checked_labels(self, column: str, *, random: bool) -> Self:
        return self.model_copy(update={"column": column})

    def for_label_audit(self) -> UnknownNoise:
        """Under T = I no label could be wrong."""
        return UnknownNoise(kind="unknown_noise", **self.model_dump(exclude={"kind"}))
