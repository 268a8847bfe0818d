import numpy as np

from meanmap.core.links import softmax
from meanmap.core.matrix import Matrix
from meanmap.supervision.labels.channel import Channel
from meanmap.supervision.labels.noise.confident_rows import anchor_points, confident_joint
from meanmap.supervision.labels.noise.cross_fit import CrossFit
from meanmap.supervision.labels.noise.refit import refit
from meanmap.core.rows import Block
from tests.learn.support import blobs, corrupt, pair_flip

POSITIVE = np.array([0.1, 0.2, 0.3, 0.5, 0.6, 0.8, 0.9, 0.95])
PROBABILITIES = np.c_[1 - POSITIVE, POSITIVE]


def test_anchor_points_are_read_at_the_quantile():
    np.testing.assert_allclose(anchor_points(PROBABILITIES, 1), [[0.9, 0.1], [0.05, 0.95]])
    np.testing.assert_allclose(anchor_points(PROBABILITIES, 0.85), [[0.8, 0.2], [0.1, 0.9]])


def test_the_confident_joint_is_as_counted_by_hand():
    # The thresholds are 0.55 and 0.6375, so the rows at 0.5 and 0.6 are not counted, and each label keeps 3 rows of 4.
    labels = np.array([0, 1, 0, 0, 1, 1, 0, 1])
    np.testing.assert_allclose(confident_joint(PROBABILITIES, labels), [[2 / 3, 1 / 3], [1 / 3, 2 / 3]], atol=1e-3)


def test_a_refit_mends_the_temperature_and_keeps_only_real_confusions():
    x, y = blobs(6000, 6, distance=4)
    transition = 0.8 * pair_flip(0.25, 6) + 0.2 / 6
    too_timid = softmax(np.sqrt(2) * x)
    labels = corrupt(y, transition)
    found, drawn = refit(too_timid, labels, np.eye(6)), np.histogram2d(y, labels, bins=6)[0]
    np.testing.assert_allclose(found.transition, drawn / drawn.sum(axis=1, keepdims=True), atol=0.025)
    assert found.confusions == 6


def test_cross_fitted_probabilities_have_not_seen_their_labels():
    draws = np.random.default_rng(0)
    x, labels = draws.normal(size=(200, 300)), draws.integers(2, size=200)  # wide enough to learn any labels by heart
    probabilities = CrossFit(Block(Matrix(x), labels, np.arange(200)), 2, seed=0).probabilities(Channel.of(np.eye(2)))
    assert np.mean(probabilities.argmax(axis=1) == labels) < 0.62
