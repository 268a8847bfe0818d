"""Names and metadata, in every way that a dataset or a model can be made."""

import gzip
import json
import secrets

import pytest

from harness.service import code_and_places, ok, refused
from tests.support.people import LABELS, customers

FRAME = customers(60)
CSV, ROWS = FRAME.to_csv(index=False).encode(), FRAME.to_dict("records")
NAMING = {"name": '[draft] "Größe" <b>', "metadata": {"team": "growth", "runs": [1, None, {"nul": "\0"}]}}
AS_TEXT = NAMING | {"metadata": json.dumps(NAMING["metadata"])}


def upload(api, file_name="customers.csv.gz", **request):
    fields = {"supervision": json.dumps(LABELS)}
    return ok(api.post("/v1/datasets", data=fields, files={"file": (file_name, CSV)}, **request))


def naming(resource):
    return {field: resource[field] for field in NAMING}


def zipped(body):
    return {"content": gzip.compress(json.dumps(body).encode()), "headers": {"Content-Encoding": "gzip"}}


@pytest.fixture(scope="module")
def model(api):
    return api.create("models", dataset=upload(api)["id"], l2=0.1)


@pytest.mark.parametrize(
    "sent",
    [
        {"data": AS_TEXT, "files": {"file": ("ignored.csv", CSV)}},
        {"params": AS_TEXT, "content": CSV},
        {"json": {"rows": ROWS} | NAMING},
        zipped({"rows": ROWS} | NAMING),
        zipped(NAMING | {"rows": ROWS}),
        zipped({"rows": ROWS, "supervision": LABELS} | NAMING),
    ],
    ids=["multipart", "raw", "json", "gzip", "gzip, named first", "gzip, supervised"],
)
def test_every_form_of_upload_takes_them(api, sent):
    dataset = ok(api.post("/v1/datasets", **sent))
    assert naming(ok(api.get(f"/v1/datasets/{dataset['id']}"))) == NAMING
    assert (dataset["rows"], [column["name"] for column in dataset["columns"]]) == (60, list(FRAME))


def test_a_file_s_own_name_and_metadata_are_not_taken_for_the_request_s(api):
    columns = ok(api.post("/v1/datasets", content=json.dumps({"name": ["a", "b"], "metadata": [1, 2]})))
    assert (columns["name"], columns["rows"], len(columns["columns"])) == (None, 2, 2)
    export = ok(api.post("/v1/datasets", **zipped({"metadata": {"notes": "x" * 5000}, "rows": ROWS})))
    assert (export["metadata"], export["rows"]) == ({}, 60)


def test_a_dataset_is_named_after_its_file_however_odd(api):
    for sent, name in [("C:\\data\\März.csv", "März.csv"), ('../a "b".csv', 'a "b".csv'), ("a\u2028b", "a b")]:
        assert upload(api, sent)["name"] == name
    long = upload(api, "first" + "x" * 300 + "last")["name"]
    assert len(long) == 255 and long.startswith("first") and long.endswith("last")
    raw = api.post("/v1/datasets", content=CSV, headers={"Content-Disposition": 'attachment; filename="raw.csv"'})
    assert ok(raw)["name"] == "raw.csv"


def test_what_is_made_from_something_is_named_after_it(api, model):
    dataset = model["dataset"]
    assert (model["name"], model["dataset_name"], model["target"]) == (
        "customers: churned",
        "customers.csv.gz",
        "churned",
    )
    output = api.create("batch-predictions", model=model["id"], dataset=dataset)["output"]
    assert ok(api.get(f"/v1/datasets/{output}"))["name"] == "customers: scores"
    for path, body, name in [
        (f"models/{model['id']}/threshold", {"threshold": 0.3}, "customers: churned at 0.3"),
        (f"datasets/{dataset}/corrections", {"labels": {"0": "yes"}}, "customers: corrected"),
        ("datasets", {"concat": [dataset, upload(api)["id"]]}, "customers: joined with 1 more"),
        ("models/import", ok(api.get(f"/v1/models/{model['id']}/export")), None),
    ]:
        assert ok(api.post(f"/v1/{path}", json=body))["name"] == name
        assert naming(ok(api.post(f"/v1/{path}", json=body | NAMING))) == NAMING


def test_they_change_neither_the_fit_nor_its_export_and_are_not_inherited(api, model):
    named = api.create("models", statistic=model["statistic"], l2=0.1, **NAMING)
    assert (naming(named), named["statistic"]) == (NAMING, model["statistic"])
    exports = [ok(api.get(f"/v1/models/{each['id']}/export")) for each in (model, named)]
    assert exports[0] == exports[1] and exports[0]["version"] == 1
    assert ok(api.post("/v1/models/import", params={"name": "kept"}, json=exports[1]))["name"] == "kept"
    assert naming(api.create("models", like=named["id"])) == naming(model)


def test_a_retry_may_call_its_file_otherwise_but_not_ask_for_another_name(api):
    key = {"Idempotency-Key": secrets.token_hex()}
    first = upload(api, "tmp1.csv", headers=key)
    ok(api.patch(f"/v1/datasets/{first['id']}", json={"name": "renamed"}))
    assert upload(api, "tmp2.csv", headers=key)["id"] == first["id"]
    other = api.post("/v1/datasets?name=b", data={"supervision": json.dumps(LABELS)}, files={"file": CSV}, headers=key)
    assert refused(other)["code"] == "idempotency_key_reused"


def test_a_rename_changes_only_what_it_sends_and_outlives_the_job_and_the_dataset(api):
    dataset = upload(api)["id"]
    queued, cancelled = (ok(api.post("/v1/models", json={"dataset": dataset, "l2": 1} | NAMING)) for _ in range(2))
    ok(api.post(f"/v1/jobs/{cancelled['job']}/cancel"))
    address = f"/v1/models/{queued['id']}"
    assert naming(ok(api.patch(address, json={"name": " new "}))) == NAMING | {"name": "new"}
    assert naming(api.ended("models", queued)) == NAMING | {"name": "new"}
    assert naming(ok(api.patch(address, json={"metadata": None}))) == {"name": "new", "metadata": {}}
    ok(api.patch(f"/v1/datasets/{dataset}", json={"name": "spring"}))
    ok(api.delete(address))
    ok(api.delete(f"/v1/datasets/{dataset}"))
    left = ok(api.get(f"/v1/models/{cancelled['id']}"))
    assert (left["dataset_name"], left["target"]) == ("spring", "churned")


@pytest.mark.parametrize(
    ("body", "hint"),
    [
        ({"name": "x" * 256}, "at most 255"),
        ({"name": "a\0b"}, "control character"),
        ({"metadata": {"a": "é" * 2045}}, "4,098"),
        ({"metadata": {"a": 2**64}}, "64 bits"),
        ({"metadata": [1]}, "JSON object"),
    ],
)
def test_what_is_past_the_limits_is_refused(api, model, body, hint):
    for reply in (
        api.patch(f"/v1/models/{model['id']}", json=body),
        api.post("/v1/datasets", json={"rows": ROWS} | body),
    ):
        assert code_and_places(reply) == ("invalid_request", [{"pointer": f"/{next(iter(body))}"}])
        assert hint in reply.json()["detail"]
