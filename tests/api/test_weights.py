import io
import json

import numpy as np
import pandas as pd
import pytest

from harness.labels import blobs, corrupt, flip_rates
from harness.service import ok, refused

WEIGHTED = {"kind": "labels", "column": "y", "weight_column": "n"}


def csv_with(weight):
    return "x,y,n\n" + "".join(f"{row},{row % 2},{weight if row == 17 else 3}\n" for row in range(40))


@pytest.mark.parametrize("weight", ["-1", "-0.001", "inf", "-inf", "1e400", "1e16", "nan", "", "NA", "many"])
def test_a_weight_that_is_no_count_is_refused_with_its_row_wherever_it_is_named(api, weight):
    files = {"file": csv_with(weight).encode()}
    dataset = ok(api.post("/v1/datasets", files=files))["id"]
    model = api.create(
        "models", dataset=dataset, supervision=WEIGHTED | {"weight_column": None}, features={"include": ["x"]}
    )
    request = {"dataset": dataset, "supervision": WEIGHTED}
    for reply in (
        api.post("/v1/datasets", files=files, data={"supervision": json.dumps(WEIGHTED)}),
        api.post("/v1/statistics", json=request),
        api.post("/v1/models", json=request),
        api.post("/v1/evaluations", json=request | {"model": model["id"]}),
    ):
        problem = refused(reply)
        assert (problem["code"], problem["detail"][:11]) == ("invalid_weight", "Row 17 has ")
        assert problem["errors"] == [{"pointer": "/supervision/weight_column", "row": 17, "column": "n"}]


def test_a_total_too_large_to_count_is_refused(api):
    dataset = ok(api.post("/v1/datasets", content=csv_with(3).replace(",3\n", ",1e15\n")))["id"]
    problem = refused(api.post("/v1/models", json={"dataset": dataset, "supervision": WEIGHTED}))
    assert problem["code"] == "invalid_weight" and "add up to 4e+16" in problem["detail"]


def test_the_row_is_counted_through_the_parts_of_a_joined_dataset(api):
    parts = [ok(api.post("/v1/datasets", content=csv_with(weight)))["id"] for weight in (2, -2)]
    problem = refused(api.post("/v1/datasets", json={"concat": parts, "supervision": WEIGHTED}))
    assert problem["errors"][0]["row"] == 57


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"supervision": WEIGHTED | {"weight_column": "people"}}, "unknown_column"),
        ({"supervision": WEIGHTED | {"weight_column": "y"}}, "column_used_twice"),
        ({"features": {"include": ["x", "n"]}}, "reserved_column"),
    ],
)
def test_the_column_must_exist_and_be_nothing_else(api, change, code):
    dataset = ok(api.post("/v1/datasets", content=csv_with(1)))["id"]
    assert refused(api.post("/v1/models", json={"dataset": dataset, "supervision": WEIGHTED} | change))["code"] == code


def test_a_statistic_a_prediction_and_an_audit_of_weighted_rows(api):
    x, y = blobs(600, distance=4)
    labels, weights = corrupt(y, flip_rates(0.2, 0.2)), np.arange(600) % 4
    frame = pd.DataFrame(x).add_prefix("x").assign(y=labels, n=weights)
    supervision = WEIGHTED | {"kind": "noise_rates", "rates": {"0": 0.2, "1": 0.2}}
    statistic = api.create("statistics", dataset=api.upload(frame, supervision))
    mu = ok(api.get(f"/v1/statistics/{statistic['id']}/mu"))["mu"]
    assert mu == pytest.approx(np.average(x * (2 * labels - 1)[:, None] / 0.6, axis=0, weights=weights))

    model = api.create("models", statistic=statistic["id"])
    assert model["rows"] == weights.sum()
    assert np.mean(api.predict(model["id"], frame.drop(columns=["y", "n"]))["labels"] == y) > 0.95

    audit = api.create("label-audits", model=model["id"])
    ranked = pd.read_csv(io.BytesIO(api.get(f"/v1/datasets/{audit['output']}/content?format=csv").content))
    assert sorted(ranked.row) == np.flatnonzero(weights).tolist()
    assert audit["expected_wrong"] == pytest.approx(weights @ (labels != y), rel=0.15)


@pytest.mark.parametrize("rare", [200, 0])
def test_an_audit_of_a_table_of_counts(api, rare):
    table = pd.DataFrame({"plan": list("aabb"), "y": [0, 1, 0, 1], "n": [800, rare, rare, 800]})
    supervision = WEIGHTED | {"kind": "noise_rates", "rates": {"0": 0.2, "1": 0.2}}
    model = api.create("models", dataset=api.upload(table, supervision))
    audit = api.create("label-audits", model=model["id"])
    ranked = pd.read_csv(io.BytesIO(api.get(f"/v1/datasets/{audit['output']}/content?format=csv").content))
    assert sorted(ranked.row) == np.flatnonzero(table.n).tolist()
    assert sorted(ranked.row[ranked.probability_wrong > 0.5]) == ([1, 2] if rare else [])
    assert audit["expected_wrong"] == pytest.approx(2 * rare, abs=60)


@pytest.mark.parametrize("api", ["sqlite"], indirect=True)
def test_dropping_a_datasets_weights_draws_a_warning_and_a_report_names_them(api):
    x, y = blobs(100)
    dataset = api.upload(pd.DataFrame({"x": x[:, 0], "y": y, "n": 1 + np.arange(100) % 3}), WEIGHTED)
    plain = {"supervision": {"kind": "labels", "column": "y"}}
    for request, warned in ((plain, True), (plain | {"features": {"exclude": ["N"]}}, False), ({}, False)):
        model = api.create("models", dataset=dataset, l2=0.1, **request)
        assert [warning["code"] for warning in model["warnings"]] == ["weights_as_feature"] * warned
        assert ("weighted by" in api.get(f"/v1/models/{model['id']}/report").text) == (not request)
