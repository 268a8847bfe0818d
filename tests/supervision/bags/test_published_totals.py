"""Tables in the layouts in which they are published give the totals that one would write by hand."""

import numpy as np
import pandas as pd
import pytest

import meanmap
from harness.arrays import frame_of
from meanmap.core.limits import Limits
from meanmap.core.problems import Refusal
from meanmap.pipeline.bound_table import BoundTable
from meanmap.pipeline.sources import Sources, open_table
from meanmap.tables.datasets import Datasets

ROWS = {"county": ["W", "W", "L"], "precinct": ["1", "2", "1"], "people": [100, 200, 300]}
KEYED = {"bag_column": ["county", "precinct"], "weight_column": "people"}
VOTES = {"L|1": {"ann": 300}, "W|1": {"ann": 30, "bo": 70}, "W|2": {"ann": 120, "bo": 80}}
LINES = [(*key.split("|"), name, count) for key, counts in VOTES.items() for name, count in counts.items()]
LONG = {"dataset": "totals", "class_column": "name", "count_column": "votes"}
WIDE = {"unit": ["a", "b", "c"], "old": [10, 50, 90], "young": [90, 150, 10], "n": [100, 200, 100]}
WIDE |= {"x": [0.1, 0.25, 0.9], "y": [0.9, 0.75, 0.1], "yes": [30, 120, 100], "no": [70, 80, 0], "t": [0.3, 0.6, 1]}


def bind(rows=ROWS, other=None, model_classes=None, features=None, **fields):
    frames = {"rows": rows, "totals": other}
    datasets = Datasets(lambda name, place: frame_of(frames[name]), Limits())
    sources = Sources(dataset="rows", supervision={"kind": "proportions", **fields}, features=features)
    return BoundTable.of(*open_table(datasets, sources), model_classes)


def inline(counts=VOTES, **fields):
    return bind(counts=counts, **KEYED | fields)


def long(lines=LINES, totals=None, **fields):
    table = dict(zip(("county", "precinct", "name", "votes"), map(list, zip(*lines, strict=True)), strict=True))
    table["votes"] = [None if count is None else str(count) for count in table["votes"]]
    return bind(other=table, totals=LONG | (totals or {}), **KEYED | fields)


def wide(groups=None, totals=None, cells=None, **fields):
    groups, totals = groups or {"counts": ["old", "young"]}, totals or {"counts": ["yes", "no"]}
    return bind(WIDE | (cells or {}), groups=groups, totals=totals, **{"bag_column": "unit"} | fields)


def counts_of(bound):
    found = bound.supervision
    return {
        key: {name: round(count, 6) for name, count in zip(found.classes, counts, strict=True) if count}
        for key, counts in zip(found.keys, found.totals.readings.tolist(), strict=True)
    }


def codes(bound):
    return [warning.code for warning in bound.warnings]


HALVES = [(*line[:3], line[3] * part / 10) for line in LINES for part in (2, 4, 4)]
SUMS = [("L", "1", 300), ("W", "1", 100), ("W", "2", 200)]


@pytest.mark.parametrize(
    ("lines", "totals", "warnings"),
    [
        (LINES, {}, []),
        (HALVES, {}, ["totals_added_up"]),
        (HALVES + LINES, {}, ["repeated_totals"]),
        (LINES + LINES, {}, ["repeated_totals"]),
        (LINES + [(*key, "Gesamt", count) for *key, count in SUMS], {}, ["total_lines_ignored"]),
        (LINES + [(*key, "Total votes", count + 3) for *key, count in SUMS], {}, ["total_lines_ignored"]),
        (LINES + [(*key, "Enrolled", 900) for *key, _ in SUMS], {"ignore": ["enrolled"]}, []),
        ([*LINES, ("W", "Total", "ann", 150)], {}, ["totals_without_rows"]),
        ([*LINES, ("W", "1", None, 100), (None, None, "bo", 150)], {}, ["totals_without_key", "totals_without_class"]),
        ([(a.lower(), "0" + b, *rest) for a, b, *rest in LINES], {}, ["keys_matched_loosely"]),
    ],
)
def test_a_row_for_each_bag_and_class(lines, totals, warnings):
    bound = long(lines, totals)
    assert (counts_of(bound), codes(bound)) == (VOTES, warnings)


