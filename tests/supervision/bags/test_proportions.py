import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.arrays import frame_of
from meanmap.core.limits import Limits
from meanmap.core.problems import Refusal
from meanmap.supervision.bags.proportions import Proportions
from meanmap.supervision.keys import match_keys
from meanmap.tables.datasets import Datasets, FrameTable

BAGS = list("aaaabbbbcccc")
COUNTS = {"a": {"no": 3, "yes": 1}, "b": {"no": 2, "yes": 2}, "c": {"yes": 4}}
SHARES = np.array([[0.75, 0.25], [0.5, 0.5], [0, 1]])
TOTALS = {"bag": list("cab"), "for": [4.0, 1.0, 2.0], "against": [0.0, 3.0, 2.0], "rate": [1, 0.25, 0.5]}
YES_NO = {"classes": ["no", "yes"]}


def bind(bags=BAGS, table=TOTALS, limits=None, rate=None, **fields):
    datasets = Datasets(lambda name, place: frame_of(table), limits or Limits())
    rate = np.resize(SHARES[:, 1].repeat(4), len(bags)) if rate is None else rate
    columns = FrameTable(frame_of({"bag": bags, "rate": rate}), datasets)
    return Proportions(kind="proportions", bag_column="bag", **fields).bind(columns, datasets.limits)


def codes(bound):
    return [warning.code for warning in bound.warnings]


def from_table(**fields):
    return {"totals": {"dataset": "ds_1", **fields}}


def laplacian(*edges):
    return {
        "counts": COUNTS,
        "estimator": {"name": "laplacian_mean_map", "similarity": {"name": "edges", "edges": edges}},
    }


FORMS = [
    {"counts": COUNTS},
    {"counts": {"a": 1, "b": 2, "c": 4}, **YES_NO},
    {"counts": {"a": {"no": 3}, "b": {"no": 2}, "c": {"no": 0}}, **YES_NO},
    {"proportions": {"a": {"no": 0.75, "yes": 0.25}, " b ": {"YES": 0.5, "no": 0.5}, "c": {"yes": 1}}},
    {"proportions": {"a": 0.25, "b": 0.5, "c": 1}, **YES_NO},
    {"proportion_column": "rate", **YES_NO},
    from_table(key="bag", counts={"yes": "for", "no": "against"}),
    from_table(counts="for") | YES_NO,
    from_table(counts={"no": "against"}) | YES_NO,
    from_table(proportions={"yes": "rate"}) | YES_NO,
    laplacian(["a", "b", 0.8], ["b", "a", 0.8], ["b", "c", 1]),
]


@pytest.mark.parametrize("fields", FORMS)
def test_every_form_gives_the_same_totals(fields):
    bound = bind(**fields)
    assert (bound.classes, bound.keys, codes(bound)) == (["no", "yes"], ["a", "b", "c"], [])
    assert bound.totals.shares == pytest.approx(SHARES)
    assert bound.totals.readings == pytest.approx(4 * SHARES)
    assert not bound.totals.variances.any()


@pytest.mark.parametrize("fields", [*FORMS, {"counts": {"a": None, "b": {"no": None, "yes": 1}}}])
def test_a_descriptor_survives_being_stored(fields):
    descriptor = Proportions(kind="proportions", bag_column="bag", **fields)
    assert Proportions(**descriptor.model_dump(mode="json", exclude_none=True)) == descriptor


def test_classes_default_to_zero_and_one_and_follow_a_given_order():
    assert bind(proportion_column="rate").classes == [0, 1]
    assert bind(counts={"a": {"10": 1, "9": 3}, "b": {"9": 4}}).classes == [9, 10]
    assert bind(counts=COUNTS, classes=["yes", "no"]).totals.shares == pytest.approx(SHARES[:, ::-1])


def test_rounded_shares_are_tolerated():
    bound = bind(list("aaabbb"), proportions={"a": {"x": 0.33, "y": 0.33, "z": 0.33}, "b": {"x": 0.67, "y": 0.34}})
    assert bound.totals.shares.sum(axis=1) == pytest.approx([1, 1])
    assert not bound.totals.variances.any()


