from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binom, poisson_binom, ttest_rel
from sklearn.metrics import log_loss

from harness import worlds as made
from harness.arrays import Arrays
from harness.worlds import World
from meanmap.core.matrix import Matrix
from meanmap.models.linear.predictor import LinearPredictor

TWO, THREE = World(), World(3, 4, 1.2)


def random(seed=0):
    return np.random.default_rng(seed)


def probabilities(predictor, data):
    return predictor.probabilities(predictor.scores(Matrix(data.x)))


def blunted(world):
    """The true model, blind to its two strongest features."""
    theta = world.predictor.coefficients.copy()
    theta[np.argsort(np.abs(theta[:-1]).sum(axis=1))[-2:]] = 0
    return LinearPredictor("logistic", theta)


@pytest.mark.parametrize("world", [TWO, THREE])
def test_clean_labels_give_the_usual_log_loss_and_paired_t_interval(world):
    data = made.clean(world, 300, random())
    found = data.evaluate(world.predictor, against=blunted(world))
    ours, theirs = (probabilities(each, data) for each in (world.predictor, blunted(world)))
    counts = np.bincount(data.y)
    assert (found.log_loss.value, found.log_loss.per) == (pytest.approx(log_loss(data.y, ours)), "row")
    assert found.log_loss.constant == pytest.approx(log_loss(data.y, np.tile(counts / 300, (300, 1))))
    assert [(each.predicted, each.reported) for each in found.totals.values()] == pytest.approx(
        np.column_stack([ours.sum(axis=0), counts])
    )
    interval = ttest_rel(*(-np.log(each[np.arange(300), data.y]) for each in (ours, theirs))).confidence_interval()
    difference = found.comparison.log_loss_difference
    assert (difference.low, difference.high) == pytest.approx(interval)
    assert (found.comparison.better, found.worst_bags) == ("model", None)


def test_noisy_labels_are_predicted_through_their_noise():
    data = made.noisy(THREE, 300, random())
    observed = probabilities(THREE.predictor, data) @ np.array(data.supervision["matrix"])
    found = data.evaluate(THREE.predictor)
    assert found.log_loss.value == pytest.approx(log_loss(data.columns["y"], observed))
    assert [each.predicted for each in found.totals.values()] == pytest.approx(observed.sum(axis=0))


@pytest.mark.parametrize("design", ["single_sample", "case_control"])
@pytest.mark.parametrize("prior", [TWO.prior[1], None])
def test_marked_positives_pick_the_true_model_with_or_without_a_prior(design, prior):
    data = made.positives(TWO, 2000, random(), design)
    found = replace(data, supervision=data.supervision | {"prior": prior}).evaluate(blunted(TWO), against=TWO.predictor)
    marked = data.columns["y"]
    assert found.log_loss.constant == pytest.approx(log_loss(marked, np.full(2000, marked.mean())))
    assert found.totals["1"].predicted == pytest.approx(marked.sum(), rel=0.1)
    assert found.comparison.better == "against"


def test_bags_whose_accuracy_is_withheld_still_have_a_log_loss_and_totals():
    data = made.sorted_bags(TWO, 1000, random())
    found = data.evaluate(TWO.predictor)
    order = data.x[:, 0].argsort()
    counts, by_bag = (
        data.y[order].reshape(20, 50).sum(axis=1),
        probabilities(TWO.predictor, data)[order, 1].reshape(20, 50),
    )
    assert found.metrics.accuracy is None
    assert found.log_loss.per == "bag"
    assert found.log_loss.value == pytest.approx(-poisson_binom.logpmf(counts, by_bag).mean(), abs=0.02)
    assert found.log_loss.constant == pytest.approx(-binom.logpmf(counts, 50, data.y.mean()).mean(), abs=0.02)
    assert (found.totals["1"].predicted, found.totals["1"].reported) == pytest.approx((by_bag.sum(), counts.sum()))
    worst = np.abs(by_bag.sum(axis=1) - counts).argmax()
    assert (found.worst_bags[0].key, found.worst_bags[0].reported["1"]) == (f"b{worst}", pytest.approx(counts[worst]))


def test_the_order_of_the_totals_classes_does_not_matter():
    data = made.varied_bags(THREE, 500, random())
    turned = replace(data, supervision=data.supervision | {"classes": [1, 2, 0]})
    found, expected = turned.evaluate(THREE.predictor), data.evaluate(THREE.predictor)
    assert (found.log_loss.value, found.log_loss.constant) == pytest.approx(
        (expected.log_loss.value, expected.log_loss.constant)
    )
    assert found.totals["2"].model_dump() == pytest.approx(expected.totals["2"].model_dump())


def test_a_weighted_row_counts_as_that_many_in_a_comparison():
    data, weights = made.clean(TWO, 100, random()), random().integers(0, 5, 100)
    weighted = Arrays(data.x, data.supervision | {"weight_column": "n"}, y=data.y, n=weights)
    apart = data.supervision | {"item_column": "row"}  # or repeated rows are taken for copies
    repeated = Arrays(data.x.repeat(weights, axis=0), apart, y=data.y.repeat(weights), row=np.arange(weights.sum()))
    found, expected = (each.evaluate(TWO.predictor, [0, 1], blunted(TWO)).comparison for each in (weighted, repeated))
    assert found.log_loss_difference.model_dump() == pytest.approx(expected.log_loss_difference.model_dump())


def test_neither_is_better_than_itself_or_on_too_few_bags():
    assert made.clean(TWO, 50, random()).evaluate(TWO.predictor, against=TWO.predictor).comparison.better is None
    found = made.varied_bags(TWO, 200, random()).evaluate(TWO.predictor, against=blunted(TWO))
    assert (found.comparison.better, found.comparison.log_loss_difference.low) == (None, None)
    assert "too_few_to_compare" in [warning.code for warning in found.warnings]


def test_a_model_without_probabilities_is_scored_at_its_best_scale():
    data, unlinked = made.clean(TWO, 2000, random()), LinearPredictor(None, 300 * TWO.predictor.coefficients)
    found = data.evaluate(unlinked, against=TWO.predictor)
    assert found.log_loss.value == pytest.approx(found.comparison.log_loss, abs=0.002)
    assert "no probabilities" in found.log_loss.assumes
