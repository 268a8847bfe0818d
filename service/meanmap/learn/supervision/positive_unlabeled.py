"""Some rows are known to be positive, and nothing is known of the rest. π is the share of positives.

single_sample: all rows are one sample, and a share c = mean(labelled)/π of its positives is labelled. That is label
    noise with p₊ = 1 − c and p₋ = 0 (Elkan and Noto 2008).
case_control: the unlabelled rows alone are a sample of the population, so μ = 2π·mean_labelled(x) − mean_unlabelled(x),
    and only they enter the label-free term of a loss (du Plessis, Niu and Sugiyama 2015).

Both assume that the labelled rows are a random draw of positives.
"""

from dataclasses import dataclass, replace
from typing import Annotated, Literal, TypeAlias

import numpy as np
from pydantic import ConfigDict, Field, JsonValue

from meanmap.core.classes import ClassIndex, check_classes, class_key, in_order
from meanmap.core.cpus import single_threaded_blas
from meanmap.core.limits import Limits
from meanmap.core.matrix import Ints
from meanmap.core.names import fold, listing, quote
from meanmap.core.problems import Notice, Refusal, pointer
from meanmap.core.tally import ClassValue, Reading, Table
from meanmap.learn.estimate import Estimate, Targets
from meanmap.learn.noise.channel import Channel
from meanmap.learn.noise.cross_fit import CrossFit
from meanmap.learn.noise.two_classes import hidden_positive_share
from meanmap.learn.rows import Block, Rows, lottery
from meanmap.learn.supervision.base import Context, Descriptor
from meanmap.learn.supervision.label_signal import LabelSignal, unbiased_estimate

Design: TypeAlias = Literal["single_sample", "case_control"]

_SAMPLE_ROWS = 8000  # of the labelled and of the unlabelled, to estimate the prior
_FEWEST_ROWS = 10  # of each, likewise


@dataclass(frozen=True, kw_only=True)
class PositiveSignal(LabelSignal):
    """The labelled rows are the positive class's group, and the unlabelled the other's."""

    design: Design
    prior: float | None
    positive: int  # the index of that class
    counts: Ints  # (2,), of the unlabelled rows and the labelled

    @property
    def _order(self) -> slice:
        """Takes (negative, positive) to the order of the classes, and back."""
        return slice(None, None, 1 if self.positive else -1)

    def channel(self, estimate: Estimate) -> Channel:
        return self._channel(float(estimate.extras["prior"][0]))

    def estimate(self, rows: Rows, context: Context) -> Estimate:
        if self.prior is not None:
            return self._given(rows, self.prior)
        prior = self._estimated_prior(rows, context.seed)
        detail = (
            f"The share of positives was estimated, as {prior:.1%}. Such estimates run high where the classes overlap, "
            "and the probabilities scale with it. Give 'prior' if you know it."
        )
        return replace(self._given(rows, prior), warnings=(Notice(code="prior_estimated", detail=detail),))

    def reestimate(self, rows: Rows, context: Context, whole: Estimate) -> Estimate:
        return self._given(rows, float(whole.extras["prior"][0]))

    def _channel(self, prior: float) -> Channel:
        unlabelled, labelled = self.counts
        if self.design == "single_sample":
            found, oversampling = min(labelled / (prior * (labelled + unlabelled)), 1.0), None
        else:  # the two samples together are a single sample of a population with more positives
            found = labelled / (labelled + prior * unlabelled)
            oversampling = np.array([1, 1 / (1 - found)])[self._order]
        return Channel.of(np.array([[1, 0], [1 - found, found]])[self._order, self._order], oversampling)

    def _given(self, rows: Rows, prior: float) -> Estimate:
        diagnostics: dict[str, JsonValue] = {"labelled_rows": int(self.counts[1]), "prior": prior}
        if self.design == "single_sample":
            channel = self._channel(prior)
            estimate = unbiased_estimate(rows, Targets(channel.targets), channel.transition)
        else:
            estimate = unbiased_estimate(rows, self._case_control_targets(rows, prior), None)
        return replace(estimate, extras={"prior": np.array([prior])}, diagnostics=estimate.diagnostics | diagnostics)

    def _case_control_targets(self, rows: Rows, prior: float) -> Targets:
        counts = rows.sum(lambda block: np.bincount(block.groups, minlength=2))[self._order]
        if not counts.all():
            raise Refusal("one_class", "These rows are all labelled, or all unlabelled. Both kinds are needed.")
        unlabelled, labelled = rows.count / counts
        table = np.array([[unlabelled, 0], [-prior * labelled, prior * labelled]])
        return Targets(table[self._order, self._order], group_weights=np.array([unlabelled, 0])[self._order])

    def _estimated_prior(self, rows: Rows, seed: int) -> float:
        # Each side is sampled at its own rate, which leaves the share of positives among the unlabelled as it is.
        rates = (_SAMPLE_ROWS / self.counts)[self._order]
        sample = rows.gather(lambda block: lottery(block.positions, seed) < rates[block.groups])
        labelled = (sample.groups == self.positive).astype(np.int64)
        with single_threaded_blas():
            models = CrossFit(Block(sample.x, labelled, sample.positions), 2, seed)
            hidden = hidden_positive_share(models.probabilities(Channel.of(np.eye(2))), labelled)
        seen = self.counts[1] / self.counts.sum() if self.design == "single_sample" else 0
        return float(seen + (1 - seen) * hidden)


