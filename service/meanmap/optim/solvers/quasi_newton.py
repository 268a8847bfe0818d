"""A quadratic model of the smooth objective: a preconditioner H, corrected by BFGS for the last few steps.

Without an l1 term the model's minimum comes from the two-loop recursion (Nocedal, 1980). With one, model + l1‖θ‖₁ is
minimised by accelerated soft-thresholding, which reads no rows (proximal Newton: Lee, Sun and Saunders, 2014).
"""

from collections import deque
from collections.abc import Callable

import numpy as np

from meanmap.core.matrix import Floats
from meanmap.optim.solvers.penalised import Point, soft_threshold
from meanmap.optim.solvers.preconditioner import Preconditioner

_FEWEST_PAIRS, _MOST_PAIRS = 4, 12
_MOST_REMEMBERED = 2**24  # coefficients × pairs
_CACHED_ENTRIES = 2**15
_MOST_INNER_STEPS = 500
_INNER_TOLERANCE = 1e-4  # of the first inner step's squared length


class QuasiNewton:
    def __init__(self, preconditioner: Preconditioner, *, centred: bool) -> None:
        """`centred` keeps steps summing to 0 over the classes, for a risk that ignores what their scores share."""
        self.preconditioner, self.centred = preconditioner, centred
        memory = min(max(_MOST_REMEMBERED // preconditioner.diagonal.size, _FEWEST_PAIRS), _MOST_PAIRS)
        self.pairs: deque[tuple[Floats, Floats, float]] = deque(maxlen=memory)  # step, gradient's change, product
        self.scale = 1.0  # of H⁻¹, fitted to the last pair

    def learn(self, before: Point, after: Point) -> None:
        step, change = after.theta - before.theta, after.gradient - before.gradient
        product = float(np.vdot(step, change))
        stiffness = float(np.vdot(change, self._precondition(change)))
        if product > 1e-10 * stiffness > 0:  # otherwise the risk is not convex here, and the pair would point uphill
            self.pairs.append((step, change, product))
            self.scale = product / stiffness

    def step(self, point: Point, l1: float) -> Floats:
        return self._proximal_step(point, l1) if l1 else self._newton_step(point.gradient)

    def _precondition(self, gradient: Floats) -> Floats:
        step = self.preconditioner.solve(gradient)
        if self.centred:
            step -= step.mean(axis=1, keepdims=True)
        return np.ascontiguousarray(step)

    def _newton_step(self, gradient: Floats) -> Floats:
        direction, shares = -gradient, []
        for step, change, product in reversed(self.pairs):
            shares.append(np.vdot(step, direction) / product)
            _add_multiple(direction, -shares[-1], change)
        direction = self._precondition(direction)
        direction *= self.scale
        for step, change, product in self.pairs:
            _add_multiple(direction, shares.pop() - np.vdot(change, direction) / product, step)
        return direction

    def _hessian(self) -> Callable[[Floats], Floats]:
        """The product with the model's Hessian, as H plus two terms of rank one per pair."""
        terms = np.zeros((2 * len(self.pairs), self.preconditioner.diagonal.size))
        factors = np.zeros(len(terms))

        def times(step: Floats) -> Floats:
            correction = (factors * (terms @ step.ravel())) @ terms
            return self.preconditioner.times(step) / self.scale + correction.reshape(step.shape)

        for number, (step, change, product) in enumerate(self.pairs):
            expected = times(step)
            if (expected_product := np.vdot(step, expected)) > 0:
                terms[2 * number : 2 * number + 2] = change.ravel(), expected.ravel()
                factors[2 * number : 2 * number + 2] = 1 / product, -1 / expected_product
        return times

    def _proximal_step(self, point: Point, l1: float) -> Floats:
        """FISTA in the metric of H's diagonal, with backtracking and restarts (O'Donoghue and Candès, 2015)."""
        times, metric = self._hessian(), self.preconditioner.diagonal / self.scale
        thresholds = np.full_like(point.theta, l1)
        thresholds[-1] = 0
        theta = ahead = point.theta
        gradient = gradient_ahead = point.gradient
        streak, first_length = 0, 0.0
        for _ in range(_MOST_INNER_STEPS):
            moved = soft_threshold(ahead - gradient_ahead / metric, thresholds / metric)
            move = moved - ahead
            change, length = times(move), float(np.vdot(move, metric * move))
            if np.vdot(move, change) > length:
                metric = 2 * metric
                continue
            streak = 0 if np.vdot(metric * move, moved - theta) < 0 else streak + 1
            momentum, gradient_moved = streak / (streak + 3), gradient_ahead + change
            ahead = moved + momentum * (moved - theta)
            gradient_ahead = gradient_moved + momentum * (gradient_moved - gradient)
            theta, gradient, first_length = moved, gradient_moved, first_length or length
            if length <= _INNER_TOLERANCE * first_length:
                break
        return theta - point.theta


def _add_multiple(total: Floats, factor: float, term: Floats) -> None:
    """In place, and a block at a time: with many classes, a whole temporary array costs more than the sum."""
    length = 1 + _CACHED_ENTRIES // total.shape[1]
    for start in range(0, len(total), length):
        total[start : start + length] += factor * term[start : start + length]
