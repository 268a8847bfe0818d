"""A row of weight n counts as n rows, in everything that the pipeline gives."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression

import meanmap
from harness.arrays import fitted
from harness.kinds import SIMULATIONS
from harness.labels import blobs
from meanmap.client import MeanmapError

LABELS = {"kind": "labels", "column": "y"}
WEIGHTED = {"weight_column": "n"}
EXACT = [(kind, each) for kind in SIMULATIONS if kind != "annotators" for each in SIMULATIONS[kind][1]]


def leaves(value):
    if isinstance(value, dict):
        return [leaf for item in value.values() for leaf in leaves(item)]
    return [leaf for item in value for leaf in leaves(item)] if isinstance(value, list) else [value]


def assert_alike(found, expected, tolerance=1e-5):
    near = partial(pytest.approx, rel=tolerance, abs=tolerance)
    assert leaves(found) == [near(leaf) if isinstance(leaf, float) else leaf for leaf in leaves(expected)]


def both_forms(kind, classes=2, seed=0, count=400):
    """The supervision, and the same rows once with weights and once repeated."""
    x, y = blobs(count, classes, seed=seed)
    copies = np.random.default_rng(seed).integers(0, 5, count)
    rows = np.arange(count).repeat(copies)
    supervision, columns = SIMULATIONS[kind][0](x, y)
    colour = np.where(x[:, 2] > 0, "red", np.where(copies, "blue", "only at weight 0"))
    frame = pd.DataFrame({"x": list(x), **columns, **({} if kind == "mean_operator" else {"colour": colour})})
    if kind == "proportions":
        counts = pd.crosstab(columns["bag"][rows], y[rows].astype(str))
        supervision |= {"counts": counts.to_dict("index")}
    if kind == "mean_operator":
        supervision = SIMULATIONS[kind][0](x[rows], y[rows])[0]
    if kind == "unknown_noise":  # from the features alone, T depends on the folds
        supervision, frame = supervision | {"audit_column": "checked"}, frame.assign(checked=pd.Series(y[:150]))
    if kind == "positive_unlabeled":
        supervision |= {"prior": 0.5}
    return supervision, frame.assign(n=copies), frame.iloc[rows]


@pytest.mark.parametrize("method", ["auto", "two_step"])
@pytest.mark.parametrize(("kind", "classes"), EXACT)
def test_mu_theta_their_errors_and_an_evaluation_are_those_of_the_repeated_rows(kind, classes, method):
    supervision, weighted, repeated = both_forms(kind, classes)
    ours = meanmap.fit(weighted, supervision | WEIGHTED, l2=0.02, method=method)
    # A weight counts independent rows. Repeated ones are taken as copies, unless each is said to be its own item.
    apart = {} if kind in ("proportions", "mean_operator") else {"item_column": "row"}
    repeated = repeated.assign(row=np.arange(len(repeated))) if apart else repeated
    theirs = meanmap.fit(repeated, supervision | apart, l2=0.02, method=method)
    assert ours["rows"] == len(repeated) and "n" not in [each["name"] for each in ours["inputs"]]
    for field in ("rows", "classes", "class_prior", "transition_matrix", "estimator", "diagnostics"):
        assert_alike(ours[field], theirs[field])
    assert_alike(ours.mu(), theirs.mu())
    assert_alike(ours.theta(), theirs.theta(), 1e-3)
    if kind != "mean_operator":
        assert_alike(theirs.evaluate(weighted, supervision | WEIGHTED), theirs.evaluate(repeated, supervision | apart))


def test_weighted_votes_count_as_repeated_ones():
    """The sources' matrices depend on a classifier's folds, so only an evaluation, which has none, is exactly equal."""
    supervision, weighted, repeated = both_forms("annotators")
    repeated, apart = repeated.assign(row=np.arange(len(repeated))), supervision | {"item_column": "row"}
    ours, theirs = meanmap.fit(weighted, supervision | WEIGHTED, l2=0.02), meanmap.fit(repeated, apart, l2=0.02)
    assert (ours["rows"], ours["diagnostics"]) == (theirs["rows"], theirs["diagnostics"])
    assert (np.abs(np.subtract(ours.mu()["mu"], theirs.mu()["mu"])) < theirs.mu()["standard_error"]).all()
    assert_alike(theirs.evaluate(weighted, supervision | WEIGHTED), theirs.evaluate(repeated, apart))


@settings(max_examples=12)
@given(
    seed=st.integers(0, 999),
    recipe=st.sampled_from(
        [{"loss": "square"}, {"loss": "double_hinge"}, {"loss": "unhinged"}, {"l1": 0.02}, {"method": "alternating"}]
    ),
    estimator=st.sampled_from(
        [{"name": "mean_map"}, {"name": "laplacian_mean_map", "similarity": {"name": "normalized_cut"}}]
    ),
)
def test_so_are_the_other_losses_and_estimators(seed, recipe, estimator):
    supervision, weighted, repeated = both_forms("proportions", seed=seed, count=200)
    supervision |= {"estimator": estimator}
    ours = meanmap.fit(weighted, supervision | WEIGHTED, l2=0.05, **recipe)
    theirs = meanmap.fit(repeated, supervision, l2=0.05, **recipe)
    assert_allclose(ours.predict(repeated).scores, theirs.predict(repeated).scores, atol=2e-3)


def test_mu_sgd_reaches_the_weighted_minimum():
    x, y = blobs(500)
    data = {"x": x, "y": y, "n": np.where(x[:, 1] > 1, 40.0, 0.5)}
    drawn, exact = (meanmap.fit(data, LABELS | WEIGHTED, l2=0.05, solver=each) for each in ("mu_sgd", "lbfgs"))
    assert_allclose(drawn.theta()["theta"], exact.theta()["theta"], atol=0.03)


def test_fractional_weights_are_scikit_learns_sample_weights():
    x, y = blobs(300, 3)
    weights = np.random.default_rng(0).exponential(size=300)
    fit = fitted(x, LABELS | WEIGHTED, {"l2": 0.01}, y=y, n=weights)
    peer = LogisticRegression(C=1 / (0.01 * weights.sum()), solver="newton-cg", tol=1e-11).fit(x, y, weights)
    assert_allclose(fit.predictor.coefficients, np.vstack([peer.coef_.T, peer.intercept_]), atol=1e-6)


def test_weights_of_one_give_the_unweighted_model_search_and_all():
    x, y = blobs(300)
    plain = meanmap.fit({"x": x, "y": y}, LABELS)
    ones = meanmap.fit({"x": x, "y": y, "n": np.ones(300)}, LABELS | WEIGHTED)
    assert_alike([ones["selection"], ones.theta()], [plain["selection"], plain.theta()], 1e-9)


def test_a_class_that_has_no_weight_is_no_class():
    x, y = blobs(300, 3)
    assert meanmap.fit({"x": x, "y": y, "n": 2 * (y != 1)}, LABELS | WEIGHTED).classes == [0, 2]


@pytest.mark.parametrize("kind", ["unknown_noise", "positive_unlabeled"])
def test_noise_is_estimated_by_weight(kind):
    """Half the rows have labels at random, and next to no weight."""
    x, y = blobs(4000, distance=4)
    supervision, columns = SIMULATIONS[kind][0](x, y)
    real = np.arange(4000) % 2 == 0
    labels = np.where(real, columns["y"], np.random.default_rng(2).integers(2, size=4000))
    ours = meanmap.fit({"x": x, "y": labels, "n": np.where(real, 1.5, 1e-3)}, supervision | WEIGHTED)
    theirs = meanmap.fit({"x": x[real], "y": labels[real]}, supervision)
    assert leaves(ours["transition_matrix"]) == pytest.approx(leaves(theirs["transition_matrix"]), abs=0.02)


@pytest.mark.parametrize("seed", range(5))
def test_heavy_rows_with_random_labels_do_not_vouch_for_themselves(seed):
    random = np.random.default_rng(seed)
    data = {"x": random.normal(size=(300, 40)), "y": random.integers(2, size=300), "n": np.full(300, 1000)}
    assert meanmap.fit(data, LABELS | WEIGHTED).verdict["level"] == "unreliable"


@pytest.mark.parametrize(("slope", "level"), [(2, "sound"), (0, "unreliable")])
@pytest.mark.parametrize("heavy", ["one row", "a long tail"])
def test_a_few_heavy_rows_neither_hide_a_signal_nor_pass_for_one(heavy, slope, level):
    random = np.random.default_rng(0)
    x, weights = random.normal(size=(3000, 3)), random.zipf(2, 3000) if heavy == "a long tail" else [9000] + [1] * 2999
    data = {"x": x, "y": slope * x[:, 0] + random.logistic(size=3000) > 0, "n": weights}
    assert meanmap.fit(data, LABELS | WEIGHTED).verdict["level"] == level


@pytest.mark.parametrize("classes", [2, 3])
def test_weights_are_no_evidence_of_noise_in_clean_labels(classes):
    random = np.random.default_rng(1)
    x = random.normal(size=(400, 4))
    data = {"x": x, "y": (2 * x[:, :classes] + random.gumbel(size=(400, classes))).argmax(axis=1)}
    supervision = {"kind": "unknown_noise", "column": "y"} | WEIGHTED
    light, heavy = (meanmap.fit(data | {"n": [n] * 400}, supervision, l2=0.01)["diagnostics"] for n in (2, 1024))
    assert heavy["noise_rate"] == 0 and heavy["noise_evidence"] == pytest.approx(light["noise_evidence"])


def test_a_large_table_of_counts_shows_a_gain_too_small_for_a_sample_of_it():
    random = np.random.default_rng(0)
    x = random.normal(size=7000)
    yes = random.binomial(10**6, 0.5 + 0.001 * x)
    table = {"x": np.tile(x, 2), "y": np.repeat([0, 1], 7000), "n": np.concatenate([10**6 - yes, yes])}
    assert meanmap.fit(table, LABELS | WEIGHTED).verdict["findings"][0]["code"] == "faint_gain"


@pytest.mark.parametrize(("rates", "level"), [([0.1, 0.5, 0.8], "sound"), ([0.4, 0.4, 0.4], "unreliable")])
@pytest.mark.parametrize("people", [1000, 10**12])
def test_a_table_of_six_counts_is_judged_as_the_people_in_it(rates, level, people):
    counts = np.outer(rates, [-1, 1]) + np.array([1, 0])
    table = {"plan": list("aabbcc"), "y": [0, 1] * 3, "n": (people * counts).round().ravel()}
    model = meanmap.fit(table, LABELS | WEIGHTED)
    assert (model.verdict["level"], model["rows"]) == (level, 3 * people)
    assert np.array(model.predict({"plan": list("abc")}).probabilities)[:, 1] == pytest.approx(rates, abs=0.01)


@pytest.mark.parametrize("people", [300, 10**9])
def test_counts_by_precinct_and_group_give_each_groups_rate(people):
    random, rates = np.random.default_rng(0), np.array([0.9, 0.4, 0.6])
    counts = (people * random.dirichlet(np.ones(3), 80)).round().astype(int)
    yes = random.binomial(counts, rates).sum(axis=1)
    rows = {"precinct": np.arange(80).repeat(3), "group": list("abc") * 80, "n": counts.ravel()}
    totals = {"precinct": np.arange(80), "yes": yes, "no": counts.sum(axis=1) - yes}
    supervision = {"kind": "proportions", "bag_column": "precinct", "totals": {"counts": {"no": "no", "yes": "yes"}}}
    model = meanmap.fit(rows, supervision | WEIGHTED, totals=totals)
    assert model["convergence"]["converged"] and not model.warnings
    assert np.array(model.predict({"group": list("abc")}).probabilities)[:, 1] == pytest.approx(rates, abs=0.02)


def test_weights_that_sum_to_one_draw_a_warning_and_less_is_refused():
    x, y = blobs(100)
    model = meanmap.fit({"x": x, "y": y, "n": np.full(100, 0.01)}, LABELS | WEIGHTED)
    assert "small_weights" in [warning["code"] for warning in model.warnings]
    assert model.verdict["level"] != "sound"
    with pytest.raises(MeanmapError, match="no_weight"):
        meanmap.fit({"x": x, "y": y, "n": np.zeros(100)}, LABELS | WEIGHTED)


def survey(slope, weights, levels=5, columns=3, count=2000):
    """A row per person, of a few categories."""
    random = np.random.default_rng(0)
    drawn, codes = random.lognormal(0, 1, count), random.integers(levels, size=(count, columns))
    rows = pd.DataFrame(np.array(list("abcdefghijklmnopqrstuvwxyz"))[codes])
    y = slope * (codes[:, 0] % 2 - 0.5) + random.logistic(size=count) > 0
    scales = {"mean 1": 1 / drawn.mean(), "raw": 1000, "effective": drawn.sum() / (drawn @ drawn)}
    return rows.assign(y=y, n=(scales[weights] * drawn).round(0 if weights == "raw" else 9))


@pytest.mark.parametrize("weights", ["mean 1", "raw"])
def test_a_survey_of_categories_with_random_labels_is_no_table_of_counts(weights):
    assert meanmap.fit(survey(0, weights), LABELS | WEIGHTED).verdict["level"] == "unreliable"


def test_a_survey_of_one_category_shows_its_signal():
    model = meanmap.fit(survey(2, "effective", levels=26, columns=1), LABELS | WEIGHTED)
    assert model.verdict["level"] == "sound"


@pytest.mark.parametrize(("rates", "level"), [([0.3, 0.4, 0.5], "sound"), ([0.4, 0.4, 0.4], "unreliable")])
def test_stacked_tables_are_still_counts(rates, level):
    yes = np.random.default_rng(0).binomial(1000, rates * 20)
    table = {"plan": list("abc") * 40, "y": np.repeat([0, 1], 60), "n": np.concatenate([1000 - yes, yes])}
    model = meanmap.fit(table, LABELS | WEIGHTED)
    assert (model.verdict["level"], model.warnings) == (level, [])


@pytest.mark.parametrize("weights", ["mean 1", "raw", "effective"])
def test_sampling_weights_draw_a_caution_until_they_are_scaled_as_it_says(weights):
    model = meanmap.fit(survey(2, weights), LABELS | WEIGHTED)
    expected = ("sound", []) if weights == "effective" else ("caution", ["sampling_weights"])
    assert (model.verdict["level"], [warning["code"] for warning in model.warnings]) == expected
