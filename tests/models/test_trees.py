from pathlib import Path

import numpy as np
import orjson
import pandas as pd
import pytest

import meanmap
from harness.arrays import Arrays, runtime
from harness.labels import corrupt, pair_flip, stated
from meanmap import pipeline
from meanmap.core.batch import Batch
from meanmap.core.matrix import Matrix
from meanmap.core.problems import Refusal
from meanmap.features.columns import columns_of
from meanmap.models.registry import Recipe
from meanmap.models.trees.conversion import as_predictor
from meanmap.models.trees.inputs import TreeInputs
from meanmap.pipeline.model_format import Export, read_model
from tests.support.curved import LABELS, claims, true_scores
from tests.support.rings import rings

TREES = {"name": "trees", "learning_rate": 0.5, "rounds": 30}
FIXTURES = Path(__file__).parent / "fixtures"
TRAIN, TEST = claims(2000), claims(300, seed=1)


@pytest.fixture(scope="module")
def model():
    return meanmap.fit(TRAIN, LABELS, architecture=TREES, features={"types": {"note": "text"}})


def test_it_finds_a_curve_and_an_interaction_of_a_gap_with_a_category(model):
    assert np.corrcoef(model.predict(TEST).scores, true_scores(TEST))[0, 1] > 0.85
    assert model["importance"][0]["column"] in ("age", "plan", "income")
    assert [each["column"] for each in model["importance"][3:]] == ["note", "idle"]


def test_a_row_scores_the_same_alone_in_a_file_and_after_an_export(model, tmp_path):
    model.save(tmp_path / "model.json")
    alone = [meanmap.load(tmp_path / "model.json").predict([row]).scores[0] for row in TEST[:3].to_dict("records")]
    assert alone == pytest.approx(model.predict(TEST).scores[:3], abs=1e-12)


@pytest.mark.parametrize("outputs", [1, 3])
def test_our_arrays_score_as_lightgbm_does(model, monkeypatch, outputs):
    import lightgbm

    monkeypatch.setattr("meanmap.models.trees.inputs.MOST_SPARSE", 3)  # so that two plans have no code of their own
    encoder, rows = model._model.encoder, pd.concat([TRAIN, TEST.assign(plan="unseen")]).to_dict("records")
    x, y = encoder.encode_records(rows)[0], np.array([row["y"] + (outputs > 1 and row["plan"] == "e") for row in rows])
    inputs = TreeInputs.of(columns_of(encoder), Batch(x, y, y))
    parameters = {"objective": "binary" if outputs == 1 else "multiclass", "num_class": outputs, "verbosity": -1}
    data = lightgbm.Dataset(inputs.table(x), y, categorical_feature=[inputs.width - 1])
    booster = lightgbm.train(parameters | {"num_threads": 1, "min_data_per_group": 5}, data, 8)
    trees = [each["tree_structure"] for each in booster.dump_model()["tree_info"]]
    ours = as_predictor(np.zeros((x.width, outputs)), trees, inputs, 1)
    assert (np.abs(ours.term_weights) > 1).any() and (ours.thresholds == 0.5).any()  # gaps and levels are both used
    assert ours.scores(x).ravel() == pytest.approx(booster.predict(inputs.table(x), raw_score=True).ravel(), abs=1e-9)


def test_three_rings_are_learnt_through_label_noise():
    (x, y), (test_x, test_y), transition = rings(1500, 3), rings(500, 3, seed=1), pair_flip(0.35, 3)
    fit = Arrays(x, stated(transition), y=corrupt(y, transition)).fit(architecture=TREES).fit
    assert np.mean(fit.predictor.scores(Matrix(test_x)).argmax(axis=1) == test_y) > 0.9


def test_a_table_of_counts_has_enough_rows_to_split():
    cells = [(a, b, y, 900 if y == (a == b) else 100) for a in "uv" for b in "uvw" for y in (True, False)]
    table = pd.DataFrame(cells, columns=["a", "b", "y", "n"])
    model = meanmap.fit(table, LABELS | {"weight_column": "n"}, architecture=TREES)
    expected = np.where(table.a == table.b, 0.9, 0.1)
    assert np.array(model.predict(table).probabilities)[:, 1] == pytest.approx(expected, abs=0.05)


