import numpy as np
import pytest
from pydantic import ValidationError

from harness.arrays import fitted
from harness.labels import blobs, corrupt, flip_rates, stated
from meanmap.core.problems import Refusal
from meanmap.models.registry import Recipe
from meanmap.training import resolve
from tests.support.steps import supervised

X, Y = blobs(300, width=12)
NOISE = flip_rates(0.1, 0.2)
CLEAN = supervised(X, {"kind": "labels", "column": "y"}, y=Y)[0]
NOISY = supervised(X, stated(NOISE), y=Y)[0]


@pytest.mark.parametrize(
    ("bound", "options", "method", "solver"),
    [
        (CLEAN, {}, "two_step", "lbfgs"),
        (CLEAN, {"l2": 0}, "two_step", "lbfgs"),
        (CLEAN, {"method": "likelihood"}, "likelihood", "lbfgs"),
        (NOISY, {}, "likelihood", "lbfgs"),
        (NOISY, {"l1": 0.1}, "likelihood", "proximal"),
        (NOISY, {"loss": "rho"}, "two_step", "lbfgs"),
        (NOISY, {"solver": "mu_sgd"}, "two_step", "mu_sgd"),
    ],
)
def test_defaults_are_settled_once_and_for_all(bound, options, method, solver):
    recipe = resolve(Recipe(**options), bound)
    assert (recipe.method, recipe.solver, recipe.loss) == (method, solver, options.get("loss", "logistic"))
    assert (recipe.rho is None) == (recipe.loss != "rho")
    assert resolve(Recipe.model_validate_json(recipe.model_dump_json()), bound) == recipe


@pytest.mark.parametrize(
    ("bound", "options", "code", "place"),
    [
        (NOISY, {"l2": 0}, "l2_required", "/l2"),
        (CLEAN, {"l2": 0, "loss": "unhinged"}, "l2_required", "/l2"),
        (NOISY, {"method": "likelihood", "loss": "square"}, "incompatible_method", "/method"),
        (NOISY, {"method": "likelihood", "solver": "mu_sgd"}, "incompatible_method", "/method"),
        (NOISY, {"method": "alternating"}, "incompatible_method", "/method"),
        (NOISY, {"solver": "lbfgs", "l1": 0.1}, "incompatible_solver", "/solver"),
        (CLEAN, {"rho": 2}, "rho_without_rho_loss", "/rho"),
    ],
)
def test_a_pairing_that_cannot_work_is_refused(bound, options, code, place):
    with pytest.raises(Refusal) as caught:
        resolve(Recipe(**options), bound)
    assert (caught.value.code, caught.value.places[0].pointer) == (code, place)


@pytest.mark.parametrize(("loss", "instead"), [("hinge", "double_hinge"), ("exponential", "logistic")])
def test_a_loss_that_is_not_linear_odd_points_to_one_that_is(loss, instead):
    with pytest.raises(ValidationError, match=f"Use '{instead}'"):
        Recipe(loss=loss)


def test_the_likelihood_with_l1_zeroes_useless_features():
    weights = fitted(X, stated(NOISE), {"l1": 0.05}, y=corrupt(Y, NOISE)).predictor.coefficients
    assert np.flatnonzero(weights[:-1]).tolist() == [0, 1]
