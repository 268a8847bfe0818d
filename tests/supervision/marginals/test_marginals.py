from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import meanmap
from harness.arrays import frame_of, runtime
from harness.kinds import marginals
from meanmap import pipeline
from meanmap.core.limits import Limits
from meanmap.exchange.errors import MeanmapError
from meanmap.tables.datasets import Datasets

KEYS = [["campaign", "device"], ["campaign", "hour"], ["device"]]


def clicks(count=3000, effect=1.0, seed=0):
    """The rows, their labels, and each one's true probability."""
    effects, draws = np.random.default_rng(0).normal(size=(2, 8, 4)), np.random.default_rng(seed)
    campaign, device, hour = draws.integers([8, 3, 4], size=(count, 3)).T
    p = expit(effect * (0.7 * effects[0, campaign, device] + 0.5 * effects[1, campaign, hour]) - 1.5)
    devices = np.array(["phone", "desktop", None])[device]
    rows = pd.DataFrame({"campaign": np.char.add("c", campaign.astype(str)), "device": devices, "hour": hour})
    return rows, (draws.random(count) < p).astype(int), p


ROWS, Y, _ = clicks()
EXACT = marginals(ROWS, Y, KEYS)
NOISY = marginals(ROWS, Y, KEYS, noise=5)


def changed(number, change=None, supervision=EXACT, **fields):
    """With one report's table or fields altered."""
    reports = list(supervision["reports"])
    reports[number] = reports[number] | fields | ({"dataset": change(reports[number]["dataset"])} if change else {})
    return supervision | {"reports": reports}


def without_sizes(supervision):
    return supervision | {"reports": [each | {"rows": None} for each in supervision["reports"]]}


def scores(supervision, rows=ROWS):
    return meanmap.fit(rows, supervision, l2=0.01).predict(ROWS).scores


@pytest.mark.parametrize("classes", [2, 3])
def test_exact_reports_give_scikit_learns_model_of_the_labels(classes):
    y = Y * (1 + (classes == 3) * (ROWS.hour.to_numpy() + np.arange(len(Y)) % 3 > 2))
    model, text = meanmap.fit(ROWS, marginals(ROWS, y, KEYS), l2=0.01), ROWS.fillna("(missing)").astype(str)
    named = pd.DataFrame({name: name + "=" + text[name] for name in text})
    cells = [pd.Series(map(" & ".join, named[key].to_numpy())) for key in KEYS]
    x = pd.concat(map(pd.get_dummies, cells), axis=1).astype(float)
    peer = LogisticRegression(C=1 / (0.01 * len(y)), solver="newton-cg", tol=1e-10).fit(x, y)
    assert_allclose(model.predict(ROWS).probabilities, peer.predict_proba(x), atol=1e-6)
    assert [each["name"] for each in model["inputs"]] == list(ROWS) and not model.warnings
    mu, targets = model.mu(), 2 * y - 1 if classes == 2 else np.eye(3)[y].T
    assert_allclose(mu["mu"], targets @ x[mu["features"]].to_numpy() / len(y), atol=1e-12)


def test_the_standard_errors_are_those_of_the_noise():
    exact, noisy = (meanmap.fit(ROWS, each, l2=0.01).mu() for each in (EXACT, NOISY))
    assert_allclose(noisy["standard_error"], 2 * 5 / len(ROWS))
    assert np.std(np.subtract(noisy["mu"], exact["mu"]) / noisy["standard_error"]) == pytest.approx(1, abs=0.25)


def test_the_same_counts_in_other_forms_give_the_same_model(tmp_path):
    expected, table = scores(EXACT), EXACT["reports"][0]["dataset"]
    table.assign(campaign=table.campaign.str.upper(), class_0=table["size"] - table.class_1).to_csv(tmp_path / "r.csv")
    scaled = [each | {"dataset": each["dataset"].eval("class_1 = class_1 * 65534")} for each in EXACT["reports"]]
    counted = ROWS.value_counts(dropna=False).reset_index()
    for found in (
        scores(changed(0, dataset=tmp_path / "r.csv", counts={"0": "class_0", "1": "class_1"})),
        scores(changed(1, lambda table: table.assign(hour="0" + table.hour.astype(str)), counts="class_1")),
        scores(without_sizes(EXACT) | {"weight_column": "count"}, counted),
        scores(EXACT | {"reports": scaled, "count_scale": 65534}),
        scores(EXACT, pd.concat([ROWS, ROWS])),
    ):
        assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("form", ["all the rows", "a sample", "a counted sample"])
