"""What the diagnostics of a fit mean, in plain words. Codes are stable; the sentences are not."""

from collections.abc import Iterable, Iterator
from typing import Literal, TypeAlias

from pydantic import BaseModel, Field

from meanmap.core.problems import Notice
from meanmap.learn.evidence.case import Case
from meanmap.learn.evidence.comparison import Gain
from meanmap.learn.evidence.homogeneity import Homogeneity
from meanmap.learn.supervision.positive_unlabeled import PositiveSignal
from meanmap.learn.supervision.proportions import BagSignal
from meanmap.learn.supervision.unknown_noise import EstimatedNoise
from meanmap.learn.task import HeldOut

Level: TypeAlias = Literal["unreliable", "caution", "good", "note"]

_FEW_BAGS, _FEW_LABELS = 10, 30
_HOPELESS = 10  # labels' worth
_LEAST_NATS = 3.0
_TELLING_CHANCE = 100.0  # nats; an allowance above this is for wide rows, where the penalty makes it far too large
_CLEARLY = 2.0  # standard errors

_WARNINGS: dict[str, Level] = {
    "classes_not_separable": "unreliable",
    "ill_conditioned_matrix": "caution",
    "label_leak": "caution",
    "noise_estimate_reduced": "caution",
    "not_converged": "caution",
    "prior_estimated": "caution",
    "rare_class": "caution",
    "unattainable_mu": "caution",
}


class Finding(BaseModel, frozen=True):
    code: str = Field(description="Stable, for programs to match on.")
    level: Level
    detail: str


def from_warnings(warnings: Iterable[Notice]) -> Iterator[Finding]:
    """Those that bear on trust, once a code."""
    for warning in {each.code: each for each in warnings if each.code in _WARNINGS}.values():
        yield Finding(code=warning.code, level=_WARNINGS[warning.code], detail=warning.detail)


def of_bags(signal: BagSignal, features: int, homogeneity: Homogeneity | None) -> Iterator[Finding]:
    bags, dispersion = len(signal.keys), signal.totals.dispersion
    if bags < max(_FEW_BAGS, features):
        detail = (
            f"There are only {bags:,} bags for {features:,} features, so many different models fit their totals. "
            "Use more bags, smaller ones, or fewer features."
        )
        yield Finding(code="few_bags", level="caution", detail=detail)
    # Bags dealt at random tell about as much as one label each, and the dispersion is a multiple of that.
    if (worth := dispersion * (bags - 1)) < (
        max(_FEW_LABELS, 3 * min(features, 100)) if dispersion < 2 else _FEW_LABELS
    ):
        detail = (
            "The bags' shares are too alike to say much about how the classes differ. "
            "Use more bags, or bags whose shares vary more."
        )
        yield Finding(code="similar_bags", level="caution" if worth >= _HOPELESS else "unreliable", detail=detail)
    if homogeneity is not None and homogeneity.refuted:
        detail = (
            "The bags differ by more than their shares, so the model may have learnt what sets bags apart and not "
            f"what sets rows apart. Their features vary {homogeneity.score:,.1f} times as much as chance allows. "
            "A good fit to the totals does not show that single predictions are right: check some against true labels."
        )
        yield Finding(code="bags_differ", level="caution", detail=detail)
    elif signal.shares.max(axis=1).min() < 1:
        detail = (
            "Only totals were checked. They cannot reveal a difference between bags that rises and falls with their "
            "shares, which the model would take for a difference between the classes."
        )
        yield Finding(code="totals_only", level="note", detail=detail)


def of_estimated_noise(case: Case) -> Iterator[Finding]:
    if not isinstance(case.signal, EstimatedNoise):
        return
    rate = case.estimate.diagnostics.get("noise_rate", 0)
    if (counts := case.estimate.extras.get("audit_counts")) is not None:
        detail = f"By an audit of {counts.sum():,.0f} rows, about {rate:.0%} of the labels are wrong."
        yield Finding(code="noise_audited", level="note", detail=detail)
    else:
        found = f"that about {rate:.0%} of the labels are wrong" if rate else "no noise"
        detail = (
            f"The features alone suggest {found}, which is a guess: classes that overlap look much like wrong labels. "
            "Check 100 or so rows picked at random, and name them in `audit_column`."
        )
        yield Finding(code="noise_estimated", level="caution", detail=detail)


