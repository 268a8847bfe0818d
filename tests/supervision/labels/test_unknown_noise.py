import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from harness.arrays import fitted
from harness.labels import blobs, corrupt, flip_rates, pair_flip, true_operator
from meanmap.core.problems import Refusal
from tests.support.steps import estimated, supervised

UNKNOWN = {"kind": "unknown_noise", "column": "y"}
AUDITED = UNKNOWN | {"audit_column": "audit"}
UNEVEN = np.array([[1, 0, 0, 0], [0.3, 0.7, 0, 0], [0, 0, 1, 0], [0.1, 0.1, 0.1, 0.7]])


def codes(estimate):
    return [warning.code for warning in estimate.warnings]


@pytest.mark.parametrize(
    "transition", [flip_rates(0.1, 0.35), pair_flip(0.4, 4), UNEVEN], ids=["two", "pair", "uneven"]
)
def test_the_matrix_is_recovered(transition):
    x, y = blobs(5000, len(transition), distance=3.5)
    estimate = estimated(x, UNKNOWN, y=corrupt(y, transition))
    np.testing.assert_allclose(estimate.transition, transition, atol=0.04)
    assert estimate.estimator == {"name": "confident_joint"}
    assert estimate.diagnostics["noise_rate"] == pytest.approx(1 - transition.diagonal().mean(), abs=0.02)


def test_lopsided_classes_stay_lopsided():
    x, y = blobs(3000, 3, prior=[0.85, 0.12, 0.03])
    estimate = estimated(x, UNKNOWN, y=corrupt(y, pair_flip(0.1, 3)))
    np.testing.assert_allclose(estimate.class_prior, np.bincount(y) / 3000, atol=0.015)


@pytest.mark.parametrize("quantile", [0.9, 1])
def test_anchor_points_are_a_logistic_regressions_predictions_at_the_quantile(quantile):
    x, y = blobs(3000, distance=6)
    labels, estimator = corrupt(y, flip_rates(0.3, 0.2)), {"name": "anchor_points", "quantile": quantile}
    estimate = estimated(x, UNKNOWN | {"estimator": estimator}, y=labels)
    expected = np.quantile(LogisticRegression().fit(x, labels).predict_proba(x), quantile, axis=0)
    np.testing.assert_allclose(estimate.transition.diagonal(), expected, atol=0.02)
    assert estimate.diagnostics["noise_found"]
    if quantile < 1:  # the most extreme row overshoots, which is why it is not the default
        np.testing.assert_allclose(estimate.transition, flip_rates(0.3, 0.2), atol=0.1)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("estimator", ["auto", "anchor_points"])
def test_overlap_is_not_taken_for_noise(classes, estimator):
    x, y = blobs(3000, classes, distance=2)
    estimate = estimated(x, UNKNOWN | {"estimator": {"name": estimator}}, y=y)
    np.testing.assert_array_equal(estimate.transition, np.eye(classes))
    assert estimate.diagnostics["noise_found"] is False


def test_a_rare_class_is_kept_with_an_identity_row():
    x, y = blobs(1500, 3, distance=4)
    labels = 1 + corrupt(y, pair_flip(0.2, 3))
    labels[:3] = 0
    estimate = estimated(x, UNKNOWN, y=labels)
    np.testing.assert_array_equal(estimate.transition[0], [1, 0, 0, 0])
    np.testing.assert_allclose(estimate.transition[1:, 1:], pair_flip(0.2, 3), atol=0.05)
    assert codes(estimate) == ["rare_class"]


def test_an_audit_gives_the_matrix_where_the_features_could_not():
    x, y = blobs(6000, 3, distance=0)
    labels = corrupt(y, pair_flip(0.3, 3))
    estimate = estimated(x, AUDITED, y=labels, audit=np.where(np.arange(6000) < 3000, y, None))
    counts = np.histogram2d(y[:3000], labels[:3000], bins=3)[0]
    np.testing.assert_array_equal(estimate.extras["audit_counts"], counts)
    np.testing.assert_allclose(estimate.transition, counts / counts.sum(axis=1, keepdims=True), atol=0.002)
    assert estimate.transition.min() > 0


def test_audited_rows_count_by_their_true_class_even_with_no_label():
    x, y = blobs(300)
    labels = np.where(np.arange(300) < 20, None, corrupt(y, flip_rates(0.3, 0.3)))
    np.testing.assert_allclose(estimated(x, AUDITED, y=labels, audit=y).operator, true_operator(x, y))


def test_an_audit_that_contradicts_the_other_labels_is_reduced_with_a_warning():
    labels, audit = [0, 1, 1, 1, 1, 1, 1, 1] + 90 * [0] + 10 * [1], 4 * [0] + 4 * [1] + 100 * [None]
    estimate = estimated(blobs(108)[0], AUDITED, y=labels, audit=audit)
    assert "noise_estimate_reduced" in codes(estimate)
    assert estimate.class_prior.min() > 0


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.integers(4, 120), st.integers(2, 4), st.sampled_from([0, 1]), st.sampled_from([0, 0.3]), st.integers(0, 99))
def test_small_and_meaningless_data_still_gives_a_model(rows, classes, spread, audited, seed):
    draws = np.random.default_rng(seed)
    x, labels = spread * draws.normal(size=(rows, 2)), np.r_[0, 1, draws.integers(classes, size=rows - 2)]
    audit = np.where(draws.random(rows) < audited, draws.permutation(labels), None)
    audit[: len(set(labels))] = sorted(set(labels))
    fit = fitted(x, AUDITED if audited else UNKNOWN, y=labels, audit=audit)
    assert np.isfinite(fit.predictor.coefficients).all()


@pytest.mark.parametrize(
    ("supervision", "audit", "code"),
    [
        (AUDITED, [None, None, None, None], "empty_audit"),
        (AUDITED, ["a", "c", None, None], "unknown_class"),
        (AUDITED, ["a", "a", None, "a"], "impossible_class_prior"),
        (UNKNOWN | {"audit_column": "y"}, 4 * [None], "same_column"),
        (UNKNOWN | {"estimator": {"name": "audit"}}, 4 * [None], "audit_column_required"),
    ],
)
def test_refusals(supervision, audit, code):
    with pytest.raises(Refusal) as caught:
        supervised(np.eye(4), supervision, y=list("abab"), audit=audit)
    assert (caught.value.code, caught.value.places[0].pointer) == (code, "/supervision/audit_column")
