"""Everything that can be said of a fitted model without clean labels, and a short verdict on it."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
from pydantic import BaseModel, Field

from meanmap.core.findings import Finding, FindingLevel
from meanmap.core.folds import Observations, Unit, sample_rows
from meanmap.core.links import decide
from meanmap.core.matrix import Floats, Matrix
from meanmap.core.problems import Notice
from meanmap.core.withholding import Failed, Withheld, or_withheld
from meanmap.diagnostics import findings
from meanmap.diagnostics.bound import Bound, generalisation_bound
from meanmap.diagnostics.comparison import Comparison, compare, training_losses
from meanmap.diagnostics.curvature import suggest_curves
from meanmap.diagnostics.intervals import Intervals, theta_intervals
from meanmap.models.predictor import Predictor
from meanmap.optim.solvers.solution import Penalty
from meanmap.optim.validation import HeldOut
from meanmap.supervision.base import UnitSupervision
from meanmap.supervision.study import Study
from meanmap.training import Fitted

Level: TypeAlias = Literal["sound", "unchecked", "caution", "unreliable"]
Check: TypeAlias = Callable[[Study, Fitted], Iterable[Finding]]

_FIRST_SENTENCE = re.compile(r"""(?:(?<!\w)'[^']*'|"[^"]*"|.)*?(?:\.(?= )|$)""", re.DOTALL)  # a name may hold a stop
_PLAIN_GAIN, _FLATNESS_ROWS = 0.02, 2000  # with more nats than that per label, the probabilities are not flat
_UNCHECKED = ("not_held_out", "check_failed")
_OPENINGS = {
    "unreliable": "Do not rely on this model.",
    "caution": "Use this model with care.",
    "unchecked": "This model could not be fully checked.",
    "sound": "No check found a fault.",
}


class Verdict(BaseModel):
    level: Level = Field(
        description="`sound` means that it clearly beat a constant rate on held-out supervision, and that no check "
        "found a fault. It does not measure accuracy; an evaluation does."
    )
    summary: str
    findings: list[Finding] = Field(description="The worst first.")
    effective_labels: int | None = Field(description="Roughly how many clean labels would give as good a model.")
    bound: Bound | None


@dataclass(frozen=True)
class Assessment:
    verdict: Verdict
    intervals: Intervals | Withheld
    exhibits: dict[str, Any]  # as in `Evidence.exhibits`


def assess(study: Study, fit: Fitted, warnings: Iterable[Notice], checks: Iterable[Check] = ()) -> Assessment:
    """It never raises. `warnings` are all that the job has gathered, and `checks` any that need more than this."""
    weak, features = study.supervision.weak, study.rows.width - 1
    intervals = or_withheld(lambda: theta_intervals(study, fit))
    bound = or_withheld(lambda: generalisation_bound(study, fit))
    trial = or_withheld(lambda: compare(study, fit)) if weak or fit.held_out is None else None
    own = [or_withheld(partial(_found_by, check, study, fit)) for check in (*checks, _of_supervision, suggest_curves)]
    exhibits = or_withheld(lambda: study.evidence.exhibits(partial(class_shares, fit.predictor)))

    found = [*_from_trials(study, fit, trial), *findings.from_warnings(warnings)]
    found += [finding for each in own if not isinstance(each, Withheld) for finding in each]
    worth = None if weak else round(study.rows.weight / study.evidence.design_effect)
    if weak and isinstance(intervals, Intervals) and (worth := intervals.effective_labels) is not None:
        labelled = isinstance(study.supervision, UnitSupervision) and study.supervision.unit is Unit.ROW
        found += findings.of_worth(worth, features, study.rows.weight if labelled else 0)
    if any(isinstance(each, Failed) for each in (intervals, bound, trial, *own, exhibits)):
        detail = "Some checks could not be computed; the worker's log says where. The fit itself is not affected."
        found.append(Finding(code="check_failed", level="note", detail=detail))

    found.sort(key=lambda each: get_args(FindingLevel).index(each.level))
    level = _level(found)
    verdict = Verdict(
        level=level,
        summary=_summary(level, found, worth if weak else None),
        findings=found,
        effective_labels=worth,
        bound=None if isinstance(bound, Withheld) else bound,
    )
    return Assessment(verdict, intervals, {} if isinstance(exhibits, Withheld) else exhibits)


