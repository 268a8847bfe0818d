"""`method: likelihood` for a label on each row. `noise.forward` has the risk."""

import numpy as np

from meanmap.core.matrix import Floats
from meanmap.learn.estimate import Estimate, contrast
from meanmap.learn.methods.base import LinearLikelihood
from meanmap.learn.noise.forward import PRECISION, ForwardRisk
from meanmap.learn.predictor import Predictor
from meanmap.learn.recipe import Linear, Recipe
from meanmap.learn.rows import Rows
from meanmap.learn.selection import SEARCH_TOLERANCE, choose_l2
from meanmap.learn.solvers import minimise
from meanmap.learn.solvers.solution import Penalty
from meanmap.learn.supervision.base import Signal
from meanmap.learn.supervision.label_signal import LabelSignal
from meanmap.learn.task import Fit, Task


class ForwardCorrection(LinearLikelihood):
    def serves(self, recipe: Recipe, signal: Signal) -> bool:
        # With clean labels the two-step fit is the same model, and quicker.
        wanted = signal.weak or recipe.method == self.name
        return isinstance(signal, LabelSignal) and isinstance(recipe.architecture, Linear) and wanted

    def fit(self, task: Task) -> Fit:
        signal, recipe = task.signal, task.recipe
        assert isinstance(signal, LabelSignal)
        zero = np.zeros_like(contrast(task.estimate.operator))

        def roughly(rows: Rows, estimate: Estimate, l2: float, start: Floats | None) -> Floats:
            risk, penalty = ForwardRisk(signal.channel(estimate)), Penalty(l2, recipe.l1)
            return minimise(risk, rows, penalty, zero if start is None else start, tolerance=SEARCH_TOLERANCE).weights

        choice = choose_l2(task, roughly, lambda rows, estimate: PRECISION / rows.count, "logistic")
        solution = minimise(
            ForwardRisk(signal.channel(task.estimate)),
            task.rows,
            Penalty(choice.l2, recipe.l1),
            zero,
            progress=choice.progress_after(task.progress),
        )
        return choice.fit(recipe, Predictor((solution.weights,), "logistic"), solution)
