from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics as peer

from harness import worlds as made
from harness.labels import pair_flip
from harness.worlds import Data, World
from meanmap.core.links import decide
from meanmap.core.matrix import Matrix
from meanmap.core.problems import Refusal
from meanmap.diagnostics import evaluation as module
from meanmap.diagnostics import metrics
from meanmap.models.linear.predictor import LinearPredictor

TWO, THREE = World(), World(3, 4, 1.2)
AS_IS = LinearPredictor("logistic", np.array([[1.0], [0.0]]))  # the score is the one feature


def random(seed=0):
    return np.random.default_rng(seed)


def codes(evaluation):
    return [warning.code for warning in evaluation.warnings]


def accuracy_of(world, data):
    return np.mean(decide(world.predictor.scores(Matrix(data.x))) == data.y)


def test_a_worked_example():
    v, y = np.array([[1.0, 0, -2, 1, 1, -1, 0, 2]]).T, np.array([1, 1, 0, 1, 0, 0, 0, 1])
    found = Data(v, y, {"kind": "noise_rates", "column": "y", "rates": {"1": 0.2, "0": 0.1}}, {"y": y}).evaluate(AS_IS)
    assert found.metrics.accuracy.raw == pytest.approx(0.857143, abs=1e-6)
    assert (found.metrics.auc.raw, found.metrics.auc.value) == (pytest.approx(1.001302, abs=1e-6), 1)
    assert sum(cell.raw for cell in found.confusion["1"].values()) == pytest.approx(0.571429, abs=1e-6)


@pytest.mark.parametrize("world", [TWO, THREE])
def test_clean_labels_give_scikit_learns_metrics(world):
    data = made.clean(world, 500, random())
    data = replace(data, x=data.x.round())  # so that scores tie
    found, scores = data.evaluate(world.predictor), world.predictor.scores(Matrix(data.x))
    choices, binary = decide(scores), world.classes == 2
    precision, recall, f1, _ = peer.precision_recall_fscore_support(
        data.y, choices, average="binary" if binary else "macro"
    )
    auc = peer.roc_auc_score(data.y, scores if binary else world.predictor.probabilities(scores), multi_class="ovr")
    assert [each.value for _, each in found.metrics] == pytest.approx(
        [np.mean(choices == data.y), auc, precision, recall, f1]
    )
    cells = [[cell.value for cell in row.values()] for row in found.confusion.values()]
    np.testing.assert_allclose(cells, peer.confusion_matrix(data.y, choices, normalize="all"))


def test_a_perfect_score_on_few_rows_is_not_certain():
    y = np.array([0] * 45 + [1] * 5)
    found = Data(y[:, None] - 0.5, y, {"kind": "labels", "column": "y"}, {"y": y}).evaluate(AS_IS).metrics
    assert found.accuracy.low == pytest.approx(binomtest(50, 50).proportion_ci(method="wilson").low)
    assert found.recall.low == pytest.approx(binomtest(5, 5).proportion_ci(method="wilson").low)


@pytest.mark.parametrize("metric", [metrics.auc, metrics.precision, metrics.recall, metrics.f1])
def test_gradients_match_finite_differences(metric):
    draw = random()
    scores, step = draw.normal(size=(30, 3)).round(), 1e-6 * draw.normal(size=(30, 3))
    scored = metrics.Scored(draw.uniform(-0.2, 1, (30, 3)), np.ones(30), scores.argmax(axis=1), scores)
    before, after = (
        metrics.macro_average(metric, each, range(3))[0]
        for each in (scored, replace(scored, targets=scored.targets + step))
    )
    assert after.value - before.value == pytest.approx(np.vdot(before.gradient, step), rel=1e-3)


@pytest.mark.parametrize(
    ("world", "draw", "options"),
    [
        (TWO, made.noisy, {}),
        (THREE, made.noisy, {"transition": pair_flip(0.3, 3)}),
        (TWO, made.positives, {}),
        (TWO, made.positives, {"design": "case_control"}),
        (TWO, made.varied_bags, {}),
    ],
)
def test_weak_supervision_gives_the_true_accuracy_and_confusion(world, draw, options):
    clean = made.clean(world, 100_000, random(1000)).evaluate(world.predictor)
    found = draw(world, 60_000, random(), **options).evaluate(world.predictor)
    for pick in (
        lambda of: of.metrics.accuracy,
        lambda of: of.metrics.auc,
        lambda of: of.metrics.f1,
        lambda of: of.confusion["1"]["0"],
    ):
        assert pick(found).raw == pytest.approx(pick(clean).value, abs=0.015)


@pytest.mark.parametrize("features", [4, 200])
def test_bags_cut_by_a_feature_give_bounds_alone_even_if_it_is_one_of_many(features):
    world = World(features=features)
    found = made.sorted_bags(world, 2000, random()).evaluate(LinearPredictor("logistic", np.eye(features + 1)[:, :1]))
    assert codes(found) == ["bags_differ"] and found.confusion is None and not any(each for _, each in found.metrics)
    assert f"{found.accuracy_bounds.high:.1%}" in found.warnings[0].detail


