"""Some rows are known to be positive, and nothing is known of the rest. π is the share of positives.

single_sample: all rows are one sample, and a share c = mean(labelled)/π of its positives is labelled. That is label
    noise with p₊ = 1 − c and p₋ = 0 (Elkan and Noto 2008).
case_control: the unlabelled rows alone are a sample of the population, so μ = 2π·mean_labelled(x) − mean_unlabelled(x),
    and only they enter the label-free term of a loss (du Plessis, Niu and Sugiyama 2015).

Both assume that the labelled rows are a random draw of positives.
"""

from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np
from pydantic import JsonValue

from meanmap.core.cpus import single_threaded_blas
from meanmap.core.matrix import Floats
from meanmap.core.problems import Notice, Refusal
from meanmap.core.rows import Rows
from meanmap.optim.estimate import Estimate, Targets
from meanmap.supervision.base import Baseline
from meanmap.supervision.context import Context
from meanmap.supervision.cross_fit import ClassifierCrossFit, CrossFit, LinearCrossFit
from meanmap.supervision.design import INDEPENDENT_ROWS, Design
from meanmap.supervision.labels.channel import Channel
from meanmap.supervision.labels.noise.discovery import corrected_with
from meanmap.supervision.labels.noise.two_classes import hidden_positive_share
from meanmap.supervision.labels.scoring import LabelScorer
from meanmap.supervision.labels.supervision import LabelSupervision, unbiased_estimate
from meanmap.supervision.reference import KnownPositives, Reference, ScoredRows, agreement
from meanmap.supervision.scoring import LEAST_PROBABILITY, Forecast, Scorer

Sampling: TypeAlias = Literal["single_sample", "case_control"]

_PRIOR = "prior"  # in `Estimate.extras`
_SAMPLE_ROWS = 8000  # of the labelled and of the unlabelled, to estimate the prior
_RANDOM_POSITIVES = f"{INDEPENDENT_ROWS}, and the marked rows are assumed to be a random sample of the positives"


