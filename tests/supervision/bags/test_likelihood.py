from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import norm, poisson_binom

from meanmap.core.batch import Batch
from meanmap.core.links import softmax
from meanmap.core.matrix import Matrix
from meanmap.core.rows import MemoryRows
from meanmap.optim.estimate import Estimate
from meanmap.optim.solvers.preconditioner import DensePreconditioner
from meanmap.supervision.bags.information import SharedShift
from meanmap.supervision.bags.mean_maps.estimators import MeanMap
from meanmap.supervision.bags.objective import BagLikelihood
from meanmap.supervision.bags.supervision import BagSupervision
from meanmap.supervision.bags.totals import Totals
from tests.support.bags import class_counts


def totals_of(counts, noise_variance=0):
    counts = np.atleast_2d(counts).astype(float)
    sizes = counts.sum(axis=1)
    return Totals.of(sizes, counts / sizes[:, None], noise_variance=noise_variance)


def in_memory(scores, groups, weights=None):
    return Batch(Matrix(scores), groups, np.arange(len(groups)), weights)


def likelihood_of(totals):
    return BagLikelihood(class_prior=totals.prior, default_l2=0, totals=totals, penalty_metric=lambda: None)


def bag_loss(scores, groups, totals, weights=None):
    losses, gradient = likelihood_of(totals).loss_and_gradient(scores, in_memory(scores, groups, weights))
    return losses.sum(), gradient


def one_bag(scores, counts, noise_variance=0):
    return bag_loss(scores.reshape(len(scores), -1), np.zeros(len(scores), int), totals_of(counts, noise_variance))[0]


def random_case(classes, noise_variance, seed, rows=120, bags=25):
    random = np.random.default_rng(seed)
    groups = np.unique(random.integers(bags, size=rows), return_inverse=True)[1]
    labels = random.permutation(np.arange(rows) % classes)
    totals = totals_of(class_counts(labels, groups), noise_variance)
    return 2 * random.normal(size=(rows, 1 if classes == 2 else classes)), groups, totals


