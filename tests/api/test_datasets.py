import gzip
import io
import json
import socket

import pandas as pd
import pytest

from harness.processes import eventually
from harness.service import ok, refused, service
from tests.support.people import LABELS, customers, in_bags
from tests.support.stores import migrated_workspace

CSV = b"age,plan,churned\n31,basic,no\n58,plus,yes\n44,,yes\n"
ROWS = [
    {"age": 31, "plan": "basic", "churned": "no"},
    {"age": 58, "plan": "plus", "churned": "yes"},
    {"age": 44, "plan": None, "churned": "yes"},
]


def newest(api):
    return [each["id"] for each in ok(api.get("/v1/datasets?limit=1"))["data"]]


def content(api, dataset):
    return pd.read_parquet(io.BytesIO(api.get(f"/v1/datasets/{dataset}/content?format=parquet").content))


@pytest.mark.parametrize(
    "way",
    [
        {"files": {"file": CSV}},
        {"content": CSV},
        {"content": CSV, "headers": {"Content-Type": "application/x-www-form-urlencoded"}},
        {"content": gzip.compress(CSV)},
        {"content": CSV.replace(b",", b"|"), "params": {"separator": "|"}},
        {"content": pd.DataFrame(ROWS).to_parquet()},
        {"content": "\n".join(map(json.dumps, ROWS)), "headers": {"Content-Type": "application/json"}},
        {"content": json.dumps({"rows": ROWS}, indent=2)},
        {"json": {"rows": ROWS}},
        {"json": ROWS},
    ],
)
def test_every_way_of_sending_gives_the_same_dataset(api, way):
    reply = api.post("/v1/datasets", **way)
    dataset = ok(reply)
    assert reply.status_code == 201
    assert ok(api.get(reply.headers["location"])) == dataset
    assert [(each["name"], each["missing"]) for each in dataset["columns"]] == [("age", 0), ("plan", 1), ("churned", 0)]
    assert content(api, dataset["id"]).age.tolist() == [31, 58, 44]
    assert api.get(f"/v1/datasets/{dataset['id']}/content").text.count("\n") == 4


@pytest.mark.parametrize(
    ("way", "code"),
    [
        ({"files": {"rows": CSV}}, "unknown_field"),
        ({"files": [("file", CSV), ("file", CSV)]}, "repeated_part"),
        ({"files": {"options": b"{}"}}, "file_required"),
        ({"files": {"file": CSV}, "data": {"supervision": "{'kind': 1}"}}, "invalid_json"),
        ({"files": {"file": CSV, "totals": CSV}}, "unused_totals"),
        ({"files": {"file": CSV}, "data": {"supervision": json.dumps(LABELS | {"column": "y"})}}, "unknown_column"),
        ({"content": b"--x\r\n", "headers": {"Content-Type": "multipart/form-data; boundary=x"}}, "invalid_multipart"),
        ({"content": CSV, "params": {"seperator": ","}}, "unknown_field"),
        ({"content": b'{"rows": [{"a": 1, "a": 2}]}'}, "repeated_key"),
        ({"content": b'{"rows": [{"a": NaN}]}'}, "invalid_json"),
        ({"content": b'{"rows": ' + b"[" * 40 + b"]" * 40 + b"}"}, "json_too_deep"),
        ({"json": {"row": ROWS}}, "unknown_field"),
        ({"json": {}}, "invalid_request"),
        ({"json": {"concat": ["ds_none"]}}, "unknown_dataset"),
    ],
)
def test_a_refused_upload_stores_nothing(api, way, code):
    before = newest(api)
    assert refused(api.post("/v1/datasets", **way))["code"] == code
    assert newest(api) == before


def test_totals_may_come_as_a_second_file_and_leave_with_their_dataset(api):
    rows, counts = in_bags(customers())
    totals = pd.DataFrame(counts).T.rename_axis("bag").to_csv()
    described = {"key": "bag", "counts": {"no": "no", "yes": "yes"}}
    supervision = {"kind": "proportions", "bag_column": "bag", "totals": described}
    files = {"file": rows.to_csv(index=False).encode(), "totals": totals.encode()}
    dataset = ok(api.post("/v1/datasets", files=files, data={"supervision": json.dumps(supervision)}))
    inline = {"kind": "proportions", "bag_column": "bag", "counts": counts}
    models = [api.create("models", dataset=dataset["id"], supervision=each) for each in (None, inline)]
    first, second = (ok(api.get(f"/v1/models/{model['id']}/theta"))["theta"] for model in models)
    assert first == pytest.approx(second)

    totals_address = f"/v1/datasets/{dataset['supervision']['totals']['dataset']}"
    refused(api.delete(totals_address), 409)
    for model in models:
        ok(api.delete(f"/v1/models/{model['id']}"))
    ok(api.delete(f"/v1/datasets/{dataset['id']}"))
    refused(api.get(totals_address), 404)


def test_joined_uploads_fit_as_one(api):
    frame = customers()
    pieces = [api.upload(piece, LABELS) for piece in (frame[:150], frame[150:])]
    joined = ok(api.post("/v1/datasets", json={"concat": pieces}))
    assert (joined["rows"], joined["supervision"]) == (400, LABELS)
    together, whole = api.create("models", dataset=joined["id"], l2=0.01), api.fit(frame, LABELS, l2=0.01)
    assert api.predict(together["id"], frame)["scores"] == pytest.approx(api.predict(whole["id"], frame)["scores"])

    refused(api.delete(f"/v1/datasets/{pieces[0]}"), 409)
    ok(api.delete(f"/v1/models/{together['id']}"))
    ok(api.delete(f"/v1/datasets/{joined['id']}"))
    assert len(content(api, pieces[0])) == 150


def test_a_large_file_is_read_in_a_process_that_reports_its_refusal(api):
    text = customers(30_000).to_csv(index=False)
    assert ok(api.post("/v1/datasets", content=text))["rows"] == 30_000
    assert refused(api.post("/v1/datasets", content=text + "1,2,3,4,5\n"))["errors"][0]["line"] == 30_002


@pytest.mark.faults
def test_uploads_are_limited_and_a_dropped_one_leaves_nothing(tmp_path):
    migrated_workspace(data_dir=tmp_path / "data")
    with service(tmp_path, "api", max_upload_bytes=1000, max_body_bytes=100, max_concurrent_uploads=1) as api:
        assert "MAX_UPLOAD_BYTES" in refused(api.post("/v1/datasets", content=CSV * 100), 413)["detail"]
        refused(api.post("/v1/datasets", content=iter([CSV] * 100)), 413)
        assert "MAX_BODY_BYTES" in refused(api.post("/v1/models", json={"dataset": "x" * 100}), 413)["detail"]

        scratch = tmp_path / "data/scratch"
        with socket.create_connection(("127.0.0.1", api.base_url.port)) as slow:
            slow.sendall(b"POST /v1/datasets HTTP/1.1\r\nHost: localhost\r\nContent-Length: 900\r\n\r\n" + CSV)
            eventually(lambda: list(scratch.iterdir()))
            reply = api.post("/v1/datasets", content=CSV)
            assert refused(reply, 429)["code"] == "too_many_uploads" and reply.headers["retry-after"]
        eventually(lambda: not list(scratch.iterdir()))
        assert newest(api) == []
        assert ok(api.post("/v1/datasets", content=CSV))["rows"] == 3