def test_keys_of_several_columns_are_written_with_a_bar():
    assert counts_of(inline({key.replace("|", " | "): counts for key, counts in VOTES.items()})) == VOTES
    rows = {"county": ["a|b", "a", "a", None], "precinct": ["c", "b|c", None, None], "people": [4, 4, 4, 4]}
    bound = inline({"a\\|b|c": 1, "a|b\\|c": 2, "a|": 3}, rows=rows)
    assert (sorted(bound.supervision.totals.readings[:, 1]), codes(bound)) == ([1, 2, 3], ["rows_without_bag"])


def test_a_bag_that_sums_others_is_left_out():
    rows = {name: [*cells, last] for (name, cells), last in zip(ROWS.items(), ("W", "TOTAL", 300), strict=True)}
    bound = inline(VOTES | {"W|TOTAL": {"ann": 150, "bo": 150}}, rows=rows)
    assert (counts_of(bound), codes(bound)) == (VOTES, ["total_lines_ignored"])


def test_the_rest_of_a_bag_is_a_class():
    expected = {"L|1": {"ann": 300}, "W|1": {"home": 60, "ann": 30, "bo": 10}, "W|2": {"home": 200}}
    counts = {"L|1": {"ann": 300}, "W|1": {"ann": 30, "bo": 10}, "W|2": {"ann": 0}}
    assert counts_of(inline(counts, rest_class="home")) == expected
    shares = {"L|1": {"ann": 1}, "W|1": {"ann": 0.3, "bo": 0.1}, "W|2": {"ann": 0}}
    assert counts_of(inline(None, proportions=shares, rest_class="home")) == expected
    assert inline({"L|1": {"1": 5}, "W|1": {"1": 7}}, rest_class="none").supervision.classes == ["none", "1"]


def test_a_few_bags_may_have_more_votes_than_people():
    counts = {str(bag): {"ann": 2 * bag, "bo": 4} for bag in range(5)}
    bound = bind(
        {"bag": list(counts), "n": [10] * 5}, bag_column="bag", weight_column="n", counts=counts, rest_class="-"
    )
    assert bound.supervision.totals.shares[4] == pytest.approx([0, 2 / 3, 1 / 3])
    assert "totals_differ_from_rows" in codes(bound)


MANY = {"L|1": {"ann": 290, "cy": 10}, "W|1": {"ann": 30, "bo": 60, "cy": 4, "di": 6}, "W|2": {"bo": 199, "di": 1}}
POOLED = {"L|1": {"ann": 290, "other": 10}, "W|1": {"ann": 30, "bo": 60, "other": 10}, "W|2": {"bo": 199, "other": 1}}


@pytest.mark.parametrize(
    "fields",
    [
        {"pool": {"below": 0.05}},
        {"pool": {}, "classes": ["bo", "ann"]},
        {"pool": {"below": 0.5}, "model_classes": ["ann", "bo", "other"]},
        {"pool": {"below": 0.05}, "classes": ["cy", "bo", "ann"], "model_classes": ["bo", "ann", "other"]},
    ],
)
def test_small_classes_are_pooled(fields):
    assert counts_of(inline(MANY, **fields)) == POOLED


def test_scaled_counts_and_their_noise_are_brought_to_rows():
    plain = {"L|1": 20.5, "W|1": -1.5, "W|2": 90}
    scaled = inline({key: 64 * count for key, count in plain.items()}, count_scale=64, count_noise_sd=128)
    expected = inline(plain, count_noise_sd=2).supervision.totals
    assert scaled.supervision.totals.readings == pytest.approx(expected.readings)
    assert scaled.supervision.totals.variances == pytest.approx(expected.variances)
    assert counts_of(inline({"L|1": 0.5, "W|1": 0.25}, count_scale=1))["L|1"] == {0: 299.5, 1: 0.5}


