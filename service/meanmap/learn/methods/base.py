"""What every method of fitting provides."""

from abc import ABC, abstractmethod
from typing import ClassVar

from meanmap.learn.recipe import MethodName, Recipe
from meanmap.learn.supervision.base import Signal
from meanmap.learn.task import Fit, Task


class Method(ABC):
    """Several methods may share a name, each for its own supervision or architecture. Instances go in `METHODS`."""

    name: ClassVar[MethodName]

    def serves(self, recipe: Recipe, signal: Signal) -> bool:
        """Whether this is meant for that supervision and architecture at all. If not, it is passed over in silence."""
        return True

    @abstractmethod
    def rules_out(self, recipe: Recipe, signal: Signal) -> str | None:
        """Why this cannot follow the recipe, as a sentence with the remedy, or None if it can.

        The loss is settled by now. The method and solver may still be `auto`.
        """

    @abstractmethod
    def fit(self, task: Task) -> Fit:
        """Of `task.recipe`, only `l2` may still be `auto`."""


class LinearLikelihood(Method):
    """What the likelihoods of a linear model share, whichever supervision they are of."""

    name = "likelihood"

    def rules_out(self, recipe: Recipe, signal: Signal) -> str | None:
        if recipe.loss != "logistic":
            return f"The likelihood is that of the logistic loss, not {recipe.loss!r}. Use the method 'two_step'."
        if recipe.solver == "mu_sgd":
            return "The solver 'mu_sgd' needs μ, which the likelihood does not use. Use the method 'two_step'."
        return None
