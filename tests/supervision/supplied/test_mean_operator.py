from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss

import meanmap
from harness.arrays import fitted
from harness.labels import blobs, supplied, true_operator
from meanmap.core.matrix import Units
from meanmap.core.problems import Refusal
from meanmap.exchange.errors import MeanmapError
from tests.support.steps import estimated, supervised

X, Y = blobs(400, distance=1.5)
EXACT = supplied(X, Y)
LABELS = {"kind": "labels", "column": "y"}


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("options", [{}, {"l1": 0.02}, {"loss": "square"}, {"loss": "double_hinge"}], ids=str)
def test_the_exact_mu_gives_the_model_of_the_labels(classes, options):
    x, y = blobs(400, classes)
    from_mu = fitted(x, supplied(x, y), options | {"l2": 0.01})
    from_labels = fitted(x, {"kind": "labels", "column": "y"}, options | {"l2": 0.01}, y=y)
    np.testing.assert_allclose(from_mu.predictor.coefficients, from_labels.predictor.coefficients, atol=1e-6)


def test_mu_and_its_error_are_read_in_the_uploaded_units():
    centres, scales = np.array([40, -3, 0, 1e4]), np.array([12, 0.5, 1, 900])
    errors = {f"x[{number}]": 0.1 * scale for number, scale in enumerate(scales)}
    bound, rows, context = supervised(X, supplied(centres + scales * X, Y) | {"standard_error": errors})
    estimate = bound.estimate(rows, replace(context, units=Units(context.units.names, centres, scales)))
    np.testing.assert_allclose(estimate.operator, true_operator(X, Y), atol=1e-12)
    assert estimate.suggested_l2 == pytest.approx(0.1 + 1 / 400)


def test_stated_noise_is_met_with_a_penalty_near_the_best():
    x, y = blobs(6000, distance=1.0, width=40)
    exact, draws = supplied(x[:1000], y[:1000]), np.random.default_rng(1)
    noisy = exact | {"mu": {name: mean + draws.normal(0, 0.12) for name, mean in exact["mu"].items()}}

    def loss(supervision, **options):
        theta = fitted(x[:1000], supervision, options).predictor.coefficients[:, 0]
        return log_loss(y[1000:], expit(x[1000:] @ theta[:-1] + theta[-1]))

    best = min(loss(noisy, l2=l2) for l2 in (0.03, 0.1, 0.3, 1, 3))
    assert (
        loss(noisy | {"standard_error": dict.fromkeys(exact["mu"], 0.12)}) < best + 0.005 < loss(noisy, l2=0.12) - 0.03
    )


def test_noise_that_no_row_can_explain_does_not_lure_the_penalty_down():
    x = np.tile(X, 10)  # the noise in the copies' entries would seem to be signal, the more so the lower l2
    exact, draws = supplied(x, Y), np.random.default_rng(0)
    noisy = exact | {"mu": {name: mean + draws.normal(0, 0.06) for name, mean in exact["mu"].items()}}
    assert fitted(x, noisy | {"standard_error": dict.fromkeys(exact["mu"], 0.05)}).l2 > 0.05


def test_the_entries_of_pooled_levels_are_added_up():
    rows = pd.DataFrame({"city": [f"c{number}" for number in [*range(55)] * 6 + [*range(55, 125)]]})
    mu = pd.get_dummies(rows, prefix_sep="=").mul(2 * Y - 1, axis=0).mean().to_dict()
    sent = EXACT | {"mu": mu, "standard_error": dict.fromkeys(mu, 0.001)}
    ours, labelled = meanmap.fit(rows, sent, l2=0.01), meanmap.fit(rows.assign(y=Y), LABELS, l2=0.01)
    np.testing.assert_allclose(ours.theta()["theta"], labelled.theta()["theta"], atol=1e-6)
    assert (ours.mu()["features"][-1], ours.mu()["standard_error"][-1]) == (
        "city=(other)",
        pytest.approx(70**0.5 / 1000),
    )
    with pytest.raises(MeanmapError, match="no entry for 'city=c99'"):
        meanmap.fit(rows, EXACT | {"mu": {name: mean for name, mean in mu.items() if name != "city=c99"}})


def test_a_mu_that_no_labelling_gives_is_warned_of():
    assert not estimated(X, EXACT).warnings
    estimate = estimated(X, EXACT | {"mu": dict.fromkeys(EXACT["mu"], 0.9)})
    assert [warning.code for warning in estimate.warnings] == ["unattainable_mu"]


@pytest.mark.parametrize(
    ("changes", "code", "place"),
    [
        ({"mu": EXACT["mu"] | {"x[9]": 0}}, "unknown_feature", "mu/x[9]"),
        ({"mu": {"x[0]": 0}}, "missing_feature", "mu"),
        ({"mu": EXACT["mu"] | {"x[1]": 400 * EXACT["mu"]["x[1]"]}}, "unattainable_mu", "mu/x[1]"),
        ({"mu": EXACT["mu"] | {"x[1]": [0, 1]}}, "mu_shape", "mu/x[1]"),
        ({"standard_error": {"x[9]": 1}}, "unknown_feature", "standard_error/x[9]"),
        ({"label_mean": -1}, "impossible_class_prior", "label_mean"),
        ({"classes": [0, 1, 2]}, "mu_shape", "label_mean"),
        ({"classes": [0, 1, 2], "label_mean": [0.5, 0.4, 0.3]}, "impossible_class_prior", "label_mean"),
    ],
)
def test_refusals(changes, code, place):
    with pytest.raises(Refusal) as caught:
        estimated(X, EXACT | changes)
    assert (caught.value.code, caught.value.places[0].pointer) == (code, f"/supervision/{place}")
