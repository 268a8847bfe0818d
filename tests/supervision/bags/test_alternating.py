import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from sklearn.linear_model import LogisticRegression

from meanmap.core.links import decide
from meanmap.core.matrix import Matrix
from meanmap.supervision.bags import alternating
from meanmap.supervision.bags.labelling import Labelling
from tests.support.bags import bagged, class_counts, logistic_rows
from tests.support.steps import trained

TWO = np.array([[3], [-2], [1], [-0.7]])
THREE = 2 * np.array([[2, 0, -1], [0, 1.5, -1], [0, 0, 1], [0.5, 0, 0]])


def case_of(weights, count=600, size=10):
    x, labels = logistic_rows(count, weights)
    bags = np.arange(count) % (count // size)
    return x, labels, bags, bagged(x, bags, class_counts(labels, bags))


def best_labels(scores, labels, bags):
    """By an exact assignment in each bag."""
    by_class = np.c_[np.zeros(len(scores)), scores] if scores.shape[1] == 1 else scores
    best = np.empty_like(labels)
    for members in (np.flatnonzero(bags == bag) for bag in np.unique(bags)):
        best[members] = labels[members][linear_sum_assignment(by_class[members][:, labels[members]], maximize=True)[1]]
    return best


@pytest.mark.parametrize("weights", [TWO, THREE])
def test_the_labelling_keeps_the_totals_and_is_the_best_assignment(weights):
    x, labels, bags, (bound, rows, _) = case_of(weights)
    found = Labelling.best(rows, weights.astype(float), bound.totals)(rows.sample(len(x), 0))
    assert np.eye(60)[bags].T @ found == pytest.approx(class_counts(labels, bags), abs=1e-3)
    assert np.mean(found.argmax(axis=1) == best_labels(Matrix(x) @ weights, labels, bags)) > 0.995


def test_tied_rows_share_a_label():
    bound, rows, _ = bagged(np.c_[[5, 1, 1, 0, 0, 0]], [0, 0, 0, 0, 1, 1], [[2, 2], [2, 0]])
    found = Labelling.best(rows, np.array([[1.0], [0]]), bound.totals)(rows.sample(6, 0))
    assert found[:, 1] == pytest.approx([1, 0.5, 0.5, 0, 0, 0], abs=1e-4)


def test_the_fit_is_logistic_regression_on_the_labels_that_it_implies():
    x, labels, bags, case = case_of(TWO)
    fit = trained(*case, method="alternating", l2=0.01)
    scores = fit.predictor.scores(Matrix(x))
    expected = LogisticRegression(C=1 / 6).fit(x, best_labels(scores, labels, bags)).decision_function(x)
    assert fit.convergence.converged
    assert scores[:, 0] == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize(
    ("weights", "loss", "l2"), [(TWO, "logistic", "auto"), (TWO, "double_hinge", 0.02), (THREE, "square", 0.02)]
)
def test_it_classifies_about_as_well_as_the_true_model(weights, loss, l2):
    x, labels, _, case = case_of(weights)
    fit = trained(*case, method="alternating", loss=loss, l2=l2)
    best = np.mean(decide(Matrix(x) @ weights) == labels)
    assert np.mean(decide(fit.predictor.scores(Matrix(x))) == labels) > best - 0.03


def test_labels_that_do_not_settle_are_a_warning(monkeypatch):
    monkeypatch.setattr(alternating, "MOST_ROUNDS", 1)
    fit = trained(*case_of(TWO)[-1], method="alternating", l2=0.01)
    assert not fit.convergence.converged
    assert [warning.code for warning in fit.warnings] == ["not_converged"]