@pytest.mark.parametrize(("size", "spread", "allowed"), [(32, 1, 0.04), (200, 2, 0.01), (3, 1, 0.25), (8, 4, 0.25)])
def test_two_classes_are_near_the_exact_poisson_binomial(size, spread, allowed):
    scores = spread * np.random.default_rng(size).normal(size=size)
    for count in range(max(1, size // 4), size - size // 4):
        exact = -np.log(poisson_binom.pmf(count, expit(scores)))
        assert one_bag(scores, [size - count, count]) == pytest.approx(exact, abs=allowed)


def test_three_classes_are_near_the_sum_over_every_labelling():
    scores = np.random.default_rng(0).normal(size=(7, 3))
    labellings = np.array(list(product(range(3), repeat=7)))
    probabilities = softmax(scores)[np.arange(7), labellings].prod(axis=1)
    counts = np.eye(3)[labellings].sum(axis=1)
    for wanted in ([2, 2, 3], [1, 1, 5], [4, 0, 3]):
        assert one_bag(scores, wanted) == pytest.approx(
            -np.log(probabilities[(counts == wanted).all(axis=1)].sum()), abs=0.3
        )


@pytest.mark.parametrize("reading", [-4.5, 0.0, 11.3, 33.0])
def test_a_noisy_count_is_near_the_convolution_even_outside_the_bag(reading):
    scores, sd, counts = np.random.default_rng(1).normal(size=30) - 1, 3, np.arange(31)
    exact = -np.log(poisson_binom.pmf(counts, expit(scores)) @ norm.pdf(reading, counts, sd))
    assert one_bag(scores, [30 - reading, reading], 2 * sd**2) == pytest.approx(exact, abs=0.03)


@pytest.mark.parametrize("classes", [2, 4, 40])
def test_pure_bags_have_the_ordinary_logistic_loss(classes):
    random = np.random.default_rng(2)
    groups = np.arange(2 * classes).repeat(1 if classes == 40 else 5)
    scores, labels = 5 * random.normal(size=(len(groups), 1 if classes == 2 else classes)), groups % classes
    value, gradients = bag_loss(scores, groups, totals_of(class_counts(labels, groups)))
    probabilities = softmax(scores)
    assert value == pytest.approx(-np.log(probabilities[np.arange(len(labels)), labels]).sum())
    assert gradients == pytest.approx((probabilities - np.eye(classes)[labels])[:, -scores.shape[1] :], abs=1e-9)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.sampled_from([2, 3, 6, 40]), st.sampled_from([0, 0.5, 20]), st.integers(0, 1000))
def test_gradients_match_finite_differences(classes, noise_variance, seed):
    scores, groups, totals = random_case(classes, noise_variance, seed)
    direction = np.random.default_rng(seed + 1).normal(size=scores.shape)
    above, below = (bag_loss(scores + step * direction, groups, totals)[0] for step in (1e-3, -1e-3))
    slope = np.vdot(bag_loss(scores, groups, totals)[1], direction)
    assert slope == pytest.approx((above - below) / 2e-3, abs=2e-3)


@pytest.mark.parametrize("classes", [2, 3])
def test_wild_scores_give_the_loss_of_the_best_labelling(classes):
    scores = 300 * np.random.default_rng(3).normal(size=(6, classes))
    wanted = [3, 3] if classes == 2 else [1, 2, 3]
    labellings = [each for each in product(range(classes), repeat=6) if np.bincount(each).tolist() == wanted]
    best = min((scores.max(axis=1) - scores[np.arange(6), each]).sum() for each in labellings)
    assert one_bag(scores if classes > 2 else scores[:, 1] - scores[:, 0], wanted) == pytest.approx(best, abs=0.05)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_risk_does_not_depend_on_how_bags_span_batches(classes):
    x, groups, totals = random_case(classes, 0, seed=4)
    whole = Batch(Matrix(x), groups, np.arange(len(x)))[groups % 3 > 0]  # a fold: some bags are absent
    weights = np.random.default_rng(5).normal(size=(x.shape[1] + 1, x.shape[1]))
    value, gradients = bag_loss(whole.x @ weights, whole.groups, totals)
    rows = MemoryRows([whole[piece] for piece in (slice(0, 3), slice(3, 3), slice(3, 60), slice(60, None))])
    found, gradient = likelihood_of(totals).risk(rows).evaluate(weights)
    assert found == pytest.approx(value / len(whole))
    assert gradient == pytest.approx(whole.x.weighted_sum(gradients) / len(whole))


def test_each_bag_has_its_own_loss_in_group_order_and_certainty_stays_finite():
    totals = totals_of([[1, 0], [5, 5], [0, 1], [0, 1]])
    bags = BagSupervision(classes=[0, 1], keys=list("abcd"), totals=totals, estimator=MeanMap())
    probabilities, estimate = np.array([[1, 0], [0.2, 0.8], [0.9, 0.1]]), Estimate(np.ones((1, 2)), None, 0)
    losses = bags.held_out_losses(probabilities, in_memory(probabilities, np.array([3, 2, 0])), estimate).values
    assert losses[:2] == pytest.approx(-np.log([0.9, 0.8]))
    assert 10 < losses[2] < 20


def test_more_noise_makes_a_total_matter_less():
    scores, groups, totals = random_case(2, 0, seed=6)
    pulls = [
        np.abs(bag_loss(scores, groups, replace(totals, variances=totals.variances + variance))[1]).sum()
        for variance in (0, 4, 400)
    ]
    assert pulls[0] > pulls[1] > 20 * pulls[2]


@settings(max_examples=20)
@given(st.sampled_from([2, 3, 40]), st.sampled_from([0, 2]), st.integers(0, 1000))
def test_a_weighted_row_has_the_loss_and_gradient_of_its_copies(classes, noise_variance, seed):
    scores, groups, _ = random_case(classes, 0, seed)
    copies = np.random.default_rng(seed).integers(1, 5, len(groups))
    rows = np.arange(len(groups)).repeat(copies)
    totals = totals_of(class_counts(np.arange(len(rows)) % classes, groups[rows]), noise_variance)
    value, gradient = bag_loss(scores, groups, totals, copies.astype(float))
    expected, by_copy = bag_loss(scores[rows], groups[rows], totals)
    assert value == pytest.approx(expected)
    assert gradient == pytest.approx(np.add.reduceat(by_copy, np.cumsum(copies) - copies), abs=1e-6)


@pytest.mark.parametrize("noise_variance", [0, 1e-6, 2])
@pytest.mark.parametrize(("spread", "heaviest"), [(0.5, None), (10, None), (2, 1e5)])
def test_the_way_through_the_odds_agrees_with_the_general_one(monkeypatch, spread, heaviest, noise_variance):
    random = np.random.default_rng(1)
    groups = np.unique(random.zipf(1.2, 600) % 150, return_inverse=True)[1]
    weights = None if heaviest is None else heaviest ** random.random(len(groups))
    sizes, positives = np.bincount(groups, weights), random.random(len(groups)) < 0.3
    counts = np.bincount(groups, positives if weights is None else positives * weights)
    counts = counts + random.normal(size=len(sizes)) * np.sqrt(noise_variance)
    totals, scores = totals_of(np.c_[sizes - counts, counts], noise_variance), spread * random.normal(size=(600, 1))
    objective, batch = likelihood_of(totals), in_memory(scores, groups, weights)
    monkeypatch.setattr("meanmap.supervision.bags.odds._PIECE_ROWS", 50)
    losses, gradient = objective.loss_and_gradient(scores, batch)
    monkeypatch.setattr("meanmap.supervision.bags.odds._LARGEST_SCORE", 0)
    general_losses, general_gradient = objective.loss_and_gradient(scores, batch)
    np.testing.assert_allclose(losses, general_losses, rtol=1e-6, atol=1e-5)
    np.testing.assert_allclose(gradient, general_gradient, rtol=1e-3, atol=1e-3)


def test_a_shared_shift_stiffens_the_intercept_alone():
    random = np.random.default_rng(0)
    x, step = np.c_[random.normal(1, size=(2, 50, 3)), np.ones((2, 50, 1))], random.normal(size=(4, 2))
    plain = DensePreconditioner(x.mT @ x, 0.1)
    shared, intercept = SharedShift(plain, 10), np.eye(4)[:, [-1, -1]]
    np.testing.assert_allclose(shared.times(intercept), 10 * plain.times(intercept))
    np.testing.assert_allclose(shared.solve(shared.times(step)), step)
