from itertools import product

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import binom, norm, poisson_binom

from harness import worlds
from harness.arrays import Arrays
from meanmap.core.batch import Batch
from meanmap.core.links import softmax
from meanmap.core.matrix import Matrix
from meanmap.core.rows import MemoryRows
from meanmap.supervision.bags.likelihood import CountLikelihood, batch_losses
from meanmap.supervision.bags.totals import Totals
from tests.support.bags import class_counts


def second_class_withheld(sizes, counts, below, noise_variance=0):
    """One number for each bag, as a report of conversions has."""
    sizes, counts = np.atleast_1d(sizes).astype(float), np.atleast_1d(counts)
    shares = np.where(counts < below, np.minimum(below, sizes) / 2, counts) / sizes
    totals = Totals.of(sizes, np.column_stack([1 - shares, shares]), noise_variance=2 * noise_variance)
    return totals.censored(np.column_stack([np.zeros(len(sizes), bool), counts < below]), below)


def small_counts_withheld(counts, below, noise_variance=0):
    counts = np.atleast_2d(counts).astype(float)
    sizes, withheld = counts.sum(axis=1), counts < below
    room = (counts * withheld).sum(axis=1, keepdims=True)
    filled = np.where(withheld, np.minimum(below, room) / 2, counts)
    counted = sizes if noise_variance else np.maximum(filled.sum(axis=1), 1)
    return Totals.of(sizes, filled / filled.sum(axis=1, keepdims=True), counted, noise_variance).censored(
        withheld, below
    )


def losses_of(scores, totals, groups=None, weights=None):
    scores = scores.reshape(len(scores), -1)
    groups = np.zeros(len(scores), int) if groups is None else groups
    losses = batch_losses(scores, Batch(Matrix(scores), groups, np.arange(len(groups)), weights), totals)
    return losses.by_bag.sum(), losses.gradient(scores, groups)


@pytest.mark.parametrize(("size", "below"), [(40, 2), (40, 5), (6, 3), (200, 10), (300, 100)])
@pytest.mark.parametrize("centre", [-8, -4, -2, 0, 2])
def test_two_classes_are_near_the_exact_poisson_binomial(size, below, centre):
    scores = centre + 1.5 * np.random.default_rng(size).normal(size=size)
    exact = -np.log(poisson_binom.pmf(np.arange(below), expit(scores)).sum())
    assert losses_of(scores, second_class_withheld(size, 0, below))[0] == pytest.approx(exact, rel=0.03, abs=0.005)


@pytest.mark.parametrize("rate", [1e-7, 2e-6, 1e-5, 1e-3, 0.5])
def test_one_heavy_row_is_exactly_binomial_however_far_the_tail(rate):
    score, totals = np.array([np.log(rate / (1 - rate))]), second_class_withheld(10**6, 0, 5)
    exact = -np.logaddexp.reduce(binom.logpmf(np.arange(5), 10**6, rate))
    assert losses_of(score, totals, weights=np.array([1e6]))[0] == pytest.approx(exact, rel=1e-5, abs=1e-9)


@pytest.mark.parametrize("noise_sd", [1, 3, 10])
@pytest.mark.parametrize("centre", [-5, -2, 0])
def test_with_noise_it_is_the_noisy_count_that_is_below(noise_sd, centre):
    scores, counts = centre + np.random.default_rng(0).normal(size=60), np.arange(61)
    exact = -np.log(poisson_binom.pmf(counts, expit(scores)) @ norm.cdf(5, counts, noise_sd))
    found = losses_of(scores, second_class_withheld(60, 0, 5, noise_sd**2))[0]
    assert found == pytest.approx(exact, rel=0.05, abs=0.02)


@pytest.mark.parametrize(("counts", "below"), [([5, 2, 1], 3), ([6, 1, 1], 4), ([4, 3, 1], 4), ([3, 3, 2], 5)])
def test_three_classes_are_near_the_sum_over_every_labelling(counts, below):
    scores, labellings = np.random.default_rng(0).normal(size=(8, 3)), np.array(list(product(range(3), repeat=8)))
    every, counts = np.eye(3)[labellings].sum(axis=1), np.array(counts)
    agree = np.where(counts < below, every < below, every == counts).all(axis=1)
    exact = -np.log(softmax(scores)[np.arange(8), labellings[agree]].prod(axis=1).sum())
    assert losses_of(scores, small_counts_withheld(counts, below))[0] == pytest.approx(exact, abs=0.25)