def test_the_penalty_is_near_the_best(form):
    rows, supervision = ROWS if form == "all the rows" else ROWS[:600], marginals(ROWS, Y, KEYS, noise=6)
    if form == "a counted sample":
        rows, supervision = rows.value_counts(dropna=False).reset_index(), supervision | {"weight_column": "count"}
    test, y, _ = clicks(5000, seed=1)
    model = meanmap.fit(rows, supervision)
    others = [meanmap.fit(rows, supervision, l2=model["l2"] * factor) for factor in (1 / 5, 5)]
    ours, *theirs = (log_loss(y, each.predict(test).probabilities) for each in (model, *others))
    assert ours < min(theirs)


def test_the_verdict_is_sound_until_the_noise_costs_much_of_the_gain():
    test, y, _ = clicks(5000, seed=1)
    exact, noisy = (meanmap.fit(ROWS, marginals(ROWS, Y, KEYS, noise=noise)) for noise in (0, 6))
    constant = log_loss(y, np.full(len(y), Y.mean()))
    best, gain = (constant - log_loss(y, each.predict(test).probabilities) for each in (exact, noisy))
    assert exact.verdict["level"] == "sound"
    assert gain < 0.9 * best and noisy.verdict["findings"][0]["code"] == "faint_gain"


@pytest.mark.parametrize(("noise", "stated", "sample"), [(0, 0, 3000), (10, 10, 500), (4, 2, 3000)])
def test_reports_that_hold_only_noise_are_unreliable(noise, stated, sample):
    rows, y, _ = clicks(effect=0, seed=2)
    model = meanmap.fit(rows[:sample], marginals(rows, y, KEYS, noise) | {"count_noise_sd": stated})
    codes = [each["code"] for each in model.verdict["findings"]]
    assert model.verdict["level"] == "unreliable" and ("noise_understated" in codes) == (stated < noise)


def test_the_drawn_noise_is_that_of_fresh_labels_and_fresh_reports():
    rows, _, p = clicks(600, effect=0)
    frames = {"rows": frame_of(rows[:200].replace({np.nan: None}).to_dict("list"))}
    supervision = marginals(rows, Y[:600], KEYS[:2], noise=2)
    for number, report in enumerate(supervision["reports"]):
        frames[str(number)] = frame_of(report["dataset"].replace({np.nan: None}).to_dict("list"))
        report["dataset"] = str(number)
    sources = pipeline.Sources(dataset="rows", supervision=supervision)
    loaded = pipeline.load(Datasets(lambda name, place: frames[name], Limits()), sources, runtime())
    noise, theta = loaded.supervision.noise, np.zeros((loaded.rows.width, 1))
    theta[-1] = -1.5
    unreconciled = replace(noise, reconciliation=replace(noise.reconciliation, constraints=np.zeros((0, 0))))
    draws = np.array([unreconciled.draw(loaded.rows, theta, seed) for seed in range(400)])

    x = loaded.encoder.encode_records(rows.replace({np.nan: None}).to_dict("records"))[0].to_array()[:, :-1]
    of_counts = np.sqrt(x.sum(axis=0) * p[0] * (1 - p[0]) + 2**2)
    assert_allclose(draws[:, :-1, 1].std(axis=0), of_counts / x.sum(axis=0) * x[:200].mean(axis=0), rtol=0.15)
    draws = np.array([noise.draw(loaded.rows, theta, seed) for seed in range(150)])
    direction = np.random.default_rng(0).normal(size=draws.shape[1:])
    assert noise.deviation(direction, loaded.rows, theta) == pytest.approx(
        np.tensordot(draws, direction).std(), rel=0.15
    )


