"""The kinds `labels`, `noise_rates` and `transition_matrix`."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.labels import stated, true_operator
from meanmap.core.problems import Refusal
from meanmap.supervision.labels.transition_matrix import TransitionMatrix
from tests.support.steps import estimated, supervised

X = np.array([[2.0], [1], [-1], [3], [0], [-2], [0], [1]])
Y = ["yes", "yes", "no", "yes", "no", "no", "no", "yes"]
LABELS, RATES, MATRIX = ({"kind": kind, "column": "y"} for kind in ("labels", "noise_rates", "transition_matrix"))


def keyed(first, second):
    return {"no": dict(zip(["no", "yes"], first, strict=True)), "yes": dict(zip(["no", "yes"], second, strict=True))}


def test_mu_under_noise_rates_is_the_worked_example():
    estimate = estimated(X, RATES | {"rates": {"yes": 0.2, "no": 0.1}}, y=Y)
    np.testing.assert_allclose(estimate.mu[:, 0], [1.857143, 0.142857], atol=1e-6)


def test_the_order_of_the_classes_sets_the_sign_of_mu():
    assert estimated(X, LABELS, y=Y).mu[0] == pytest.approx(1.25)
    assert estimated(X, LABELS | {"classes": ["yes", "no"]}, y=Y).mu[0] == pytest.approx(-1.25)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(2, 5), st.integers(0, 1000))
def test_mu_is_exact_when_each_row_gets_its_expected_labels(classes, seed):
    draws = np.random.default_rng(seed)
    counts = draws.multinomial(8, np.ones(classes) / classes, size=classes) + 12 * np.eye(classes, dtype=int)
    x, y = np.repeat(draws.normal(size=(classes, 2)), 20, axis=0), np.repeat(np.arange(classes), 20)
    observed = np.repeat(np.tile(np.arange(classes), classes), counts.ravel())
    np.testing.assert_allclose(estimated(x, stated(counts / 20), y=observed).operator, true_operator(x, y), atol=1e-12)


def test_one_rate_may_pass_a_half():
    bound, _, _ = supervised(X[:6], RATES | {"rates": {"yes": 0.7, "no": 0}}, y=["yes"] + 5 * ["no"])
    np.testing.assert_allclose(bound.transition, [[1, 0], [0.7, 0.3]])


def test_rounding_in_a_matrix_is_scaled_away():
    bound, _, _ = supervised(X, MATRIX | {"matrix": keyed([0.67, 0.34], [0.1, 0.9])}, y=Y)
    np.testing.assert_allclose(bound.transition.sum(axis=1), 1)


def test_a_list_of_lists_can_be_read_in_another_order_of_classes():
    descriptor = TransitionMatrix(**MATRIX, matrix=[[0.7, 0.3], [0.1, 0.9]], classes=["yes", "no"])
    np.testing.assert_allclose(descriptor.transition(["no", "yes"]), [[0.9, 0.1], [0.3, 0.7]])


@pytest.mark.parametrize(
    ("supervision", "y", "code"),
    [
        (LABELS, [None, *Y[1:]], "unlabelled_rows"),
        (RATES | {"rates": {"yes": 0.2}}, Y, "rate_taken_as_zero"),
        (RATES | {"rates": {"yes": 0.48, "no": 0.48}}, Y, "ill_conditioned_matrix"),
    ],
)
def test_warnings(supervision, y, code):
    bound, rows, _ = supervised(X, supervision, y=y)
    assert [warning.code for warning in bound.warnings] == [code]
    assert rows.count == sum(label is not None for label in y)


@pytest.mark.parametrize(
    ("supervision", "code", "place"),
    [
        (LABELS | {"column": "same"}, "one_class", "column"),
        (LABELS | {"classes": ["no", "yes", "maybe"]}, "unknown_class", "classes/2"),
        (LABELS | {"classes": ["no"]}, "missing_class", "classes"),
        (LABELS | {"classes": ["no", "yes", "No"]}, "duplicate_class", "classes"),
        (RATES | {"rates": {"no": 0.5, "yes": 0.5}}, "rates_too_high", "rates"),
        (RATES | {"rates": {"no": 0.9, "yes": 0.8}}, "rates_too_high", "rates"),
        (RATES | {"rates": {"no": 0.1, "maybe": 0.1}}, "unknown_class", "rates/maybe"),
        (RATES | {"rates": {"no": 0.1, "NO": 0.2}}, "duplicate_class", "rates/NO"),
        (RATES | {"rates": {"no": 0.6, "yes": 0.1}}, "impossible_class_prior", "rates"),
        (MATRIX | {"matrix": keyed([0.5, 0.5], [0.5, 0.5])}, "singular_matrix", "matrix"),
        (MATRIX | {"matrix": keyed([0.9, 0.3], [0.1, 0.7])}, "transposed_matrix", "matrix"),
        (MATRIX | {"matrix": keyed([0.9, 0.108], [0.1, 0.892])}, "transposed_matrix", "matrix"),
        (MATRIX | {"matrix": keyed([0.8, 0.1], [0.1, 0.9])}, "matrix_row_sum", "matrix"),
        (MATRIX | {"matrix": {"no": {"no": 1}}}, "missing_class", "matrix"),
        (MATRIX | {"matrix": {"no": {"no": 1}, "yes": {"yse": 1}}}, "unknown_class", "matrix/yes/yse"),
        (MATRIX | {"matrix": [[1, 0], [0, 1]]}, "classes_required", "classes"),
        (MATRIX | {"matrix": [[1, 0], [1]], "classes": ["no", "yes"]}, "matrix_shape", "matrix"),
    ],
)
def test_refusals(supervision, code, place):
    with pytest.raises(Refusal) as caught:
        supervised(X, supervision, y=Y, same=8 * ["no"])
    assert (caught.value.code, caught.value.places[0].pointer) == (code, f"/supervision/{place}")
