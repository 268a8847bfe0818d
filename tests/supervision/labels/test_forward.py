import numpy as np
import pytest
from scipy.optimize import approx_fprime

from harness.arrays import fitted
from harness.labels import blobs, corrupt, flip_rates, pair_flip, stated
from meanmap.core.batch import Batch
from meanmap.core.links import softmax
from meanmap.core.matrix import Matrix
from meanmap.supervision.labels.channel import Channel
from meanmap.supervision.labels.forward import ForwardCorrection


def forward(transition):
    return ForwardCorrection(channel=Channel.of(transition), class_prior=transition[0], default_l2=0)


def labelled(labels):
    return Batch(Matrix(np.zeros((len(labels), 0))), labels, np.arange(len(labels)))


@pytest.fixture(params=[flip_rates(0.1, 0.3), pair_flip(0.3, 3)], ids=["two", "three"])
def case(request):
    transition, draws = request.param, np.random.default_rng(0)
    return transition, 2 * draws.normal(size=(9, 1 if len(transition) == 2 else 3)), np.arange(9) % len(transition)


def test_the_value_and_gradient_are_those_of_the_likelihood(case):
    transition, scores, labels = case

    def plain(flat):
        return -np.log((softmax(flat.reshape(scores.shape)) @ transition)[np.arange(9), labels]).sum()

    losses, gradient = forward(transition).loss_and_gradient(scores, labelled(labels))
    assert losses.sum() == pytest.approx(plain(scores))
    np.testing.assert_allclose(gradient.ravel(), approx_fprime(scores.ravel(), plain), atol=1e-6)


def test_the_hessian_is_the_variance_of_the_gradient(case):
    transition, scores, labels = case
    objective, probabilities = forward(transition), softmax(scores) @ transition
    squares = [
        probabilities[:, [label]] * objective.loss_and_gradient(scores, labelled(np.full(9, label)))[1] ** 2
        for label in range(len(transition))
    ]
    np.testing.assert_allclose(objective.hessian(scores, labelled(labels)), sum(squares))


def test_huge_scores_stay_finite(case):
    transition, scores, labels = case
    losses, gradient = forward(np.eye(len(transition))).loss_and_gradient(1e6 * scores, labelled(labels))
    assert np.isfinite(losses).all() and np.abs(gradient).max() == 1


@pytest.mark.parametrize("classes", [2, 3])
def test_with_clean_labels_it_is_the_two_step_model(classes):
    x, y = blobs(300, classes)
    likelihood, two_step = (
        fitted(x, {"kind": "labels", "column": "y"}, {"method": method, "l2": 0.01}, y=y).predictor.coefficients
        for method in ("likelihood", "two_step")
    )
    np.testing.assert_allclose(likelihood, two_step, atol=1e-6)


def test_the_probabilities_are_those_of_the_clean_classes():
    x, y = blobs(6000, 3, distance=2)
    predictor = fitted(x, stated(pair_flip(0.4, 3)), y=corrupt(y, pair_flip(0.4, 3))).predictor
    truth = softmax(np.sqrt(2) * x[:, :3])
    assert np.abs(predictor.probabilities(predictor.scores(Matrix(x))) - truth).mean() < 0.025