def _found_by(check: Check, study: Study, fit: Fitted) -> list[Finding]:
    return list(check(study, fit))


def _of_supervision(study: Study, fit: Fitted) -> Iterator[Finding]:
    yield from study.evidence.findings()
    if fit.repair_trial is not None:
        yield fit.repair_trial.finding
    if premise := study.evidence.premise():
        yield findings.of_premise(premise)


def class_shares(predictor: Predictor, x: Matrix) -> Floats:
    """The probabilities, (m, K); or for a loss that has none, 1 for each row's predicted class."""
    scores = predictor.scores(x)
    probabilities = predictor.probabilities(scores)
    return np.eye(max(2, scores.shape[1]))[decide(scores)] if probabilities is None else probabilities


def _from_trials(study: Study, fit: Fitted, trial: Comparison | Withheld | None) -> Iterator[Finding]:
    # The fit's own validation trains on more of the supervision than the trial does, so its figure comes first.
    supervision, held_out = (
        study.supervision,
        fit.held_out or (trial.held_out if isinstance(trial, Comparison) else None),
    )
    if held_out is None or not isinstance(supervision, UnitSupervision):
        told = or_withheld(lambda: study.evidence.against_constant(fit.objective, Penalty(fit.l2, fit.recipe.l1)))
        yield (
            told if isinstance(told, Finding) else Finding(code="not_held_out", level="note", detail=str(told or trial))
        )
        return
    finding = findings.against_constant(supervision, held_out)
    if finding.level != "good" and fit.predictor.coefficients is not None and not fit.is_repaired:
        own = or_withheld(lambda: _beyond_the_sample(study, supervision, fit, held_out))
        finding = (None if isinstance(own, Withheld) else findings.beyond_chance(supervision, *own)) or finding
    if finding.level == "good" and supervision.gain(held_out)[0] < _PLAIN_GAIN * held_out.units:
        flat = or_withheld(lambda: _of_flatness(study, fit.predictor))
        finding = flat if isinstance(flat, Finding) else finding
    yield finding
    if isinstance(trial, Comparison) and trial.impossible_share is not None:
        yield findings.of_impossible_share(trial.impossible_share)
    if isinstance(trial, Comparison) and trial.over_baseline is not None:
        yield findings.against_baseline(supervision, trial.over_baseline)


def _of_flatness(study: Study, predictor: Predictor) -> Finding | None:
    sample = sample_rows(study.rows, _FLATNESS_ROWS, study.context.seed)
    probabilities = predictor.probabilities(predictor.scores(sample.x))
    return None if probabilities is None else findings.of_flatness(probabilities, sample.row_weights)


def _beyond_the_sample(
    study: Study, supervision: UnitSupervision, fit: Fitted, held_out: HeldOut
) -> tuple[HeldOut, float]:
    units = Observations.of(study.rows).count if supervision.unit is Unit.ROW else len(supervision.group_weights)
    if held_out.units >= units / 2:
        raise Withheld("Most of the supervision was held out in turn, so the rest can show no more.")
    return training_losses(study, fit)


def _level(found: Sequence[Finding]) -> Level:
    if (worst := found[0].level) == "unreliable" or worst == "caution":
        return worst
    return "unchecked" if any(each.code in _UNCHECKED for each in found) else "sound"


def _summary(level: Level, found: Sequence[Finding], worth: int | None) -> str:
    """The first sentence of the finding that set the level, and of the one that says whether correcting helped."""
    told = [next(each for each in found if level != "unchecked" or each.code in _UNCHECKED)]
    if level != "unreliable":
        told += [each for each in found if each.code.endswith("_uncorrected") and each not in told]
    sentences = [_OPENINGS[level], *(_FIRST_SENTENCE.findall(each.detail)[0] for each in told)]
    if worth is not None and level != "unreliable" and told[0].code != "few_effective_labels":
        sentences.append(f"Its supervision is worth roughly {worth:,} clean labels.")
    return " ".join(sentences)