def test_with_too_few_bags_to_stop_on_it_stays_linear_and_says_so(tmp_path):
    bags = TRAIN.age.rank().floordiv(501).astype(int).astype(str)
    counts = pd.crosstab(bags, TRAIN.y.astype(str)).to_dict("index")
    supervision = {"kind": "proportions", "bag_column": "bag", "counts": counts}
    model = meanmap.fit(TRAIN[["age"]].assign(bag=bags), supervision, architecture=TREES)
    model.save(tmp_path / "model.json")
    assert "nothing_held_out" in [each["code"] for each in model.warnings]
    assert meanmap.load(tmp_path / "model.json").predict(TEST).scores == model.predict(TEST).scores


def test_rows_that_do_not_fit_in_memory_are_sampled_with_a_warning(monkeypatch):
    monkeypatch.setattr(pipeline.Runtime, "room_for_rows", lambda self: 300_000)
    x, y = rings(3000)
    arrays = Arrays(x, LABELS, y=y)
    outcome = pipeline.fit(arrays.datasets, arrays.sources, Recipe(architecture=TREES), runtime())
    assert "rows_sampled" in [each.code for each in outcome.warnings] and outcome.fit.held_out.units < 1200
    assert np.mean((outcome.model.predictor.scores(outcome.statistic.study.rows.collect().x)[:, 0] > 0) == y) > 0.9


def stump(**changes):
    """Its score is −1 up to x = 0, and 1 beyond."""
    arrays = {"theta": [[0], [0]], "term_inputs": [0], "term_features": [0], "term_weights": [1], "roots": [0]}
    arrays |= {"inputs": [0, 0, 0], "thresholds": [0, 0, 0], "children": [1, 0, 0], "values": [0, -1, 1]}
    encoder = {"version": 1, "inputs": [{"type": "number", "name": "x", "centre": 0, "scale": 1}]}
    head = {"format": "meanmap-model", "version": 2, "architecture": "trees", "classes": [0, 1], "link": "logistic"}
    return Export(**head, encoder=encoder, arrays=arrays | changes).to_model()


def test_the_documented_form_scores_as_documented():
    assert stump().predict(Matrix(np.array([[-1.0], [0], [2]]))).scores.tolist() == [-1, -1, 1]


def chain(depth):
    children = [2 * (node // 2) + 3 if node % 2 else 0 for node in range(2 * depth - 1)]
    children = [1, *children[1:], 0, 0]
    return {"children": children} | {name: [0] * len(children) for name in ("inputs", "thresholds", "values")}


@pytest.mark.parametrize(
    "changes",
    [
        {"children": [1, 1, 0]},  # a cycle
        {"children": [2, 0, 0]},
        {"children": [-1, 0, 0]},
        {"children": [1.5, 0, 0]},
        {"roots": [0, 0]},
        {"roots": [3]},
        {"inputs": [10**15, 0, 0]},
        {"term_inputs": [10**15]},
        {"term_features": [1]},
        {"thresholds": [0, 0]},
        {"values": [[0], [-1], [1]]},
        {"values": [0, "1", None]},
        {"values": [0, [1], 2]},
        {"theta": [0, 0]},
        {"theta": [[0], [0], [0]]},
        {"theta": [[0, 0], [0, 0]]},
        chain(17),
    ],
    ids=lambda changes: str(changes)[:40],
)
def test_an_import_that_is_no_forest_is_refused(changes):
    with pytest.raises(Refusal) as refused:
        stump(**changes)
    assert refused.value.code == "invalid_export"


def test_the_deepest_tree_that_is_allowed_is_taken():
    assert stump(**chain(16)).predictor.depth == 16


@pytest.mark.parametrize("name", ["trees", "additive"])
def test_what_an_earlier_build_stored_gives_the_same_scores(name):
    files = {"model": f"{name}.json", "weights": f"{name}.npz"}
    model = read_model(lambda document: (FIXTURES / files[document]).read_bytes(), name)
    expected = orjson.loads((FIXTURES / "scores.json").read_bytes())
    scores = model.predict(model.encoder.encode_records(expected["rows"])[0]).scores
    assert scores == pytest.approx(expected[name], abs=1e-12)
