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
from typing import TypeAlias

import numpy as np

from meanmap.core.matrix import Floats, Ints

Along: TypeAlias = Callable[[Floats], Floats]  # from a change in T, (K, K), to the change in the estimate

INDEPENDENT_ROWS = "The rows are assumed to be independent draws"


@dataclass(frozen=True)
class Design:
    assumption: str = f"{INDEPENDENT_ROWS}, and the supervision is assumed to be exactly as stated."
    stratified: bool = False  # by the two groups
    coverage_change: Floats | None = None  # (K, K), of T when the share of rows in group 1 rises by one
    audit_counts: Floats | None = None  # (K, K), [true, observed]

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


def _audit_errors(counts: Floats) -> Iterator[Floats]:
    """Changes in T whose outer products sum to its covariance. An audit that found no error still leaves some doubt."""
    classes = len(counts)
    for true, seen in enumerate(counts):
        checked = seen.sum() + 1
        rates = (seen + 1 / classes) / checked
        for observed, change in enumerate(np.eye(classes) - rates):
            changes = np.zeros((classes, classes))
            changes[true] = change * np.sqrt(rates[observed] / checked)
            yield changes
