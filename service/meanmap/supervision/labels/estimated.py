"""Step 1 under unknown noise: estimate T, then go on as if it had been given."""

from dataclasses import dataclass, field, replace

import numpy as np
from pydantic import JsonValue

from meanmap.core.batch import Batch
from meanmap.core.classes import class_key
from meanmap.core.findings import Finding
from meanmap.core.folds import sample_rows
from meanmap.core.matrix import Floats, Ints, Mask, Matrix
from meanmap.core.names import listing
from meanmap.core.problems import Notice
from meanmap.core.rows import Rows
from meanmap.optim.estimate import Estimate, Targets
from meanmap.supervision.checked import ASK_FOR_AN_AUDIT, Checked, audit_finding
from meanmap.supervision.context import Context
from meanmap.supervision.design import Design
from meanmap.supervision.labels.channel import Channel
from meanmap.supervision.labels.noise.audit import audited_transition
from meanmap.supervision.labels.noise.discovery import discover_linearly
from meanmap.supervision.labels.noise.estimators import AnchorPoints, Audit, NoiseEstimator
from meanmap.supervision.labels.noise.transition import conditioning_warnings, made_usable
from meanmap.supervision.labels.noise.with_classifier import discover_with
from meanmap.supervision.labels.supervision import CLASS_DEPENDENT, LabelSupervision, unbiased_estimate

GIVEN_LABEL = "label"  # the array of observed labels, where checked rows are grouped by their true class

_AUDIT_COUNTS = "audit_counts"  # in `Estimate.extras`
_SAMPLE_ROWS = range(12_000, 60_000)
_WANTED_LABELS = 200  # of the rarest class; the sample grows until it has them
_FEWEST_LABELS, _FEWEST_AUDITED = 10, 3  # of a class whose noise is to be estimated