@pytest.mark.parametrize("mark", [None, "<5", "< 3", "<=4", "1-4", "*", "[c]", "absent"])
def test_a_withheld_count_keeps_its_bag(mark):
    lines = [("L", "1", "yes", 12), ("W", "1", "yes", 6)] + [("W", "2", "yes", mark)] * (mark != "absent")
    totals = long(lines, withheld_below=5, classes=["no", "yes"]).supervision.totals
    assert totals.withheld.tolist() == [[False, False], [False, False], [False, True]]
    assert 0 < totals.readings[2, 1] < 5
    assert totals.readings.sum(axis=1) == pytest.approx([300, 100, 200])


def test_a_withheld_count_that_the_others_settle_is_exact():
    bound = inline(VOTES | {"L|1": {"ann": 297, "bo": None}}, withheld_below=5)
    assert (counts_of(bound)["L|1"], codes(bound)) == ({"ann": 297, "bo": 3}, [])


def test_of_two_classes_in_a_large_bag_the_rarer_is_withheld():
    bound = inline(VOTES | {"W|2": None}, withheld_below=5)
    assert bound.supervision.totals.withheld[2].tolist() == [False, True]
    assert codes(bound) == ["rarer_class_withheld"]


@pytest.mark.parametrize("fields", [{}, {"pool": {"below": 0.05}}, {"rest_class": "home"}])
def test_withheld_counts_that_are_added_up_stay_within_their_bounds(fields):
    lines = [*LINES, ("W", "1", "cy", "*"), ("W", "1", "cy", "*"), ("W", "1", "di", "*"), ("W", "2", "di", 5)]
    found = counts_of(long(lines, rows=ROWS | {"people": [300, 300, 300]}, withheld_below=5, **fields))["W|1"]
    small = sum(found.get(name, 0) for name in ("cy", "di", "other"))
    assert 0 < small / found["ann"] < 12 / 30


@pytest.mark.parametrize(
    ("groups", "totals"),
    [
        ({"counts": ["old", "young"]}, {"counts": ["yes", "no"]}),
        ({"counts": "old", "size": "n", "rest": "young"}, {"counts": {"yes": "yes", "no": "no"}}),
        ({"proportions": {"old": "x", "young": "y"}, "size": "n"}, {"counts": "yes"}),
        ({"proportions": {"old": "x"}, "size": "n", "rest": "young"}, {"proportions": "t"}),
    ],
)
def test_a_column_for_each_group(groups, totals):
    bound = wide(groups, totals, classes=["no", "yes"])
    assert counts_of(bound) == {"a": {"no": 70, "yes": 30}, "b": {"no": 80, "yes": 120}, "c": {"yes": 100}}
    rows = bound.table.frame.select(["unit", "group", bound.table.weights.name], 0).to_pydict()
    assert (rows["unit"], rows["group"]) == (list("aabbcc"), ["old", "young"] * 3)
    assert rows["people"] == pytest.approx([10, 90, 50, 150, 90, 10])
    assert (set(bound.table.frame.profile.by_name) - set(bound.reserved), codes(bound)) == ({"group"}, [])


def test_only_named_columns_of_a_wide_table_are_features_and_never_its_totals():
    bound = wide(bag_column="row", features={"include": ["group", "N", "yes"]})
    assert set(bound.table.frame.profile.by_name) - set(bound.reserved) == {"group", "n"}
    assert bound.supervision.keys == ["0", "1", "2"]


def test_a_wide_table_gives_the_model_of_its_long_form():
    table = pd.DataFrame(WIDE)
    totals = {"kind": "proportions", "bag_column": "unit", "totals": {"counts": ["yes", "no"]}}
    rows = table.melt("unit", ["old", "young"], "group", "people")
    expected = meanmap.fit(rows, totals | {"weight_column": "people"}, totals=table, l2=0.01)
    model = meanmap.fit(table, totals | {"groups": {"counts": ["old", "young"]}}, l2=0.01)
    np.testing.assert_allclose(model.predict(rows).probabilities, expected.predict(rows).probabilities, atol=1e-6)


