"""An exported graph, run by ONNX Runtime on raw columns, against the model's own predictions."""

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest

import meanmap
from harness.kinds import banded, marginals
from harness.labels import blobs
from meanmap.core.extras import NEURAL
from meanmap.exchange.errors import MeanmapError
from tests.support.postgres import require

LABELS = {"kind": "labels", "column": "y"}
TOWNS = ["New York", "Zürich", "a.b (c)", "3", "2.5", "t0"]


def made_up(count, classes, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": np.where(random.random(count) < 0.1, np.nan, random.normal(40, 10, count)),
            "t1": np.where(random.random(count) < 0.1, -999, random.normal(size=count)),
            "income": np.where(np.arange(count) == 5, 1e12, random.normal(size=count)),
            "member": random.random(count) < 0.4,
            "town": random.choice([*TOWNS, None], count),
            "shop": [f"s{each}" for each in random.geometric(0.04, count)],
            "place": [
                None if gap else each
                for each, gap in zip(random.normal(size=(count, 2)).tolist(), random.random(count) < 0.1, strict=True)
            ],
        }
    )
    signal = np.sin(frame.age.fillna(47) / 4) + frame.member + frame.town.isin(TOWNS[::2]) * (frame.t1 > 0)
    return frame.assign(y=pd.qcut(signal + random.normal(0, 0.3, count), classes, list("abc"[:classes])).astype(str))


def assert_agrees(model, rows, names=("label", "score", "probability")):
    graph = model.export_onnx()
    onnx.checker.check_model(graph, full_check=True)
    session, feed = onnxruntime.InferenceSession(graph), {}
    for each in session.get_inputs():
        cells, width = rows[each.name], each.shape[1]
        if each.type == "tensor(string)":
            feed[each.name] = cells.fillna("").to_numpy(str).astype(object)[:, None]
        else:
            feed[each.name] = np.array(
                [np.broadcast_to(np.nan if cell is None else cell, width) for cell in cells], float
            )
    found = dict(zip([each.name for each in session.get_outputs()], session.run(None, feed), strict=True))
    own = model.predict(rows.astype(object).where(rows.notna(), None).to_dict("records"))
    assert list(found) == list(names[: 2 + model["has_probabilities"]])
    assert found[names[0]].tolist() == list(map(str, own.labels))
    np.testing.assert_allclose(found[names[1]], own.scores, atol=1e-9)
    if model["has_probabilities"]:
        np.testing.assert_allclose(found[names[2]], own.probabilities, atol=1e-9)


def awkward(classes):
    rows = made_up(200, classes, seed=1)
    spellings = [" new  YORK ", "ZU\u0308RICH", "3.00", "2.50", "30", "aXb (c)", "Oslo", "", "N/A", "New Yorker"]
    rows.loc[: len(spellings) - 1, "town"] = spellings
    rows.loc[10:12, "shop"] = ["never seen", None, "S1"]
    rows.loc[13:14, "age"] = [-50, 500]
    return rows


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", ["linear", "additive", "trees", "mlp"])
def test_every_architecture_agrees_on_gaps_wild_values_spellings_and_crosses(name, classes):
    require(name != "mlp" or NEURAL.installed, NEURAL.title)
    model = meanmap.fit(
        made_up(600, classes),
        LABELS,
        options={"missing": ["-999", "n/a"]},
        features={"crosses": [["town", "shop"]]},
        architecture={"name": name} | ({"hidden": [6, 4], "epochs": 2} if name == "mlp" else {}),
        l2=0.01,
    )
    assert name != "trees" or model.export()["arrays"]["roots"]
    assert_agrees(model, awkward(classes))


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("loss", ["square", "matsushita", "unhinged"])
def test_every_link_agrees(loss, classes):
    assert_agrees(meanmap.fit(made_up(200, classes).drop(columns="t1"), LABELS, loss=loss, l2=0.01), awkward(classes))


def test_a_threshold_moves_the_label_and_an_output_gives_way_to_a_column():
    rows = made_up(200, 2).rename(columns={"age": "score"})
    model = meanmap.fit(rows, LABELS, threshold=0.8, l2=0.01)
    assert model.predict(rows).labels != model.with_threshold(None).predict(rows).labels
    assert_agrees(model, rows, ("label", "predicted_score", "probability"))


def test_a_model_of_reports_has_only_its_cells():
    x, y = blobs(500, 2)
    assert_agrees(meanmap.fit(banded(x), marginals(banded(x), y, [["x0"], ["x0", "x1"]]), l2=0.01), banded(3 * x))


@pytest.mark.parametrize(
    ("kind", "cells", "cause"),
    [
        ("text", [f"word number {row % 7}" for row in range(2400)], "has type text"),
        ("date", [f"2024-01-{row % 28 + 1:02}" for row in range(2400)], "has type date"),
        ("category", [f"id{row // 2}" for row in range(2400)], "over 1,000 levels"),
    ],
    ids=["text", "date", "many levels"],
)
def test_what_onnx_cannot_follow_is_refused_by_column(kind, cells, cause):
    model = meanmap.fit({"x": cells, "y": [0, 1] * 1200}, LABELS, features={"types": {"x": kind}}, l2=1)
    with pytest.raises(MeanmapError, match=f"column 'x' .*{cause}") as caught:
        model.export_onnx()
    assert caught.value.code == "not_exportable"


def test_a_model_too_large_for_a_graph_is_refused(monkeypatch):
    model = meanmap.fit({"x": list("abcde") * 10, "y": [0, 1] * 25}, LABELS, l2=1)
    monkeypatch.setattr("meanmap.features.graph._MOST_WEIGHTS", 4)
    with pytest.raises(MeanmapError, match="over 4 weights"):
        model.export_onnx()
