from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array

from meanmap.core.matrix import Matrix, Units
from meanmap.supervision.bags.likelihood import BagRisk
from meanmap.supervision.bags.evidence import sandwich as bag_sandwich
from meanmap.supervision import row_sample as samples
from meanmap.optim.curvature import Ridge
from meanmap.diagnostics.intervals import theta_intervals
from meanmap.learn.evidence.mu_error import mu_error
from meanmap.core.withholding import Withheld
from meanmap.core.rows import Block, MemoryRows
from tests.learn.evidence import simulation as made
from tests.learn.evidence.simulation import Data, World

TWO, THREE = World(features=2), World(3, 2, 1.2)
MEAN_MAP = {"name": "mean_map"}


def random(seed=0):
    return np.random.default_rng(seed)


def uploaded_theta(case, fit):
    weights = case.context.units.uploaded_weights(fit.predictor.layers[0])
    return weights - weights.mean(axis=1, keepdims=True) * (weights.shape[1] > 1)


def uploaded_mu(case):
    return case.context.units.uploaded_means(case.estimate.mu)[:-1]


def test_the_error_of_mu_in_a_worked_example():
    u, y = np.array([[2, 1, -1, 3, 0, -2, 0, 1]]).T, np.array([1, 1, 0, 1, 0, 0, 0, 1])
    case = Data(u, y, {"kind": "noise_rates", "column": "y", "rates": {"1": 0.2, "0": 0.1}}, {"y": y}).case()
    assert mu_error(case).standard_errors[0, 0] * np.sqrt(8 / 7) == pytest.approx(0.562429, abs=1e-5)


def test_the_error_of_mu_is_that_of_a_mean_of_uploaded_values_however_far_from_zero():
    data = made.clean(THREE, 500, random())
    case = data.case()
    units = Units(["date", "size"], np.array([1.7e9, -3]), np.array([2e5, 0.01]))
    terms = (data.x * units.scales + units.centres)[:, :, None] * np.eye(3)[data.y][:, None, :]
    found = mu_error(replace(case, context=replace(case.context, units=units))).standard_errors
    np.testing.assert_allclose(found, terms.std(axis=0) / np.sqrt(500), rtol=1e-6)


def test_clean_intervals_are_the_textbook_hc3_sandwich():
    data = made.clean(TWO, 400, random())
    case = data.case()
    intervals = theta_intervals(case, fit := made.fit(case, l2=0))
    x = np.column_stack([data.x * case.context.units.scales + case.context.units.centres, np.ones(400)])
    p = 1 / (1 + np.exp(-x @ uploaded_theta(case, fit)[:, 0]))
    bread = np.linalg.inv((x.T * p * (1 - p)) @ x)
    residuals = (data.y - p) / (1 - p * (1 - p) * np.einsum("ia,ab,ib->i", x, bread, x))
    expected = np.sqrt(np.diag(bread @ (x.T * residuals**2) @ x @ bread))
    np.testing.assert_allclose(intervals.standard_errors[:, 0], expected, rtol=1e-4)


@pytest.mark.parametrize(
    ("world", "draw", "options", "recipe"),
    [
        (TWO, made.noisy, {}, {"loss": "matsushita"}),
        (TWO, made.noisy, {}, {"loss": "unhinged"}),
        (THREE, made.noisy, {}, {"loss": "square"}),
        (THREE, made.noisy, {}, {}),
        (TWO, made.audited, {"share": 0.1}, {}),
        (TWO, made.audited, {"share": 0.1}, {"method": "two_step"}),
        (TWO, made.positives, {}, {}),
        (TWO, made.positives, {}, {"method": "two_step"}),
        (TWO, made.positives, {"design": "case_control"}, {}),
        (TWO, made.positives, {"design": "case_control"}, {"method": "two_step"}),
        (TWO, made.varied_bags, {"size": 25, "offset": 0.2, "estimator": MEAN_MAP}, {"method": "two_step"}),
        (TWO, made.random_bags, {"size": 5}, {}),
    ],
)
def test_standard_errors_match_the_spread_over_fresh_data(world, draw, options, recipe):
    estimates, errors = [], []
    for seed in range(60):
        case = draw(world, 1000, random(seed), **options).case(seed)
        fit = made.fit(case, l2=0.02, **recipe)
        estimates.append(np.vstack([uploaded_mu(case), uploaded_theta(case, fit)]))
        if seed < 8:
            errors.append(np.vstack([mu_error(case).standard_errors, theta_intervals(case, fit).standard_errors]))
    ratios = np.sqrt(np.mean(np.square(errors), axis=0)) / np.std(estimates, axis=0, ddof=1)
    assert ratios.min() > 0.72 and ratios.max() < 1.4 and 0.85 < ratios.mean() < 1.2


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
    case = draw(world, 1200, random(), **options).case()
    weights = made.fit(case, l2=0.003).predictor.layers[0]
    risk = BagRisk.over(case.rows, case.signal.likelihood_totals(case.estimate))
    steps = 1e-4 * np.eye(weights.size).reshape(-1, *weights.shape)
    changes = [
        risk.evaluate(case.rows, weights + step)[1] - risk.evaluate(case.rows, weights - step)[1] for step in steps
    ]
    ridge = Ridge(0.003, weights.shape, softmax=True)
    expected = ridge.inverse(np.reshape(changes, (weights.size, -1)) / 2e-4)
    found = bag_sandwich.of_likelihood(case, weights, ridge).inverse_hessian
    np.testing.assert_allclose(found.diagonal(), expected.diagonal(), rtol=0.12)


