import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest

import meanmap
from harness.elections import Election, election
from harness.labels import corrupt, flip_rates
from meanmap.client import MeanmapError

RATES = np.array([[0.8, 0.15, 0.05], [0.3, 0.5, 0.2], [0.4, 0.2, 0.4]])
FIGURES = ("least", "low", "value", "high", "most")


def figures(estimate):
    """Each is (groups, classes)."""
    shares = [list(group["shares"].values()) for group in estimate["groups"]]
    return [np.array([[share[name] for share in group] for group in shares]) for name in FIGURES]


def fitted(made):
    return meanmap.fit(made.rows, made.supervision, l2=3 / made.votes.sum())


def estimated(made, model=None):
    return (model or fitted(made)).group_estimates("group", made.rows, made.supervision)


@pytest.fixture(scope="module")
def model():
    return fitted(election(RATES, 100))


def test_the_shares_are_the_true_ones_and_are_proportional_fitting_in_each_bag(model):
    made = election(RATES, 100)
    found = estimated(made, model)
    assert figures(found)[2] == pytest.approx(made.shares, abs=0.01) and "not a confidence interval" in found["assumes"]
    table = np.tile(model.predict({"group": ["g0", "g1", "g2"]}).probabilities, (100, 1, 1))
    for axis in [1, 2] * 300:
        table *= made.votes.sum(axis, keepdims=True) / np.maximum(table.sum(axis, keepdims=True), 1e-300)
    cells = found["output"].to_pandas()
    counts = cells.filter(like="share_").to_numpy() * cells.rows.to_numpy()[:, None]
    assert counts == pytest.approx(table[cells.bag.astype(int), cells.group.str[1].astype(int)], abs=1e-3)


@settings(max_examples=25)
@given(seed=st.integers(0, 9999), most=st.sampled_from([2, 30, 10**7]))
def test_the_bounds_hold_the_truth_of_any_table_and_the_figures_are_in_order(model, seed, most):
    random = np.random.default_rng(seed)
    votes = random.integers(0, most, (6, 3, 3)) * (random.random((6, 3, 3)) < 0.5)
    votes[0] += np.eye(3, dtype=int)  # so that every group and class is there
    votes[1, 0, 0] += 9
    made = Election(votes)
    least, _, value, _, highest = found = figures(estimated(made, model))
    assert (np.diff(found, axis=0) >= 0).all() and value.sum(axis=1) == pytest.approx(1, abs=1e-6)
    assert (least - 1e-9 <= made.shares).all() and (made.shares <= highest + 1e-9).all()
    people, totals = votes.sum(axis=2, keepdims=True), votes.sum(axis=1, keepdims=True)
    assert highest == pytest.approx(np.minimum(people, totals).sum(axis=0) / people.sum(axis=0))


def test_random_bags_get_an_interval_for_sampling_error_alone():
    covered, widths = [], []
    for seed in range(12):
        made = election(np.array([[0.7, 0.3], [0.45, 0.55]]), 500, 8, segregated=False, seed=seed)
        _, low, _, high, _ = figures(found := estimated(made))
        covered.append(((low <= made.shares) & (made.shares <= high)).mean())
        widths.append((high - low).mean())
    assert "95% interval" in found["assumes"] and np.mean(covered) >= 0.8 and np.mean(widths) < 0.11


def test_a_model_that_does_not_know_the_groups_says_so_and_its_range_reaches_for_the_truth():
    made = election(RATES, 100)
    rows = made.rows | {"noise": np.random.default_rng(0).normal(size=300)}
    blind = meanmap.fit(rows, made.supervision, features={"include": ["noise"]}, l2=0.01)
    found = blind.group_estimates("group", rows, made.supervision)
    _, low, _, high, _ = figures(found)
    assert [each["code"] for each in found["warnings"]] == ["groups_not_in_model"]
    assert ((low <= made.shares) & (made.shares <= high)).all()


def test_the_order_of_the_classes_in_new_totals_does_not_matter(model):
    made = election(RATES, 20, seed=1)
    turned = model.group_estimates("group", made.rows, made.supervision | {"classes": ["c2", "c0", "c1"]})
    assert np.array(figures(turned)) == pytest.approx(np.array(figures(estimated(made, model))), abs=1e-6)


def people(seed, count=3000):
    random = np.random.default_rng(seed)
    group = random.integers(2, size=count)
    y = (random.random(count) < np.array([0.2, 0.6])[group]).astype(int)
    return pd.DataFrame({"group": group, "x": 3 * y + random.normal(size=count), "y": y})


@pytest.fixture(scope="module")
def of_labels():
    return meanmap.fit(people(0), {"kind": "labels", "column": "y"}, l2=0.01)


def test_noisy_labels_give_the_prevalence_of_rogan_and_gladen(of_labels):
    rows = people(1).assign(y=lambda rows: corrupt(rows.y.to_numpy(), flip_rates(0.1, 0.3)))
    found = of_labels.group_estimates("group", rows, {"kind": "noise_rates", "column": "y", "rates": {0: 0.1, 1: 0.3}})
    _, low, value, high, _ = figures(found)
    seen, sizes = rows.groupby("group").y.mean().to_numpy(), rows.groupby("group").size().to_numpy()
    assert value[:, 1] == pytest.approx((seen - 0.1) / 0.6) and found["output"] is None
    assert (high - low)[:, 1] / 2 == pytest.approx(1.96 * np.sqrt(seen * (1 - seen) / sizes) / 0.6, rel=0.01)


def test_noise_that_is_unknown_is_corrected_too(of_labels):
    rows = people(1).assign(y=lambda rows: corrupt(rows.y.to_numpy(), flip_rates(0.1, 0.3)))
    found = of_labels.group_estimates("group", rows, {"kind": "unknown_noise", "column": "y"})
    assert figures(found)[2][:, 1] == pytest.approx([0.2, 0.6], abs=0.05)


def test_clean_labels_in_a_tiny_group_get_wilsons_interval(of_labels):
    rows = pd.concat([people(1, 50), pd.DataFrame({"group": None, "x": 0.0, "y": [1] * 5})])
    found = of_labels.group_estimates("group", rows, {"kind": "labels", "column": "y"})["groups"][-1]
    assert (found["values"], found["rows"]) == ({"group": None}, 5)
    assert found["shares"]["1"]["low"] == pytest.approx(binomtest(5, 5).proportion_ci(method="wilson").low)


@pytest.mark.parametrize(
    ("by", "code", "said"),
    [
        (["grup"], "unknown_column", "Did you mean 'group'"),
        (["county"], "group_constant_in_bags", "'county' does not vary within any bag"),
        (["bag"], "group_constant_in_bags", "'bag' does not vary within any bag"),
        (["id"], "too_many_groups", "1,200 groups, and with 3 classes the limit is 1,000"),
        (["group", "Group"], "column_used_twice", "named twice"),
        (["people"], "column_used_twice", "weight_column"),
    ],
)
def test_groups_that_cannot_be_estimated_are_refused(model, by, code, said):
    made = election(RATES, 400, segregated=False)
    rows = made.rows | {"county": made.rows["bag"] // 10, "id": np.arange(1200)}
    with pytest.raises(MeanmapError, match=said) as raised:
        model.group_estimates(by, rows, made.supervision)
    assert raised.value.code == code
