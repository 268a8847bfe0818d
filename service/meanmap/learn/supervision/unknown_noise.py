"""Labels that are wrong at unknown rates: estimate T, then go on as if it had been given."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Annotated, Literal, TypeAlias

import numpy as np
from pydantic import ConfigDict, Field, JsonValue

from meanmap.core.classes import ClassIndex, class_key
from meanmap.core.limits import Limits
from meanmap.core.matrix import Floats, Ints, Mask
from meanmap.core.names import listing, quote
from meanmap.core.problems import Notice, Refusal, pointer
from meanmap.core.spec import Spec
from meanmap.core.tally import Reading, Table
from meanmap.learn.estimate import Estimate, Targets
from meanmap.learn.folds import sample_rows
from meanmap.learn.noise.audit import audited_transition
from meanmap.learn.noise.channel import Channel
from meanmap.learn.noise.discovery import Discovery, discover
from meanmap.learn.noise.transition import conditioning_warnings, made_usable
from meanmap.learn.rows import Block, Rows
from meanmap.learn.supervision.base import Context
from meanmap.learn.supervision.label_signal import LabelSignal, unbiased_estimate
from meanmap.learn.supervision.labelled import Labelled, class_indices, left_out

_SAMPLE_ROWS = range(12_000, 60_000)
_WANTED_LABELS = 200  # of the rarest class; the sample grows until it has them
_FEWEST_LABELS, _FEWEST_AUDITED = 10, 3  # of a class whose noise is to be estimated


class AutomaticNoiseEstimator(Spec):
    """The audit if there is one, else the confident joint."""

    name: Literal["auto"]


class Audit(Spec):
    """Count the errors among the rows that have a value in `audit_column`."""

    name: Literal["audit"]


class ConfidentJoint(Spec):
    """Count the errors among the rows that a model is confident of, then refit the matrix by likelihood."""

    name: Literal["confident_joint"]


class AnchorPoints(Spec):
    """Read each class's noise from the prediction for one row that is surely of that class."""

    name: Literal["anchor_points"]
    quantile: Annotated[float, Field(ge=0.5, le=1)] = 0.97
    """Which row, by the probability of that class: 1 is the highest. A class rarer than 1 − quantile needs more."""


NoiseEstimator: TypeAlias = Audit | ConfidentJoint | AnchorPoints


