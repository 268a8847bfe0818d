import numpy as np
import pytest
from scipy.sparse import csr_array

import meanmap
from harness.arrays import Arrays
from meanmap.core.batch import Batch
from meanmap.core.folds import Unit
from meanmap.core.links import decide, softmax
from meanmap.core.matrix import Matrix
from meanmap.core.problems import Refusal
from meanmap.core.rows import MemoryRows
from meanmap.models.networks import batches
from meanmap.models.registry import Recipe
from meanmap.optim.holdout import Holdout
from meanmap.training import train
from tests.support.rings import flipped, rings, torch_installed  # noqa: F401
from tests.support.steps import supervised, trained

pytestmark = pytest.mark.usefixtures("torch_installed")

LABELS = {"kind": "labels", "column": "y"}
# Most of class 0 is labelled 1, so that a network which ignores the noise cannot be right.
LOPSIDED = np.array([[0.4, 0.6, 0], [0, 0.9, 0.1], [0.1, 0, 0.9]])


def recipe_for(recipe=(), architecture=()):
    return {
        "architecture": {"name": "mlp", "hidden": [32], "epochs": 25, "batch_size": 100, **dict(architecture)}
    } | dict(recipe)


def outcome_for(x, supervision, recipe=(), architecture=(), **columns):
    return Arrays(x, supervision, **columns).fit(**recipe_for(recipe, architecture))


def network(*arguments, **keywords):
    return outcome_for(*arguments, **keywords).fit


def on_rows(x, y, **recipe):
    """For rows that no table of plain numbers gives."""
    bound, _, context = supervised(np.zeros((len(y), 1)), LABELS, y=y)
    return trained(bound, MemoryRows.of(Batch(x, y, np.arange(len(y)))), context, **recipe_for(recipe))


def accuracy(fit, classes=2):
    x, y = rings(2000, classes, seed=9)
    return np.mean(decide(fit.predictor.scores(Matrix(x))) == y)


@pytest.mark.parametrize("method", ["likelihood", "two_step"])
def test_each_correction_undoes_noise_that_defeats_a_plain_network(method):
    x, y = rings(3000, 3)
    noisy, known = flipped(y, LOPSIDED), {"kind": "transition_matrix", "column": "y", "classes": [0, 1, 2]}
    corrected = network(x, known | {"matrix": LOPSIDED.tolist()}, {"method": method}, y=noisy)
    assert accuracy(corrected, 3) > 0.97 and corrected.recipe.method == method
    assert accuracy(network(x, LABELS, {"method": method}, y=noisy), 3) < 0.75


@pytest.mark.parametrize("transition", [[[0.7, 0.3], [0.1, 0.9]], [[0.7, 0.3, 0], [0, 0.7, 0.3], [0.3, 0, 0.7]]])
def test_the_network_estimates_unknown_noise_where_a_linear_model_sees_nothing(transition):
    x, y = rings(2000, classes := len(transition))
    arrays = Arrays(x, {"kind": "unknown_noise", "column": "y"}, y=flipped(y, transition))
    outcome = arrays.fit(**recipe_for())
    assert np.abs(arrays.estimate().study.estimate.transition - transition).max() > 0.1
    np.testing.assert_allclose(outcome.statistic.study.estimate.transition, transition, atol=0.06)
    assert accuracy(outcome.fit, classes) > 0.97


def test_clean_labels_are_left_alone_under_unknown_noise():
    x, y = rings(900, 3)
    outcome = outcome_for(x, {"kind": "unknown_noise", "column": "y"}, architecture={"batch_size": 50}, y=y)
    assert outcome.statistic.study.estimate.transition.diagonal().min() > 0.99


@pytest.mark.parametrize("classes", [2, 3])
def test_bags_teach_what_no_row_is_labelled_with(classes):
    x, y = rings(2400, classes)
    bags = [f"b{number // 8}" for number in range(len(y))]
    by_bag = np.eye(classes, dtype=int)[y].reshape(-1, 8, classes).sum(axis=1).tolist()
    counts = {f"b{number}": {str(at): count for at, count in enumerate(row)} for number, row in enumerate(by_bag)}
    supervision = {"kind": "proportions", "bag_column": "bag", "counts": counts}
    fit = network(x, supervision, architecture={"epochs": 15}, bag=bags)
    assert accuracy(fit, classes) > 0.95
    assert fit.held_out.units == 30 and fit.held_out.model < fit.held_out.constant


@pytest.mark.parametrize("method", ["likelihood", "two_step"])
def test_positives_collected_apart_give_the_probabilities_of_the_population(method):
    x, y = rings(4000)
    marked = (y == 1) & (np.arange(len(y)) >= 2000)
    kept = marked | (np.arange(len(y)) < 2000)
    supervision = {"kind": "positive_unlabeled", "column": "y", "positive": 1, "prior": 0.5, "design": "case_control"}
    fit = network(x[kept], supervision, {"method": method}, y=marked[kept].astype(int))
    assert accuracy(fit) > 0.97
    assert softmax(fit.predictor.scores(Matrix(x)))[:, 1].mean() == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize("width", [40, 5000])