def against_constant(case: Case, held_out: HeldOut) -> Finding:
    nats, margin = _gain(case, held_out)
    what = f"{held_out.units:,} held-out {_units(case)}"
    if nats >= _LEAST_NATS:
        detail = f"It predicts {what} better than a constant rate does. {margin}"
        return Finding(code="gain_over_constant", level="good", detail=detail)
    detail = (
        f"It predicts {what} hardly better than a constant rate does, if at all, so it may have learnt nothing. "
        "It needs more supervision, or more telling features."
    )
    return Finding(code="no_gain_over_constant", level="unreliable", detail=detail)


def beyond_chance(case: Case, own: HeldOut, chance: float) -> Finding | None:
    """From `comparison.own_losses`, once fits to a sample have shown no gain. None leaves their finding standing."""
    nats, margin = _gain(case, own)
    if nats < _LEAST_NATS + min(chance, _TELLING_CHANCE):
        return None
    fits = f"It fits {own.units:,} of its own {_units(case)} better than a constant rate does"
    if nats >= _LEAST_NATS + chance:
        detail = f"{fits}, which is more than overfitting explains. {margin} Fits to a sample showed no such gain."
        return Finding(code="gain_over_constant", level="good", detail=detail)
    detail = f"{fits}, but that may be overfitting. {margin} Evaluate it on held-out data."
    return Finding(code="no_gain_over_constant", level="caution", detail=detail)


def _gain(case: Case, held_out: HeldOut) -> tuple[float, str]:
    """In nats, and as a sentence."""
    saved = held_out.constant - held_out.model
    if isinstance(case.signal, BagSignal):
        return saved, f"Their log-likelihood is higher by {saved:,.1f}."
    # The Brier score is a sum of squares, and this is its Gaussian log-likelihood ratio.
    share = saved / held_out.constant if held_out.constant else 0.0
    return share * held_out.units * (
        len(case.signal.classes) - 1
    ) / 2, f"Its squared error on them is {share:.1%} lower."


def _units(case: Case) -> str:
    return "bag totals" if isinstance(case.signal, BagSignal) else "labels"


def against_uncorrected(case: Case, gain: Gain) -> Finding:
    signal, margin = case.signal, _CLEARLY * gain.standard_error
    if isinstance(signal, BagSignal):
        naive = "giving each row its bag's share as a label"
        figure = f"The log-likelihood of held-out totals changes by {gain.total:+,.1f} ± {margin:,.1f}."
    else:
        marked = isinstance(signal, PositiveSignal)
        naive = "taking unlabelled rows as negative" if marked else "taking the labels as they are"
        figure = (
            f"Held-out accuracy changes by {100 * gain.total:+.1f} ± {100 * margin:.1f} points, "
            f"if the {'prior' if marked else 'noise'} is as this model takes it to be."
        )
    if gain.total > margin:
        return Finding(code="gain_over_uncorrected", level="good", detail=f"It does better than {naive}. {figure}")
    if gain.share < 1 / 2:  # a correction trades bias for variance, so it does worse on a sample than on all the rows
        detail = f"A trial on {gain.share:.1%} of the rows showed no gain over {naive}. {figure} All may show more."
        return Finding(code="no_gain_over_uncorrected", level="note", detail=detail)
    if gain.total < -margin:
        return Finding(code="worse_than_uncorrected", level="caution", detail=f"It does worse than {naive}. {figure}")
    detail = f"It does about as well as {naive}. {figure}"
    return Finding(code="no_gain_over_uncorrected", level="note", detail=detail)


def of_worth(effective_labels: int, features: int) -> Iterator[Finding]:
    if effective_labels < max(_FEW_LABELS, features):
        detail = (
            f"The supervision is worth only about {effective_labels:,} clean labels, for {features:,} features. "
            "Use more of it, or fewer features."
        )
        yield Finding(code="few_effective_labels", level="caution", detail=detail)