def test_up_to_25_bags_the_jackknife_leaves_out_each_in_turn():
    case = made.varied_bags(TWO, 240, random(), size=20, estimator={"name": "regression_mean_map"}).case()
    without = [case.rows.where(lambda block, bag=bag: block.groups != bag) for bag in range(12)]
    replicates = [uploaded_mu(replace(case, estimate=case.signal.estimate(rows, case.context))) for rows in without]
    spread, bias = np.std(replicates, axis=0) * np.sqrt(11), 11 * (np.mean(replicates, axis=0) - uploaded_mu(case))
    np.testing.assert_allclose(mu_error(case).standard_errors, np.hypot(spread, bias), rtol=1e-6)


@pytest.mark.parametrize("sparse", [False, True])
def test_a_sample_gives_the_errors_of_all_the_rows_even_for_a_rare_category(monkeypatch, sparse):
    data = made.noisy(TWO, 60_000, random())
    rare = 1.0 * (np.arange(60_000) % 3000 == 0)[:, None]
    case = replace(data, x=np.hstack([data.x, rare])).case()
    if sparse:
        split = [
            Block(Matrix(b.x.dense[:, :2], csr_array(b.x.dense[:, 2:])), b.groups, b.positions)
            for b in case.rows.blocks
        ]
        case = replace(case, rows=MemoryRows(split))
    fit = made.fit(case, l2=1e-4)
    monkeypatch.setattr(samples, "SAMPLE_ROWS", 4000)
    sampled = theta_intervals(case, fit).standard_errors
    assert len(case.row_sample.block) < 5000
    monkeypatch.setattr(samples, "SAMPLE_ROWS", 60_000)
    np.testing.assert_allclose(sampled, theta_intervals(replace(case), fit).standard_errors, rtol=0.08)


@pytest.mark.parametrize("method", ["likelihood", "two_step"])
def test_a_sample_of_bags_gives_the_errors_of_all(monkeypatch, method):
    case = made.random_bags(TWO, 24_000, random(), size=6).case()
    fit = made.fit(case, l2=1e-3, method=method)
    monkeypatch.setattr(samples, "SAMPLE_ROWS", 4000)
    sampled = theta_intervals(case, fit).standard_errors
    assert len(case.bag_sample.numbers) < 1000
    monkeypatch.setattr(samples, "SAMPLE_ROWS", 24_000)
    ratios = sampled / theta_intervals(replace(case), fit).standard_errors
    assert ratios.mean() == pytest.approx(1, abs=0.25)


def test_effective_labels_match_the_clean_sample_that_does_as_well():
    x = np.column_stack([TWO.draw(20_000, random(1))[0], np.ones(20_000)])
    best = x @ TWO.predictor.layers[0]

    def excess(case):
        scores = x @ made.fit(case, l2=1e-4).predictor.layers[0]
        return np.mean(np.logaddexp(0, scores) - np.logaddexp(0, best) - (scores - best) / (1 + np.exp(-best)))

    cases = [made.noisy(TWO, 2000, random(seed), made.flips(0.2, 0.3)).case() for seed in range(40)]
    worth = int(np.mean([theta_intervals(case, made.fit(case, l2=1e-4)).effective_labels for case in cases[:5]]))
    clean = np.mean([excess(made.clean(TWO, worth, random(seed)).case()) for seed in range(40)])
    assert worth < 600 and 0.6 < clean / np.mean([excess(case) for case in cases]) < 1.6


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
    case = draw(TWO, count, random()).case()
    with pytest.raises(Withheld, match=reason):
        theta_intervals(case, made.fit(case, l2=0.05, **recipe))


def test_coefficients_that_the_data_do_not_settle_get_no_intervals():
    data = made.clean(TWO, 200, random())
    case = replace(data, x=data.x[:, [0, 1, 1]]).case()
    with pytest.raises(Withheld, match="flat"):
        theta_intervals(case, made.fit(case, l2=0))


def test_one_telling_bag_among_equal_ones_gives_no_error_for_mu():
    y = np.r_[np.tile([0, 1], 35), np.ones(10, dtype=int)]
    case = made.in_bags(TWO.rows_of(y, random()), y, np.arange(80) // 10).case()
    with pytest.raises(Withheld, match="one or a few bags"):
        mu_error(case)