def test_sparse_features_are_combined_and_unseen_ones_add_nothing(width):
    random = np.random.default_rng(0)
    words = np.column_stack([random.integers(0, 4, 1500), random.integers(4, 8, 1500), random.integers(8, 30, 1500)])
    y = (words[:, 0] + words[:, 1]) % 2  # no word says anything alone
    x = Matrix(np.zeros((1500, 0)), csr_array((np.ones(4500), words.ravel(), np.arange(0, 4501, 3)), (1500, width)))
    fit = on_rows(x[:1000], y[:1000])
    assert np.mean(decide(fit.predictor.scores(x[1000:])) == y[1000:]) > 0.98
    assert np.abs(fit.predictor.layers[0][30:-1]).max() < 0.01


def test_the_served_layers_are_the_network_that_was_judged():
    x, y = rings(600, 3)
    x = np.column_stack([x, 20 * (np.arange(600) % 200 == 0)])  # a feature whose gain is far from 1
    outcome = outcome_for(x, LABELS, architecture={"hidden": [16, 8, 8], "dropout": 0.3, "epochs": 8}, y=y)
    fit, held = outcome.fit, Holdout(outcome.statistic.study.rows, Unit.ROW, 0).held
    assert [layer.shape for layer in fit.predictor.layers] == [(4, 16), (17, 8), (9, 8), (9, 3)]
    misses = softmax(fit.predictor.scores(held.x)) - np.eye(3)[held.groups]
    assert (misses**2).sum() == pytest.approx(fit.held_out.model, rel=1e-5)
    assert [warning.code for warning in fit.warnings] == ["not_converged"] and not fit.convergence.converged


def test_it_stops_before_it_learns_random_labels_by_heart():
    random, stages = np.random.default_rng(0), []
    x, y = random.normal(size=(1000, 50)), random.integers(0, 2, 1000)
    recipe = Recipe(**recipe_for(architecture={"epochs": 200, "dropout": 0}))
    fit = train(Arrays(x, LABELS, y=y).estimate().study, recipe, lambda share, stage: stages.append(stage))
    assert fit.convergence.converged and fit.convergence.history[-1] < 0.1
    assert np.mean(decide(fit.predictor.scores(Matrix(x))) == y) < 0.8
    assert stages == [f"epoch {epoch + 1} of at most 200" for epoch in range(fit.convergence.iterations)]
    assert fit.selection[0]["epoch"] < 5 < len(stages) < 60


def test_a_seed_settles_the_model_however_the_rows_are_split():
    x, y = rings(400)

    def first_layer(batches=3, **recipe):
        return trained(
            *supervised(x, LABELS, y=y, batches=batches), **recipe_for(recipe, {"epochs": 10})
        ).predictor.layers[0]

    assert np.array_equal(first_layer(), first_layer(batches=7))
    assert not np.allclose(first_layer(), first_layer(seed=1))
    assert np.linalg.norm(first_layer(l2=0.1)[:-1]) < 0.95 * np.linalg.norm(first_layer()[:-1])


def test_rows_read_in_chunks_teach_as_much(monkeypatch):
    monkeypatch.setattr(batches, "CHUNK_ENTRIES", 1000)
    x, y = rings(2000)
    assert accuracy(network(x, LABELS, architecture={"epochs": 10}, y=y)) > 0.97


def test_with_nothing_to_hold_out_it_says_so():
    x, y = rings(8)
    fit = network(x, LABELS, y=y)
    assert fit.held_out is None and [warning.code for warning in fit.warnings] == ["nothing_held_out"]


def test_overflow_is_a_refusal():
    x, y = rings(200)
    with pytest.raises(Refusal, match="overflowed"):
        on_rows(Matrix(x, csr_array(np.full((200, 1), 1e60))), y)


def test_noisy_bags_filled_by_class_give_the_true_slope():
    """Read as if the bags were random, these counts would give a slope of about 2.5."""
    random = np.random.default_rng(0)
    bags = np.arange(8000) // 20
    y = random.random(8000) < random.random(400)[bags]
    x = random.normal(1.2 * (y - 0.5))[:, None]  # so that the log odds are 1.2·x
    counts = {str(bag): count for bag, count in enumerate(np.bincount(bags, y) + random.normal(0, 3, 400))}
    supervision = {"kind": "proportions", "bag_column": "bag", "counts": counts, "count_noise_sd": 3}
    grid = np.linspace(-1.5, 1.5, 31)
    scores = network(x, supervision, architecture={"epochs": 10}, bag=bags).predictor.scores(Matrix(grid[:, None]))
    assert np.polyfit(grid, scores[:, 0], 1)[0] == pytest.approx(1.2, abs=0.15)


def test_weights_move_the_probabilities_as_copies_would():
    x, y = np.random.default_rng(0).normal(size=(2000, 2)), np.arange(2000) % 2
    fit = network(x, LABELS | {"weight_column": "n"}, architecture={"epochs": 10}, y=y, n=1 + 3 * y)
    assert softmax(fit.predictor.scores(Matrix(x)))[:, 1].mean() == pytest.approx(0.8, abs=0.03)


def test_a_table_of_counts_gives_each_cells_rate():
    rates = np.random.default_rng(0).uniform(0.05, 0.95, 16)
    cells = {"a": np.repeat(list("pqrs"), 4), "b": np.tile(list("uvwx"), 4)}
    table = {name: np.tile(values, 2) for name, values in cells.items()}
    table |= {"y": np.repeat([0, 1], 16), "n": (300 * np.concatenate([1 - rates, rates])).round()}
    model = meanmap.fit(table, LABELS | {"weight_column": "n"}, architecture={"name": "mlp"})
    assert model.verdict["level"] == "sound"
    assert np.array(model.predict(cells).probabilities)[:, 1] == pytest.approx(rates, abs=0.04)