SHARES = {"proportions": ["x", "y"], "size": "n"}


@pytest.mark.parametrize(
    ("attempt", "code", "named"),
    [
        (lambda: inline(bag_column=["county", "County"]), "column_used_twice", "'county'"),
        (lambda: inline(bag_column=["county", "ward"]), "unknown_column", "'ward'"),
        (lambda: long(totals={"key": "precinct"}), "key_columns_differ", "'county', 'precinct'"),
        (lambda: long(totals={"count_column": None}), "one_form_of_totals", "`count_column`"),
        (lambda: long(totals={"ignore": ["anne"]}), "unknown_class", "Did you mean 'ann'"),
        (lambda: long(classes=["ann", "cy"]), "unknown_class", "'bo'"),
        (lambda: long([*LINES, ("L", "1", "bo", -2)]), "negative_count", "'L|1'"),
        (lambda: long([*LINES, ("L", "1", "bo", "<5")]), "wrong_type", "`withheld_below`"),
        (lambda: long([*LINES, ("L", "1", "bo", "<10")], withheld_below=5), "threshold_differs", "'<10'"),
        (lambda: long([*LINES, ("L", "1", "bo", "12o")], withheld_below=5), "wrong_type", "'12o'"),
        (lambda: inline(dict.fromkeys(VOTES), withheld_below=5), "no_totals", "No bag"),
        (lambda: inline({"X|1": 7, "X|2": 9}, withheld_below=5), "no_matching_bags", "'X|1'"),
        (lambda: inline({"W|1": 65534, "W|2": 0}), "count_exceeds_bag", "`count_scale`"),
        (lambda: inline(None, proportions={"W|1": 0.5}, count_scale=2), "needs_counts", "`count_scale`"),
        (lambda: inline(rest_class="Bo"), "duplicate_class", "'Bo'"),
        (lambda: inline({"W|1": 7, "W|2": 9}, rest_class="home"), "totals_need_classes", "`rest_class`"),
        (lambda: inline(rows=ROWS | {"people": [9, 9, 9]}, rest_class="home"), "count_exceeds_bag", "'L|1'"),
        (lambda: inline(MANY, pool={"below": 0.9}), "one_class", "`pool`"),
        (lambda: wide(weight_column="n"), "conflicting_fields", "`weight_column`"),
        (lambda: wide({"size": "n"}), "one_form_of_groups", "`counts`"),
        (lambda: wide({"proportions": "x"}), "groups_need_size", "`groups.size`"),
        (lambda: wide({"counts": ["old", "young"], "name": "N"}), "column_used_twice", "`groups.name`"),
        (lambda: wide({"counts": ["old", "yes"]}), "column_used_twice", "'yes'"),
        (lambda: wide({"counts": {"other": "old"}, "size": "n"}), "duplicate_group", "`groups.rest`"),
        (lambda: wide({"counts": "n", "size": "old"}), "groups_exceed_size", "Row 0, column 'old'"),
        (lambda: wide(cells={"old": [1, -2, 3]}), "invalid_weight", "Row 1, column 'old'"),
        (lambda: wide(cells={"old": ["1", "few", "3"]}), "wrong_type", "'few'"),
        (lambda: wide(SHARES, cells={"x": [10, 25, 90]}), "share_out_of_range", "Row 0, column 'x'"),
        (lambda: wide(SHARES, cells={"x": [0.1, 0.25, 0.5]}), "shares_do_not_sum_to_one", "Row 2"),
        (lambda: wide(SHARES, cells={"n": [100, None, 100]}), "invalid_weight", "Row 1, column 'n'"),
        (lambda: wide(cells={name: [*cells, cells[0]] for name, cells in WIDE.items()}), "duplicate_bag", "'a'"),
    ],
)
def test_a_refusal_names_its_cause(attempt, code, named):
    with pytest.raises(Refusal) as caught:
        attempt()
    assert (caught.value.code, caught.value.places[0].pointer[:12]) == (code, "/supervision")
    assert named in caught.value.detail
