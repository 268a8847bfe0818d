"""The user's choices for step 2."""

from typing import Annotated, Literal, TypeAlias

from pydantic import Field, field_validator
from pydantic_core import PydanticCustomError

from meanmap.core.spec import Spec
from meanmap.learn.network.architecture import Mlp

LossName: TypeAlias = Literal["logistic", "square", "matsushita", "unhinged", "perceptron", "double_hinge", "rho"]
MethodName: TypeAlias = Literal["two_step", "alternating", "likelihood"]

_NEAREST_LINEAR_ODD = {"hinge": "double_hinge", "exponential": "logistic"}


class Linear(Spec):
    """The score is θ·x plus an intercept."""

    name: Literal["linear"] = "linear"


class Recipe(Spec):
    loss: LossName | None = None
    """Logistic by default, and square under `peers`. Only `logistic`, `square` and `matsushita` give probabilities."""
    rho: Annotated[float, Field(gt=0, le=1e6)] | None = None
    """The slope of the `rho` loss; 1 by default."""
    method: Literal["auto", "two_step", "alternating", "likelihood"] = "auto"
    """`two_step` estimates μ and then minimises the loss. `likelihood` fits the chance of the supervision itself.
    `alternating` relabels the rows of each bag until they settle. `auto` is the likelihood wherever it applies."""
    solver: Literal["auto", "lbfgs", "mu_sgd", "proximal"] = "auto"
    """`auto` follows from the loss and from `l1`."""
    l2: Annotated[float, Field(ge=0, le=1e12)] | Literal["auto"] = "auto"
    """The weight of ‖θ‖²/2, on standardised features. `auto` is chosen on held-out supervision."""
    l1: Annotated[float, Field(ge=0, le=1e12)] = 0
    """The weight of ‖θ‖₁, which sets some coefficients to exactly zero."""
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    """The same data, request and seed give the same model."""
    architecture: Annotated[Linear | Mlp, Field(discriminator="name")] = Linear()

    @field_validator("loss", mode="before")
    @classmethod
    def _linear_odd(cls, loss: object) -> object:
        if isinstance(loss, str) and loss in _NEAREST_LINEAR_ODD:
            raise PydanticCustomError(
                "loss_not_linear_odd",
                "The {loss} loss is not linear-odd, so it cannot be learnt from μ. Use '{nearest}', its nearest kin.",
                {"loss": loss, "nearest": _NEAREST_LINEAR_ODD[loss]},
            )
        return loss
