"""Step 2 with no rows at all, from what the parties have added up."""

import numpy as np

from meanmap.core.matrix import Matrix
from meanmap.learn import step_two
from meanmap.learn.losses import loss_named
from meanmap.learn.methods.base import Method
from meanmap.learn.peers import rados
from meanmap.learn.peers.completion import rows_with_moments
from meanmap.learn.predictor import Predictor
from meanmap.learn.recipe import Linear, Recipe
from meanmap.learn.rows import Block, MemoryRows
from meanmap.learn.selection import Choice
from meanmap.learn.solvers.solution import Penalty, conclude
from meanmap.learn.supervision.base import Signal
from meanmap.learn.supervision.peers import PeerSignal, Rados
from meanmap.learn.task import Fit, Task


class _FromPeers(Method):
    name = "two_step"

    @staticmethod
    def choice(task: Task) -> Choice:
        """Nothing can be held out, so there is no search."""
        return Choice(task.estimate.suggested_l2 if task.recipe.l2 == "auto" else task.recipe.l2)


class CompletedMoments(_FromPeers):
    """A loss whose even part is at most quadratic sees the rows through mean(x·xᵀ) alone, so any with it will do."""

    def serves(self, recipe: Recipe, signal: Signal) -> bool:
        linear = isinstance(recipe.architecture, Linear)
        return linear and isinstance(signal, PeerSignal) and not isinstance(signal.estimator, Rados)

    def rules_out(self, recipe: Recipe, signal: Signal) -> str | None:
        if recipe.loss not in ("square", "unhinged"):
            return f"The {recipe.loss} loss needs whole rows, which no party has. Use the loss 'square' or 'unhinged'."
        if recipe.solver == "mu_sgd":
            return "The solver 'mu_sgd' draws whole rows, which no party has. Use the solver 'auto'."
        return None

    def fit(self, task: Task) -> Fit:
        recipe, choice, loss = task.recipe, self.choice(task), loss_named(task.recipe.loss or "square")
        x = rows_with_moments(task.estimate.extras["second_moments"])
        rows = MemoryRows.of(Block(Matrix(x), np.zeros(len(x), dtype=np.int64), np.arange(len(x))))
        penalty = Penalty(choice.l2, recipe.l1)
        solution = step_two.solve(rows, task.estimate, loss, penalty, solver=recipe.solver, progress=task.progress)
        return choice.fit(recipe, Predictor((solution.weights,), loss.link), solution)


class RadoRidge(_FromPeers):
    """Minimises mean (1 − θ·r)² + l2·θᵀΓθ. A block's score is near 1 and a row's far smaller, so there is no link."""

    def serves(self, recipe: Recipe, signal: Signal) -> bool:
        linear = isinstance(recipe.architecture, Linear)
        return linear and isinstance(signal, PeerSignal) and isinstance(signal.estimator, Rados)

    def rules_out(self, recipe: Recipe, signal: Signal) -> str | None:
        if recipe.loss != "square" or recipe.l1 or recipe.solver not in ("auto", "lbfgs"):
            return "Rados have one closed form, for the square loss. Leave out `loss`, `l1` and `solver`."
        return None

    def fit(self, task: Task) -> Fit:
        choice, joined = self.choice(task), task.estimate.extras["rados"]
        penalties = choice.l2 * task.estimate.extras["penalties"]
        theta = rados.solve(joined, penalties)
        objective = float(np.mean((1 - joined @ theta) ** 2) + penalties @ theta**2)
        solution = conclude(theta[:, None], [objective], 0, 0.0, converged=True)
        return choice.fit(task.recipe, Predictor((solution.weights,), None), solution)
