import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from meanmap.optim.estimate import Targets
from meanmap.optim.factored import FactoredLoss, FactoredRisk
from meanmap.optim.losses import loss_named
from meanmap.optim.solvers.lbfgs import minimise
from meanmap.optim.solvers.preconditioner import DensePreconditioner, DiagonalPreconditioner
from meanmap.optim.solvers.risk import PointwiseRisk, Risk, Strategy
from meanmap.optim.solvers.solution import Penalty
from tests.support.reference import labelled, labelled_fit, made_up, numerical_gradient, rows_of


class Rosenbrock(Risk):
    """Not convex, and nothing like its preconditioner."""

    def evaluate(self, weights):
        u, v = weights[:, 0]
        gradient = [[-2 * (1 - u) - 400 * u * (v - u**2)], [200 * (v - u**2)]]
        return (1 - u) ** 2 + 100 * (v - u**2) ** 2, np.array(gradient)

    def strategy(self, outputs):
        return Strategy(lambda theta, l2: DensePreconditioner(np.eye(2)[None], l2), patience=2)


def brier(rows):
    """Not convex, and flat far from the boundary."""

    def loss_and_gradient(scores, batch):
        probabilities = expit(scores)
        errors = probabilities - batch.groups[:, None]
        return errors[:, 0] ** 2, 2 * errors * probabilities * (1 - probabilities)

    return PointwiseRisk(rows, loss_and_gradient, lambda scores, batch: 2 * (expit(scores) * expit(-scores)) ** 2)


class Walled(Rosenbrock):
    """Undefined just past its minimum."""

    def evaluate(self, weights):
        return (np.nan, weights * np.nan) if weights.max() > 1.1 else super().evaluate(weights)


@pytest.mark.parametrize("risk", [Rosenbrock(), Walled()], ids=["open", "walled"])
def test_follows_a_curved_valley_downhill_all_the_way(risk):
    shares = []
    start = np.array([[-1.2], [1.0]])
    solution = minimise(risk, Penalty(0), start, progress=lambda share, stage: shares.append(share))
    assert_allclose(solution.theta, 1, atol=1e-5)
    assert (np.diff(solution.convergence.history) <= 1e-13).all()
    assert shares == sorted(shares)
    assert 0 <= shares[0] < shares[-1] <= 1


@pytest.mark.parametrize("start", [0.0, 30.0])
def test_reaches_a_stationary_point_of_a_risk_that_is_not_convex(start):
    rows, penalty = rows_of(*made_up()), Penalty(1e-3)
    weights = minimise(brier(rows), penalty, np.full((5, 1), start)).theta
    assert_allclose(numerical_gradient(lambda at: brier(rows).evaluate(at)[0] + penalty.of(at), weights), 0, atol=1e-7)


def test_running_out_of_iterations_is_a_warning():
    solution = minimise(brier(rows_of(*made_up())), Penalty(1e-3), np.zeros((5, 1)), max_iterations=2)
    assert (solution.convergence.converged, solution.convergence.iterations) == (False, 2)
    assert [warning.code for warning in solution.warnings] == ["not_converged"]


@pytest.mark.parametrize("freedom", [2.5, 100], ids=["heavy tails", "light tails"])
def test_stopping_a_pass_early_on_many_rows_still_meets_the_tolerance(freedom):
    random = np.random.default_rng(0)
    x = np.hstack([random.standard_t(freedom, (110_000, 10)), random.normal(size=(110_000, 85))])
    y = (x @ random.normal(size=95) / 10 + random.logistic(size=len(x)) > 0).astype(int)
    rows, penalty = rows_of(x, y), Penalty(1e-5)
    risk = FactoredRisk(rows, FactoredLoss(loss_named("logistic"), 2), Targets(np.eye(2)).operator(rows))
    assert risk.strategy(1).large
    theta = minimise(risk, penalty, np.zeros((96, 1))).theta[:, 0]

    design, shrinkage = np.column_stack([x, np.ones(len(x))]), np.r_[np.full(95, penalty.l2), 0]
    p = expit(design @ theta)
    gradient = design.T @ (p - y) / len(x) + shrinkage * theta
    hessian = (design.T * p * (1 - p)) @ design / len(x) + np.diag(shrinkage)
    assert gradient @ np.linalg.solve(hessian, gradient) / 2 < 1e-8  # Newton's decrement


def test_recovers_from_a_sample_that_misleads():
    x, y = made_up(21_000, 3)
    x[:, 2] = 0
    x[7, 2] = np.sqrt(len(x))  # a standardised column whose whole variance is in one row
    rows, estimate = labelled(x, y)
    backwards = FactoredRisk(rows, FactoredLoss(loss_named("logistic"), 2), estimate.operator, Targets(np.eye(2)[::-1]))
    solution = minimise(backwards, Penalty(1e-4), np.zeros((4, 1)))
    assert_allclose(solution.theta, labelled_fit("logistic", x, y, 1e-4)[0], atol=1e-4)


def test_preconditioners_approximate_the_hessian_and_invert_themselves():
    x, y = made_up(classes=3)
    rows, _ = labelled(x + np.array([3, 0, 0, 0]), y, sparse=2)
    hessians, step = FactoredLoss(loss_named("square"), 3).hessian, np.random.default_rng(0).normal(size=(5, 3))
    full = np.vstack([batch.x.to_array() for batch in rows.batches])
    hessian = 2 * full.T @ full / len(x) + np.diag([0.1] * 4 + [0])
    whole = DensePreconditioner.from_rows(hessians, rows, 0, step, 0.1)
    diagonal = DiagonalPreconditioner(hessians, rows, step, 0.1)
    assert_allclose(whole.times(step), hessian @ step, atol=1e-3)
    assert_allclose(diagonal.times(step)[-1], (hessian @ step)[-1])
    for preconditioner in (whole, diagonal):
        assert_allclose(preconditioner.diagonal[:, 0], np.diag(hessian), rtol=1e-4)
        assert_allclose(preconditioner.solve(preconditioner.times(step)), step, atol=1e-9)
