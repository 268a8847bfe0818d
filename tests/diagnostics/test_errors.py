from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array

from harness import worlds as made
from harness.worlds import Data, World
from meanmap.core.batch import Batch
from meanmap.core.matrix import Matrix, Units
from meanmap.core.rows import MemoryRows
from meanmap.core.withholding import Withheld, or_withheld
from meanmap.diagnostics.intervals import theta_intervals
from meanmap.optim.curvature import Ridge
from meanmap.supervision import row_sample
from meanmap.supervision.bags.evidence import bag_evidence

TWO, THREE = World(features=2), World(3, 2, 1.2)


def random(seed=0):
    return np.random.default_rng(seed)


def uploaded_theta(study, fit):
    weights = study.context.units.uploaded_theta(fit.predictor.coefficients)
    return weights - weights.mean(axis=1, keepdims=True) * (weights.shape[1] > 1)


def uploaded_mu(study):
    return study.context.units.uploaded_means(study.estimate.mu)[:-1]


def test_the_error_of_mu_in_a_worked_example():
    u, y = np.array([[2, 1, -1, 3, 0, -2, 0, 1]]).T, np.array([1, 1, 0, 1, 0, 0, 0, 1])
    study = Data(u, y, {"kind": "noise_rates", "column": "y", "rates": {"1": 0.2, "0": 0.1}}, {"y": y}).study()
    assert study.evidence.mu_error().standard_errors[0, 0] * np.sqrt(8 / 7) == pytest.approx(0.562429, abs=1e-5)


def test_the_error_of_mu_is_that_of_a_mean_of_uploaded_values_however_far_from_zero():
    data = made.clean(THREE, 500, random())
    study = data.study()
    units = Units(["date", "size"], np.array([1.7e9, -3]), np.array([2e5, 0.01]))
    terms = (data.x * units.scales + units.centres)[:, :, None] * np.eye(3)[data.y][:, None, :]
    found = replace(study, context=replace(study.context, units=units)).evidence.mu_error().standard_errors
    np.testing.assert_allclose(found, terms.std(axis=0) / np.sqrt(500), rtol=1e-6)


def test_clean_intervals_are_the_textbook_hc3_sandwich():
    data = made.clean(TWO, 400, random())
    study = data.study()
    intervals = theta_intervals(study, fit := made.fit(study, l2=0))
    x = np.column_stack([data.x * study.context.units.scales + study.context.units.centres, np.ones(400)])
    p = 1 / (1 + np.exp(-x @ uploaded_theta(study, fit)[:, 0]))
    bread = np.linalg.inv((x.T * p * (1 - p)) @ x)
    residuals = (data.y - p) / (1 - p * (1 - p) * np.einsum("ia,ab,ib->i", x, bread, x))
    expected = np.sqrt(np.diag(bread @ (x.T * residuals**2) @ x @ bread))
    np.testing.assert_allclose(intervals.standard_errors[:, 0], expected, rtol=1e-4)


@pytest.mark.parametrize(
    ("world", "draw", "options"),
    [
        (World(features=6), made.random_bags, {"size": 2}),
        (TWO, made.varied_bags, {"size": 30}),
        (TWO, made.random_bags, {"size": 20, "count_noise_sd": 1.5}),
        (THREE, made.random_bags, {"size": 10}),
    ],
)
def test_the_bags_hessian_is_near_that_of_finite_differences(world, draw, options):
    study = draw(world, 1200, random(), **options).study()
    fit = made.fit(study, l2=0.003)
    weights, risk = fit.predictor.coefficients, fit.objective.risk(study.rows)
    steps = 1e-4 * np.eye(weights.size).reshape(-1, *weights.shape)
    changes = [risk.evaluate(weights + step)[1] - risk.evaluate(weights - step)[1] for step in steps]
    ridge = Ridge(0.003, weights.shape, softmax=True)
    expected = ridge.inverse(np.reshape(changes, (weights.size, -1)) / 2e-4)
    found = study.evidence.theta_error(fit.objective, weights, ridge).inverse_hessian
    np.testing.assert_allclose(found.diagonal(), expected.diagonal(), rtol=0.12)


