import numpy as np
import pytest

from harness.labels import blobs, corrupt, pair_flip
from meanmap.core.batch import Batch
from meanmap.core.links import softmax
from meanmap.core.matrix import Matrix
from meanmap.supervision.cross_fit import LinearCrossFit, OutOfFold
from meanmap.supervision.labels.noise.confident_rows import anchor_points, confident_joint
from meanmap.supervision.labels.noise.discovery import corrected_with
from meanmap.supervision.labels.noise.refit import clean_log_likelihood, refit
from meanmap.supervision.labels.noise.two_classes import _Bins, hidden_positive_share, two_class_transition

POSITIVE = np.array([0.1, 0.2, 0.3, 0.5, 0.6, 0.8, 0.9, 0.95])
PREDICTED = OutOfFold(np.c_[1 - POSITIVE, POSITIVE], np.array([0, 1, 0, 0, 1, 1, 0, 1]), np.ones(8))


def test_anchor_points_are_read_at_the_quantile():
    np.testing.assert_allclose(anchor_points(PREDICTED, 1), [[0.9, 0.1], [0.05, 0.95]])
    np.testing.assert_allclose(anchor_points(PREDICTED, 0.85), [[0.8, 0.2], [0.1, 0.9]])


def test_the_confident_joint_is_as_counted_by_hand():
    # The thresholds are 0.55 and 0.6375, so the rows at 0.5 and 0.6 are not counted, and each label keeps 3 rows of 4.
    np.testing.assert_allclose(confident_joint(PREDICTED), [[2 / 3, 1 / 3], [1 / 3, 2 / 3]], atol=1e-3)


def test_a_refit_mends_the_temperature_and_keeps_only_real_confusions():
    x, y = blobs(6000, 6, distance=4)
    transition = 0.8 * pair_flip(0.25, 6) + 0.2 / 6
    too_timid = softmax(np.sqrt(2) * x)
    labels = corrupt(y, transition)
    found, drawn = refit(OutOfFold(too_timid, labels, np.ones(6000)), np.eye(6)), np.histogram2d(y, labels, bins=6)[0]
    np.testing.assert_allclose(found.transition, drawn / drawn.sum(axis=1, keepdims=True), atol=0.025)
    assert found.confusions == 6


def test_cross_fitted_probabilities_have_not_seen_their_labels():
    draws = np.random.default_rng(0)
    x, labels = draws.normal(size=(200, 300)), draws.integers(2, size=200)  # wide enough to learn any labels by heart
    predicted = corrected_with(np.eye(2), LinearCrossFit(Batch(Matrix(x), labels, np.arange(200)), 2, seed=0))
    assert np.mean(predicted.probabilities.argmax(axis=1) == labels) < 0.62


@pytest.mark.parametrize(
    ("classes", "estimator"),
    [
        (3, confident_joint),
        (3, lambda predicted: anchor_points(predicted, 0.9)),
        (3, lambda predicted: refit(predicted, pair_flip(0.1, 3)).transition),
        (3, clean_log_likelihood),
        (2, lambda predicted: two_class_transition(predicted)[0]),
        (2, hidden_positive_share),
    ],
)
def test_a_weighted_row_counts_as_its_copies(classes, estimator):
    x, y = blobs(400, classes)
    probabilities, labels = softmax(x[:, :classes]), corrupt(y, pair_flip(0.2, classes))
    copies = np.random.default_rng(0).integers(1, 6, 400)
    repeated = OutOfFold(probabilities.repeat(copies, axis=0), labels.repeat(copies), np.ones(copies.sum()))
    np.testing.assert_allclose(
        estimator(OutOfFold(probabilities, labels, 1.0 * copies)), estimator(repeated), atol=1e-6
    )


def test_a_curve_that_is_one_on_every_bin_is_not_rounded_past_it():
    """Weights of a tenth sum to less than their dot product with ones does, and the log of 1 − share was NaN."""
    for size in range(2, 40):
        bins = _Bins(np.full(size, 3.0), np.full(size, 0.1), np.zeros(size))
        assert np.isfinite(bins.log_posterior(np.full(4, 3.4), np.full(4, -3.5), np.zeros(1), np.ones(1))).all()
