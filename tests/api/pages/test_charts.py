from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from meanmap.api.pages import charts
from meanmap.api.pages.axes import Axis
from meanmap.api.pages.figures import figure, percent


@given(st.lists(st.floats(-1e100, 1e100), min_size=1, max_size=5))
def test_an_axis_holds_its_values_in_a_few_ticks_that_read_differently(values):
    axis = Axis.over(values)
    slack = 1e-8 * (axis.ticks[1] - axis.ticks[0])
    assert axis.ticks[0] - slack <= min(values) and max(values) <= axis.ticks[-1] + slack
    assert 2 <= len({axis.label(tick) for tick in axis.ticks}) == len(axis.ticks) <= 8


@given(st.lists(st.floats(-1e12, 1e12), min_size=1, max_size=3))
def test_the_labels_of_an_axis_leave_room_for_each_other_on_a_phone(values):
    axis = Axis.over(values)
    for left, right in pairwise(axis.labelled):
        letters = (len(axis.label(left)) + len(axis.label(right))) / 2
        assert 250 * (axis.share(right) - axis.share(left)) > 7.3 * letters  # pixels; the widest digits are 7.3
    assert (0 in axis.labelled) == (0 in axis.ticks)


def test_numbers_read_well():
    values = [-0.0, 0.12345, -2.5e-5, 999.7, 1234567.8, 3e12]
    assert list(map(figure, values)) == ["0", "0.123", "−2.5e−5", "1,000", "1,234,568", "3e12"]
    assert list(map(percent, [0, 0.001, 0.3, 0.999, 1])) == ["0%", "<1%", "30%", ">99%", "100%"]


def test_coefficients_rank_by_effect_and_keep_their_class_and_interval():
    values = np.array([[0.001, 1.0], [-0.005, 0.5], [0.004, -1.5]])
    reach = np.array([0.002, 50])
    bounds = {"low": (values - reach).tolist(), "high": (values + reach).tolist()}
    theta = {"features": ["income", "renter"], "theta": values.tolist(), "intervals": {"theta": bounds}}
    forest = charts.largest_coefficients(theta, np.array([1000, 1]), ["a", "b", "c"])
    assert [(row.feature, row.class_name, row.is_clear_of_zero) for row in forest.rows[:3]] == [
        ("income", "b", True),
        ("income", "c", True),
        ("renter", "c", False),
    ]
    assert forest.rows[0].interval == pytest.approx((-0.007, -0.003))
    assert not forest.axis.holds(50)


def test_a_model_of_all_zeros_still_has_an_axis():
    forest = charts.largest_coefficients({"features": ["x"], "theta": [0.0]}, np.ones(1), ["no", "yes"])
    assert forest.axis.holds(0) and forest.rows[0].class_name == "yes"


def test_of_many_classes_the_heat_map_keeps_both_sides_of_a_mistake():
    matrix = {f"c{true}": {f"c{true}": 1.0} for true in range(50)} | {"c40": {"c40": 0.7, "c45": 0.3}}
    shown = charts.HeatMap.of_json(matrix)
    assert (len(shown.classes), shown.out_of) == (20, 50)
    assert shown.shares[shown.classes.index("c40")][shown.classes.index("c45")] == 0.3


def test_the_typical_miss_counts_rows_and_noisy_shares_stay_on_the_axis():
    fit = {"keys": "AB", "sizes": [30, 10], "reported": [[1.1, -0.1], [0.5, 0.5]], "predicted": [[1, 0], [0.2, 0.8]]}
    (scatter,) = charts.bag_scatters(fit, ["no", "yes"])
    assert scatter.typical_miss == pytest.approx((30 * 0.1 + 10 * 0.3) / 40)
    assert scatter.axis.holds(-0.1)
