"""Values that are too near the others, or too many, to be wild, but that still spoil what a column teaches.

They are a code for "missing" at an end of the column, such as an age of −99, or a cluster far from a compact middle,
such as amounts in cents among dollars. With u a unit's gradient for an intercept, a slope and an indicator of them,

    (Σu)ᵀ(Σuuᵀ)⁻¹(Σu) / 2

is about what taking them as missing would gain, in nats.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from meanmap.core.findings import Finding
from meanmap.core.label_values import as_missing
from meanmap.core.matrix import Floats, Mask
from meanmap.core.names import quote
from meanmap.diagnostics.residuals import Residuals
from meanmap.features.wild import may_be_wild
from meanmap.supervision.study import Study
from meanmap.tables.profile import Moments
from meanmap.training import Fitted

_CODE = re.compile(r"-[1-9]|-?(9+[0-9]?|([1-8])\2+)(\.9+)?")  # −1, 9, 998, −666 and 999.9
_CODE_GAP = 0.2  # as a share of the range of the other values
_JUMP, _COMPACT = 2.0, 6.0  # a cluster's distance over the middle's reach, and that reach in interquartile ranges
_FEWEST_VALUES = 10  # in a middle that has a scale
_CLEAR_NATS = 10.0  # which chance gives less than once in 5,000 times
_IF_REAL = "If not, give the column the type 'number' in `features.types`."


@dataclass(frozen=True)
class NumberColumn:
    name: str
    moments: Moments
    feature: int
    centre: float
    scale: float

    @property
    def codes(self) -> list[float]:
        """Its ends that are spelt as codes are."""
        ends = (self.moments.low, self.moments.high)
        return [int(end) if end.is_integer() else end for end in ends if _CODE.fullmatch(f"{end:.15g}")]

    @property
    def is_lopsided(self) -> bool:
        below, above = self.centre - self.moments.low, self.moments.high - self.centre
        return max(below, above) > _JUMP * min(below, above)


def outlying_findings(columns: Sequence[NumberColumn], study: Study, fit: Fitted) -> Iterator[Finding]:
    columns = [column for column in columns if column.codes or column.is_lopsided or may_be_wild(column.moments)]
    if not columns or (residuals := Residuals.of(study, fit)) is None:
        return
    least = max(_CLEAR_NATS, residuals.worth_mending)
    for column in columns:
        values = residuals.sample.x.dense[:, column.feature].astype(np.float64)
        spoiling = (each for chosen, each in _suspects(column, values) if _gain(values, chosen, residuals) > least)
        if finding := next(spoiling, None):
            yield finding


def _suspects(column: NumberColumn, values: Floats) -> Iterator[tuple[Mask, Finding]]:
    """Some rows, and what to say if they prove to spoil the fit."""
    for code in column.codes:
        if _stands_apart(values, coded := np.isclose(values, (code - column.centre) / column.scale, atol=1e-6)):
            detail = (
                f"The value {code} in column {quote(column.name)} looks like a code for a missing value, and it spoils "
                f"what the model learns from that column. If it is one, list it {as_missing(column.name, [code])}. "
            )
            yield coded, Finding(code="code_for_missing", level="caution", detail=detail + _IF_REAL)
    if (far := _far_cluster(values)).any():
        example = column.centre + column.scale * values[far][0]
        detail = (
            f"Some values in column {quote(column.name)}, such as {example:.6g}, lie far from the others and spoil "
            "what the model learns from that column. If they are mistakes or in other units, correct them. "
        )
        yield far, Finding(code="outlying_values", level="caution", detail=detail + _IF_REAL)


def _stands_apart(values: Floats, coded: Mask) -> bool:
    others = np.unique(values[~coded])
    if not coded.any() or len(others) < 2:
        return False
    return bool(np.abs(others - values[coded][0]).min() > max(_CODE_GAP * np.ptp(others), 1.5 * np.diff(others).min()))


def _far_cluster(values: Floats) -> Mask:
    """The rows beyond the first jump from a middle that has most of them. A heavy tail has no compact middle."""
    distances = np.abs(values - np.median(values))
    outward = np.sort(distances)[len(values) // 2 :]
    for reach in outward[:-1][outward[1:] > _JUMP * outward[:-1]]:
        if len(np.unique(middle := values[distances <= reach])) >= _FEWEST_VALUES:
            is_compact = reach <= _COMPACT * np.ptp(np.quantile(middle, [0.25, 0.75]))
            return np.asarray((distances > reach) & is_compact)
    return np.zeros(len(values), bool)


def _gain(values: Floats, chosen: Mask, residuals: Residuals) -> float:
    """For the class that would gain most."""
    rest = np.where(chosen, 0, values - values[~chosen].mean()) / values[~chosen].std()
    added, gains = np.column_stack([np.ones(len(values)), rest, chosen]), []
    for gradient in residuals.gradients.T:
        by_row = added * gradient[:, None]
        total, by_unit = by_row.sum(axis=0), residuals.by_unit(by_row)
        gains.append(total @ np.linalg.pinv(by_unit.T @ by_unit, hermitian=True) @ total / 2)
    return float(max(gains))