@pytest.mark.parametrize("noise_variance", [0, 2])
@pytest.mark.parametrize("classes", [1, 2, 4, 40])  # 1: two classes, of which the second alone is reported
def test_the_gradient_is_that_of_the_loss_even_across_batches(classes, noise_variance):
    random = np.random.default_rng(classes)
    groups = np.repeat(np.arange(12), np.arange(1, 24, 2))
    counts = class_counts(random.permutation(np.arange(len(groups)) % max(classes, 2)), groups)
    if classes == 1:
        totals = second_class_withheld(counts.sum(axis=1), counts[:, 1], 5, noise_variance)
    else:
        totals = small_counts_withheld(counts, 2 if classes == 40 else 5, noise_variance)
    assert totals.withheld.any()
    scores, step = random.normal(size=(2, len(groups), classes if classes > 2 else 1))
    loss, gradient = losses_of(scores, totals, groups)
    ahead, behind = (losses_of(scores + side * 1e-4 * step, totals, groups)[0] for side in (1, -1))
    assert np.vdot(gradient, step) == pytest.approx((ahead - behind) / 2e-4, rel=1e-4)

    batches = MemoryRows(list(Batch(Matrix(scores), groups, np.arange(len(groups))).slices(25)))
    assert CountLikelihood(totals, np.arange(12))(batches, lambda x: x.dense).by_bag.sum() == pytest.approx(loss)


def test_a_ceiling_above_the_bag_says_nothing():
    loss, gradient = losses_of(np.ones(3), second_class_withheld(3, 0, 5))
    assert loss == 0
    assert not gradient.any()


def test_withheld_counts_are_read_as_about_what_they_are():
    counts = np.random.default_rng(0).binomial(40, 0.02, 2000)
    totals, hidden = second_class_withheld(np.full(2000, 40), counts, 3), counts < 3
    assert totals.readings[hidden, 1].mean() == pytest.approx(counts[hidden].mean(), abs=0.06)
    assert totals.variances[hidden, 1].mean() / 2 == pytest.approx(counts[hidden].var(), abs=0.06)
    assert totals.readings[~hidden, 1] == pytest.approx(counts[~hidden])
    assert not totals.variances[~hidden].any()


def test_counts_that_the_others_settle_are_filled_in():
    counts = np.array([[30, 8, 2], [40, 0, 0], [32, 4, 4], [34, 4, 2]])
    totals = small_counts_withheld(counts, 5)
    assert totals.withheld.any(axis=1).tolist() == [False, False, False, True]
    assert totals.readings[:3] == pytest.approx(counts[:3])
    assert not totals.variances[:3].any()
    assert totals.readings[3] == pytest.approx([34, 3, 3], abs=0.5)
    assert not second_class_withheld([10, 10], [0, 3], 1).variances.any()


def test_a_rare_rate_is_fitted_and_evaluated_with_most_counts_withheld():
    random = np.random.default_rng(0)
    bags = np.arange(6000) // 20
    x = random.normal(size=300)[bags, None] + random.normal(size=(6000, 1)) / 2
    y = random.random(6000) < expit(x[:, 0] - 3.5)
    counts = np.bincount(bags, y)
    reported = {f"b{bag}": None if count < 3 else count for bag, count in enumerate(counts.tolist())}
    supervision = {"kind": "proportions", "bag_column": "bag", "counts": reported, "withheld_below": 3}
    data = Arrays(x, supervision, bag=np.char.add("b", bags.astype(str)))
    predictor = worlds.fit(data.estimate().study, l2=1e-5).predictor
    assert predictor.coefficients[:, 0] == pytest.approx([1, -3.5], abs=0.3)

    found = data.evaluate(predictor, [0, 1])
    total = found.totals["1"]
    assert total.predicted == pytest.approx(counts.sum(), rel=0.15)
    assert total.reported - total.withheld == pytest.approx(counts[counts >= 3].sum())
    accuracy = np.mean((predictor.scores(Matrix(x))[:, 0] > 0) == y)
    assert found.metrics.accuracy is None
    assert found.accuracy_bounds.low < accuracy < found.accuracy_bounds.high
    assert found.log_loss.difference.high < 0
    assert all((each.reported["1"] is None) == (reported[each.key] is None) for each in found.worst_bags)
