"""What a solver is asked to add to the risk, and what it returns."""

from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel, Field

from meanmap.core.matrix import Floats
from meanmap.core.problems import Notice, Refusal

_LONGEST_HISTORY = 100


@dataclass(frozen=True)
class Penalty:
    """(l2/2)‖θ‖² + l1‖θ‖₁, over all but the intercept."""

    l2: float
    l1: float = 0.0

    def of(self, theta: Floats) -> float:
        coefficients = theta[:-1]
        ridge = self.l2 / 2 * float(np.vdot(coefficients, coefficients))
        return ridge + self.l1 * float(np.abs(coefficients).sum()) if self.l1 else ridge


class Convergence(BaseModel):
    converged: bool
    iterations: int
    objective: float = Field(description="The penalised risk at the end.")
    gradient_norm: float | None = None
    history: list[float] = Field(default=[], description="The objective as the solver went, thinned if long.")


@dataclass(frozen=True)
class Solution:
    theta: Floats  # (d, k)
    convergence: Convergence
    warnings: tuple[Notice, ...] = ()


def thinned(history: list[float]) -> list[float]:
    kept = np.linspace(0, len(history) - 1, min(len(history), _LONGEST_HISTORY)).round().astype(int)
    return [history[index] for index in kept]


def conclude(
    theta: Floats, history: list[float], iterations: int, gradient_norm: float, *, converged: bool
) -> Solution:
    """How every solver ends, so that none returns NaN or stops short in silence."""
    if not (np.isfinite(theta).all() and np.isfinite([*history, gradient_norm]).all()):
        detail = "The fit's numbers grew too large to hold. Raise `l2`, lower `rho`, or scale down sparse features."
        raise Refusal("numerical_overflow", detail)
    convergence = Convergence(
        converged=converged,
        iterations=iterations,
        objective=history[-1],
        gradient_norm=gradient_norm,
        history=thinned(history),
    )
    if converged:
        return Solution(theta, convergence)
    detail = (
        f"The solver stopped after {iterations:,} iterations, short of the minimum (gradient norm "
        f"{gradient_norm:.2g}). A larger `l2` makes the problem easier."
    )
    return Solution(theta, convergence, (Notice(code="not_converged", detail=detail),))
