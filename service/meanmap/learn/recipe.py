"""The user's choices for step 2."""

from typing import Annotated, Literal

from pydantic import Field

from meanmap.spec import Spec


class Linear(Spec):
    name: Literal["linear"] = "linear"


class Recipe(Spec):
    loss: Literal["logistic", "square", "matsushita", "unhinged", "perceptron", "double_hinge", "rho"] | None = None
    """Logistic by default, and square under `peers`."""
    rho: Annotated[float, Field(gt=0)] | None = None
    """The slope of the `rho` loss."""
    method: Literal["auto", "two_step", "alternating", "likelihood"] = "auto"
    solver: Literal["auto", "lbfgs", "mu_sgd", "proximal"] = "auto"
    l2: Annotated[float, Field(ge=0)] | Literal["auto"] = "auto"
    l1: Annotated[float, Field(ge=0)] = 0
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    architecture: Linear = Linear()
