"""`kind: unknown_noise`: labels that are wrong at unknown rates."""

from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from pydantic import ConfigDict, Field

from meanmap.core.classes import ClassIndex, class_indices, settle_classes, unlabelled_rows
from meanmap.core.limits import Limits
from meanmap.core.names import listing, quote
from meanmap.core.problems import Notice, Refusal, pointer
from meanmap.core.tally import ClassValue, Reading, Table
from meanmap.supervision.labels.column import LabelColumn, Labelled
from meanmap.supervision.labels.estimated import GIVEN_LABEL, EstimatedNoise
from meanmap.supervision.labels.noise.estimators import (
    AnchorPoints,
    Audit,
    AutomaticNoiseEstimator,
    ConfidentJoint,
    NoiseEstimator,
)
from meanmap.supervision.labels.supervision import KnownNoise, UncorrectedLabels


class UnknownNoise(Labelled):
    """Each row has a label that may be wrong, at rates that depend on its true class alone and are not known."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"kind": "unknown_noise", "column": "genre", "audit_column": "checked_genre"}]}
    )
    in_words = "labels with unknown noise"

    kind: Literal["unknown_noise"]
    audit_column: str | None = None
    """A column with the true class of some rows, picked at random, and empty elsewhere."""
    estimator: Annotated[
        AutomaticNoiseEstimator | Audit | ConfidentJoint | AnchorPoints, Field(discriminator="name")
    ] = AutomaticNoiseEstimator(name="auto")
    """How to estimate the transition matrix."""

    def bind(self, table: Table, limits: Limits) -> EstimatedNoise:
        if self.audit_column is not None:
            return self._bind_with_audit(self.audit_column, table, limits)
        if isinstance(self.estimator, Audit):
            detail = "The estimator 'audit' needs 'audit_column': the column with the true class of some rows."
            raise Refusal("audit_column_required", detail, pointer("supervision", "audit_column"))
        column = self.read(table, limits)
        return EstimatedNoise(
            classes=column.classes,
            tally=column.tally,
            entry_groups=column.labels,
            warnings=column.warnings,
            estimator=self._estimator_or(ConfidentJoint(name="confident_joint")),
            label_counts=column.counts,
            audit_counts=None,
        )

    def bind_held_out(self, table: Table, limits: Limits, classes: list[ClassValue]) -> KnownNoise:
        if self.audit_column is None:
            return LabelColumn.for_model(self.reading, table, classes).with_noise(None, UncorrectedLabels)
        # Rates counted from the audit would add about as much error as the other rows remove, and an assumption.
        reading = Reading(self.audit_column, "label", pointer("supervision", "audit_column"))
        detail = (
            f"Only the rows with a true class in {quote(reading.column)} are used. "
            "The figures hold for all the rows if those were picked at random."
        )
        audited = LabelColumn.for_model(reading, table, classes).with_noise(None)
        return replace(audited, warnings=(Notice(code="audited_rows_only", detail=detail),))

    def _bind_with_audit(self, audit_column: str, table: Table, limits: Limits) -> EstimatedNoise:
        place = pointer("supervision", "audit_column")
        tally = table.tally(self.reading, Reading(audit_column, "label", place))
        if tally.readings[0].column == tally.readings[1].column:
            raise Refusal("same_column", "The audit column is the label column. Name the one with true classes.", place)
        classes = settle_classes(tally.values[0], self.classes, self.reading, limits)
        index, size = ClassIndex(classes), len(classes)
        observed, true = class_indices(tally.values[0], index, place), class_indices(tally.values[1], index, place)
        both, unchecked = (observed >= 0) & (true >= 0), (observed >= 0) & (true < 0)
        if not both.any():
            detail = f"No row has both a label and a value in {quote(audit_column)}. Fill some in, or leave it out."
            raise Refusal("empty_audit", detail, place)
        audit_counts = np.zeros((size, size))
        np.add.at(audit_counts, (true[both], observed[both]), tally.counts[both])
        groups = np.where(true >= 0, size + true, observed)
        if unfounded := [key for at, key in enumerate(index.keys) if not (groups[groups >= 0] % size == at).any()]:
            detail = f"The audit overrules every label {listing(unfounded)}, so no row has that class. Relabel those."
            raise Refusal("impossible_class_prior", detail, place)
        return EstimatedNoise(
            classes=classes,
            tally=tally,
            entry_groups=groups,
            entry_arrays={GIVEN_LABEL: observed},
            warnings=(*self.doubts(classes, tally), *unlabelled_rows(tally, groups)),
            estimator=self._estimator_or(Audit(name="audit")),
            label_counts=np.bincount(observed[unchecked], tally.counts[unchecked], size).astype(np.float64),
            audit_counts=audit_counts,
        )

    def _estimator_or(self, default: NoiseEstimator) -> NoiseEstimator:
        return default if isinstance(self.estimator, AutomaticNoiseEstimator) else self.estimator
