"""Clean labels: μ = mean(y·x), exactly."""

from typing import Literal

from pydantic import ConfigDict

from meanmap.core.limits import Limits
from meanmap.core.tally import Table
from meanmap.learn.supervision.label_signal import KnownNoise
from meanmap.learn.supervision.labelled import Labelled


class Labels(Labelled):
    """Each row has its true class."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"kind": "labels", "column": "churned"}]})

    kind: Literal["labels"]

    def bind(self, table: Table, limits: Limits) -> KnownNoise:
        column = self.read(table, limits)
        return KnownNoise(
            classes=column.classes,
            tally=column.tally,
            entry_groups=column.labels,
            warnings=column.warnings,
            transition=None,
        )
