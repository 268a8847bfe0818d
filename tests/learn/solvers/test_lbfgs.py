import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from meanmap.optim.estimate import Targets
from meanmap.optim.factored import FactoredRisk
from meanmap.optim.losses import loss_named
from meanmap.optim.objective import PointwiseRisk, Risk
from meanmap.optim.solvers import minimise
from meanmap.optim.solvers.preconditioner import Diagonal, Whole
from meanmap.optim.solvers.solution import Penalty
from tests.learn.reference import labelled, labelled_fit, made_up, numerical_gradient, rows_of


class Rosenbrock(Risk):
    """Not convex, and nothing like its preconditioner."""

    def evaluate(self, rows, weights):
        u, v = weights[:, 0]
        gradient = [[-2 * (1 - u) - 400 * u * (v - u**2)], [200 * (v - u**2)]]
        return (1 - u) ** 2 + 100 * (v - u**2) ** 2, np.array(gradient)

    def curvature(self, scores, groups):
        return np.ones_like(scores)


class Brier(PointwiseRisk):
    """Not convex, and flat far from the boundary."""

    def terms(self, scores, groups):
        chances = expit(scores)
        errors = chances - groups[:, None]
        return (errors**2).sum(), 2 * errors * chances * (1 - chances)

    def curvature(self, scores, groups):
        return 2 * (expit(scores) * expit(-scores)) ** 2


class Walled(Rosenbrock):
    """Undefined just past its minimum."""

    def evaluate(self, rows, weights):
        return (np.nan, weights * np.nan) if weights.max() > 1.1 else super().evaluate(rows, weights)


@pytest.mark.parametrize("risk", [Rosenbrock(), Walled()], ids=["open", "walled"])
def test_follows_a_curved_valley_downhill_all_the_way(risk):
    shares = []
    start, rows = np.array([[-1.2], [1.0]]), rows_of(*made_up(features=1))
    solution = minimise(risk, rows, Penalty(0), start, progress=lambda share, stage: shares.append(share))
    assert_allclose(solution.weights, 1, atol=1e-5)
    assert (np.diff(solution.convergence.history) <= 1e-13).all()
    assert shares == sorted(shares)
    assert 0 <= shares[0] < shares[-1] <= 1


@pytest.mark.parametrize("start", [0.0, 30.0])
def test_reaches_a_stationary_point_of_a_risk_that_is_not_convex(start):
    rows, penalty = rows_of(*made_up()), Penalty(1e-3)
    weights = minimise(Brier(), rows, penalty, np.full((5, 1), start)).weights
    assert_allclose(
        numerical_gradient(lambda at: Brier().evaluate(rows, at)[0] + penalty.of(at), weights), 0, atol=1e-7
    )


def test_running_out_of_iterations_is_a_warning():
    solution = minimise(Brier(), rows_of(*made_up()), Penalty(1e-3), np.zeros((5, 1)), max_iterations=2)
    assert (solution.convergence.converged, solution.convergence.iterations) == (False, 2)
    assert [warning.code for warning in solution.warnings] == ["not_converged"]


def test_recovers_from_a_sample_that_misleads():
    x, y = made_up(21_000, 3)
    x[:, 2] = 0
    x[7, 2] = np.sqrt(len(x))  # a standardised column whose whole variance is in one row
    rows, estimate = labelled(x, y)
    backwards = FactoredRisk(loss_named("logistic"), estimate.operator, Targets(np.eye(2)[::-1]))
    solution = minimise(backwards, rows, Penalty(1e-4), np.zeros((4, 1)))
    assert_allclose(solution.weights, labelled_fit("logistic", x, y, 1e-4)[0], atol=1e-4)


def test_preconditioners_approximate_the_hessian_and_invert_themselves():
    x, y = made_up(classes=3)
    rows, estimate = labelled(x + np.array([3, 0, 0, 0]), y, sparse=2)
    risk, step = FactoredRisk(loss_named("square"), estimate.operator), np.random.default_rng(0).normal(size=(5, 3))
    full = np.vstack([block.x.to_array() for block in rows.blocks])
    hessian = 2 * full.T @ full / len(x) + np.diag([0.1] * 4 + [0])
    whole, diagonal = Whole(risk, rows, step, 0.1, rows.count), Diagonal(risk, rows, step, 0.1)
    assert_allclose(whole.times(step), hessian @ step, atol=1e-3)
    assert_allclose(diagonal.times(step)[-1], (hessian @ step)[-1])
    for preconditioner in (whole, diagonal):
        assert_allclose(preconditioner.diagonal[:, 0], np.diag(hessian), rtol=1e-4)
        assert_allclose(preconditioner.solve(preconditioner.times(step)), step, atol=1e-9)