@dataclass(frozen=True, kw_only=True)
class PositiveSupervision(LabelSupervision):
    """The labelled rows are the positive class's group, and the unlabelled the other's."""

    sampling: Sampling
    prior: float | None
    positive: int  # the index of that class
    counts: Floats  # (2,), of the unlabelled rows and the labelled

    @property
    def _order(self) -> slice:
        """Takes (negative, positive) to the order of the classes, and back."""
        return slice(None, None, 1 if self.positive else -1)

    def channel(self, estimate: Estimate) -> Channel:
        return self._channel(float(estimate.extras[_PRIOR][0]))

    def estimate(self, rows: Rows, context: Context) -> Estimate:
        if self.prior is not None:
            return self._given(rows, self.prior)
        prior = self._estimated_prior(rows, context)
        detail = (
            f"The share of positives was estimated, as {prior:.1%}. Such estimates run high where the classes overlap, "
            "and the probabilities scale with it. Give 'prior' if you know it."
        )
        return replace(self._given(rows, prior), warnings=(Notice(code="prior_estimated", detail=detail),))

    def reestimate(self, rows: Rows, context: Context, whole: Estimate) -> Estimate:
        return self._given(rows, float(whole.extras[_PRIOR][0]))

    def design(self, estimate: Estimate) -> Design:
        assumption = (
            f"{_RANDOM_POSITIVES}. The prior was estimated, and its error is not included: the true error is larger."
            if self.prior is None
            else f"{_RANDOM_POSITIVES}. The stated prior is taken as exact."
        )
        if self.sampling == "case_control":
            return Design(assumption, stratified=True)
        change, prior = np.zeros((2, 2)), float(estimate.extras[_PRIOR][0])
        change[self.positive] = -1 / prior, 1 / prior
        return Design(assumption, stratified=True, coverage_change=change)

    def baseline(self, estimate: Estimate) -> Baseline | None:
        if (as_given := super().baseline(estimate)) is None:
            return None
        premise = "the prior is as this model assumes"
        return Baseline(as_given.targets, "taking unlabelled rows as negative", premise)

    def reference(self, scored: ScoredRows) -> Reference:
        if self.prior is not None:
            return super().reference(scored)
        marked, known = scored.sample[scored.sample.groups == 1], None
        if self.positive == 1 and len(marked):
            assumption = "The marked rows are assumed to be a random sample of the positives."
            known = KnownPositives(agreement(marked), marked.weight, assumption)
        detail = "Every metric except the marked class's recall depends on its share. Give `prior`."
        warning = Notice(code="prior_unknown", detail=detail)
        return Reference(agreement=agreement(scored.sample), known_positives=known, warnings=(warning,))

    def scorer(self, scored: ScoredRows) -> Scorer:
        if self.prior is not None:
            return super().scorer(scored)

        def at_the_models_prior(forecast: Forecast) -> Channel:
            population = forecast.sample
            if self.sampling == "case_control" and (unlabelled := population.groups != self.positive).any():
                population = population[unlabelled]
            prior = np.average(forecast.link(population.x.dense)[:, self.positive], weights=population.weights)
            return self._channel(max(float(prior), LEAST_PROBABILITY))

        assumption = (
            "The log-loss measures how well the marks are predicted. With no `prior`, each model's own share of "
            "positives stands in for it, so neither this nor `totals` tests that share."
        )
        return LabelScorer(at_the_models_prior, self.counts[self._order] / self.counts.sum(), assumption)

    def _channel(self, prior: float) -> Channel:
        unlabelled, labelled = self.counts
        if self.sampling == "single_sample":
            found, oversampling = min(labelled / (prior * (labelled + unlabelled)), 1.0), None
        else:  # the two samples together are a single sample of a population with more positives
            found = labelled / (labelled + prior * unlabelled)
            oversampling = np.array([1, 1 / (1 - found)])[self._order]
        return Channel.of(np.array([[1, 0], [1 - found, found]])[self._order, self._order], oversampling)

    def _given(self, rows: Rows, prior: float) -> Estimate:
        diagnostics: dict[str, JsonValue] = {"labelled_rows": round(self.counts[1]), "prior": prior}
        if self.sampling == "single_sample":
            channel = self._channel(prior)
            estimate = unbiased_estimate(rows, Targets(channel.targets), channel.transition)
        else:
            estimate = unbiased_estimate(rows, self._case_control_targets(rows, prior), None)
        return replace(estimate, extras={_PRIOR: np.array([prior])}, diagnostics=estimate.diagnostics | diagnostics)

    def _case_control_targets(self, rows: Rows, prior: float) -> Targets:
        counts = rows.sum(lambda batch: batch.group_weights(2))[self._order]
        if not counts.all():
            raise Refusal("one_class", "These rows are all labelled, or all unlabelled. Both kinds are needed.")
        unlabelled, labelled = rows.weight / counts
        table = np.array([[unlabelled, 0], [-prior * labelled, prior * labelled]])
        return Targets(table[self._order, self._order], group_weights=np.array([unlabelled, 0])[self._order])

    def _estimated_prior(self, rows: Rows, context: Context) -> float:
        # Each side is sampled at its own rate, which leaves the share of positives among the unlabelled as it is.
        rates, seed = (_SAMPLE_ROWS / self.counts)[self._order], context.seed
        sample = rows.collect(lambda batch: batch.thinned(rates[batch.groups], seed))
        sample = replace(sample, groups=(sample.groups == self.positive).astype(np.int64))
        models: CrossFit = (
            LinearCrossFit(sample, 2, seed)
            if context.classifier is None
            else ClassifierCrossFit(context.classifier, sample, seed, context.progress, calls=1)
        )
        with single_threaded_blas():
            hidden = hidden_positive_share(corrected_with(np.eye(2), models))
        seen = self.counts[1] / self.counts.sum() if self.sampling == "single_sample" else 0
        return float(seen + (1 - seen) * hidden)
