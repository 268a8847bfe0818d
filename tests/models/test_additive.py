from functools import reduce
from operator import add

import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import BSpline

import meanmap
from harness.labels import blobs
from meanmap.features.curves import curved_numbers
from meanmap.features.quantiles import Histogram
from meanmap.features.transformers.splines import knots_of, spline_features
from tests.support.curved import LABELS, claims
from tests.support.rings import rings

ADDITIVE, AUTO = {"name": "additive"}, {"name": "auto"}
TRAIN, TEST = claims(3000).drop(columns="note"), claims(200, seed=1)


@pytest.fixture(scope="module")
def model():
    return meanmap.fit(TRAIN, LABELS, architecture=ADDITIVE)


def codes(model):
    return [finding["code"] for finding in model.verdict["findings"]]


def test_the_features_are_scipys_b_splines():
    values = np.linspace(-1, 5, 61)
    positions, heights = spline_features(values, (0, 1, 2, 3, 4))
    np.put_along_axis(ours := np.zeros((len(values), 6)), positions, heights, axis=1)
    assert ours == pytest.approx(2 * BSpline.design_matrix(values.clip(0, 4), np.arange(-2.0, 7), 2).toarray())


@pytest.mark.parametrize("offset", [0, 1e9])
def test_quantiles_are_close_and_do_not_depend_on_parts_or_on_repeating(offset):
    random, ranks = np.random.default_rng(0), np.linspace(0.05, 0.95, 7)
    values, counts = offset + random.normal(size=20_000), random.integers(0, 4, 20_000)
    repeated = values.repeat(counts)
    whole = Histogram.of(repeated, np.ones(len(repeated))).quantiles(ranks)
    parts = reduce(add, map(Histogram.of, np.array_split(values, 7), np.array_split(counts.astype(float), 7)))
    assert parts.quantiles(ranks).tolist() == whole.tolist()
    assert whole - offset == pytest.approx(np.quantile(repeated, ranks) - offset, abs=0.02)


def test_a_value_that_most_rows_share_leaves_knots_for_the_rest():
    values = np.append(np.zeros(9900), np.arange(1.0, 101))
    assert len(knots_of(Histogram.of(values, np.ones(len(values))))) > 10
    assert knots_of(Histogram.of(np.sign(values), np.ones(len(values)))) == ()


def test_it_recovers_the_curve_and_keeps_mu_and_intervals(model):
    ages, inner = np.linspace(25, 75, 11), model._model
    [age] = [each for each in curved_numbers(inner.encoder) if each.name == "age"]
    drawn = age.effects(ages, inner.predictor.coefficients)[:, 0]
    scored = np.array(model.predict(TEST.iloc[[0] * len(ages)].assign(age=ages)).scores)
    assert drawn - drawn.mean() == pytest.approx(scored - scored.mean())
    assert np.corrcoef(drawn, (ages - 50) ** 2)[0, 1] > 0.98
    assert "age:spline=1" in model.mu()["features"] and model.theta()["intervals"] and "curvature" not in codes(model)


def test_a_row_scores_the_same_alone_in_a_file_and_after_an_export(model, tmp_path):
    model.save(tmp_path / "model.json")
    rows = TEST[:8].to_dict("records")
    assert any(np.isnan(row["income"]) for row in rows)
    alone = [meanmap.load(tmp_path / "model.json").predict([row]).scores[0] for row in rows]
    assert alone == pytest.approx(model.predict(TEST).scores[:8], abs=1e-12)


def test_a_curves_contribution_is_about_zero_on_average(model):
    explained = model.explain(TRAIN[:500])
    ages = [column["contribution"] for each in explained for column in each["columns"] if column["name"] == "age"]
    assert abs(np.mean(ages)) < np.std(ages) / 5


def test_a_weight_counts_as_repeated_rows():
    table = TRAIN[:300].assign(n=np.random.default_rng(0).integers(0, 4, 300))
    weighted = meanmap.fit(table, LABELS | {"weight_column": "n"}, architecture=ADDITIVE, l2=0.01)
    repeated = meanmap.fit(
        table.loc[table.index.repeat(table.n)].drop(columns="n"), LABELS, architecture=ADDITIVE, l2=0.01
    )
    assert weighted.predict(TEST).scores == pytest.approx(repeated.predict(TEST).scores, abs=1e-3)


def test_auto_gives_the_model_that_naming_the_winner_gives():
    x, y = rings(600)
    chosen = meanmap.fit({"x": x, "y": y}, LABELS, architecture=AUTO, loss="square")  # which rules out trees
    named = meanmap.fit({"x": x, "y": y}, LABELS, architecture=ADDITIVE, loss="square")
    assert [(each["architecture"], each["chosen"]) for each in chosen["selection"]] == [
        ("linear", False),
        ("additive", True),
    ]
    assert chosen.export() == named.export() and np.mean(chosen.predict({"x": x}).labels == y) > 0.95


def test_a_linear_verdict_notes_curvature_only_where_there_is_some():
    [finding] = [each for each in meanmap.fit(TRAIN, LABELS).verdict["findings"] if each["code"] == "curvature"]
    assert finding["level"] == "note" and "'age'" in finding["detail"] and "'auto'" in finding["detail"]
    for seed in range(4):
        x, y = blobs(1000, 2 + seed % 2, distance=2, seed=seed)
        assert "curvature" not in codes(meanmap.fit({"x": x, "y": y}, LABELS))


def test_importance_is_the_spread_of_a_columns_term_so_a_rare_level_counts_for_little():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"club": np.where(np.arange(1500) < 10, "tiny", "none"), "age": random.normal(40, 9, 1500)})
    table["y"] = (table.club == "tiny") | ((table.age - 58) / 9 + random.logistic(size=1500) > 0)
    model = meanmap.fit(table, LABELS, l2=1e-4)
    age, none, tiny = model.theta()["theta"]
    assert tiny - none > age * table.age.std()
    expected = [("age", age * table.age.std()), ("club", (tiny - none) * (table.club == "tiny").std())]
    found = [(each["column"], pytest.approx(each["importance"], rel=0.01)) for each in model["importance"]]
    assert expected == found
