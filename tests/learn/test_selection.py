from dataclasses import replace

import numpy as np
import pytest

from meanmap.core.matrix import Matrix
from meanmap.optim import l2_search as selection
from meanmap import training
from meanmap.core.folds import fold_numbers, out_of_fold
from meanmap.optim.grid_search import RUNGS, climb
from meanmap.optim.options import Recipe
from meanmap.core.rows import Block
from meanmap.supervision.labels.supervision import KnownNoise
from meanmap.models.learner import Task
from tests.learn.support import blobs, corrupt, fitted, flip_rates, stated, supervised

LABELS = {"kind": "labels", "column": "y"}
NOISE = flip_rates(0.1, 0.3)


@pytest.mark.parametrize(("lowest", "found"), [(0, 0), (3, 3), (-2, -2), (99, RUNGS[-1]), (-99, RUNGS[0])])
def test_the_ladder_stops_at_the_minimum_or_its_end(lowest, found):
    assert climb(lambda rung, neighbour: np.full(3, abs(rung - lowest))) == found


@pytest.mark.parametrize(("better", "caution", "found"), [(-1, 0, 0), (1, 0, 1), (1, 1, 0)])
def test_a_doubtful_gain_moves_the_penalty_only_where_no_margin_is_asked(better, caution, found):
    def losses_at(rung, neighbour):
        return np.array([0.0, 1.9]) if rung == better else np.ones(2) + abs(rung)

    assert climb(losses_at, heavier=caution, lighter=1) == found


def test_folds_share_out_each_label_and_keep_each_bag_whole():
    groups = np.repeat(np.arange(10), 5 * np.arange(1, 11))
    block = Block(Matrix(np.zeros((len(groups), 0))), groups, np.arange(len(groups)))
    by_row, by_bag = (np.histogram2d(groups, fold_numbers(block, unit, 0), (10, 5))[0] for unit in ("row", "group"))
    assert (by_row == np.arange(1, 11)[:, None]).all()
    assert ((by_bag > 0).sum(axis=1) == 1).all()
    assert ((by_bag > 0).sum(axis=0) == 2).all()


@pytest.mark.parametrize("width", [1, 6000])
def test_each_row_is_predicted_from_the_other_folds_alone(width):
    positions = np.arange(100)
    block, folds = Block(Matrix(np.zeros((100, width))), 0 * positions, positions), positions % 5

    def sum_seen(training, held):
        return np.full(len(held), training.sum(lambda each: each.positions.sum()))

    assert out_of_fold(block, folds, sum_seen).tolist() == [positions[folds != fold].sum() for fold in folds]


@pytest.mark.parametrize("loss", ["logistic", "square", "double_hinge"])
def test_the_choice_is_recorded_and_beats_a_constant(loss):
    x, y = blobs(400)
    fit = fitted(x, stated(NOISE), {"loss": loss}, y=corrupt(y, NOISE))
    assert [tried["l2"] for tried in fit.selection if tried["chosen"]] == [fit.recipe.l2]
    assert len(fit.selection) >= 3
    assert fit.held_out.units == 400
    assert fit.held_out.model < 0.85 * fit.held_out.constant


def test_useless_features_get_a_heavier_penalty():
    strong, none = (fitted(x, LABELS, y=y) for x, y in (blobs(300, distance=d, width=40) for d in (6, 0)))
    assert none.recipe.l2 >= 27 * strong.recipe.l2
    assert none.held_out.model > 0.97 * none.held_out.constant


def test_a_given_l2_is_not_searched():
    x, y = blobs(100)
    fit = fitted(x, LABELS, {"l2": 0.5}, y=y)
    assert (fit.recipe.l2, fit.selection, fit.held_out) == (0.5, [], None)


def test_the_seed_settles_the_model_however_the_rows_are_split():
    x, y = blobs(500)
    first, split, other = (
        fitted(x, stated(NOISE), {"seed": seed}, blocks=blocks, y=corrupt(y, NOISE))
        for seed, blocks in ((1, 1), (1, 4), (2, 1))
    )
    np.testing.assert_allclose(split.predictor.layers[0], first.predictor.layers[0], atol=1e-6)
    assert split.held_out.model == pytest.approx(first.held_out.model, rel=1e-9)
    assert other.held_out.model != pytest.approx(first.held_out.model, rel=1e-9)


def test_step_one_is_redone_in_each_fold_of_a_sample():
    counts, shares = [], []

    class Watched(KnownNoise):
        def estimate(self, rows, context):
            counts.append(rows.count)
            return super().estimate(rows, context)

    x, y = blobs(40_000)
    signal, rows, context = supervised(x, stated(NOISE), y=corrupt(y, NOISE))
    task = Task(rows, signal, signal.estimate(rows, context), Recipe(method="two_step"), context)
    training.fit(replace(task, signal=Watched(**vars(signal)), progress=lambda share, stage: shares.append(share)))
    assert counts == [pytest.approx(0.8 * selection.SAMPLE_ROWS, rel=0.05)]
    assert shares == sorted(shares) and shares[-1] <= 1


@pytest.mark.parametrize("y", [[0, 1], [0] * 11 + [1], [0] * 10 + [1, 2]])
def test_a_class_of_one_row_does_not_stop_the_search(y):
    fit = fitted(np.arange(len(y))[:, None] / len(y), LABELS, y=y)
    assert np.isfinite(fit.predictor.layers[0]).all() and fit.convergence.converged
