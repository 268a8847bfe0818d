"""The sources' matrices, the likelihood and the consensus, against simulations with known answers."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.arrays import Arrays
from harness.labels import blobs, corrupt, pair_flip, true_operator
from meanmap.core.links import decide, softmax
from meanmap.core.matrix import Matrix
from meanmap.supervision.annotators.consensus import Consensus
from meanmap.supervision.annotators.votes import Cast, Votes
from meanmap.supervision.checked import Checked


def even(rate, classes):
    return (1 - rate) * np.eye(classes) + rate * (1 - np.eye(classes)) / (classes - 1)


def voted(x, **votes):
    return Arrays(x, {"kind": "annotators", "columns": list(votes), "abstain": [-1]}, **votes)


def accuracy(outcome, x, y):
    return np.mean(decide(outcome.fit.predictor.scores(Matrix(x))) == y)


def codes(outcome):
    return {each.code: each for each in outcome.assessment.verdict.findings}


def test_each_source_s_matrix_is_recovered():
    x, y = blobs(4000, 3, prior=[0.5, 0.3, 0.2])
    matrices = {"a": even(0.1, 3), "b": pair_flip(0.35, 3), "c": even(0.4, 3), "d": np.full((3, 3), 1 / 3)}
    votes = {name: corrupt(y, matrix, seed) for seed, (name, matrix) in enumerate(matrices.items())}
    outcome = voted(x, **votes).fit(l2=0.001)
    quality = outcome.statistic.study.evidence.sources()
    np.testing.assert_allclose(quality.matrices, list(matrices.values()), atol=0.05)
    np.testing.assert_allclose(quality.accuracies, [np.mean(each == y) for each in votes.values()], atol=0.02)
    assert "'d'" in codes(outcome)["poor_sources"].detail and outcome.assessment.verdict.level == "sound"


def test_the_features_tell_a_poor_source_from_a_good_one_where_no_row_has_two_votes():
    x, y = blobs(3000, distance=4)
    first = np.arange(len(y)) % 2 == 0
    outcome = voted(x, good=np.where(first, y, -1), poor=np.where(first, -1, corrupt(y, even(0.35, 2)))).fit(l2=0.001)
    good, poor = outcome.statistic.study.evidence.sources().accuracies
    assert good > 0.93 and poor == pytest.approx(0.65, abs=0.06)
    assert "cannot be estimated" in codes(outcome)["noise_estimated"].detail


def test_a_source_that_always_says_the_same_or_votes_once_changes_nothing():
    x, y = blobs(1500, prior=[0.75, 0.25], distance=2)
    votes = {name: corrupt(y, even(0.25, 2), seed) for seed, name in enumerate("abc")}
    odd = {"always": np.zeros(len(y), int), "once": np.r_[1, np.full(len(y) - 1, -1)]}
    plain, more = (voted(x, **each).fit(l2=0.001).fit.predictor.coefficients for each in (votes, votes | odd))
    np.testing.assert_allclose(more, plain, atol=0.12)


def test_rules_that_each_name_one_class_teach_a_model_that_reaches_the_rows_they_miss():
    x, y = blobs(2000, 3, width=6, distance=4)
    rules = {f"rule_{each}": np.where(x[:, each] > 2.5, each, -1) for each in range(3)}
    outcome = voted(x, **rules).fit()
    missed = (np.array(list(rules.values())) < 0).all(axis=0)
    assert missed.mean() > 0.3 and accuracy(outcome, x[missed], y[missed]) > 0.85
    assert codes(outcome)["noise_estimated"].level == "caution"


def test_the_likelihood_is_the_formula_and_its_gradient_matches_finite_differences():
    x, y = blobs(60, 3)
    votes = {name: corrupt(y, even(0.3, 3), seed) for seed, name in enumerate("ab")}
    outcome = voted(x, **votes).fit(l2=0.1)
    objective, batch = outcome.fit.objective, outcome.statistic.study.rows.collect()
    a, b = outcome.statistic.study.evidence.sources().matrices
    scores, step = np.random.default_rng(0).normal(size=(2, 60, 3))

    def formula(scores):
        return -np.log((softmax(scores) * a.T[votes["a"]] * b.T[votes["b"]]).sum(axis=1))

    (losses, gradient), at_zero = (objective.loss_and_gradient(each, batch) for each in (scores, 0 * scores))
    np.testing.assert_allclose(losses - at_zero[0], formula(scores) - formula(0 * scores), atol=1e-9)
    slope = (formula(scores + 1e-6 * step) - formula(scores - 1e-6 * step)).sum() / 2e-6
    assert np.vdot(gradient, step) == pytest.approx(slope, rel=1e-6)


def test_mu_is_not_shrunk_by_weak_sources():
    x, y = blobs(20_000, prior=[0.6, 0.4])
    votes = {name: corrupt(y, even(0.3, 2), seed) for seed, name in enumerate("abc")}
    np.testing.assert_allclose(voted(x, **votes).estimate().study.estimate.operator, true_operator(x, y), atol=0.04)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(2, 4), st.integers(1, 3), st.integers(0, 10**6))
def test_the_targets_are_exactly_unbiased_over_every_pattern_of_votes(classes, sources, seed):
    draws = np.random.default_rng(seed)
    matrices = 0.6 * np.eye(classes) + 0.4 * draws.dirichlet(np.ones(classes), (sources, classes))
    patterns = np.indices([classes] * sources).reshape(sources, -1).T
    items, voters = np.indices(patterns.shape).reshape(2, -1)
    unchecked = Checked(*np.full((2, len(patterns)), -1))
    cast = Cast(items, voters, patterns.ravel(), np.ones(patterns.size))
    votes, groups = Votes.grouped(cast, list("abc"[:sources]), classes, unchecked)
    likelihoods = np.empty((len(patterns), classes))
    likelihoods[groups] = np.prod([matrix.T[own] for matrix, own in zip(matrices, patterns.T, strict=True)], axis=0)
    prior = draws.dirichlet(np.full(classes, 20))
    weights = 1000 * likelihoods @ prior
    np.testing.assert_allclose(
        likelihoods.T @ Consensus.of(votes, likelihoods, prior, weights).targets, np.eye(classes), atol=1e-6
    )


def test_the_class_with_the_broader_rules_does_not_swallow_the_other():
    """Made-up reviews: each word is twice or four times as common in its own class, and six words are rules."""
    draws = np.random.default_rng(0)
    y = draws.integers(2, size=3000)
    own = y[:, None] == np.arange(40) % 2
    x = draws.random(own.shape) < np.where(np.arange(40) % 2, np.where(own, 0.3, 0.15), np.where(own, 0.16, 0.04))
    rules = {f"word_{word}": np.where(x[:, word], word % 2, -1) for word in range(6)}
    outcome = voted(x / 2.5, **rules).fit()
    predicted = decide(outcome.fit.predictor.scores(Matrix(x / 2.5)))
    assert min(np.mean(predicted[y == each] == each) for each in (0, 1)) > 1 / 3