@pytest.mark.parametrize("unknown", [None, {}, {"no": 0, "yes": 0}, {"no": 3, "yes": None}, "absent"])
def test_a_bag_with_an_unknown_total_is_left_out_and_counted(unknown):
    counts = {"a": unknown, "b": COUNTS["b"], "c": COUNTS["c"]}
    bound = bind(counts={key: total for key, total in counts.items() if total != "absent"})
    assert (bound.entry_groups.tolist(), bound.keys) == ([-1, 0, 1], ["b", "c"])
    assert codes(bound) == ["bags_without_totals"]
    assert bound.warnings[0].detail.startswith("4 of the rows")


def test_a_single_count_of_zero_is_a_pure_bag_and_not_an_unknown_one():
    assert bind(counts={"a": 0, "b": 2, "c": 4}).totals.shares[:, 1].tolist() == [0, 0.5, 1]


def test_keys_on_one_side_only_and_rows_with_no_bag_are_reported():
    bound = bind([*BAGS, "d", None], counts=COUNTS | {"Total": {"no": 5, "yes": 7}})
    assert codes(bound) == ["bags_without_totals", "totals_without_rows", "rows_without_bag"]
    assert "'d'" in bound.warnings[0].detail
    assert "'Total'" in bound.warnings[1].detail
    assert sorted(bound.entry_groups) == [-1, -1, 0, 1, 2]


def test_a_share_may_be_blank_on_some_of_its_rows():
    bound = bind(proportion_column="rate", rate=[0.25, None, None, None, *[0.5] * 4, *[None] * 4])
    assert (bound.totals.sizes.tolist(), codes(bound)) == ([4, 4], ["bags_without_totals"])


def test_a_table_may_repeat_a_row_or_leave_a_key_blank():
    table = {"bag": ["a", "a", "b", "c", None], "for": [1, 1, 2, 4, 7]}
    bound = bind(table=table, **from_table(counts="for"))
    assert codes(bound) == ["totals_without_key", "repeated_totals"]
    assert bound.totals.shares == pytest.approx(SHARES)


@pytest.mark.parametrize(
    ("written", "actual", "expected", "warns"),
    [
        (["1", "01"], ["01", "1"], [1, 0], False),
        (["3.0", "NORTH", "7"], ["007", "3", "North"], [1, 2, 0], True),
        (["1.0"], ["01", "1"], [-1], False),
        (["1", "1.0"], ["01", "1"], [1, -1], False),
        (["a", "A"], ["á", "A "], [-1, -1], False),
        (["10", "12345678901234567890"], ["1", "12345678901234567891"], [-1, -1], False),
    ],
)
def test_keys_match_exactly_and_then_loosely_where_that_is_unambiguous(written, actual, expected, warns):
    match = match_keys(written, actual)
    assert (match.bags.tolist(), bool(match.warnings)) == (expected, warns)


KEYS = st.lists(st.text("01.aA", min_size=1, max_size=3), unique=True)


@settings(derandomize=True, deadline=None)
@given(KEYS, KEYS)
def test_no_bag_ever_gets_two_totals_and_an_exact_key_always_wins(written, actual):
    bags = match_keys(written, actual).bags
    assert len(set(bags[bags >= 0])) == (bags >= 0).sum()
    assert all(actual[bag] == key for key, bag in zip(written, bags, strict=True) if key in actual)


def test_noisy_counts_are_never_clipped_one_by_one():
    bound = bind(counts={"a": -1.5, "b": 2.25, "c": 5}, count_noise_sd=1)
    assert bound.totals.readings[:, 1] == pytest.approx([-1.5, 2.25, 5])
    assert bound.totals.prior[1] == pytest.approx(5.75 / 12)


def test_two_noisy_counts_of_a_bag_are_reconciled_with_its_size():
    bound = bind(counts={"a": {"no": 5, "yes": -2}, "b": {"no": 1, "yes": 4}}, count_noise_sd=2)
    assert bound.totals.readings == pytest.approx(np.array([[5.5, -1.5], [0.5, 3.5]]))


@pytest.mark.parametrize(
    "fields",
    [
        {"counts": {"a": {"no": 300, "yes": 100}, "b": {"no": 50, "yes": 50}, "c": {"yes": 70}}},
        {"proportions": {"a": 0.31, "b": 0.58, "c": 1}},
    ],
)
def test_rows_that_only_sample_the_counted_have_uncertain_counts_unless_it_is_pure(fields):
    bound = bind(**fields)
    assert codes(bound) == ["totals_differ_from_rows"]
    assert bound.totals.variances.all(axis=1).tolist() == [True, True, False]
    assert bound.totals.readings[2].tolist() == [0, 4]


