"""A method is a way to turn supervision into an objective."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from meanmap.core.rows import Rows
from meanmap.optim.estimate import Estimate
from meanmap.optim.losses.base import Loss
from meanmap.optim.objective import LinearObjective, Objective
from meanmap.optim.options import MethodName, Options
from meanmap.optim.two_step import BackwardCorrection, TwoStep

# From some whole units, their step 1, the loss and a seed.
MakeObjective: TypeAlias = Callable[[Rows, Estimate, Loss, int], LinearObjective]


@dataclass(frozen=True)
class Method:
    name: MethodName
    objective: MakeObjective
    linear_only: bool  # if not, `objective` gives an `Objective`, which any model can minimise
    # Why it cannot follow some options, as a sentence with the remedy. The loss is settled by then.
    objection: Callable[[Options], str | None] = lambda options: None


def two_step(search_margin: float = 0.0) -> Method:
    """From μ alone."""
    return Method("two_step", lambda rows, estimate, loss, seed: TwoStep.of(estimate, loss, search_margin), True)


def backward_correction() -> Method:
    """`two_step` for supervision whose targets are unbiased row by row."""
    return Method("two_step", lambda rows, estimate, loss, seed: BackwardCorrection.of(estimate, loss), False)


def likelihood(objective: Callable[[Rows, Estimate, int], Objective]) -> Method:
    """The probability of the supervision itself, under a softmax of the scores."""
    return Method(
        "likelihood", lambda rows, estimate, loss, seed: objective(rows, estimate, seed), False, _logistic_only
    )


def _logistic_only(options: Options) -> str | None:
    if options.loss != "logistic":
        return f"The likelihood is that of the logistic loss, not {options.loss!r}. Use the method 'two_step'."
    if options.solver == "mu_sgd":
        return "The solver 'mu_sgd' needs μ, which the likelihood does not use. Use the method 'two_step'."
    return None
