import numpy as np
import pytest

from harness.arrays import fitted
from harness.labels import blobs, corrupt, flip_rates, stated
from meanmap.models.registry import Recipe
from meanmap.optim.grid_search import POWERS, grid_search
from meanmap.optim.l2_search import SAMPLE_ROWS
from meanmap.optim.validation import UnitLosses
from meanmap.supervision.labels.supervision import KnownNoise
from meanmap.supervision.study import Study
from meanmap.training import train
from tests.support.steps import supervised, trained

LABELS = {"kind": "labels", "column": "y"}
NOISE = flip_rates(0.1, 0.3)


@pytest.mark.parametrize(("lowest", "found"), [(0, 0), (3, 3), (-2, -2), (99, POWERS[-1]), (-99, POWERS[0])])
def test_the_search_stops_at_the_minimum_or_its_end(lowest, found):
    assert grid_search(lambda power, neighbour: UnitLosses(np.full(3, abs(power - lowest)), np.ones(3))) == found


@pytest.mark.parametrize(("better", "caution", "found"), [(-1, 0, 0), (1, 0, 1), (1, 1, 0)])
def test_a_doubtful_gain_moves_the_penalty_only_where_no_margin_is_asked(better, caution, found):
    def losses_at(power, neighbour):
        return UnitLosses(np.array([0.0, 1.9]) if power == better else np.ones(2) + abs(power), np.ones(2))

    assert grid_search(losses_at, heavier=caution, lighter=1) == found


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
        trained(*supervised(x, stated(NOISE), batches=batches, y=corrupt(y, NOISE)), seed=seed)
        for seed, batches in ((1, 1), (1, 4), (2, 1))
    )
    np.testing.assert_allclose(split.predictor.coefficients, first.predictor.coefficients, atol=1e-6)
    assert split.held_out.model == pytest.approx(first.held_out.model, rel=1e-9)
    assert other.held_out.model != pytest.approx(first.held_out.model, rel=1e-9)


def test_step_one_is_redone_in_each_fold_of_a_sample():
    counts, shares = [], []

    class Watched(KnownNoise):
        def estimate(self, rows, context):
            counts.append(rows.count)
            return super().estimate(rows, context)

    x, y = blobs(40_000)
    bound, rows, context = supervised(x, stated(NOISE), y=corrupt(y, NOISE))
    study = Study(Watched(**vars(bound)), rows, context, bound.estimate(rows, context))
    train(study, Recipe(method="two_step"), lambda share, stage: shares.append(share))
    assert counts == [pytest.approx(0.8 * SAMPLE_ROWS, rel=0.05)]
    assert shares == sorted(shares) and shares[-1] <= 1


@pytest.mark.parametrize("y", [[0, 1], [0] * 11 + [1], [0] * 10 + [1, 2]])
def test_a_class_of_one_row_does_not_stop_the_search(y):
    fit = fitted(np.arange(len(y))[:, None] / len(y), LABELS, y=y)
    assert np.isfinite(fit.predictor.coefficients).all() and fit.convergence.converged


def test_a_handful_of_distinct_rows_gets_the_default_penalty_however_often_each_is_repeated():
    x, y = blobs(15, width=30)
    fit = fitted(x.repeat(4, axis=0), LABELS, y=y.repeat(4))
    assert [tried["l2"] for tried in fit.selection] == [pytest.approx(1 / 60)]
