"""Wild values must not set a column's scale, honest tails must stay, and a far value in a request draws a warning."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import meanmap
from harness.arrays import frame_of
from meanmap.client import MeanmapError
from meanmap.features.features import Features
from meanmap.features.fitting import fit_encoder
from meanmap.pipeline.model_format import model_documents, read_model
from meanmap.tables.frame import Frame
from meanmap.tables.profile import Profile

LABELS = {"kind": "labels", "column": "y"}
FIXTURE = Path(__file__).parent / "fixtures" / "wild.json"  # an export whose input has bounds; never rewritten
SHAPES = {
    "normal": lambda random, count: random.normal(45, 12, count),
    "skewed": lambda random, count: random.lognormal(10, 0.8, count).round(),
    "a scale of five": lambda random, count: random.integers(1, 6, count).astype(float),
    "mostly zero": lambda random, count: random.exponential(50, count) * (random.random(count) < 0.2),
}


def tamed(*parts, map_parts=map):
    frames = [frame_of({"x": part}) for part in parts]
    joined = Frame(
        Profile.concat([each.profile for each in frames]), [each.parts[0] for each in frames], list(map(len, parts))
    )
    encoder, notices = fit_encoder(joined, Features(), (), map_parts=map_parts, wild_values="tame")
    return encoder.inputs[0], notices


def people(count=300):
    random = np.random.default_rng(0)
    income, age = random.lognormal(10.5, 0.6, count).round(), random.integers(18, 80, count)
    return pd.DataFrame({"income": income, "age": age, "y": 3 * np.log(income / 36_000) > random.logistic(size=count)})


def codes(answer):
    return [warning["code"] for warning in answer.warnings]


@settings(max_examples=40)
@given(
    shape=st.sampled_from(list(SHAPES)),
    planted=st.sampled_from([[999_999_999], [-666_666_666, -999_999_999], [-666_666_666, 999_999_999], [1e80]]),
    share=st.sampled_from([0.005, 0.05, 0.3, 0.7]),
    seed=st.integers(0, 99),
)
def test_planted_codes_leave_the_centre_and_scale_of_the_other_cells(shape, planted, share, seed):
    random = np.random.default_rng(seed)
    values, rows = SHAPES[shape](random, 600), np.sort(random.choice(600, round(600 * share), replace=False))
    others = np.delete(values, rows)
    values[rows] = random.choice(planted, len(rows))
    number, [notice] = tamed(values[:250], values[250:])
    assert (number.centre, number.scale, number.flags_missing) == pytest.approx((others.mean(), others.std(), True))
    assert notice.code == "wild_values" and f"'x' has {len(rows)} values" in notice.detail
    assert f"in rows {', '.join(map(str, rows[:8]))}" in notice.detail


@pytest.mark.parametrize(
    "draw",
    [
        lambda random: random.lognormal(0, 2.5, 3000),
        lambda random: random.pareto(1.1, 3000),
        lambda random: random.standard_t(1.5, 3000),
        lambda random: random.zipf(2, 3000).astype(float),
        lambda random: np.where(
            random.random(3000) < 0.2, random.uniform(5000, 9000, 3000), random.uniform(0, 99, 3000)
        ),
        lambda random: np.r_[np.zeros(2997), 1, 3, 250],
    ],
)
def test_honest_tails_are_left_alone(draw):
    assert [tamed(draw(np.random.default_rng(seed)))[1] for seed in range(8)] == [()] * 8


@pytest.mark.parametrize(("shape", "parts_read"), [("normal", 0), ("a scale of five", 0), ("skewed", 1)])
def test_ordinary_columns_cost_no_pass(shape, parts_read):
    read = []
    parts = SHAPES[shape](np.random.default_rng(0), 9000).reshape(3, -1)
    tamed(*parts, map_parts=lambda function, some: read.extend(some) or map(function, some))
    assert len(read) == parts_read


@pytest.mark.parametrize("weights", [{}, {"weight_column": "n"}])
def test_the_model_is_the_one_with_those_cells_empty(weights):
    rows = people().assign(**{"n": np.arange(300) % 3} if weights else {})
    wild, empty = (rows.assign(income=rows.income.mask(rows.index.isin([4, 7]), each)) for each in (-666666666, None))
    ours, theirs = (meanmap.fit(each, LABELS | weights, l2=0.01) for each in (wild, empty))
    assert_allclose(ours.theta()["theta"], theirs.theta()["theta"], rtol=1e-6)
    assert_allclose(ours.mu()["mu"], theirs.mu()["mu"], rtol=1e-9)
    for form in (lambda each: each, lambda each: each.to_dict("records"), lambda each: each.iloc[:, :2].to_numpy()):
        assert_allclose(ours.predict(form(wild)).scores, theirs.predict(empty).scores, atol=1e-6)
    assert ours.verdict["level"] == "sound" and "'-666666666', in rows 4, 7." in ours.warnings[0]["detail"]
    assert [each.export()["encoder"]["version"] for each in (ours, theirs)] == [2, 1]
    with pytest.raises(MeanmapError, match="invalid_value"):
        ours.predict([{"income": 1e300, "age": 30}])


@pytest.mark.parametrize("code", ["9999-12-31", "1900-01-01"])
def test_a_date_that_means_never_is_missing(code):
    days = pd.date_range("2023-01-01", periods=200).strftime("%Y-%m-%d").to_list()
    (date, [notice]), (plain, _) = tamed([code, *days]), tamed(days)
    assert (date.centre, date.scale) == pytest.approx((plain.centre, plain.scale)) and code in notice.detail


def test_a_wild_place_in_a_vector_spares_the_other_places():
    x, y = people().iloc[:, :2].to_numpy(), people().y.to_numpy()
    x[5, 0], centre = 999_999_999, np.delete(x[:, 0], 5).mean()
    model = meanmap.fit(pd.DataFrame({"x": list(x), "y": y}), LABELS, l2=0.01)
    [vector] = model.export()["encoder"]["inputs"]
    assert vector["centres"] == pytest.approx([centre, x[:, 1].mean()]) and codes(model) == ["wild_values"]
    for form in (lambda each: each, lambda each: pd.DataFrame({"x": list(each)})):
        assert_allclose(*model.predict(form(np.array([x[5], [centre, x[5, 1]]]))).scores)


def test_values_that_a_supplied_mu_includes_are_kept_and_draw_a_caution():
    rows = people()
    rows.loc[0, "income"], signs = 999_999_999, 2 * rows.pop("y") - 1
    sums = {"label_mean": signs.mean(), "mu": rows.mul(signs, axis=0).mean().to_dict()}
    model = meanmap.fit(rows, {"kind": "mean_operator", **sums})
    assert model.verdict["level"] == "caution" and "wild_values_kept" in codes(model)
    assert model.mu()["mu"] == pytest.approx(list(sums["mu"].values()))


def test_a_far_value_draws_a_warning_in_every_form_and_keeps_its_score(tmp_path):
    model, rows = meanmap.fit(people(), LABELS, l2=0.01), pd.DataFrame({"income": [4e4, 4e4], "age": [None, 999]})
    model.save(tmp_path / "model.json")
    for each in (model, meanmap.load(tmp_path / "model.json")):
        assert not each.predict(people()).warnings
        for form in (rows, rows.to_dict("records"), rows.to_numpy()):
            [warning] = (answer := each.predict(form)).warnings
            assert warning["code"] == "outside_training_range" and "'age'" in warning["detail"]
            assert "in row 1." in warning["detail"]
            assert answer.scores[1] == pytest.approx(model.theta()["intercept"] + rows.iloc[1] @ model.theta()["theta"])


def test_a_stored_model_remembers_how_long_a_tail_training_had():
    x = np.r_[np.zeros(4999), 1.0]  # 70 standard deviations out
    model = meanmap.fit({"x": x, "y": np.arange(5000) % 2}, LABELS, l2=0.01)._model
    encoder = read_model(model_documents(model).__getitem__, "it").encoder
    assert [len(encoder.encode_columns({"x": np.array([value])})[1]) for value in (1.0, 5.0)] == [0, 1]
    assert [len(encoder.extent.notices_of(frame_of({"x": [0, value]}).profile)) for value in (1, 5)] == [0, 1]


def test_an_export_with_bounds_still_opens(tmp_path):
    rows = [{"income": income} for income in (50_000, None, -666_666_666)]
    assert meanmap.load(FIXTURE).predict(rows).scores == pytest.approx([1.5, -0.75, -0.75])
    (damaged := json.loads(FIXTURE.read_text()))["encoder"]["inputs"][0]["bounds"] = []
    (tmp_path / "model.json").write_text(json.dumps(damaged))
    with pytest.raises(MeanmapError, match="invalid_encoder"):
        meanmap.load(tmp_path / "model.json")
