"""`kind: unknown_noise`: labels that are wrong at unknown rates."""

from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from pydantic import ConfigDict, Field

from meanmap.core.classes import ClassIndex
from meanmap.core.limits import Limits
from meanmap.core.matrix import Floats, Ints
from meanmap.core.names import listing, quote
from meanmap.core.problems import Refusal
from meanmap.core.tally import ClassValue, Table
from meanmap.supervision.checked import AUDIT_COLUMN, Checkable
from meanmap.supervision.labels.column import LabelColumn, Labelled
from meanmap.supervision.labels.estimated import GIVEN_LABEL, EstimatedNoise
from meanmap.supervision.labels.noise.estimators import (
    AnchorPoints,
    Audit,
    AutomaticNoiseEstimator,
    ConfidentJoint,
)
from meanmap.supervision.labels.supervision import KnownNoise, UncorrectedLabels


class UnknownNoise(Checkable, Labelled):
    """Each row has a label that may be wrong, at rates that depend on its true class alone and are not known."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"kind": "unknown_noise", "column": "genre", "audit_column": "checked_genre"}]}
    )
    in_words = "labels with unknown noise"

    kind: Literal["unknown_noise"]
    estimator: Annotated[
        AutomaticNoiseEstimator | Audit | ConfidentJoint | AnchorPoints, Field(discriminator="name")
    ] = AutomaticNoiseEstimator(name="auto")
    """How to estimate the transition matrix."""

    def bind(self, table: Table, limits: Limits) -> EstimatedNoise:
        if self.audit_column is None and isinstance(self.estimator, Audit):
            detail = "The estimator 'audit' needs 'audit_column': the column with the true class of some rows."
            raise Refusal("audit_column_required", detail, AUDIT_COLUMN)
        column = self.read(table, limits, *self.checked_readings)
        tally, observed, size, index = column.tally, column.labels, len(column.classes), ClassIndex(column.classes)
        for number, reading in enumerate(tally.readings):
            if reading.column in (each.column for each in tally.readings[:number]):
                detail = f"The column {quote(reading.column)} is named twice. True classes need a column of their own."
                raise Refusal("same_column", detail, reading.place)
        checked = self.read_checked(table, tally, index)
        groups = np.where(checked.classes >= 0, size + checked.classes, observed)
        if unfounded := [key for at, key in enumerate(index.keys) if not (groups[groups >= 0] % size == at).any()]:
            detail = f"The audit overrules every label {listing(unfounded)}, so no row has that class. Relabel those."
            raise Refusal("impossible_class_prior", detail, tally.readings[1].place)
        audit_counts = None if self.audit_column is None else self._audit_counts(column, checked.audited)
        default = ConfidentJoint(name="confident_joint") if audit_counts is None else Audit(name="audit")
        column = replace(column, labels=groups)
        return EstimatedNoise(
            classes=column.classes,
            tally=tally,
            entry_groups=groups,
            entry_arrays={GIVEN_LABEL: observed, **checked.arrays} if checked.arrays else {},
            warnings=column.warnings,
            estimator=default if isinstance(self.estimator, AutomaticNoiseEstimator) else self.estimator,
            audit_counts=audit_counts,
        )

    def bind_held_out(self, table: Table, limits: Limits, classes: list[ClassValue]) -> KnownNoise:
        if self.audit_column is not None:
            audited = LabelColumn.for_model(self.checked_readings[0], table, classes).with_noise(None)
            return replace(audited, warnings=(self.audited_rows_only(),))
        column = LabelColumn.for_model(self.reading, table, classes, *self.checked_readings)
        true = self.read_checked(table, column.tally, ClassIndex(classes)).classes
        return replace(column, labels=np.where(true >= 0, true, column.labels)).with_noise(None, UncorrectedLabels)

    def _audit_counts(self, column: LabelColumn, true: Ints) -> Floats:
        if not (both := (column.labels >= 0) & (true >= 0)).any():
            raise self.empty_audit()
        counts = np.zeros((len(column.classes),) * 2)
        np.add.at(counts, (true[both], column.labels[both]), column.tally.counts[both])
        return counts
