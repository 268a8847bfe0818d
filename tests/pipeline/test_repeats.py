"""Rows about one item are held out together, and rows that only share a cell of a small table are not."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import meanmap
from harness.arrays import Arrays
from harness.labels import blobs
from meanmap.client import MeanmapError
from meanmap.core.folds import Folds, Unit
from meanmap.core.items import ITEM, design_effect
from meanmap.optim.holdout import Holdout

LABELS = {"kind": "labels", "column": "y"}
NOISY = {"kind": "noise_rates", "column": "y", "rates": {"0": 0.1, "1": 0.1}}


def categories(random, count, columns, levels):
    return pd.DataFrame(random.integers(levels, size=(count, columns))).map("level{}".format).add_prefix("c")


FEATURES = {
    "numbers": lambda random: pd.DataFrame(random.normal(size=(120, 15))).add_prefix("x"),
    "text": lambda random: pd.DataFrame(
        {"t": [" ".join(f"w{n}" for n in random.integers(200, size=6)) for _ in range(120)]}
    ),
    "many categories": lambda random: categories(random, 120, 8, 4),
    "a few categories": lambda random: categories(random, 120, 2, 5),
}


def codes(model):
    return [finding["code"] for finding in model.verdict["findings"]]


@settings(max_examples=16)
@given(
    features=st.sampled_from(list(FEATURES)),
    supervision=st.sampled_from([LABELS, NOISY]),
    recipe=st.sampled_from([{}, {"l2": 0.003}]),
    uneven=st.booleans(),
    seed=st.integers(0, 999),
)
def test_copies_of_coin_flips_are_never_sound(features, supervision, recipe, uneven, seed):
    random = np.random.default_rng(seed)
    rows = FEATURES[features](random).assign(y=random.integers(2, size=120))
    copies = random.integers(1, 12, 120) if uneven and features != "a few categories" else 6
    model = meanmap.fit(rows.loc[rows.index.repeat(copies)].sample(frac=1, random_state=0), supervision, **recipe)
    assert model.verdict["level"] != "sound" and "repeated_rows" in codes(model)


@pytest.mark.parametrize("features", ["numbers", "text", "many categories"])
def test_nor_are_copies_that_differ_in_who_voted_and_when(features):
    random = np.random.default_rng(0)
    rows = pd.concat([FEATURES[features](random).assign(y=random.integers(2, size=120))] * 5, ignore_index=True)
    rows["worker"], rows["seconds"] = random.choice(list("abcdefgh"), 600), random.integers(5, 90, 600)
    rows["at"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(9e6, size=600), "s")
    weights = {"w": random.uniform(0.5, 2, 600)} if features == "numbers" else {}
    verdict = meanmap.fit(rows.assign(**weights), LABELS | ({"weight_column": "w"} if weights else {}), l2=0.01).verdict
    [told] = (each["detail"] for each in verdict["findings"] if each["code"] == "repeated_rows")
    assert verdict["level"] == "unreliable"
    assert told.startswith("80% of the rows repeat another row's features apart from 'worker', 'seconds', 'at',")


def test_rows_that_share_an_empty_text_are_no_copies():
    (x, y), texts = blobs(400), FEATURES["text"](np.random.default_rng(0)).t
    assert "repeated_rows" not in codes(meanmap.fit(pd.DataFrame(x).assign(t=texts, y=y), LABELS, l2=0.01))


@pytest.mark.parametrize(("columns", "levels", "count"), [(1, 3, 300), (1, 150, 900), (3, 5, 600), (5, 4, 2000)])
def test_independent_draws_in_a_table_of_categories_are_not_taken_for_copies(columns, levels, count):
    random = np.random.default_rng(0)
    rows = categories(random, count, columns, levels)
    odd = rows.c0.str[-1].astype(int) % 2
    model = meanmap.fit(rows.assign(y=3 * odd - 1.5 > random.logistic(size=count)), LABELS)
    assert model.verdict["level"] == "sound" and "repeated_rows" not in codes(model)


def test_nor_are_people_of_one_age():
    random = np.random.default_rng(0)
    age = random.integers(18, 90, 600)
    model = meanmap.fit({"age": age, "y": (age - 50) / 10 > random.logistic(size=600)}, LABELS, l2=0.01)
    assert "repeated_rows" not in codes(model)


def test_no_search_or_holdout_parts_an_item_and_a_table_with_next_to_no_repeats_has_none():
    x, y = blobs(200)
    assert ITEM not in Arrays(x, LABELS, y=y).load().rows.collect().arrays
    assert ITEM not in Arrays(np.vstack([x, x[:1]]), LABELS, y=[*y, y[0]]).load().rows.collect().arrays
    rows = Arrays(np.tile(x, (3, 1)), LABELS, y=np.tile(y, 3)).load().rows
    folds, holdout = list(Folds(rows.collect(), Unit.ROW, 0)), Holdout(rows, Unit.ROW, 0)
    for split in (*folds, holdout):
        assert len(split.held) == 120 and split.held.weight == pytest.approx(40)
        assert not set(split.held.ids % 200) & set(split.training.collect().ids % 200)


def test_copies_narrow_no_interval():
    x, y = blobs(300, distance=1.5)
    once, often = (meanmap.fit({"x": x.repeat(k, 0), "y": y.repeat(k)}, LABELS, l2=0.01) for k in (1, 7))
    assert_allclose(often.mu()["standard_error"], once.mu()["standard_error"], rtol=1e-6)
    assert_allclose(*(each.theta()["intervals"]["theta"]["standard_error"] for each in (once, often)), rtol=0.03)
    measured = [once.evaluate({"x": x.repeat(k, 0), "y": y.repeat(k)}, LABELS, against=often) for k in (1, 7)]
    assert measured[1]["metrics"]["accuracy"] == pytest.approx(measured[0]["metrics"]["accuracy"])
    assert measured[1]["log_loss"]["difference"] == pytest.approx(measured[0]["log_loss"]["difference"])


@pytest.mark.parametrize("correlation", [0, 0.4, 1])
def test_the_design_effect_is_that_of_the_labels_correlation_within_items(correlation):
    random, items = np.random.default_rng(0), np.arange(2000).repeat(5)
    y = np.where(
        random.random(10_000) < correlation**0.5, random.integers(3, size=2000)[items], random.integers(3, size=10_000)
    )
    rows = Arrays(random.normal(size=(10_000, 1)), LABELS | {"item_column": "item"}, y=y, item=items).load().rows
    assert design_effect(rows.collect()) == pytest.approx(1 + 4 * correlation, rel=0.06)


def test_a_stated_item_keeps_rows_together_that_are_only_alike():
    random, patients = np.random.default_rng(0), np.arange(60).repeat(10)
    x = random.normal(size=(60, 30))[patients] + random.normal(0, 0.1, (600, 30))
    rows = pd.DataFrame({"x": list(x), "y": random.integers(2, size=60)[patients], "patient": patients})
    model = meanmap.fit(rows, LABELS | {"item_column": "Patient"})
    assert model.verdict["level"] == "unreliable" and [each["name"] for each in model["inputs"]] == ["x"]
    assert meanmap.fit(rows, LABELS, features={"exclude": ["patient"]}).verdict["level"] == "sound"


def test_stated_items_that_share_a_row_are_one_and_an_empty_cell_is_no_item():
    x, y = blobs(100)
    x[2], names = x[0], ["a", "a", "b", "b", *[None] * 96]
    items = Arrays(x, LABELS | {"item_column": "item"}, y=y, item=names).load().rows.collect().arrays[ITEM]
    assert len(set(items[:4])) == 1 and len(set(items)) == 97


@pytest.mark.parametrize(
    ("supervision", "code"),
    [
        (LABELS | {"item_column": "nothing"}, "unknown_column"),
        (LABELS | {"item_column": "y"}, "column_used_twice"),
        (
            {"kind": "proportions", "bag_column": "y", "proportions": {0: 0.2, 1: 0.8}, "item_column": "x"},
            "conflicting",
        ),
    ],
)
def test_an_item_column_that_cannot_be_used_is_refused(supervision, code):
    with pytest.raises(MeanmapError, match=code):
        meanmap.fit({"x": np.arange(40.0), "z": np.arange(40.0) % 7, "y": np.arange(40) % 2}, supervision)
