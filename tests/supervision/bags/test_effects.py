import numpy as np
import pytest
from scipy.special import expit

import meanmap
from harness.elections import election
from harness.labels import blobs
from meanmap.core.batch import Batch
from meanmap.core.matrix import Matrix
from meanmap.core.rows import MemoryRows
from meanmap.supervision.bags.information import observed_information
from meanmap.supervision.bags.objective import BagLikelihood
from meanmap.supervision.bags.totals import Totals

RATES = np.array([[0.8, 0.15, 0.05], [0.3, 0.5, 0.2], [0.4, 0.2, 0.4]])


def shares(model):
    return np.array(model.predict({"group": ["g0", "g1", "g2"]}).probabilities)


@pytest.mark.parametrize("correlation", [0, 0.005, 0.05])
def test_the_correlation_within_bags_is_recovered(correlation):
    made = election(RATES, 300, correlation=correlation)
    model = meanmap.fit(made.rows, made.supervision, l2=1e-6)
    assert model["diagnostics"]["bag_effect"] == pytest.approx(correlation, rel=0.25)


def test_one_huge_and_unusual_bag_does_not_decide_the_model():
    made = election(RATES, 200, correlation=0.02)
    rows = {**made.rows, "people": made.rows["people"] * np.where(made.rows["bag"] == 0, 1000, 1)}
    size = int(rows["people"][:3].sum())
    counts = made.supervision["counts"] | {"0": {"c0": size // 10, "c1": size // 10, "c2": size - size // 10 * 2}}
    assert shares(meanmap.fit(rows, made.supervision | {"counts": counts}, l2=1e-7)) == pytest.approx(RATES, abs=0.08)


@pytest.mark.parametrize("filled", ["at random", "by class", "by a feature"])
def test_bags_that_differ_only_in_what_the_model_sees_have_no_effect(filled):
    x, y = blobs(4000)
    random = np.random.default_rng(0)
    y = (random.random(4000) < expit(x[:, 0] - x[:, 1])).astype(int) if filled == "by a feature" else y
    key = {"at random": random.random(4000), "by class": y + random.normal(size=4000), "by a feature": x[:, 0]}[filled]
    bags = key.argsort().argsort() // 40
    supervision = {"kind": "proportions", "bag_column": "bag", "counts": dict(enumerate(np.bincount(bags, y)))}
    assert meanmap.fit({"x": x, "bag": bags}, supervision, l2=0.001)["diagnostics"]["bag_effect"] == 0


@pytest.mark.parametrize("classes", [2, 3])
def test_the_observed_information_is_the_derivative_of_the_gradient_in_large_bags(classes):
    random, outputs = np.random.default_rng(0), 1 if classes == 2 else classes
    batch = Batch(Matrix(random.normal(size=(60, 2))), np.arange(60) // 5, np.arange(60), np.full(60, 1e5))
    totals, rows = Totals.of(np.full(12, 5e5), random.dirichlet([8] * classes, 12)), MemoryRows.of(batch)
    risk, theta = BagLikelihood.of(totals, rows, totals.prior, 0).risk(rows), random.normal(0, 0.5, (3, outputs))
    steps = 1e-4 * np.eye(theta.size).reshape(-1, *theta.shape)
    differences = [(risk.evaluate(theta + step)[1] - risk.evaluate(theta - step)[1]).ravel() / 2e-4 for step in steps]
    found = observed_information(rows, np.arange(12), np.zeros((12, outputs)), risk.losses(theta).gradient, theta)
    assert found / rows.weight == pytest.approx(np.array(differences), abs=1e-4)


@pytest.mark.parametrize("size", [10**5, 10**10])
def test_bags_of_any_size_give_the_rates_despite_an_effect(size):
    made = election(RATES, 100, size, correlation=0.002)
    model = meanmap.fit(made.rows, made.supervision, l2=1 / made.votes.sum())
    assert model["diagnostics"]["bag_effect"] == pytest.approx(0.002, rel=0.3)
    assert shares(model) == pytest.approx(RATES, abs=0.02)