def test_withheld_counts_are_small_and_not_unknown():
    rows, y, _ = clicks(600)
    supervision = changed(0, lambda table: table[table.class_1 >= 5], marginals(rows, y, KEYS[:1]))
    unaware, aware = (meanmap.fit(rows, supervision | more, l2=0.01) for more in ({}, {"withheld_below": 5}))
    assert aware["class_prior"]["1"] == pytest.approx(y.mean(), rel=0.15) and not aware.warnings
    assert unaware["class_prior"]["1"] > 1.2 * y.mean() and unaware.warnings[0]["code"] == "cells_without_counts"
    assert "rows_not_covered" in [each["code"] for each in unaware.verdict["findings"]]


def shifted(table):
    """The same total, in the wrong campaigns."""
    return table.assign(class_1=np.where(table.campaign < "c4", 0, table.class_1.sum() / (len(table) / 2)))


@pytest.mark.parametrize(
    ("supervision", "code", "place", "told"),
    [
        (changed(0, lambda t: t.eval("class_1 = class_1 / 2"), NOISY), "reports_disagree", "", "report 0 (by 'camp"),
        (changed(0, shifted, NOISY), "reports_disagree", "", "where 'campaign' is 'c"),
        (changed(2, lambda t: t.eval("size = size * 2")), "reports_disagree", "2/rows", "6,000"),
        (changed(2, lambda t: t.rename(columns={"device": "os"}), key="os"), "unknown_column", "2/key", "'os'"),
        (changed(1, counts="sales"), "unknown_column", "1/counts", "In report 1"),
        (changed(1, rows="class_1"), "column_used_twice", "1/rows", "'class_1'"),
        (changed(0, key=["campaign"]), "duplicate_cell", "0/key", "'c0'"),
        (changed(2, lambda t: pd.concat([t, t[:1]])), "duplicate_cell", "2/key", "'desktop'"),
        (EXACT | {"reports": EXACT["reports"] * 2}, "duplicate_report", "3/key", "report 0"),
        (changed(1, lambda t: t.assign(hour=t.hour + 9)), "no_matching_cells", "1/key", "'c0' × '9'"),
        (changed(2, lambda t: t.assign(class_1=np.nan)), "no_matching_cells", "2/counts", "no count"),
        (changed(2, lambda t: t.assign(class_1=-3)), "impossible_count", "2/counts", "count_noise_sd"),
        (changed(2, lambda t: t.assign(class_1=2000), rows=None), "impossible_count", "2/counts", "a sample"),
        (EXACT | {"classes": [0, 1, 2]}, "totals_need_classes", "0/counts", "3 classes"),
        (marginals(ROWS, 0 * Y, KEYS), "impossible_class_prior", "", "class '1'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(supervision, code, place, told):
    with pytest.raises(MeanmapError) as caught:
        meanmap.fit(ROWS, supervision)
    assert caught.value.code == code and told in caught.value.detail
    assert caught.value.errors[0]["pointer"].startswith(f"/supervision/reports/{place}".rstrip("/"))


def test_a_sample_needs_every_reports_sizes_and_features_cannot_be_chosen():
    with pytest.raises(MeanmapError, match=r"report 2 .* needs its cells' sizes"):
        meanmap.fit(ROWS[:2000], changed(2, rows=None))
    with pytest.raises(MeanmapError, match="Leave out `features`"):
        meanmap.fit(ROWS, EXACT, features={"exclude": ["hour"]})


def test_footers_that_share_a_key_are_ignored():
    footers = pd.DataFrame({"device": "--", "class_1": [Y.sum(), Y.sum() + 7], "size": len(Y)})
    model = meanmap.fit(ROWS, without_sizes(changed(2, lambda table: pd.concat([table, footers]))), l2=0.01)
    assert_allclose(model.predict(ROWS).scores, scores(without_sizes(EXACT)), atol=1e-9)
    assert "'--'" in str(model.warnings)
