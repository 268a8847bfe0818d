"""Each accident gets its finding, and the same table without it gets none."""

import numpy as np
import pandas as pd
import pytest

import meanmap
from harness.labels import blobs, corrupt, flip_rates, stated

LABELS = {"kind": "labels", "column": "y"}


def levels(rows, supervision=LABELS, **request):
    """Of each finding, by its code."""
    found = meanmap.fit(rows, supervision, **request).verdict["findings"]
    assert all(each["detail"][-1] == "." and not each["detail"].startswith("It") for each in found)
    by_code = {each["code"]: each["level"] for each in found}
    assert "check_failed" not in by_code
    return by_code


def totals_of(y, bags):
    return {"kind": "proportions", "bag_column": "bag", "counts": pd.crosstab(bags, y).to_dict("index")}


@pytest.mark.parametrize(
    ("dropped", "level"),
    [
        (lambda x, y, draws: draws < 0.02, None),
        (lambda x, y, draws: draws < 0.6, "note"),
        (lambda x, y, draws: draws < 0.8 * y, "unreliable"),
        (lambda x, y, draws: x[:, 3] > 0.5, "unreliable"),
        (lambda x, y, draws: draws < 0.97, "caution"),
    ],
    ids=["a few", "at random", "by class", "by a feature that says nothing", "too many to compare"],
)
def test_rows_with_no_label(dropped, level):
    x, y = blobs(1000, distance=2)
    labels = pd.Series(y, dtype="Int64").mask(dropped(x, y, np.random.default_rng(1).random(1000)))
    assert levels(pd.DataFrame(x).assign(y=labels), l2=0.01).get("rows_left_out") == level


@pytest.mark.parametrize(("by_total", "level"), [(True, "unreliable"), (False, "note")])
def test_bags_with_no_total_are_compared_as_bags(by_total, level):
    (x, y), bags, random = blobs(2400, distance=2.5), np.arange(2400) // 8, np.random.default_rng(0)
    x[:, 3] += 3 * random.normal(size=300)[bags]  # so that any two sets of bags differ by more than their rows explain
    supervision = totals_of(y, bags)
    kept = {bag: each for bag, each in supervision["counts"].items() if (each[1] > 4 if by_total else bag % 3)}
    assert levels({"x": x, "bag": bags}, supervision | {"counts": kept}, l2=0.003)["rows_left_out"] == level


def apps(rough, count=3000):
    random = np.random.default_rng(0)
    app, x = random.integers(30, size=count), random.normal(size=count)
    effects = random.normal(0, 1.5, 30) if rough else 4 * (np.arange(30) / 15 - 1) ** 2 - 1.5
    return pd.DataFrame({"app": 1000 + 7 * app, "x": x, "y": x + effects[app] > random.logistic(size=count)})


def test_codes_are_told_from_a_smooth_curve_and_the_remedy_works():
    assert levels(apps(rough=True))["numbers_may_be_codes"] == "caution"
    assert "numbers_may_be_codes" not in levels(apps(rough=False))
    for kind in ("category", "number"):
        assert "numbers_may_be_codes" not in levels(apps(rough=True), features={"types": {"app": kind}}, l2=0.01)


def test_codes_show_through_totals_or_else_by_their_name():
    rows = apps(rough=True).sort_values("app", kind="stable").assign(bag=np.arange(3000) // 10)
    assert levels(rows.drop(columns="y"), totals_of(rows.y, rows.bag), l2=0.003)["numbers_may_be_codes"] == "caution"
    rows = apps(rough=False, count=400).rename(columns={"app": "app_id"}).assign(bag=np.arange(400) // 10)
    assert levels(rows.drop(columns="y"), totals_of(rows.y, rows.bag), l2=0.003)["numbers_may_be_codes"] == "caution"
    assert levels(rows.drop(columns="bag"), l2=0.003)["numbers_may_be_codes"] == "note"


def test_a_table_of_counts_whose_counts_are_a_feature():
    random = np.random.default_rng(0)
    people = pd.DataFrame({name: random.choice(list("abcde"), 2000) for name in "uv"})
    people = people.assign(y=random.random(2000) < 0.2 + 0.5 * (people.u < "c"))
    table = people.value_counts().rename("hits").reset_index()
    assert levels(table)["count_column"] == "caution"
    assert "count_column" not in levels(table, LABELS | {"weight_column": "hits"}, l2=0.01)
    assert "count_column" not in levels(people[:300].assign(visits=random.poisson(20, 300)), l2=0.01)


def test_so_are_people_by_precinct_and_group():
    random, bags = np.random.default_rng(0), np.arange(40).repeat(3)
    rows = {
        "bag": bags,
        "group": list("abc") * 40,
        "people": random.integers(9, 500, 120),
        "income": random.random(40)[bags],
    }
    shares = {"kind": "proportions", "bag_column": "bag", "proportions": dict(enumerate(random.random(40)))}
    assert levels(rows, shares, l2=0.01)["count_column"] == "caution"


@pytest.mark.parametrize(("said", "level"), [(0.1, None), (0.35, "caution")])
def test_labels_too_predictable_for_their_stated_noise(said, level):
    x, y = blobs(1000)
    found = levels({"x": x, "y": corrupt(y, flip_rates(0.1, 0.1))}, stated(flip_rates(said, said)), l2=0.01)
    assert found.get("noise_overstated") == level and found["taken_on_trust"] == "note"


@pytest.mark.parametrize(("count", "distance", "code"), [(300, 0.6, "faint_gain"), (300, 1, "gain_over_constant")])
def test_a_faint_gain_is_no_reason_to_trust_a_model(count, distance, code):
    x, y = blobs(count, distance=distance)
    assert next(iter(levels({"x": x, "y": y}))) == code


def test_a_summary_does_not_end_inside_a_name():
    summary = meanmap.fit(apps(rough=True).rename(columns={"app": "App ref. no"}), LABELS, l2=0.01).verdict["summary"]
    assert "'App ref. no' were read as quantities" in summary and summary.endswith("so they may be codes.")


def test_values_that_are_too_near_or_too_many_to_be_wild():
    random = np.random.default_rng(0)
    age = random.integers(18, 100, 600)
    rows = pd.DataFrame({"age": age, "y": (age - 55) / 10 > random.logistic(size=600)})
    coded = rows.assign(age=np.where(np.arange(600) < 50, -99, age))
    assert levels(coded, l2=0.01)["code_for_missing"] == "caution"
    assert "code_for_missing" not in levels(coded, l2=0.01, options={"missing": {"age": [-99]}})
    months = rows.assign(age=np.where(np.arange(600) < 90, 12 * age + 100, age))
    assert levels(months, l2=0.01)["outlying_values"] == "caution"
    for honest in (rows, rows.assign(age=np.exp(age / 8))):  # the oldest are 99, and then the tail is heavy
        assert not {"code_for_missing", "outlying_values"} & levels(honest, l2=0.01).keys()