def test_up_to_25_bags_the_jackknife_leaves_out_each_in_turn():
    study = made.varied_bags(TWO, 240, random(), size=20, estimator={"name": "regression_mean_map"}).study()
    without = [study.rows.where(lambda batch, bag=bag: batch.groups != bag) for bag in range(12)]
    replicates = [
        uploaded_mu(replace(study, estimate=study.supervision.estimate(rows, study.context))) for rows in without
    ]
    spread, bias = np.std(replicates, axis=0) * np.sqrt(11), 11 * (np.mean(replicates, axis=0) - uploaded_mu(study))
    np.testing.assert_allclose(study.evidence.mu_error().standard_errors, np.hypot(spread, bias), rtol=1e-6)


@pytest.mark.parametrize("sparse", [False, True])
def test_a_sample_gives_the_errors_of_all_the_rows_even_for_a_rare_category(monkeypatch, sparse):
    data = made.noisy(TWO, 60_000, random())
    rare = 1.0 * (np.arange(60_000) % 3000 == 0)[:, None]
    study = replace(data, x=np.hstack([data.x, rare])).study()
    if sparse:
        split = [
            Batch(Matrix(b.x.dense[:, :2], csr_array(b.x.dense[:, 2:])), b.groups, b.ids) for b in study.rows.batches
        ]
        study = replace(study, rows=MemoryRows(split))
    fit = made.fit(study, l2=1e-4)
    monkeypatch.setattr(row_sample, "EVIDENCE_ROWS", 4000)
    sampled = theta_intervals(study, fit).standard_errors
    assert len(study.evidence.row_sample) < 5000
    monkeypatch.setattr(row_sample, "EVIDENCE_ROWS", 60_000)
    np.testing.assert_allclose(sampled, theta_intervals(replace(study), fit).standard_errors, rtol=0.08)


@pytest.mark.parametrize("method", ["likelihood", "two_step"])
def test_samples_of_bags_give_the_errors_of_all(monkeypatch, method):
    """A jackknife over 25 sets has an error of a seventh in any one draw, so variances are averaged over seeds."""
    study = made.random_bags(TWO, 24_000, random(), size=6).study()
    fit = made.fit(study, l2=1e-3, method=method)

    def errors(rows):
        monkeypatch.setattr(bag_evidence, "EVIDENCE_ROWS", rows)
        studies = [replace(study, context=replace(study.context, seed=seed)) for seed in range(8)]
        variances = [theta_intervals(each, fit).standard_errors ** 2 for each in studies]
        return np.sqrt(np.mean(variances, axis=0)), len(studies[0].evidence.bag_sample.numbers)

    (sampled, few), (whole, every) = errors(4000), errors(24_000)
    assert few < 1000 and every == 4000
    assert (sampled / whole).mean() == pytest.approx(1, abs=0.08)


@pytest.mark.parametrize(
    ("draw", "count", "recipe", "reason"),
    [
        (made.noisy, 300, {"loss": "double_hinge"}, "kink"),
        (made.noisy, 300, {"l1": 0.01}, "l1"),
        (made.clean, 20, {}, "too few"),
        (made.varied_bags, 300, {}, "6 bags are too few"),
        (made.varied_bags, 200, {"method": "two_step"}, "4 bags are too few"),
        (made.varied_bags, 600, {"method": "alternating"}, "alternating"),
    ],
)
def test_intervals_that_would_mislead_are_withheld(draw, count, recipe, reason):
    study = draw(TWO, count, random()).study()
    withheld = or_withheld(lambda: theta_intervals(study, made.fit(study, l2=0.05, **recipe)))
    assert type(withheld) is Withheld and reason in str(withheld)


def test_coefficients_that_the_data_do_not_settle_get_no_intervals():
    data = made.clean(TWO, 200, random())
    study = replace(data, x=data.x[:, [0, 1, 1]]).study()
    with pytest.raises(Withheld, match="flat"):
        theta_intervals(study, made.fit(study, l2=0))


def test_one_telling_bag_among_equal_ones_gives_no_error_for_mu():
    y = np.r_[np.tile([0, 1], 35), np.ones(10, dtype=int)]
    study = made.in_bags(TWO.rows_of(y, random()), y, np.arange(80) // 10).study()
    with pytest.raises(Withheld, match="one or a few bags"):
        study.evidence.mu_error()
