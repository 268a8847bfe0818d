import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import meanmap
from harness.service import code_and_places, ok
from meanmap.client import MeanmapError
from tests.support.exports import made_up_export
from tests.support.people import LABELS, customers, in_bags

ROWS, NEW = customers(), customers(200, seed=1)
AT_THRESHOLD = [{"pointer": "/threshold"}]


@pytest.fixture(scope="module")
def plain(sqlite_api):
    return sqlite_api.fit(ROWS, LABELS, l2=0.01)


@pytest.fixture(scope="module")
def model(sqlite_api, plain):
    return sqlite_api.create("models", like=plain["id"], threshold=0.2)


def batch(api, **request):
    output = api.create("batch-predictions", **request)["output"]
    return pd.read_csv(io.BytesIO(api.get(f"/v1/datasets/{output}/content").content))


def test_the_threshold_holds_on_every_path(sqlite_api, plain, model, tmp_path):
    api, address = sqlite_api, f"/v1/models/{model['id']}"
    usual, found = api.predict(plain["id"], NEW), api.predict(model["id"], NEW)
    expected = np.where(np.array(usual["probabilities"])[:, 1] >= 0.2, "yes", "no").tolist()
    assert found["labels"] == expected != usual["labels"] and found["scores"] == usual["scores"]
    assert ok(api.post(f"{address}/predict", content=NEW.to_parquet()))["labels"] == expected

    kinds = {"age": "FP64", "spend": "FP64", "plan": "BYTES"}
    inputs = [
        {"name": name, "datatype": kind, "shape": [200], "data": NEW[name].tolist()} for name, kind in kinds.items()
    ]
    outputs = ok(api.post(f"/v2/models/{model['id']}/infer", json={"inputs": inputs}))["outputs"]
    assert next(each["data"] for each in outputs if each["name"] == "label") == expected

    dataset = api.upload(NEW, LABELS)
    assert batch(api, model=model["id"], dataset=dataset).label.tolist() == expected
    evaluation = api.create("evaluations", model=model["id"], dataset=dataset)
    assert evaluation["metrics"]["accuracy"]["value"] == pytest.approx(np.mean(NEW.churned == expected))
    assert evaluation["threshold"] == 0.2 and evaluation["best_f1"] in evaluation["precision_recall"]
    assert "a probability of 0.2 or more" in api.get(f"{address}/report").text

    (saved := tmp_path / "model.json").write_bytes(api.get(f"{address}/export").content)
    assert meanmap.load(saved).predict(NEW).labels == expected
    imported = ok(api.post("/v1/models/import", json=json.loads(saved.read_text())))
    assert imported["threshold"] == 0.2 and api.predict(imported["id"], NEW)["labels"] == expected


def test_it_applies_to_probabilities_that_were_matched_to_totals(sqlite_api, model):
    rows, counts = in_bags(NEW)
    dataset = sqlite_api.upload(rows, {"kind": "proportions", "bag_column": "bag", "counts": counts})
    found = batch(sqlite_api, model=model["id"], dataset=dataset, match_totals=True)
    assert ((found.label == "yes") == (found.probability_yes >= 0.2)).all()
    assert found.probability_yes.between(0.2, 0.5).any()


def test_a_copy_has_another_threshold_and_outlives_its_source(api):
    first = api.fit(ROWS, LABELS, l2=0.01, threshold=0.9)
    chance = api.predict(first["id"], NEW[:1])["probabilities"][0][1]
    theta = ok(api.get(f"/v1/models/{first['id']}/theta"))

    def copy(threshold, **headers):
        return ok(api.post(f"/v1/models/{first['id']}/threshold", json={"threshold": threshold}, headers=headers))

    at, above, without = copy(chance), copy(np.nextafter(chance, 1)), copy(None, **{"Idempotency-Key": first["id"]})
    assert copy(None, **{"Idempotency-Key": first["id"]})["id"] == without["id"]
    assert ok(api.get(f"/v1/models/{first['id']}"))["threshold"] == 0.9
    ok(api.delete(f"/v1/models/{first['id']}"))
    assert [api.predict(each["id"], NEW[:1])["labels"] for each in (at, above)] == [["yes"], ["no"]]
    assert (at["copied_from"], at["verdict"], at["status"]) == (first["id"], first["verdict"], "succeeded")
    assert ok(api.get(f"/v1/models/{at['id']}/theta")) == theta | {"model": at["id"]}
    assert [ok(api.get(f"/v1/models/{each['id']}/export"))["version"] for each in (at, without)] == [2, 1]
    assert api.delete(f"/v1/datasets/{at['dataset']}").status_code == 409
    assert api.get(f"/v1/models/{at['id']}/report").is_success


def test_an_imported_network_takes_one_and_keeps_it_in_its_export(sqlite_api):
    """Its score is max(x0, 0) − 1, so no probability is below 0.269."""
    layers = [{"weights": [[1.0]], "bias": [0.0]}, {"weights": [[1.0]], "bias": [-1.0]}]
    network = ok(sqlite_api.post("/v1/models/import", json=made_up_export(1) | {"layers": layers}))
    copy = ok(sqlite_api.post(f"/v1/models/{network['id']}/threshold", json={"threshold": 0.3}))
    again = ok(sqlite_api.post("/v1/models/import", json=ok(sqlite_api.get(f"/v1/models/{copy['id']}/export"))))
    found = sqlite_api.predict(again["id"], pd.DataFrame({"x0": [-5, 0.5]}))
    assert (found["scores"], found["labels"]) == ([-1, -0.5], ["no", "yes"])


def test_what_cannot_have_a_threshold_is_refused_at_once(sqlite_api, plain):
    api, three = sqlite_api, {"supervision": {"kind": "labels", "column": "plan"}}
    for change, code in ((three, "not_two_classes"), ({"loss": "unhinged"}, "no_probabilities")):
        request = {"dataset": plain["dataset"], "l2": 0.1, **change}
        assert code_and_places(api.post("/v1/models", json=request | {"threshold": 0.3})) == (code, AT_THRESHOLD)
        address = f"/v1/models/{api.create('models', **request)['id']}/threshold"
        assert code_and_places(api.post(address, json={"threshold": 0.3})) == (code, AT_THRESHOLD)
    for body in ({"threshold": 0}, {"threshold": 1}, {"threshold": 30}, {}):
        assert code_and_places(api.post(f"/v1/models/{plain['id']}/threshold", json=body))[1] == AT_THRESHOLD
    export = ok(api.get(f"/v1/models/{plain['id']}/export")) | {"threshold": 0.3}
    assert code_and_places(api.post("/v1/models/import", json=export)) == ("invalid_export", AT_THRESHOLD)


def test_a_local_model_takes_one_too():
    fitted = meanmap.fit(ROWS, LABELS, l2=0.01, threshold=0.2)
    best = fitted.evaluate(NEW, LABELS)["best_f1"]
    tuned = fitted.with_threshold(best["threshold"])
    assert tuned.evaluate(NEW, LABELS)["metrics"]["f1"] == pytest.approx(best["f1"])
    assert (fitted["threshold"], fitted.export()["threshold"], tuned.theta()) == (0.2, 0.2, fitted.theta())
    with pytest.raises(MeanmapError, match="threshold"):
        fitted.with_threshold(20)


def test_an_export_from_when_thresholds_were_new_still_opens():
    """Its score is x, so its threshold of 0.25 lies at x = −ln 3 = −1.0986."""
    model = meanmap.load(Path(__file__).parent / "fixtures/threshold.json")
    assert model.predict([{"x": -1.1}, {"x": -1.09}]).labels == ["no", "yes"]
