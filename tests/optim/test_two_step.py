from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import ElasticNet, LogisticRegression, Ridge

from meanmap.core.links import decide, softmax
from meanmap.core.problems import Refusal
from meanmap.optim.factored import FactoredRisk
from meanmap.optim.losses import LOSSES, loss_named
from meanmap.optim.objective import Solving
from meanmap.optim.options import choose_solver
from meanmap.optim.solvers.solution import Penalty
from meanmap.optim.two_step import TwoStep
from tests.support.reference import estimate_of, labelled, labelled_fit, labelled_risk, made_up, rows_of, scores_of

every_loss = pytest.mark.parametrize("loss", LOSSES, ids=lambda loss: loss.name)
LOGISTIC = loss_named("logistic")


def solve(rows, estimate, loss, penalty, tolerance=None, **how):
    return TwoStep.of(estimate, loss).solve_to(tolerance, rows, penalty, Solving(**how))


def theta_of(model):
    return np.vstack([np.atleast_2d(model.coef_).T, np.atleast_1d(model.intercept_)])


def codes(solution):
    return [warning.code for warning in solution.warnings]


def noisy(x, y, flip=0.3):
    rows = rows_of(x, np.where(np.random.default_rng(5).random(len(y)) < flip, 1 - y, y))
    return rows, estimate_of(rows, np.linalg.inv([[1 - flip, flip], [flip, 1 - flip]]))


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize(("count", "features"), [(300, 6), (25_000, 6), (150, 900)], ids=["small", "sampled", "wide"])
def test_logistic_is_scikit_learns(classes, count, features):
    x, y = made_up(count, features, classes)
    solution = solve(*labelled(x, y, sparse=features // 2), LOGISTIC, Penalty(0.01))
    expected = LogisticRegression(C=1 / (0.01 * count), solver="newton-cg", tol=1e-11).fit(x, y)
    assert_allclose(solution.theta, theta_of(expected), atol=1e-6)
    assert solution.convergence.converged
    assert not solution.warnings


def test_square_is_ridge_and_with_l1_the_elastic_net():
    x, y = made_up(features=12)
    ridge = solve(*labelled(x, y), loss_named("square"), Penalty(0.1)).theta
    assert_allclose(ridge, theta_of(Ridge(alpha=0.1 * len(x) / 2).fit(x, 2 * y - 1)), atol=1e-7)

    net = solve(*labelled(x, y), loss_named("square"), Penalty(0.1, 0.1)).theta
    expected = theta_of(ElasticNet(alpha=0.1, l1_ratio=0.5, tol=1e-12).fit(x, 2 * y - 1))
    assert_allclose(net, expected, atol=1e-6)
    assert_array_equal(net == 0, expected == 0)
    assert 0 < (net == 0).sum() < 12


@pytest.mark.parametrize(("classes", "features", "l2"), [(2, 12, 0.0), (3, 12, 0.01), (2, 1500, 0.01)])
def test_proximal_meets_the_optimality_conditions_with_exact_zeros(classes, features, l2):
    x, y = made_up(200, features, classes)
    solution = solve(*labelled(x, y, sparse=features // 2), LOGISTIC, Penalty(l2, 0.02))
    slopes = solution.theta[:-1]
    residuals = (softmax(scores_of(x, solution.theta)) - np.eye(classes)[y])[:, -slopes.shape[1] :]
    gradient = x.T @ residuals / len(x) + l2 * slopes
    assert 0 < (slopes == 0).sum() < slopes.size
    assert np.abs(gradient[slopes == 0]).max() <= 0.02
    assert_allclose(gradient[slopes != 0], -0.02 * np.sign(slopes[slopes != 0]), atol=1e-6)
    assert_allclose(residuals.mean(axis=0), 0, atol=1e-6)


@pytest.mark.parametrize("name", ["logistic", "square", "matsushita"])
@pytest.mark.parametrize("classes", [2, 3])
def test_a_smooth_loss_gives_the_plain_fit_to_the_labels(name, classes):
    x, y = made_up(classes=classes)
    solution = solve(*labelled(x, y), loss_named(name), Penalty(0.05))
    weights, objective = labelled_fit(name, x, y, 0.05)
    assert_allclose(solution.theta, weights, atol=1e-5)
    assert solution.convergence.objective == pytest.approx(objective, abs=1e-10)


def test_double_hinge_reaches_the_minimum_of_the_unrounded_loss():
    x, y = made_up()
    weights = solve(*labelled(x, y), loss_named("double_hinge"), Penalty(0.05)).theta
    reached = labelled_risk("double_hinge", x, y, weights) + Penalty(0.05).of(weights)
    assert reached <= labelled_fit("double_hinge", x, y, 0.05)[1] + 5e-5


def test_unhinged_is_mu_over_l2_intercept_and_all():
    x, y = made_up()
    mu = np.c_[x, np.ones(len(x))].T @ (2 * y - 1) / len(x)
    assert_allclose(solve(*labelled(x, y), loss_named("unhinged"), Penalty(0.2)).theta[:, 0], mu / 0.2)
    sparse = solve(*labelled(x, y), loss_named("unhinged"), Penalty(0.2, np.median(np.abs(mu[:-1])))).theta
    assert (sparse == 0).sum() == 2


@every_loss
@pytest.mark.parametrize("count", [300, 21_000])
def test_a_supplied_mu_gives_the_labels_model(loss, count):
    x, y = made_up(count)
    rows, estimate = labelled(x, y)
    blind = solve(
        rows_of(x, np.zeros_like(y), batches=2, sparse=2), replace(estimate, targets=None), loss, Penalty(0.01)
    )
    assert_allclose(blind.theta, solve(rows, estimate, loss, Penalty(0.01)).theta, atol=1e-6)


@every_loss
@pytest.mark.parametrize("solver", ["lbfgs", "mu_sgd"])
@pytest.mark.parametrize("classes", [2, 3])
def test_every_loss_classifies_and_none_gives_the_zero_model(loss, solver, classes):
    y = np.arange(300) % classes
    x = np.random.default_rng(0).normal(size=(300, 3)) + 3 * np.eye(3)[y] - 1
    solution = solve(*labelled(x, y), loss, Penalty(0.05), solver=solver)
    assert (decide(scores_of(x, solution.theta)) == y).mean() > 0.93
    assert np.abs(solution.theta).max() > 0.1
    assert not solution.warnings


def test_mu_sgd_finds_the_minimum_and_not_that_of_the_misprinted_half_step():
    rows, estimate = noisy(*made_up(1000))
    found = solve(rows, estimate, LOGISTIC, Penalty(0.05), solver="mu_sgd").theta
    right = solve(rows, estimate, LOGISTIC, Penalty(0.05)).theta
    halved = solve(rows, replace(estimate, operator=estimate.operator / 2), LOGISTIC, Penalty(0.05)).theta
    assert np.abs(found - right).max() < 0.02 < 0.2 < np.abs(found - halved).max()


def test_mu_sgd_depends_on_its_seed_alone():
    x, y = made_up()
    first, again, other = (
        solve(*labelled(x, y, batches=batches), LOGISTIC, Penalty(0.05), solver="mu_sgd", seed=seed).theta
        for batches, seed in ((1, 3), (4, 3), (1, 4))
    )
    assert_allclose(first, again, atol=1e-12)
    assert np.abs(first - other).max() > 1e-9


@pytest.mark.parametrize("classes", [2, 3])
def test_group_weights_are_sample_weights(classes):
    x, y = made_up(classes=classes)
    rows, by_class = rows_of(x, y), np.array([0.5, 2.0, 1.0])[:classes]
    found = solve(rows, estimate_of(rows, np.diag(by_class), by_class), LOGISTIC, Penalty(0.01)).theta
    model = LogisticRegression(C=1 / (0.01 * len(x)), solver="newton-cg", tol=1e-11).fit(x, y, by_class[y])
    assert_allclose(found, theta_of(model), atol=1e-6)


def test_softmax_ignores_an_error_that_all_classes_share():
    rows, estimate = labelled(*made_up(classes=3))
    shifted = replace(estimate, operator=estimate.operator + 0.1, targets=None)
    assert_allclose(*(solve(rows, each, LOGISTIC, Penalty(0.01)).theta for each in (estimate, shifted)), atol=1e-6)


@pytest.mark.parametrize("name", ["logistic", "square", "perceptron", "rho"])
def test_an_unattainable_mu_is_a_warning(name):
    rows, estimate = noisy(*made_up(60, 30), flip=0.4)
    assert codes(solve(rows, estimate, loss_named(name), Penalty(0.01))) == ["unattainable_mu"]


def test_an_objective_with_no_minimum_ends_finite_and_says_so():
    solution = solve(*noisy(*made_up(60, 30), flip=0.4), LOGISTIC, Penalty(0.0))
    assert codes(solution) == ["not_converged", "unattainable_mu"]
    assert np.isfinite([*solution.theta.ravel(), solution.convergence.objective]).all()


def test_huge_sparse_values_are_fitted_and_an_overflow_is_refused():
    x, y = made_up()
    scale = np.array([1, 1, 1e30, 1e30])
    found = solve(*labelled(x * scale, y, sparse=2), LOGISTIC, Penalty(0.0)).theta
    assert_allclose(scores_of(x * scale, found), scores_of(x, labelled_fit("logistic", x, y, 0)[0]), atol=1e-4)
    for loss, l2 in ((loss_named("rho", 1e300), 1.0), (loss_named("unhinged"), 1e-300)):
        with pytest.raises(Refusal, match="too large"):
            solve(*labelled(x, y), loss, Penalty(l2))


def test_collinear_constant_and_absent_features_need_no_penalty():
    x, y = made_up()
    padded = np.c_[x, x[:, 0], np.ones(len(x)), np.zeros(len(x))]
    solution = solve(*labelled(padded, y), LOGISTIC, Penalty(0.0))
    assert solution.convergence.converged
    assert_allclose(scores_of(padded, solution.theta), scores_of(x, labelled_fit("logistic", x, y, 0)[0]), atol=1e-4)


def test_many_rows_take_a_handful_of_passes(monkeypatch):
    x, y = made_up(200_000, 50)
    rows, estimate = labelled(x, y)
    exact = solve(rows, estimate, LOGISTIC, Penalty(1e-5), tolerance=1e-15)
    seen, evaluate = [], FactoredRisk.evaluate
    monkeypatch.setattr(FactoredRisk, "evaluate", lambda *args: seen.append(args[0].rows.count) or evaluate(*args))
    weights = solve(rows, estimate, LOGISTIC, Penalty(1e-5)).theta
    assert seen.count(len(x)) <= 6
    assert labelled_risk("logistic", x, y, weights) + Penalty(1e-5).of(weights) < exact.convergence.objective + 1e-8


def test_solvers_are_resolved_or_refused():
    assert [choose_solver(LOGISTIC, "auto", l1) for l1 in (0, 0.1)] == ["lbfgs", "proximal"]
    for solver in ("lbfgs", "mu_sgd"):
        with pytest.raises(Refusal, match="proximal") as refusal:
            choose_solver(LOGISTIC, solver, 0.1)
        assert refusal.value.places[0].pointer == "/solver"
    with pytest.raises(Refusal, match="no minimum"):
        solve(*labelled(*made_up()), loss_named("unhinged"), Penalty(0.0))