def test_a_count_of_only_some_rows_never_makes_a_bag_pure():
    bound = bind(counts={"a": {"yes": 1}, "b": {"no": 2, "yes": 2}, "c": {"no": 4}})
    assert bound.totals.variances.all(axis=1).tolist() == [True, False, False]


@pytest.mark.parametrize(
    ("fields", "code", "place"),
    [
        ({}, "one_form_of_totals", ""),
        ({"counts": COUNTS, "proportion_column": "rate"}, "one_form_of_totals", ""),
        ({"counts": {}}, "no_totals", "/counts"),
        ({"proportions": {"a": 0, "b": 1.5}}, "share_out_of_range", "/proportions/b"),
        ({"proportions": {"a/b": {"no": -0.1, "yes": 1.1}}}, "share_out_of_range", "/proportions/a~1b"),
        ({"proportions": {"a": {"no": 0.7, "yes": 0.25}}}, "shares_do_not_sum_to_one", "/proportions/a"),
        ({"proportions": {"a": 0.5}}, "single_bag", "/proportions"),
        ({"proportions": {"a": 0.5, "b": 0.5}}, "equal_shares", "/proportions"),
        ({"proportions": {"a": 1, "b": 1}}, "one_class", "/proportions"),
        ({"proportions": {"x": 0.5, "y": 1}}, "no_matching_bags", "/proportions"),
        ({"proportions": {"a": 0.5, "a ": 1}}, "duplicate_bag", "/proportions/a "),
        ({"proportions": {"a": 0.5, "b": {"0": 1, "1": 0}}}, "mixed_totals", "/proportions/a"),
        ({"proportions": {"a": 0.5}, "classes": [0, 1, 2]}, "totals_need_classes", "/proportions"),
        ({"proportions": {"a": 0.5, "b": 0}, "count_noise_sd": 1}, "noise_needs_counts", "/count_noise_sd"),
        ({"counts": {"a": {"yes": 1}, "b": {"yes": 2}}}, "one_class", "/counts"),
        ({"counts": COUNTS, "classes": ["no", "yess"]}, "unknown_class", "/counts/a/yes"),
        ({"counts": COUNTS, "classes": ["no", "No"]}, "duplicate_class", "/classes"),
        ({"counts": {"a": 1, "b": -1}}, "negative_count", "/counts/b"),
        ({"counts": {"a": 1, "b": 0.3}}, "fractional_count", "/counts/b"),
        ({"counts": {"a": 1, "b": 5}}, "count_exceeds_bag", "/counts/b"),
        ({"counts": {"a": {"no": 1e308, "yes": 1e308}}}, "count_out_of_range", "/counts/a"),
        ({"counts": {"a": 1, "b": -3}, "count_noise_sd": 2}, "prior_out_of_range", "/counts"),
        ({"counts": COUNTS, "limits": Limits(max_bags=2)}, "too_many_bags", "/bag_column"),
        ({"proportion_column": "rate", "rate": np.arange(12) / 12}, "share_varies_in_bag", "/proportion_column"),
        ({"proportion_column": "rat"}, "unknown_column", "/proportion_column"),
        ({"proportion_column": "bag", "bags": ["0", "1"], "rate": [0, 1]}, "column_used_twice", "/proportion_column"),
        ({"totals": {"counts": "for"}}, "no_totals_table", "/totals/dataset"),
        (from_table(), "one_form_of_totals", "/totals"),
        (from_table(counts={"no": "against", "yes": "fore"}), "unknown_column", "/totals/counts/yes"),
        (from_table(counts={"no": "for", "yes": "for"}), "column_used_twice", "/totals/counts/yes"),
        (from_table(counts="n") | {"table": {"bag": ["a", "a"], "n": [1, 2]}}, "duplicate_bag", "/totals/key"),
        (laplacian(["a", "z", 1]), "unknown_bag", "/estimator/similarity/edges/0/1"),
        (laplacian(["a", "b", 1], ["b", "a", 2]), "duplicate_edge", "/estimator/similarity/edges/1"),
        (
            {"counts": COUNTS, "estimator": {"name": "mean_map", "bag_weights": {"a": 1}}},
            "missing_bag_weight",
            "/estimator/bag_weights",
        ),
    ],
)
def test_refusals_name_the_cause_and_the_place(fields, code, place):
    with pytest.raises(Refusal) as refused:
        bind(**fields)
    assert (refused.value.code, refused.value.places[0].pointer) == (code, "/supervision" + place)
