"""The plain fit: μ from step 1, then any linear-odd loss, which never sees a label."""

from meanmap.core.matrix import Floats
from meanmap.learn import step_two
from meanmap.learn.estimate import Estimate
from meanmap.learn.losses import loss_named
from meanmap.learn.losses.unhinged import Unhinged
from meanmap.learn.methods.base import Method
from meanmap.learn.predictor import Predictor
from meanmap.learn.recipe import Linear, Recipe
from meanmap.learn.rows import Rows
from meanmap.learn.selection import SEARCH_TOLERANCE, choose_l2
from meanmap.learn.solvers.solution import Penalty
from meanmap.learn.supervision.base import Signal
from meanmap.learn.task import Fit, Task


class TwoStep(Method):
    name = "two_step"

    def serves(self, recipe: Recipe, signal: Signal) -> bool:
        return isinstance(recipe.architecture, Linear) and signal.has_rows

    def rules_out(self, recipe: Recipe, signal: Signal) -> str | None:
        return None

    def fit(self, task: Task) -> Fit:
        recipe = task.recipe
        loss = loss_named(recipe.loss or task.signal.default_loss, recipe.rho)

        def roughly(rows: Rows, estimate: Estimate, l2: float, start: Floats | None) -> Floats:
            # Whatever the solver asked for: all aim at the same minimum, and the default gets there soonest.
            penalty = Penalty(l2, recipe.l1)
            return step_two.solve(rows, estimate, loss, penalty, start=start, tolerance=SEARCH_TOLERANCE).weights

        choice = choose_l2(
            task,
            roughly,
            lambda rows, estimate: estimate.suggested_l2,
            loss.link,
            search=not isinstance(loss, Unhinged),  # there l2 only scales θ
            caution=1.0 if task.signal.unit == "group" else 0.0,  # bags are few
        )
        solution = step_two.solve(
            task.rows,
            task.estimate,
            loss,
            Penalty(choice.l2, recipe.l1),
            solver=recipe.solver,
            seed=recipe.seed,
            progress=choice.progress_after(task.progress),
        )
        return choice.fit(recipe, Predictor((solution.weights,), loss.link), solution)
