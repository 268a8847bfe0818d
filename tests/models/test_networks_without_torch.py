"""The parts of a network's training that are plain numpy."""

import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError
from scipy.optimize import approx_fprime

from meanmap import training
from meanmap.core.batch import Batch
from meanmap.core.folds import Unit
from meanmap.core.matrix import Matrix
from meanmap.core.problems import Refusal
from meanmap.core.rows import MemoryRows
from meanmap.models.networks import batches
from meanmap.models.networks.mlp import Mlp
from meanmap.models.networks.predictor import NetworkPredictor
from meanmap.models.registry import Recipe
from meanmap.optim.estimate import Estimate, Targets
from meanmap.optim.holdout import Holdout
from meanmap.optim.losses import loss_named
from meanmap.optim.two_step import BackwardCorrection
from meanmap.supervision.study import Study
from meanmap.training import train
from tests.support.steps import supervised

X = np.arange(16.0).reshape(8, 2)
MLP = {"name": "mlp"}
LABELS = supervised(X, {"kind": "labels", "column": "y"}, y=[0, 1] * 4)
BAGS = supervised(X, {"kind": "proportions", "bag_column": "bag", "counts": {"a": 1, "b": 3}}, bag=["a", "b"] * 4)
MU = supervised(X, {"kind": "mean_operator", "label_mean": 0, "mu": {"x[0]": 1, "x[1]": 1}})


@pytest.mark.parametrize("classes", [2, 4])
def test_the_backward_loss_is_the_clean_one_on_average_and_has_the_right_gradient(classes):
    random = np.random.default_rng(0)
    transition = 0.5 * np.eye(classes) + 0.5 * random.dirichlet(np.ones(classes), classes)
    estimate = Estimate(np.ones((1, classes)), Targets(np.linalg.inv(transition)), 0)
    objective = BackwardCorrection.of(estimate, loss_named("logistic"))

    def terms(scores, labels):
        losses, gradient = objective.loss_and_gradient(scores, Batch(Matrix(scores), labels, labels))
        return losses[0], gradient

    scores = random.normal(size=(1, 1 if classes == 2 else classes))
    odds = np.exp(np.r_[0, scores[0]] if classes == 2 else scores[0])
    by_label = [terms(scores, np.array([label]))[0] for label in range(classes)]
    assert transition @ by_label == pytest.approx(-np.log(odds / odds.sum()))
    numerical = approx_fprime(scores[0], lambda row: terms(row[None], np.array([1]))[0])
    assert terms(scores, np.array([1]))[1][0] == pytest.approx(numerical, abs=1e-5)


@settings(max_examples=40)
@given(
    count=st.integers(2, 400),
    unit=st.sampled_from(Unit),
    size=st.integers(1, 64),
    chunk_entries=st.sampled_from([60, 300, 10**6]),
)
def test_an_epoch_reads_every_training_row_once_and_never_splits_a_bag(count, unit, size, chunk_entries):
    random = np.random.default_rng(count)
    groups, positions = random.integers(0, 1 + count // 6, count), np.arange(count)
    whole = Batch(Matrix(positions[:, None].astype(float)), groups, positions)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batches, "CHUNK_ENTRIES", chunk_entries)
        holdout = Holdout(MemoryRows([whole[: count // 2], whole[count // 2 :]]), unit, seed=0)
        minibatches = batches.Minibatches(holdout)
    for epoch in range(2):
        pieces = [holdout.held, *minibatches.epoch(epoch, size, random)]
        assert sorted(Batch.stack(pieces).ids) == positions.tolist()
        assert all(np.array_equal(piece.x.dense[:, 0], piece.ids) for piece in pieces)
        if unit is Unit.GROUP:
            assert sum(len(set(piece.groups)) for piece in pieces) == len(set(groups))
        assert all(
            0 < len(piece) < size + (np.bincount(groups).max() if unit is Unit.GROUP else 1) for piece in pieces[1:]
        )
    assert holdout.training_count == count - len(holdout.held) > 0


@pytest.mark.parametrize(
    ("study", "recipe", "code"),
    [
        (LABELS, {"loss": "square"}, "incompatible_method"),
        (LABELS, {"solver": "lbfgs"}, "incompatible_method"),
        (LABELS, {"l1": 0.1}, "incompatible_method"),
        (LABELS, {"architecture": MLP | {"hidden": [4096] * 4}}, "network_too_large"),
        (BAGS, {"method": "two_step"}, "incompatible_method"),
        (BAGS, {"method": "alternating"}, "incompatible_method"),
        (MU, {}, "incompatible_architecture"),
    ],
)
def test_recipes_that_a_network_cannot_follow_are_refused(study, recipe, code):
    with pytest.raises(Refusal) as caught:
        training.resolve(Recipe(**{"architecture": MLP} | recipe), study[0])
    assert caught.value.code == code


@pytest.mark.parametrize(
    "field", [{"hidden": []}, {"hidden": [0]}, {"hidden": [10**9]}, {"dropout": 1}, {"hiden": [8]}]
)
def test_architectures_are_bounded(field):
    with pytest.raises(ValidationError):
        Recipe(architecture=MLP | field)


def test_the_default_narrows_over_wide_features_and_a_step_must_fit():
    assert Mlp(**MLP).resolved(1000, 50, 1).hidden == [128]
    assert Mlp(**MLP).resolved(1000, 2**18, 1).hidden == [32]
    with pytest.raises(Refusal, match="weights"):
        Mlp(**MLP).resolved(1000, 2**24, 1)
    with pytest.raises(Refusal, match="1,000,000 rows"):
        Mlp(**MLP).settled(LABELS[1], 1, largest_bag=10**6)


def test_only_the_fit_needs_torch_and_it_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, "meanmap.models.networks.torch_network", raising=False)
    bound, rows, context = LABELS
    recipe = training.resolve(Recipe(architecture=MLP), bound)
    assert (recipe.method, recipe.solver) == ("likelihood", "auto") and training.resolve(recipe, bound) == recipe
    with pytest.raises(Refusal, match=r"pip install .*\[neural\]"):
        train(Study(bound, rows, context, bound.estimate(rows, context)), recipe)


def test_many_rows_are_scored_without_holding_all_their_hidden_units():
    random = np.random.default_rng(0)
    x, first, last = random.normal(size=(5000, 2)), random.normal(size=(3, 1000)), random.normal(size=(1001, 3))
    tracemalloc.start()
    scores, peak = NetworkPredictor("logistic", (first, last)).scores(Matrix(x)), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_allclose(scores, np.maximum(x @ first[:2] + first[2], 0) @ last[:-1] + last[-1], atol=1e-9)
    assert peak < 5000 * 1000 * 8 / 2