class PositiveUnlabeled(Descriptor):
    """Some rows are marked as positive, and the rest may be of either class."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "kind": "positive_unlabeled",
                    "column": "reported_fraud",
                    "positive": "yes",
                    "prior": 0.3,
                    "design": "single_sample",
                    "classes": ["no", "yes"],
                }
            ]
        }
    )

    kind: Literal["positive_unlabeled"]
    column: str
    """The column that marks the known positives."""
    positive: ClassValue
    """The value that marks one. Any other value, or an empty cell, is unlabelled."""
    design: Design
    """`single_sample`: the rows are one sample, in which some positives were marked. `case_control`: the positives
    were collected apart, and the unlabelled rows are a sample of the whole population."""
    prior: Annotated[float, Field(ge=1e-9, le=1 - 1e-9)] | None = None
    """The share of positives in the population, marked or not. If it is left out, it is estimated."""
    classes: Annotated[list[ClassValue], Field(min_length=2, max_length=2)] | None = None
    """The two classes, `positive` among them. By default that is the second, and the first is the column's other
    value, or else the opposite of `positive`."""

    def bind(self, table: Table, limits: Limits) -> PositiveSignal:
        tally = table.tally(Reading(self.column, "label", pointer("supervision", "column")))
        values = in_order(value for value in tally.values[0] if value is not None)
        if not values:
            detail = f"The column {quote(self.column)} is empty. Mark the known positives in it."
            raise Refusal("one_class", detail, pointer("supervision", "column"))
        mark = values.pop(ClassIndex(values).require(self.positive, pointer("supervision", "positive")))
        labelled = np.array([value is not None and class_key(value) == class_key(mark) for value in tally.values[0]])
        counts = np.array([tally.counts[~labelled].sum(), tally.counts[labelled].sum()])
        self._check_counts(int(counts[0]), int(counts[1]))

        classes = self.classes or [values[0] if len(values) == 1 else _opposite(mark), mark]
        check_classes(classes, limits, pointer("supervision", "classes"))
        positive = ClassIndex(classes).require(mark, pointer("supervision", "classes"))
        warnings = tally.warnings
        if (~labelled).sum() > 1:  # more than one way to say "unlabelled" suggests that some mean something else
            detail = f"Rows with {listing(values)} in {quote(self.column)} are taken as unlabelled, not as negative."
            warnings += (Notice(code="taken_as_unlabelled", detail=detail),)
        return PositiveSignal(
            classes=classes,
            tally=tally,
            entry_groups=np.where(labelled, positive, 1 - positive),
            warnings=warnings,
            design=self.design,
            prior=self.prior,
            positive=positive,
            counts=counts,
        )

    def _check_counts(self, unlabelled: int, labelled: int) -> None:
        place = pointer("supervision", "prior")
        if not unlabelled:
            detail = "Every row is marked as positive. Add unlabelled rows from the population."
            raise Refusal("one_class", detail, pointer("supervision", "column"))
        if self.prior is None and min(labelled, unlabelled) < _FEWEST_ROWS:
            detail = f"Estimating the prior needs {_FEWEST_ROWS} labelled rows and as many unlabelled. Give 'prior'."
            raise Refusal("prior_required", detail, place)
        share = labelled / (labelled + unlabelled)
        if self.design == "single_sample" and self.prior is not None and self.prior < share - 1e-9:
            raise Refusal(
                "prior_too_low",
                f"{share:.2%} of the rows are marked as positive, which is more than the prior of {self.prior:.2%}. "
                "Raise it, or use the design 'case_control' if the positives were collected apart.",
                place,
            )


def _opposite(mark: ClassValue) -> ClassValue:
    if isinstance(mark, bool):
        return not mark
    if isinstance(mark, str):
        return {"yes": "no", "positive": "negative"}.get(fold(mark), f"not {mark}")
    return 0 if mark else 1