@dataclass(frozen=True)
class _Found:
    transition: Floats
    too_rare: Mask  # the classes that were given an identity row
    diagnostics: dict[str, JsonValue]
    extras: dict[str, Floats] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class EstimatedNoise(LabelSignal):
    """Groups 0..K−1 are the observed labels. With an audit, groups K..2K−1 are the audited rows, by true class."""

    estimator: NoiseEstimator
    label_counts: Ints  # (K,), of the rows that were not audited
    audit_counts: Floats | None  # (K, K), [true, observed]
    discover: Callable[[Block, int, int, float | None], Discovery] = discover  # a network brings its own

    def channel(self, estimate: Estimate) -> Channel:
        assert estimate.transition is not None
        return self._channel(estimate.transition)

    def estimate(self, rows: Rows, context: Context) -> Estimate:
        found = self._from_audit() if isinstance(self.estimator, Audit) else self._from_features(rows, context.seed)
        transition, warnings = self._usable(found.transition), self._rarity_warnings(found.too_rare)
        if np.abs(transition - found.transition).max() > 0.01:
            detail = (
                "The estimated noise could not be undone, or left a class with no rows, so some of it was taken out. "
                "The matrix is unreliable: audit more rows, or give the noise if you know it."
            )
            warnings += (Notice(code="noise_estimate_reduced", detail=detail),)
        estimate = self._given(rows, transition)
        noise_rate = float(1 - estimate.class_prior @ transition.diagonal())
        return replace(
            estimate,
            estimator=self.estimator.model_dump(mode="json"),
            extras=found.extras,
            diagnostics=estimate.diagnostics | {"noise_rate": round(noise_rate, 12)} | found.diagnostics,
            warnings=warnings + conditioning_warnings(transition),
        )

    def reestimate(self, rows: Rows, context: Context, whole: Estimate) -> Estimate:
        """T is kept: it has few entries, and held-out losses compare only under one T."""
        assert whole.transition is not None
        return self._given(rows, whole.transition)

    def _channel(self, transition: Floats) -> Channel:
        if self.audit_counts is None:
            return Channel.of(transition)
        classes = len(transition)
        return Channel(transition, np.tile(np.arange(classes), 2), np.arange(2 * classes) >= classes)

    def _given(self, rows: Rows, transition: Floats) -> Estimate:
        return unbiased_estimate(rows, Targets(self._channel(transition).targets), transition)

    def _usable(self, transition: Floats) -> Floats:
        audited = np.zeros(len(transition)) if self.audit_counts is None else self.audit_counts.sum(axis=1)
        return made_usable(transition, self.label_counts, audited)

    def _from_audit(self) -> _Found:
        assert self.audit_counts is not None
        checked = self.audit_counts.sum(axis=1)
        too_rare = checked < _FEWEST_AUDITED
        transition = np.where(too_rare[:, None], np.eye(len(checked)), audited_transition(self.audit_counts))
        by_class: JsonValue = {class_key(name): int(count) for name, count in zip(self.classes, checked, strict=True)}
        noisy = bool(transition.diagonal().min() < 1)
        diagnostics = {"noise_found": noisy, "audited_rows": by_class}
        return _Found(transition, too_rare, diagnostics, {"audit_counts": self.audit_counts})

    def _from_features(self, rows: Rows, seed: int) -> _Found:
        classes = len(self.classes)
        rarest = self.label_counts[self.label_counts >= _FEWEST_LABELS].min(initial=rows.count)
        size = np.clip(_WANTED_LABELS * rows.count // rarest, _SAMPLE_ROWS.start, _SAMPLE_ROWS.stop)
        sample = sample_rows(rows, int(size), seed)
        common = np.flatnonzero(np.bincount(sample.groups, minlength=classes)[:classes] >= _FEWEST_LABELS)
        transition = np.eye(classes)
        if len(common) < 2:
            return _Found(transition, np.ones(classes, dtype=bool), {"noise_found": False})
        sample = sample[np.isin(sample.groups, common)]
        quantile = self.estimator.quantile if isinstance(self.estimator, AnchorPoints) else None
        among_common = Block(sample.x, np.searchsorted(common, sample.groups), sample.positions)
        found = self.discover(among_common, len(common), seed, quantile)
        transition[np.ix_(common, common)] = found.transition
        diagnostics: dict[str, JsonValue] = {"noise_found": found.evidence > 0, "noise_evidence": found.evidence}
        return _Found(transition, ~np.isin(np.arange(classes), common), diagnostics)

    def _rarity_warnings(self, too_rare: Mask) -> tuple[Notice, ...]:
        if not too_rare.any():
            return ()
        names = [class_key(self.classes[index]) for index in np.flatnonzero(too_rare)]
        needs = (
            f"A class needs {_FEWEST_AUDITED} audited rows."
            if isinstance(self.estimator, Audit)
            else f"That needs two classes of {_FEWEST_LABELS} labels or more, in a sample if the data is large."
        )
        detail = f"Too few rows to estimate the noise of {listing(names)}, so it is taken as none. {needs}"
        return (Notice(code="rare_class", detail=detail),)


class UnknownNoise(Labelled):
    """Each row has a label that may be wrong, at rates that depend on its true class alone and are not known."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"kind": "unknown_noise", "column": "genre", "audit_column": "checked_genre"}]}
    )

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

    def _bind_with_audit(self, audit_column: str, table: Table, limits: Limits) -> EstimatedNoise:
        place = pointer("supervision", "audit_column")
        tally = table.tally(self.reading, Reading(audit_column, "label", place))
        if tally.readings[0].column == tally.readings[1].column:
            raise Refusal("same_column", "The audit column is the label column. Name the one with true classes.", place)
        classes = self.settle_classes(tally.values[0], limits)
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
            warnings=tally.warnings + left_out(tally, groups),
            estimator=self._estimator_or(Audit(name="audit")),
            label_counts=np.bincount(observed[unchecked], tally.counts[unchecked], size).astype(np.int64),
            audit_counts=audit_counts,
        )

    def _estimator_or(self, default: NoiseEstimator) -> NoiseEstimator:
        return default if isinstance(self.estimator, AutomaticNoiseEstimator) else self.estimator
