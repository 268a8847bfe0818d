"""How rows and rates were drawn, which turns each row's influence φ_i on an estimate into the estimate's variance.

    Var = Σ φ_i² + Σ sign·correction²

| design | corrections |
|---|---|
| one sample | −(Σφ)²/m |
| case-control | the same within the labelled and within the unlabelled, whose numbers are fixed |
| positives in one sample | those, plus the spread between the two; with the prior given, their numbers also set T |
| T counted in an audit | plus the multinomial error of each row of T, carried through ∂estimate/∂T |
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np

from meanmap.core.matrix import Floats, Ints
from meanmap.learn.estimate import Estimate
from meanmap.learn.noise.channel import Channel
from meanmap.learn.supervision.base import Signal
from meanmap.learn.supervision.positive_unlabeled import PositiveSignal
from meanmap.learn.supervision.unknown_noise import EstimatedNoise

Along: TypeAlias = Callable[[Floats], Floats]  # from a change in T, (K, K), to the change in the estimate

_ROWS = "The rows are taken as independent draws"
_NOISE = f"{_ROWS}, and a label's chance of being wrong as depending on its true class alone"
_POSITIVES = f"{_ROWS}, and the marked rows as a random draw of the positives"


@dataclass(frozen=True)
class Design:
    assumption: str
    stratified: bool = False  # by the two groups
    coverage_change: Floats | None = None  # (K, K), of T when the share of rows in group 1 rises by one
    audit_counts: Floats | None = None  # (K, K), [true, observed]

    @classmethod
    def of(cls, signal: Signal, estimate: Estimate) -> Self:
        if isinstance(signal, PositiveSignal):
            return cls._of_positives(signal, float(estimate.extras["prior"][0]))
        if (counts := estimate.extras.get("audit_counts")) is not None:
            detail = f"The error of rates counted from {counts.sum():,.0f} audited rows, picked at random, is included."
            return cls(f"{_NOISE}. {detail}", audit_counts=counts)
        if isinstance(signal, EstimatedNoise):
            detail = "The noise was estimated from these rows, and its error is not included: the true error is larger."
            return cls(f"{_NOISE}. {detail}")
        return cls(f"{_NOISE}, at exactly the stated rates." if signal.weak else f"{_ROWS}, with correct labels.")

    @classmethod
    def _of_positives(cls, signal: PositiveSignal, prior: float) -> Self:
        assumption = (
            f"{_POSITIVES}. The prior was estimated, and its error is not included: the true error is larger."
            if signal.prior is None
            else f"{_POSITIVES}. The stated prior is taken as exact."
        )
        if signal.design == "case_control":
            return cls(assumption, stratified=True)
        change = np.zeros((2, 2))
        change[signal.positive] = -1 / prior, 1 / prior
        return cls(assumption, stratified=True, coverage_change=change)

    def strata(self, groups: Ints) -> Floats:
        """(m, S), with a 1 in the stratum of each row."""
        return np.eye(2)[groups] if self.stratified else np.ones((len(groups), 1))

    def corrections(self, totals: Floats, sizes: Floats, along: Along) -> Iterator[tuple[int, Floats]]:
        """Signs and arrays, from Σφ in each stratum, (S, ...), and the rows in each, (S,)."""
        sizes = np.maximum(sizes, 1)  # a sample of very many rows may miss a tiny stratum
        for total, size in zip(totals, sizes, strict=True):
            yield -1, total / np.sqrt(size)
        if self.coverage_change is not None:
            gap = totals[1] / sizes[1] - totals[0] / sizes[0] + along(self.coverage_change) / sizes.sum()
            yield 1, gap * np.sqrt(sizes.prod() / sizes.sum())
        if self.audit_counts is not None:
            yield from ((1, along(change)) for change in _audit_errors(self.audit_counts))

    def variance(self, squares: Floats, totals: Floats, sizes: Floats, along: Along) -> Floats:
        """Entry by entry, from Σφ² and the arguments of `corrections`."""
        corrections = (sign * each**2 for sign, each in self.corrections(totals, sizes, along))
        return np.maximum(sum(corrections, start=squares), 0)


def among_rows(channel: Channel, probabilities: Floats) -> Floats:
    """Restate a population's class probabilities (m, K) for rows that were drawn with more of some class."""
    if channel.oversampling is None:
        return probabilities
    return probabilities * channel.oversampling / (probabilities @ channel.oversampling)[:, None]


def _audit_errors(counts: Floats) -> Iterator[Floats]:
    """Changes in T whose outer products sum to its covariance. An audit that found no error still leaves some doubt."""
    classes = len(counts)
    for true, seen in enumerate(counts):
        checked = seen.sum() + 1
        chances = (seen + 1 / classes) / checked
        for observed, change in enumerate(np.eye(classes) - chances):
            changes = np.zeros((classes, classes))
            changes[true] = change * np.sqrt(chances[observed] / checked)
            yield changes