@settings(max_examples=25)
@given(st.sampled_from([TWO, THREE]), st.integers(1, 12), st.integers(0, 1000))
def test_the_bounds_always_hold(world, size, seed):
    data = made.sorted_bags(world, 120, random(seed), size=size)
    bounds = data.evaluate(world.predictor).accuracy_bounds
    assert bounds.low - 1e-12 <= accuracy_of(world, data) <= bounds.high + 1e-12


def test_pure_bags_are_clean_labels_however_they_differ():
    data = made.sorted_bags(TWO, 300, random(), size=1)
    assert data.evaluate(TWO.predictor).metrics.accuracy.value == pytest.approx(accuracy_of(TWO, data))


def test_a_few_bags_give_bounds_alone():
    found = made.varied_bags(TWO, 200, random(1)).evaluate(TWO.predictor)
    assert codes(found) == ["few_bags"] and found.metrics.accuracy is None and found.accuracy_bounds


def test_the_order_in_which_supervision_lists_classes_does_not_matter():
    transition, order = pair_flip(0.3, 3), [2, 0, 1]
    labels, bags = made.noisy(THREE, 600, random(), transition), made.varied_bags(THREE, 1000, random())
    for data, change in [(labels, {"matrix": transition[np.ix_(order, order)].tolist()}), (bags, {})]:
        reordered = replace(data, supervision=data.supervision | change | {"classes": order})
        expected = data.evaluate(THREE.predictor).confusion["0"]["1"].raw
        assert reordered.evaluate(THREE.predictor).confusion["0"]["1"].raw == pytest.approx(expected)


def test_a_held_out_set_may_lack_a_class_and_spell_the_others_otherwise():
    data = made.clean(THREE, 400, random())
    kept, names = data.y != 1, np.array([" CAT", "dog", "Fox "])
    data = replace(data, x=data.x[kept], y=data.y[kept], columns={"y": names[data.y[kept]]})
    found = data.evaluate(THREE.predictor, ["cat", "dog", "fox"])
    assert found.metrics.accuracy.value == pytest.approx(accuracy_of(THREE, data))
    assert list(found.confusion) == ["cat", "dog", "fox"] and "dog" in found.warnings[0].detail
    with pytest.raises(Refusal, match="The model has no class"):
        data.evaluate(THREE.predictor, ["cat", "dog", "owl"])


def test_with_one_class_only_what_is_defined_is_given():
    y = np.zeros(20, dtype=int)
    found = Data(-np.ones((20, 1)), y, {"kind": "labels", "column": "y"}, {"y": y}).evaluate(AS_IS)
    assert [each is None for _, each in found.metrics] == [False, True, True, True, True]
    assert codes(found) == ["metric_undefined"] * 5 and found.precision_recall is None


def test_unknown_noise_gives_agreement_alone_unless_some_rows_were_checked():
    data = made.audited(TWO, 900, random())
    unchecked = replace(data, supervision={"kind": "unknown_noise", "column": "y"}).evaluate(TWO.predictor)
    assert (codes(unchecked), unchecked.metrics.accuracy) == (["noise_unknown"], None)
    assert unchecked.agreement == pytest.approx(accuracy_of(TWO, replace(data, y=data.columns["y"])))
    checked = data.evaluate(TWO.predictor).metrics.accuracy
    assert checked.value == pytest.approx(accuracy_of(TWO, replace(data, x=data.x[:60], y=data.y[:60])))


def test_positives_with_no_prior_give_recall_alone():
    data = made.positives(TWO, 3000, random())
    found = replace(data, supervision=data.supervision | {"prior": None}).evaluate(TWO.predictor)
    assert (codes(found), found.metrics.accuracy) == (["prior_unknown"], None)
    assert found.metrics.recall.value == pytest.approx(data.evaluate(TWO.predictor).metrics.recall.value)


def test_overstated_noise_shows_as_an_impossible_accuracy():
    world = World(gap=2)
    data = replace(made.clean(world, 2000, random()), supervision=made.noisy(world, 10, random()).supervision)
    found = data.evaluate(world.predictor)
    assert "impossible_estimate" in codes(found) and found.metrics.accuracy.raw > found.metrics.accuracy.value == 1


@pytest.mark.parametrize("draw", [made.noisy, made.varied_bags])
def test_very_many_rows_are_sampled_and_the_interval_widens_to_match(monkeypatch, draw):
    data = draw(TWO, 8000, random())
    whole = data.evaluate(TWO.predictor).metrics.accuracy
    monkeypatch.setattr(module, "_MOST_SCORES", 2000)
    found = data.evaluate(TWO.predictor)
    assert codes(found) == ["rows_sampled"] and found.metrics.accuracy.low < whole.value < found.metrics.accuracy.high
    assert found.metrics.accuracy.high - found.metrics.accuracy.low > 2 * (whole.high - whole.low)
