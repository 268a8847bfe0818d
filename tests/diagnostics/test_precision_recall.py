from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn import metrics as peer

from harness import worlds as made
from harness.worlds import Data, World
from meanmap.core.matrix import Matrix
from meanmap.models.linear.predictor import LinearPredictor

TWO = World()
AS_IS = LinearPredictor("logistic", np.array([[1.0], [0.0]]))  # the score is the one feature


def labelled(scores, y, **more):
    supervision = {"kind": "labels", "column": "y"} | ({"weight_column": "w"} if more else {})
    return Data(np.array(scores, float)[:, None], np.array(y), supervision, {"y": np.array(y), **more})


def probabilities(data):
    return TWO.predictor.probabilities(TWO.predictor.scores(Matrix(data.x)))[:, 1]


def figures(of, end="value"):
    return [getattr(metric, end) for metric in (of.precision, of.recall, of.f1)]


def by_counting(y, chosen, weights=None):
    right = np.average(y & chosen, weights=weights)
    predicted, positive = np.average(chosen, weights=weights), np.average(y, weights=weights)
    return [right / predicted, right / positive, 2 * right / (predicted + positive)]


@settings(max_examples=12)
@given(st.integers(0, 1000), st.sampled_from([5, 400]), st.sampled_from([0, 8]), st.sampled_from([1, 30]))
def test_clean_labels_give_scikit_learns_curve_and_its_best_point(seed, rows, digits, scale):
    """With ties, with weights, and with scores so large that their probabilities are 1."""
    random = np.random.default_rng(seed)
    y, weights = np.append(random.random(rows - 1) < 0.2, True), random.integers(1, 4, rows)
    scores = scale * (random.normal(size=rows) + y).round(digits)
    found = labelled(scores, y.astype(int), w=weights).evaluate(AS_IS)
    chances = np.minimum(expit(scores), 1 - 1e-12)
    precision, recall, _ = peer.precision_recall_curve(y, chances, sample_weight=weights)
    assert found.best_f1.f1.value == pytest.approx((2 * precision * recall / (precision + recall + 1e-300)).max())
    thresholds = [point.threshold for point in found.precision_recall]
    assert thresholds == sorted(set(thresholds), reverse=True) and 0 < thresholds[-1] <= thresholds[0] < 1
    assert found.best_f1 in found.precision_recall and found.precision_recall[-1].recall.value == pytest.approx(1)
    for point in found.precision_recall:
        assert figures(point) == pytest.approx(by_counting(y, expit(scores) >= point.threshold, weights))


def test_a_rare_class_gets_many_points_where_its_recall_rises():
    random = np.random.default_rng(0)
    y = (random.random(20_000) < 0.005).astype(int)
    points = labelled(random.normal(size=len(y)) + 5 * y, y).evaluate(AS_IS).precision_recall
    assert len(points) <= 51 and sum(point.recall.value < 0.9 for point in points) >= 15


@pytest.mark.parametrize(
    ("draw", "options"),
    [(made.noisy, {}), (made.positives, {}), (made.positives, {"design": "case_control"}), (made.varied_bags, {})],
)
def test_weak_supervision_gives_the_true_curve_and_a_threshold_near_the_best(draw, options):
    truth = made.clean(TWO, 100_000, np.random.default_rng(1000))
    y, chances = truth.y == 1, probabilities(truth)
    found = draw(TWO, 30_000, np.random.default_rng(0), **options).evaluate(TWO.predictor)
    for point in found.precision_recall[5::10]:
        errors = np.abs(np.subtract(figures(point, "raw"), by_counting(y, chances >= point.threshold)))
        widths = np.subtract(figures(point, "high"), figures(point, "low"))  # of about 4 standard errors
        assert (errors < widths).all() and errors[1:].max() < 0.03
    best = max(by_counting(y, chances >= threshold)[2] for threshold in np.linspace(0.2, 0.6, 9))
    assert by_counting(y, chances >= found.best_f1.threshold)[2] > best - 0.01


def test_the_interval_of_f1_is_as_wide_as_its_spread_under_noise():
    found = [made.noisy(TWO, 500, np.random.default_rng(seed)).evaluate(TWO.predictor).metrics.f1 for seed in range(40)]
    spread = np.std([each.raw for each in found], ddof=1)
    assert np.mean([each.high - each.low for each in found]) / (2 * 1.96) == pytest.approx(spread, rel=0.25)


@pytest.mark.parametrize("draw", [made.noisy, made.positives, made.varied_bags])
def test_a_model_that_takes_a_point_s_threshold_measures_as_that_point_did(draw):
    data = draw(TWO, 2000, np.random.default_rng(0))
    point = data.evaluate(TWO.predictor).precision_recall[12]
    found = data.evaluate(TWO.predictor, threshold=point.threshold)
    for end in ("raw", "low", "high"):
        assert figures(found.metrics, end) == pytest.approx(figures(point, end))
    answers = probabilities(data) >= point.threshold
    if draw is made.noisy:
        assert found.agreement == pytest.approx(np.mean(answers == data.columns["y"]))
    if draw is made.varied_bags:
        assert found.accuracy_bounds != data.evaluate(TWO.predictor).accuracy_bounds
        assert found.accuracy_bounds.low <= np.mean(answers == data.y) <= found.accuracy_bounds.high


def test_a_threshold_has_few_digits_and_is_a_score_for_a_model_with_no_probabilities():
    data = labelled([-3.217, -1.093, 0.618, 2.444], [0, 1, 1, 1])
    assert data.evaluate(AS_IS).best_f1.threshold == 0.1
    assert data.evaluate(replace(AS_IS, link=None)).best_f1.threshold == -2


def test_they_are_withheld_with_the_other_metrics():
    noisy = replace(
        made.noisy(TWO, 200, np.random.default_rng(0)), supervision={"kind": "unknown_noise", "column": "y"}
    )
    found = noisy.evaluate(TWO.predictor)
    assert (found.metrics.f1, found.precision_recall, found.best_f1) == (None, None, None)
    assert [warning.code for warning in found.warnings] == ["noise_unknown"]
