"""What the diagnostics of a fit mean, in plain words. Codes are stable; the sentences are not."""

from collections.abc import Iterable, Iterator

from scipy.special import entr

from meanmap.core.findings import FEW_LABELS, Finding, FindingLevel
from meanmap.core.folds import Unit
from meanmap.core.matrix import Floats
from meanmap.core.problems import Notice
from meanmap.diagnostics.comparison import Gain
from meanmap.optim.validation import HeldOut
from meanmap.supervision.base import UnitSupervision

_LEAST_NATS, _CLEAR_NATS = 3.0, 10.0  # of held-out log-likelihood; luck gives the first about once in 100 fits
_TELLING_CHANCE = 100.0  # nats; an allowance above this is for wide rows, where the penalty makes it far too large
_LEAST_EXPLAINED = 0.01  # McFadden's R², at an AUC of about 0.57
_NEARLY_ERASED = 0.05  # the worth of a label; two classes flipped at a rate of 0.39 are worth that
_CLEARLY = 2.0  # standard errors

_WARNINGS: dict[str, FindingLevel] = {
    "abstention_as_class": "note",
    "classes_differ_by_source": "caution",
    "classes_not_separable": "unreliable",
    "doubtful_classes": "note",
    "ill_conditioned_matrix": "caution",
    "label_leak": "caution",
    "noise_estimate_reduced": "caution",
    "not_converged": "caution",
    "prior_estimated": "caution",
    "rare_class": "caution",
    "repeated_rows": "note",
    "sampling_weights": "caution",
    "unattainable_mu": "caution",
    "wild_values": "note",
    "wild_values_kept": "caution",
}


def from_warnings(warnings: Iterable[Notice]) -> Iterator[Finding]:
    """Those that bear on trust, the first of each code."""
    for warning in {each.code: each for each in reversed([*warnings]) if each.code in _WARNINGS}.values():
        yield Finding(code=warning.code, level=_WARNINGS[warning.code], detail=warning.detail)


def against_constant(supervision: UnitSupervision, held_out: HeldOut) -> Finding:
    nats, margin = supervision.gain(held_out)
    what = f"{held_out.units:,.0f} held-out {supervision.noun}"
    if _LEAST_NATS <= nats < _CLEAR_NATS:
        detail = (
            f"The model predicts {what} only a little better than a constant rate does, and some of that may be luck. "
            f"{margin} It needs more supervision, or more informative features."
        )
        return Finding(code="faint_gain", level="caution", detail=detail)
    if nats >= _LEAST_NATS:
        detail = f"The model predicts {what} better than a constant rate does. {margin}"
        return Finding(code="gain_over_constant", level="good", detail=detail)
    detail = (
        f"The model predicts {what} hardly better than a constant rate does, if at all, so it may have learnt nothing. "
        "It needs more supervision, or more informative features."
    )
    return Finding(code="no_gain_over_constant", level="unreliable", detail=detail)


def beyond_chance(supervision: UnitSupervision, own: HeldOut, chance: float) -> Finding | None:
    """From `comparison.training_losses`, once fits to a sample showed no gain. None lets their finding stand."""
    nats, margin = supervision.gain(own)
    if nats < _LEAST_NATS + min(chance, _TELLING_CHANCE):
        return None
    fits = f"The model fits {own.units:,.0f} of its own {supervision.noun} better than a constant rate does"
    if nats >= _CLEAR_NATS + chance:
        detail = f"{fits}, which is more than overfitting explains. {margin} Fits to a sample showed no such gain."
        return Finding(code="gain_over_constant", level="good", detail=detail)
    detail = f"{fits}, but that may be overfitting. {margin} Evaluate it on held-out data."
    return Finding(code="no_gain_over_constant", level="caution", detail=detail)


def of_flatness(probabilities: Floats, weights: Floats) -> Finding | None:
    """Enough rows make any gain certain. This is for one that is too small to be of use, by the model's own account."""
    left = entr(probabilities).sum(axis=1) @ weights / weights.sum()
    if (explained := 1 - left / entr(weights @ probabilities / weights.sum()).sum()) >= _LEAST_EXPLAINED:
        return None
    detail = (
        "The model beats a constant rate, but it gives every row nearly the same probabilities. "
        f"They remove {explained:.1%} of the uncertainty about a row's class. It needs more informative features."
    )
    return Finding(code="faint_gain", level="caution", detail=detail)


def of_impossible_share(share: float) -> Finding:
    detail = (
        "The labels are more predictable than their noise allows, so the noise is overstated or the prior too low, and "
        f"the probabilities are too extreme. Undoing the noise would put {share:.0%} of some rows in one class. "
        "Check some rows picked at random, and correct any rates that you stated."
    )
    return Finding(code="noise_overstated", level="caution", detail=detail)


def of_premise(premise: str) -> Finding:
    return Finding(code="taken_on_trust", level="note", detail=f"{premise} Only true labels could test that.")


def against_baseline(supervision: UnitSupervision, gain: Gain) -> Finding:
    naive, margin = gain.baseline.description, _CLEARLY * gain.standard_error
    if supervision.unit is Unit.GROUP:
        figure = f"The log-likelihood of held-out totals changes by {gain.total:+,.1f} ± {margin:,.1f}."
    else:
        premise = f", if {gain.baseline.premise}" if gain.baseline.premise else ""
        figure = f"Held-out accuracy changes by {100 * gain.total:+.1f} ± {100 * margin:.1f} points{premise}."
    if gain.total > margin:
        return Finding(
            code="gain_over_uncorrected", level="good", detail=f"The model does better than {naive}. {figure}"
        )
    if gain.share < 1 / 2:  # a correction trades bias for variance, so it does worse on a sample than on all the rows
        detail = (
            f"A trial on {gain.share:.1%} of the rows showed no gain over {naive}, though all of them might. {figure}"
        )
        return Finding(code="no_gain_over_uncorrected", level="note", detail=detail)
    if gain.total < -margin:
        return Finding(
            code="worse_than_uncorrected", level="caution", detail=f"The model does worse than {naive}. {figure}"
        )
    detail = f"The model does about as well as {naive}. {figure}"
    return Finding(code="no_gain_over_uncorrected", level="note", detail=detail)


def of_worth(effective_labels: int, features: int, noisy_labels: float = 0) -> Iterator[Finding]:
    """Under noise that erases nearly all of each label, a lucky held-out gain also picks too light a penalty."""
    per_feature = FEW_LABELS if effective_labels < _NEARLY_ERASED * noisy_labels else 1
    if effective_labels < max(FEW_LABELS, per_feature * features):
        detail = (
            f"The supervision is worth only about {effective_labels:,} clean labels, for {features:,} features. "
            "Use more of it, or fewer features."
        )
        yield Finding(code="few_effective_labels", level="caution", detail=detail)
