import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from meanmap.core.matrix import Matrix
from meanmap.supervision.bags import objective as bag_likelihood
from meanmap.supervision.bags.objective import BagLikelihood
from meanmap.supervision.bags.prior import Reshaped, penalty_metric
from tests.support.bags import bagged, bags_by_class, class_counts
from tests.support.steps import trained


def factor_rows(seed):
    """Thirty features, ten of which share the one cause of the class."""
    random = np.random.default_rng(seed)
    cause, x = random.normal(size=1200), random.normal(size=(1200, 30))
    x[:, :10] = (x[:, :10] + cause[:, None]) / np.sqrt(2)
    return x, (2 * cause + random.logistic(size=1200) > 0).astype(int)


def in_bags(x, labels, bags):
    return bagged(x, bags, class_counts(labels, bags), batches=1)


def test_the_metric_follows_its_formula_and_its_risk_matches_finite_differences():
    x, labels = factor_rows(0)
    bound, rows, _ = in_bags(x, labels, np.arange(1200) // 40)
    metric, covariance = penalty_metric(rows, bound.totals, 0), np.cov(x.T, bias=True)
    allowance = np.linalg.inv(metric)
    ratio = allowance @ allowance @ np.linalg.inv(covariance + 0.02 * np.eye(30))
    assert ratio == pytest.approx(ratio[0, 0] * np.eye(30), abs=1e-9)
    assert np.trace(allowance @ covariance) == pytest.approx(np.trace(covariance))

    risk = Reshaped(BagLikelihood.of(bound.totals, rows, bound.totals.prior, 0).risk(rows), metric, 0.1)
    weights, direction = np.random.default_rng(1).normal(size=(2, 31, 1)) / 4
    above, below = (risk.evaluate(weights + step * direction)[0] for step in (1e-4, -1e-4))
    assert np.vdot(risk.evaluate(weights)[1], direction) == pytest.approx((above - below) / 2e-4, rel=1e-4)


@pytest.mark.parametrize("design", ["many", "pure", "by class"])
def test_other_bags_keep_the_plain_penalty(design):
    x, labels = factor_rows(0)
    bags = {"many": np.arange(1200) // 10, "pure": labels, "by class": bags_by_class(labels, 20)}[design]
    bound, rows, _ = in_bags(x, labels, bags)
    assert penalty_metric(rows, bound.totals, 0) is None


def test_it_ranks_better_from_few_bags_when_the_class_shows_where_rows_vary_most(monkeypatch):
    def mean_auc():
        cases = [(x, labels, in_bags(x, labels, np.arange(1200) // 40)) for x, labels in map(factor_rows, range(4))]
        fits = [trained(*case, l2=0.003).predictor.scores(Matrix(x)) for x, _, case in cases]
        return np.mean([roc_auc_score(labels, scores) for (_, labels, _), scores in zip(cases, fits, strict=True)])

    shaped = mean_auc()
    monkeypatch.setattr(bag_likelihood, "penalty_metric", lambda *_: None)
    assert shaped > mean_auc() + 0.01
