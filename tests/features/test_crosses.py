import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression

import meanmap
from harness.service import ok, refused
from meanmap.exchange.errors import MeanmapError
from meanmap.features import crosses
from meanmap.pipeline.model_format import model_documents, read_model

LABELS = {"kind": "labels", "column": "y"}
CROSSED = {"crosses": [["campaign", "hour"]]}
FIXTURE = Path(__file__).parent / "fixtures" / "crossed"  # a stored model with an encoder of version 2; never rewritten


def clicks(count=600):
    """Each campaign does well at its own hour, which no sum of the two columns' effects can say."""
    random = np.random.default_rng(0)
    campaign, hour = random.integers(3, size=(2, count))
    y = random.random(count) < np.where(campaign == hour, 0.85, 0.1)
    names = np.array(["spring", "sale", None])[campaign]
    return pd.DataFrame({"bid": random.normal(size=count).round(2), "campaign": names, "hour": hour, "y": y})


@pytest.mark.parametrize("table_entries", [0, 2**20], ids=["by bisection", "by table"])
def test_it_is_scikit_learns_model_of_the_joined_column(monkeypatch, table_entries):
    monkeypatch.setattr(crosses, "_TABLE_ENTRIES", table_entries)
    monkeypatch.setattr(crosses, "_SLAB_ENTRIES", 100)
    rows = clicks()
    model = meanmap.fit(rows, LABELS, features=CROSSED | {"exclude": ["bid"]}, l2=0.01)
    text = rows[["campaign", "hour"]].fillna("none").astype(str)
    x = pd.get_dummies(text.assign(both=text.campaign + text.hour))
    peer = LogisticRegression(C=1 / (0.01 * len(rows)), solver="newton-cg", tol=1e-10).fit(x, rows.y)
    assert_allclose(model.predict(rows).scores, peer.decision_function(x), atol=1e-5)
    assert {"campaign=sale & hour=1", "campaign=(missing) & hour=2"} <= set(model.theta()["features"])


def test_rare_and_unseen_combinations_are_scored_by_their_columns():
    grid = pd.DataFrame([(f"a{a}", f"b{b}") for a in range(8) for b in range(8)], columns=["a", "b"])
    rows = grid.assign(y=np.arange(64) % 3 == 0, n=[0, 4] + [5] * 62)
    model = meanmap.fit(rows, LABELS | {"weight_column": "n"}, features={"crosses": [["a", "b"], ["B", "a"]]}, l2=0.1)
    fitted = model.theta()
    theta = dict(zip(fitted["features"], fitted["theta"], strict=True))
    assert len(theta) == 16 + 62 and "rare_combinations" in [each["code"] for each in model.warnings]
    scores = model.predict([{"a": "a0", "b": b} for b in ("b0", "b1", "new")]).scores
    assert_allclose(scores, fitted["intercept"] + theta["a=a0"] + np.array([theta["b=b0"], theta["b=b1"], 0]))


@pytest.mark.parametrize("api", ["sqlite"], indirect=True)
def test_every_way_of_predicting_agrees_after_an_export_and_an_import(api):
    rows = clicks()
    local, dataset = meanmap.fit(rows, LABELS, features=CROSSED, l2=0.01), api.upload(rows, LABELS)
    made = api.create("models", dataset=dataset, features=CROSSED, l2=0.01)["id"]
    export = ok(api.get(f"/v1/models/{made}/export"))
    model = api.post("/v1/models/import", json=export).json()["id"]
    few, expected = rows.drop(columns="y")[:20], local.predict(rows).scores

    path = f"/v1/models/{model}/predict"
    as_json = api.post(path, json={"rows": json.loads(few.to_json(orient="records"))})
    as_file = api.post(path, content=few.to_csv(index=False), headers={"Content-Type": "text/csv"})
    types = {"bid": "FP64", "campaign": "BYTES", "hour": "INT64"}
    data = few.fillna("").to_dict("list")
    tensors = [{"name": name, "shape": [20], "datatype": kind, "data": data[name]} for name, kind in types.items()]
    outputs = ok(api.post(f"/v2/models/{model}/infer", json={"inputs": tensors}))["outputs"]
    for scores in (ok(as_json)["scores"], ok(as_file)["scores"], outputs[1]["data"]):
        assert_allclose(scores, expected[:20], atol=1e-6)
    output = api.create("batch-predictions", model=model, dataset=dataset)["output"]
    lines = api.get(f"/v1/datasets/{output}/content", params={"format": "csv"}).text.splitlines()
    at = lines[0].replace('"', "").split(",").index("score")
    assert_allclose([float(line.split(",")[at]) for line in lines[1:]], expected, atol=1e-6)

    for cross in ({"cells": [[9, 0]]}, {"cells": [[0]]}, {"cells": [[0, 0]] * 2}, {"columns": ["bid", "hour"]}):
        encoder = export["encoder"] | {"crosses": [export["encoder"]["crosses"][0] | cross]}
        assert refused(api.post("/v1/models/import", json=export | {"encoder": encoder}))["code"] == "invalid_encoder"


def test_only_a_model_with_a_cross_has_the_new_version():
    encoder = meanmap.fit(clicks(), LABELS, l2=1, features={"crosses": []}).export()["encoder"]
    assert list(encoder) == ["version", "inputs"] and encoder["version"] == 1


def test_a_stored_model_still_opens():
    documents = {"model": (FIXTURE / "model.json").read_bytes(), "weights": (FIXTURE / "weights.npz").read_bytes()}
    model = read_model(documents.__getitem__, "the fixture")
    x, _ = model.encoder.encode_records([{"bid": 0, "campaign": "sale", "hour": hour} for hour in (1, 2)])
    assert model.predict(x).scores == pytest.approx([1.0481, -1.309], abs=1e-4)
    assert model_documents(model)["model"] == documents["model"]


@pytest.mark.parametrize(
    ("features", "code", "place"),
    [
        ({"crosses": [["campaign"]]}, "invalid_request", "0"),
        ({"crosses": [["campaign", "hours"]]}, "unknown_column", "0/1"),
        ({"crosses": [["campaign", "y"]]}, "reserved_column", "0/1"),
        ({"crosses": [["hour", "Hour"]]}, "column_used_twice", "0/1"),
        (CROSSED | {"exclude": ["campaign"]}, "conflicting_fields", "0/0"),
        (CROSSED | {"types": {"hour": "number"}}, "wrong_type", "0/1"),
    ],
)
def test_refusals(features, code, place):
    with pytest.raises(MeanmapError) as caught:
        meanmap.fit(clicks(50), LABELS, features=features)
    assert (caught.value.code, caught.value.errors[0]["pointer"]) == (code, f"/features/crosses/{place}")
