"""`method: likelihood` for bags. `bags.likelihood` has the risk."""

import numpy as np

from meanmap.learn.bags.likelihood import BagRisk
from meanmap.learn.estimate import Estimate, contrast
from meanmap.learn.methods.base import Method
from meanmap.learn.predictor import Predictor
from meanmap.learn.recipe import Linear, Recipe
from meanmap.learn.rows import Rows
from meanmap.learn.selection import choose_l2
from meanmap.learn.solvers import minimise
from meanmap.learn.solvers.solution import Penalty, Solution
from meanmap.learn.supervision.base import Signal
from meanmap.learn.supervision.proportions import BagSignal
from meanmap.learn.task import Fit, Task
from meanmap.matrix import Floats

PRECISION = 3.0


class BagLikelihood(Method):
    name = "likelihood"

    def serves(self, recipe: Recipe, signal: Signal) -> bool:
        return isinstance(signal, BagSignal) and isinstance(recipe.architecture, Linear)

    def rules_out(self, recipe: Recipe, signal: Signal) -> str | None:
        if recipe.loss != "logistic":
            return f"The likelihood is that of the logistic loss, not {recipe.loss!r}. Use the method 'two_step'."
        if recipe.solver == "mu_sgd":
            return "The solver 'mu_sgd' needs μ, which the likelihood does not use. Use the method 'two_step'."
        return None

    def fit(self, task: Task) -> Fit:
        signal, recipe = task.signal, task.recipe
        assert isinstance(signal, BagSignal)
        risk = BagRisk(signal.totals)

        def solve(rows: Rows, estimate: Estimate, l2: float, start: Floats | None, tolerance: float) -> Solution:
            if start is None:
                start = np.zeros_like(contrast(estimate.operator))
                start[-1] = contrast(np.log(estimate.class_prior))
                start = minimise(risk, rows, Penalty(10 * l2, recipe.l1), start, tolerance=1e-5).weights
            return minimise(risk, rows, Penalty(l2, recipe.l1), start, tolerance=tolerance)

        choice = choose_l2(
            task,
            lambda *fit: solve(*fit, 1e-6).weights,
            lambda rows, _: PRECISION / rows.count,
            "logistic",
            search=False,
        )
        solution = solve(task.rows, task.estimate, choice.l2, None, 1e-8)
        return choice.fit(recipe, Predictor((solution.weights,), "logistic"), solution)
