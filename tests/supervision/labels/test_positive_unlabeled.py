import numpy as np
import pytest
from scipy.special import expit

from harness.arrays import fitted
from harness.labels import blobs
from meanmap.core.matrix import Matrix
from meanmap.core.problems import Refusal
from tests.support.steps import estimated, supervised

SINGLE = {"kind": "positive_unlabeled", "column": "y", "positive": 1, "design": "single_sample"}
CASE_CONTROL = SINGLE | {"design": "case_control"}
PRIOR, DISTANCE = 0.3, 3.0


def drawn(design, rows=8000):
    x, y = blobs(rows, distance=DISTANCE, prior=[1 - PRIOR, PRIOR])
    apart = np.random.default_rng(1).random(rows) < 0.4
    kept = ~apart | (y == 1) | (design == "single_sample")
    return x[kept], (apart * y)[kept]


def test_mu_under_case_control_is_the_closed_form():
    x, marks = drawn("case_control", 500)
    rows = np.c_[x, np.ones(len(x))]
    expected = 2 * PRIOR * rows[marks == 1].mean(axis=0) - rows[marks == 0].mean(axis=0)
    np.testing.assert_allclose(estimated(x, CASE_CONTROL | {"prior": PRIOR}, y=marks).mu[:, 0], expected)


@pytest.mark.parametrize("design", ["single_sample", "case_control"])
@pytest.mark.parametrize("method", ["likelihood", "two_step"])
@pytest.mark.parametrize("classes", [[0, 1], [1, 0]])
def test_the_probabilities_are_the_populations(design, method, classes):
    x, marks = drawn(design, 100_000)
    supervision = SINGLE | {"design": design, "prior": PRIOR, "classes": classes}
    predictor = fitted(x, supervision, {"method": method, "l2": 1e-4}, y=marks).predictor
    found = predictor.probabilities(predictor.scores(Matrix(x)))[:, classes.index(1)]
    truth = expit(DISTANCE / np.sqrt(2) * (x[:, 1] - x[:, 0]) + np.log(PRIOR / (1 - PRIOR)))
    assert np.abs(found - truth).mean() < 0.01


@pytest.mark.parametrize("design", ["single_sample", "case_control"])
def test_the_prior_is_estimated(design):
    x, marks = drawn(design, 20_000)
    estimate = estimated(x, SINGLE | {"design": design}, y=marks)
    assert estimate.class_prior[1] == pytest.approx(PRIOR, abs=0.02)
    assert [warning.code for warning in estimate.warnings] == ["prior_estimated"]


@pytest.mark.parametrize(
    ("mark", "other", "classes"),
    [
        ("yes", None, ["no", "yes"]),
        (True, None, [False, True]),
        ("fraud", "open", ["open", "fraud"]),
        (0, None, [1, 0]),
    ],
)
def test_empty_cells_are_unlabelled_and_the_other_class_is_named(mark, other, classes):
    bound, rows, _ = supervised(np.eye(4), SINGLE | {"positive": mark, "prior": 0.5}, y=[mark, other, other, other])
    assert (bound.classes, rows.count, bound.warnings) == (classes, 4, ())


def test_a_stated_negative_among_empty_cells_is_pointed_out():
    bound, _, _ = supervised(np.eye(4), SINGLE | {"prior": 0.5}, y=[1, 0, None, None])
    assert [warning.code for warning in bound.warnings] == ["taken_as_unlabelled"]


@pytest.mark.parametrize(
    ("changes", "y", "code", "place"),
    [
        ({"prior": 0.2}, [1, 1, 0, 0], "prior_too_low", "prior"),
        ({}, [1, 1, 0, 0], "prior_required", "prior"),
        ({"positive": "yes"}, [1, 1, 0, 0], "unknown_class", "positive"),
        ({"prior": 0.6, "classes": ["no", "yes"]}, [1, 1, 0, 0], "unknown_class", "classes"),
        ({"prior": 0.6}, [1, 1, 1, 1], "one_class", "column"),
        ({"prior": 0.6}, 4 * [None], "one_class", "column"),
    ],
)
def test_refusals(changes, y, code, place):
    with pytest.raises(Refusal) as caught:
        supervised(np.eye(4), SINGLE | changes, y=y)
    assert (caught.value.code, caught.value.places[0].pointer) == (code, f"/supervision/{place}")