@dataclass(frozen=True)
class _Found:
    transition: Floats
    too_rare: Mask  # the classes that were given an identity row
    diagnostics: dict[str, JsonValue]
    extras: dict[str, Floats] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class EstimatedNoise(LabelSupervision):
    """Groups 0..K−1 are the observed labels. Groups K..2K−1 are any checked rows, by true class."""

    estimator: NoiseEstimator
    audit_counts: Floats | None  # (K, K), [true, observed]

    @property
    def uses_classifier(self) -> bool:
        """An audit counts T without one, but its repair starts from one."""
        return True

    @property
    def _unchecked_and_checked(self) -> Floats:
        """(2, K): the rows with each label, and those with each true class."""
        weights = self.group_weights
        return np.pad(weights, (0, 2 * len(self.classes) - len(weights))).reshape(2, -1)

    def channel(self, estimate: Estimate) -> Channel:
        assert estimate.transition is not None
        return self._channel(estimate.transition)

    def estimate(self, rows: Rows, context: Context) -> Estimate:
        found = self._from_audit() if isinstance(self.estimator, Audit) else self._from_features(rows, context)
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

    def design(self, estimate: Estimate) -> Design:
        if (counts := estimate.extras.get(_AUDIT_COUNTS)) is not None:
            detail = f"The error of rates counted from {counts.sum():,.0f} audited rows, picked at random, is included."
            return Design(f"{CLASS_DEPENDENT}. {detail}", audit_counts=counts)
        detail = "The noise was estimated from these rows, and its error is not included: the true error is larger."
        return Design(f"{CLASS_DEPENDENT}. {detail}")

    def reveals_noise(self, estimate: Estimate) -> bool:
        """A statistic of version 0.1.0 says only whether any noise was found."""
        return bool(estimate.diagnostics.get("noise_identified", estimate.diagnostics.get("noise_found")))

    def about_the_noise(self, estimate: Estimate) -> list[Finding]:
        if isinstance(self.estimator, Audit) and self.audit_counts is not None:
            return [audit_finding(self.audit_counts, "labels")]
        if self.reveals_noise(estimate):
            detail = (
                f"The features alone suggest that about {estimate.diagnostics['noise_rate']:.0%} of the labels are "
                "wrong, which is a guess. Classes that overlap look like wrong labels, and errors that follow the "
                "features cannot be seen at all."
            )
        else:
            detail = (
                "The share of wrong labels cannot be estimated from this data. With one label per row, errors that "
                "follow the features look like right answers, and errors on hard rows look like hard rows."
            )
        found = [Finding(code="noise_estimated", level="caution", detail=f"{detail} {ASK_FOR_AN_AUDIT}")]
        return found if self.audit_counts is None else [*found, audit_finding(self.audit_counts, "labels")]

    def opinions(self, batch: Batch, estimate: Estimate) -> tuple[Matrix, Floats]:
        """A repair is judged by the audited rows, so each one's label is weighed by rates counted without it."""
        labels, likelihoods = super().opinions(batch, estimate)
        if isinstance(self.estimator, Audit) and self.audit_counts is not None:
            pairs = np.column_stack([Checked.of(batch).audited, self.given_labels(batch)])
            for true, given in np.unique(pairs[pairs.min(axis=1) >= 0], axis=0):
                others = self.audit_counts.copy()
                others[true, given] -= 0.999 * min(others[true, given], 1)
                likelihoods[(pairs == (true, given)).all(axis=1)] = audited_transition(others)[:, given] + 1e-9
        return labels, likelihoods

    def given_labels(self, batch: Batch) -> Ints:
        return batch.arrays.get(GIVEN_LABEL, batch.groups)

    def _channel(self, transition: Floats) -> Channel:
        if not self.entry_arrays:
            return Channel.of(transition)
        classes = len(transition)
        return Channel(transition, np.tile(np.arange(classes), 2), np.arange(2 * classes) >= classes)

    def _given(self, rows: Rows, transition: Floats) -> Estimate:
        return unbiased_estimate(rows, Targets(self._channel(transition).targets), transition)

    def _usable(self, transition: Floats) -> Floats:
        return made_usable(transition, *self._unchecked_and_checked)

    def _from_audit(self) -> _Found:
        assert self.audit_counts is not None
        checked = self.audit_counts.sum(axis=1)
        too_rare = checked < _FEWEST_AUDITED
        transition = np.where(too_rare[:, None], np.eye(len(checked)), audited_transition(self.audit_counts))
        by_class: JsonValue = {class_key(name): round(count) for name, count in zip(self.classes, checked, strict=True)}
        noisy = bool(transition.diagonal().min() < 1)
        diagnostics = {"noise_found": noisy, "noise_identified": True, "audited_rows": by_class}
        return _Found(transition, too_rare, diagnostics, {_AUDIT_COUNTS: self.audit_counts})

    def _from_features(self, rows: Rows, context: Context) -> _Found:
        classes, labels = len(self.classes), self._unchecked_and_checked[0]
        rarest = labels[labels >= _FEWEST_LABELS].min(initial=rows.weight)
        size = np.clip(_WANTED_LABELS * rows.weight // rarest, _SAMPLE_ROWS.start, _SAMPLE_ROWS.stop)
        sample = sample_rows(rows, int(size), context.seed)
        common = np.flatnonzero(sample.group_weights(classes)[:classes] >= _FEWEST_LABELS)
        transition = np.eye(classes)
        if len(common) < 2:
            return _Found(transition, np.ones(classes, dtype=bool), {"noise_found": False, "noise_identified": False})
        sample = sample[np.isin(sample.groups, common)]
        sample = replace(sample, groups=np.searchsorted(common, sample.groups))
        if context.classifier is None:
            found = discover_linearly(sample, len(common), context.seed)
        else:
            found = discover_with(context.classifier, sample, len(common), context.seed, context.progress)
        if isinstance(self.estimator, AnchorPoints):
            found = found.at_anchor_points(self.estimator.quantile)
        transition[np.ix_(common, common)] = found.transition
        diagnostics: dict[str, JsonValue] = {
            "noise_found": found.log_odds > 0,
            "noise_identified": found.is_identified,
            "noise_evidence": found.log_odds,
            "disagreement": found.plain.disagreement,
        }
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
