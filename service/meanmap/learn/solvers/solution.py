"""What a solver is asked to add to the risk, and what it returns."""

from dataclasses import dataclass

from pydantic import BaseModel, Field

from meanmap.matrix import Floats
from meanmap.problems import Notice


@dataclass(frozen=True)
class Penalty:
    """(l2/2)‖W‖² + l1‖W‖₁, over all but the intercept."""

    l2: float
    l1: float = 0.0


class Convergence(BaseModel):
    converged: bool
    iterations: int
    objective: float = Field(description="The penalised risk at the end.")
    gradient_norm: float | None = None
    history: list[float] = Field(default=[], description="The objective as the solver went, thinned if long.")


@dataclass(frozen=True)
class Solution:
    weights: Floats  # (d, k)
    convergence: Convergence
    warnings: tuple[Notice, ...] = ()
