"""What every loss must satisfy. A new entry in `LOSSES` needs only its textbook form in `reference`."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import minimize_scalar

from meanmap.core.links import LINKS
from meanmap.models.registry import Recipe
from meanmap.optim.factored import FactoredLoss, FactoredRisk
from meanmap.optim.losses import LOSSES, loss_named
from meanmap.optim.two_step import BackwardCorrection
from tests.support.reference import TEXTBOOK, labelled, labelled_risk, made_up, numerical_gradient

every_loss = pytest.mark.parametrize("loss", LOSSES, ids=lambda loss: loss.name)
SCORES = np.r_[np.linspace(-4, 4, 60), -1.004, 0.997]  # none on a kink, and two within the narrowest rounding


def test_the_recipe_offers_exactly_these_losses():
    assert Recipe.model_json_schema()["properties"]["loss"]["anyOf"][0]["enum"] == [loss.name for loss in LOSSES]


@every_loss
@settings(derandomize=True, max_examples=30, deadline=None)
@given(margin=st.floats(-1e4, 1e4))
def test_is_its_even_part_plus_a_line(loss, margin):
    z = np.array([margin])
    assert_allclose(loss.even(z), loss.even(-z), rtol=1e-14)
    assert_allclose(loss(z), TEXTBOOK[loss.name](z), atol=1e-9, rtol=1e-12)
    assert loss(z) >= loss.floor - 1e-9


@pytest.mark.parametrize("name", ["perceptron", "double_hinge"])
def test_the_odd_slope_is_a_half_and_not_the_misprinted_one(name):
    odd = (TEXTBOOK[name](SCORES) - TEXTBOOK[name](-SCORES)) / 2
    assert_allclose(odd / SCORES, -0.5)
    assert loss_named(name).a == -0.5


@every_loss
def test_derivatives_match_finite_differences(loss):
    for form in (loss, *loss.smoothings()):
        for function, derivative in ((form.even, form.derivative), (form.derivative, form.second_derivative)):
            expected = (function(SCORES + 1e-6) - function(SCORES - 1e-6)) / 2e-6
            assert_allclose(derivative(SCORES), expected, atol=1e-6)


@every_loss
def test_the_fused_form_agrees_even_at_extreme_scores(loss):
    for scores in (SCORES, np.array([-1e5, -800.0, 0.0, 800.0])):
        even, derivative = loss.even_and_derivative(scores)
        assert_allclose(even, loss.even(scores), rtol=1e-13)
        assert_allclose(derivative, loss.derivative(scores), atol=1e-15)


@every_loss
def test_only_a_kinked_loss_is_rounded_and_never_downwards(loss):
    rounded = loss.smoothings()[-1]
    assert (rounded == loss) == loss.smooth
    assert (rounded.even(SCORES) >= loss.even(SCORES)).all()
    assert_allclose(rounded.even(SCORES + 10), loss.even(SCORES + 10))


@every_loss
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("sparse", [0, 2, 4])
def test_the_risk_factorises(loss, classes, sparse):
    x, y = made_up(60, classes=classes)
    rows, estimate = labelled(x, y, sparse=sparse)
    weights = np.random.default_rng(1).normal(size=estimate.mu.shape)
    value, gradient = FactoredRisk(rows, FactoredLoss(loss, classes), estimate.operator).evaluate(weights)
    assert value == pytest.approx(labelled_risk(loss.name, x, y, weights), abs=1e-12)
    assert_allclose(gradient, numerical_gradient(lambda at: labelled_risk(loss.name, x, y, at), weights), atol=1e-7)


@pytest.mark.parametrize("loss", [loss for loss in LOSSES if loss.link], ids=lambda loss: loss.name)
@pytest.mark.parametrize("chance", [0.1, 0.5, 0.8])
def test_the_link_recovers_the_chance_behind_the_best_score(loss, chance):
    # This also fixes the scale of θ: under the tutorial's P(y | x) ∝ exp(y·θ·x) the score would be halved.
    best = minimize_scalar(lambda z: chance * TEXTBOOK[loss.name](z) + (1 - chance) * TEXTBOOK[loss.name](-z)).x
    assert_allclose(LINKS[loss.link](np.array([[best]])), [[1 - chance, chance]], atol=1e-6)


def test_rho_sets_the_slope():
    assert_allclose(loss_named("rho", 0.3)(SCORES), TEXTBOOK["rho"](SCORES, 0.3))


@every_loss
@pytest.mark.parametrize("classes", [2, 4])
def test_row_by_row_it_is_the_textbook_loss_of_the_labels(loss, classes):
    x, y = made_up(60, classes=classes)
    rows, estimate = labelled(x, y)
    theta, batch = np.random.default_rng(1).normal(size=estimate.mu.shape), rows.collect()
    losses, gradient = BackwardCorrection.of(estimate, loss).loss_and_gradient(batch.x @ theta, batch)
    assert losses.mean() == pytest.approx(labelled_risk(loss.name, x, y, theta), abs=1e-12)
    expected = numerical_gradient(lambda at: labelled_risk(loss.name, x, y, at), theta)
    assert_allclose(batch.x.weighted_sum(gradient) / 60, expected, atol=1e-7)
