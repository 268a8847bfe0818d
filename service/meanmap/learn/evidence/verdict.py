"""Everything that can be said of a fitted model without clean labels, and a short verdict on it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

from pydantic import BaseModel, Field

from meanmap.core.problems import Notice
from meanmap.learn.evidence import findings
from meanmap.learn.evidence.bag_fit import BagFit, bag_fit
from meanmap.learn.evidence.bound import Bound, generalisation_bound
from meanmap.learn.evidence.case import Case
from meanmap.learn.evidence.comparison import Comparison, compare, own_losses
from meanmap.learn.evidence.findings import Finding
from meanmap.learn.evidence.homogeneity import of_bags
from meanmap.learn.evidence.intervals import Intervals, theta_intervals
from meanmap.learn.evidence.withholding import Failed, Withheld, or_withheld
from meanmap.learn.supervision.proportions import BagSignal
from meanmap.learn.task import Fit

Level: TypeAlias = Literal["sound", "unchecked", "caution", "unreliable"]

_UNCHECKED = ("not_held_out", "check_failed")
_OPENINGS = {
    "unreliable": "Do not rely on this model.",
    "caution": "Use this model with care.",
    "unchecked": "This model could not be fully checked.",
    "sound": "No check found a fault.",
}


class Verdict(BaseModel):
    level: Level = Field(
        description="`sound` means that it beat a constant rate on held-out supervision, and that no check found a "
        "fault. It is no measure of accuracy: an evaluation gives that."
    )
    summary: str
    findings: list[Finding] = Field(description="The worst first.")
    effective_labels: int | None = Field(description="Roughly how many clean labels would give as good a model.")
    bound: Bound | None


@dataclass(frozen=True)
class Assessment:
    verdict: Verdict
    intervals: Intervals | Withheld
    bag_fit: BagFit | None


def assess(case: Case, fit: Fit, warnings: Iterable[Notice]) -> Assessment:
    """It never raises. `warnings` are all that the job has gathered."""
    signal, features = case.signal, len(fit.predictor.layers[0]) - 1
    intervals = or_withheld(lambda: theta_intervals(case, fit))
    bound = or_withheld(lambda: generalisation_bound(case, fit))
    trial = or_withheld(lambda: compare(case, fit)) if signal.weak or fit.held_out is None else None
    homogeneity, shares = None, None
    if isinstance(signal, BagSignal):
        homogeneity = or_withheld(lambda: of_bags(case.bag_sample))
        shares = or_withheld(lambda: bag_fit(case, fit.predictor))

    found = [*_from_trials(case, fit, trial), *findings.from_warnings(warnings), *findings.of_estimated_noise(case)]
    if isinstance(signal, BagSignal):
        found += findings.of_bags(signal, features, None if isinstance(homogeneity, Withheld) else homogeneity)
    worth = case.rows.count if not signal.weak else None
    if signal.weak and isinstance(intervals, Intervals) and (worth := intervals.effective_labels) is not None:
        found += findings.of_worth(worth, features)
    if any(isinstance(each, Failed) for each in (intervals, bound, trial, homogeneity, shares)):
        detail = "Some checks could not be computed; the worker's log says where. The fit itself is not affected."
        found.append(Finding(code="check_failed", level="note", detail=detail))

    found.sort(key=lambda each: get_args(findings.Level).index(each.level))
    level = _level(found)
    verdict = Verdict(
        level=level,
        summary=_summary(level, found, worth if signal.weak else None),
        findings=found,
        effective_labels=worth,
        bound=bound if isinstance(bound, Bound) and all(each.code != "bags_differ" for each in found) else None,
    )
    return Assessment(verdict, intervals, None if isinstance(shares, Withheld) else shares)


def _from_trials(case: Case, fit: Fit, trial: Comparison | Withheld | None) -> Iterator[Finding]:
    # The search for l2 trains on more of the supervision than the trial does, so its figure comes first.
    held_out = fit.held_out or (trial.held_out if isinstance(trial, Comparison) else None)
    if held_out is None:
        yield Finding(code="not_held_out", level="note", detail=str(trial))
        return
    finding = findings.against_constant(case, held_out)
    units = len(case.signal.keys) if isinstance(case.signal, BagSignal) else case.rows.count
    if finding.level != "good" and held_out.units < units / 2 and len(fit.predictor.layers) == 1:
        own = or_withheld(lambda: own_losses(case, fit))
        finding = (None if isinstance(own, Withheld) else findings.beyond_chance(case, *own)) or finding
    yield finding
    if isinstance(trial, Comparison) and trial.over_uncorrected is not None:
        yield findings.against_uncorrected(case, trial.over_uncorrected)


def _level(found: Sequence[Finding]) -> Level:
    if (worst := found[0].level) == "unreliable" or worst == "caution":
        return worst
    return "unchecked" if any(each.code in _UNCHECKED for each in found) else "sound"


def _summary(level: Level, found: Sequence[Finding], worth: int | None) -> str:
    """The first sentence of the finding that set the level, and of the one that says whether correcting helped."""
    told = [next(each for each in found if level != "unchecked" or each.code in _UNCHECKED)]
    if level != "unreliable":
        told += [each for each in found if each.code.endswith("_uncorrected") and each not in told]
    sentences = [_OPENINGS[level], *(each.detail.partition(". ")[0].removesuffix(".") + "." for each in told)]
    if worth is not None and level != "unreliable":
        sentences.append(f"Its supervision is worth roughly {worth:,} clean labels.")
    return " ".join(sentences)
