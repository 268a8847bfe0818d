"""The user's choices for step 2 that hold whatever the architecture."""

from typing import Annotated, Literal, TypeAlias

from pydantic import Field, field_validator
from pydantic_core import PydanticCustomError

from meanmap.core.names import quote
from meanmap.core.problems import Refusal, pointer
from meanmap.core.spec import Spec
from meanmap.optim.losses import LossName
from meanmap.optim.losses.base import Loss

Solver: TypeAlias = Literal["lbfgs", "mu_sgd", "proximal"]
MethodName: TypeAlias = Literal["two_step", "alternating", "likelihood"]

_NEAREST_LINEAR_ODD = {"hinge": "double_hinge", "exponential": "logistic"}


class Options(Spec):
    loss: LossName | None = None
    """Logistic by default, and square under `peers`. Only `logistic`, `square` and `matsushita` give probabilities."""
    rho: Annotated[float, Field(gt=0, le=1e6)] | None = None
    """The slope of the `rho` loss; 1 by default."""
    method: Literal["auto", "two_step", "alternating", "likelihood"] = "auto"
    """`two_step` estimates μ and then minimises the loss. `likelihood` fits the probability of the supervision itself.
    `alternating` relabels the rows of each bag until they settle. `auto` is the likelihood wherever it applies."""
    solver: Literal["auto", "lbfgs", "mu_sgd", "proximal"] = "auto"
    """`auto` follows from the loss and from `l1`."""
    l2: Annotated[float, Field(ge=0, le=1e12)] | Literal["auto"] = "auto"
    """The weight of ‖θ‖²/2, on standardised features. `auto` is chosen on held-out supervision."""
    l1: Annotated[float, Field(ge=0, le=1e12)] = 0
    """The weight of ‖θ‖₁, which sets some coefficients to exactly zero."""
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    """The same data, request and seed give the same model."""

    @field_validator("loss", mode="before")
    @classmethod
    def _linear_odd(cls, loss: object) -> object:
        if isinstance(loss, str) and loss in _NEAREST_LINEAR_ODD:
            raise PydanticCustomError(
                "loss_not_linear_odd",
                "The {loss} loss is not linear-odd, so it cannot be learnt from μ. Use '{nearest}', the most similar "
                "loss.",
                {"loss": loss, "nearest": _NEAREST_LINEAR_ODD[loss]},
            )
        return loss


def choose_solver(loss: Loss, solver: Solver | Literal["auto"], l1: float) -> Solver:
    """Resolve `auto`, and refuse a solver that cannot work. Every solver takes every loss, as kinks are rounded."""
    if solver == "auto":
        return "proximal" if l1 else "lbfgs"
    if l1 and solver != "proximal":
        raise Refusal(
            "incompatible_solver",
            f"The solver {quote(solver)} cannot reach the exact zeros of an l1 penalty on the {loss.name} loss. "
            "Use 'proximal' or 'auto', or leave out `l1`.",
            pointer("solver"),
        )
    return solver


def check_penalty(loss: Loss, l2: float) -> None:
    """Refuse a penalty under which the loss has no minimum, whatever the data."""
    if loss.linear and not l2:
        raise Refusal(
            "l2_required",
            "The unhinged loss is linear, so it has no minimum when `l2` is 0. Give a positive `l2`, or 'auto'.",
            pointer("l2"),
        )
