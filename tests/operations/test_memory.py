"""A real replica with a small budget, which is killed with all its children if they pass their container's limit."""

import gzip
import io
import json
import socket
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import psutil
import pyarrow.parquet as pq
import pytest
from scipy.special import softmax

from harness.exports import linear_export
from harness.processes import eventually
from harness.service import ok, refused, service
from harness.watching import capped, memory_of, probed
from meanmap.client import Client
from meanmap.core.limits import MIB
from tests.support.deployment import samples

pytestmark = pytest.mark.faults

BUDGET, CONTAINER = 600 * MIB, 800 * MIB
JSON = {"Content-Type": "application/json"}
JSON_LENGTH = "Inference-Header-Content-Length"


@pytest.fixture(scope="module")
def replica(tmp_path_factory):
    settings = {"api_wait_seconds": 0.5, "job_memory_bytes": 400 * MIB, "max_prediction_scores": 6_000_000}
    with service(tmp_path_factory.mktemp("memory"), api_memory_bytes=BUDGET, **settings) as api:
        yield api


@pytest.fixture
def api(replica):
    """The cap also covers the idle worker."""
    with capped(replica.process.pid, CONTAINER + 300 * MIB) as memory, probed(replica) as probes:
        yield replica
    assert not memory.killed and not probes.failures
    eventually(lambda: reserved(replica) == 0, what="an empty budget")
    eventually(lambda: not list(replica.settings["data_dir"].glob("scratch/*")), what="an empty scratch folder")


def reserved(api):
    return samples(api)["meanmap_memory_reserved_bytes",]


def numbers(rows, columns=2):
    return pd.DataFrame(np.random.default_rng(1).normal(size=(rows, columns)).round(6)).add_prefix("x")


def as_rows(frame):
    return b'{"rows":%s}' % frame.to_json(orient="records").encode()


def imported(api, export):
    """Its id, and its scores as a function of a frame."""
    (layer,) = export["layers"]
    return ok(api.post("/v1/models/import", json=export))[
        "id"
    ], lambda x: x.to_numpy() @ layer["weights"] + layer["bias"]


def test_large_bodies_of_every_form_are_scored_outside_the_replica(api):
    (model, scores), frame = imported(api, linear_export(8, 2)), numbers(30_000, 8)
    rows, csv, path = as_rows(frame), frame.to_csv(index=False).encode(), f"/v1/models/{model}/predict"
    requests = [
        {"content": rows, "headers": JSON},
        {"content": iter([rows[:1000], rows[1000:]]), "headers": JSON},
        {"content": gzip.compress(rows, 1), "headers": JSON | {"Content-Encoding": "gzip"}},
        {"files": {"file": csv}},
    ]
    api.predict(model, frame[:1])
    before = memory_of(psutil.Process(api.process.pid))
    for request in requests:
        np.testing.assert_allclose(ok(api.post(path, **request))["scores"], scores(frame)[:, 0], atol=1e-12)
    assert memory_of(psutil.Process(api.process.pid)) < before + 40 * MIB
    broken = refused(api.post(path, content=rows[:-2] + b',{"x0": 1}]}', headers=JSON))
    assert broken["code"] == "missing_column" and broken["errors"][0]["row"] == 30_000


def test_many_classes_are_written_in_slices_up_to_the_limit_on_scores(api):
    (model, scores), frame = imported(api, linear_export(2, 1000)), numbers(1100)
    found, expected = api.predict(model, frame), scores(frame)
    assert found["labels"] == expected.argmax(axis=1).tolist()
    np.testing.assert_allclose(found["scores"], expected, atol=1e-12)
    np.testing.assert_allclose(found["probabilities"], softmax(expected, axis=1), atol=1e-12)

    tensor = {"name": "x", "shape": frame.shape, "datatype": "FP64", "data": frame.to_numpy().tolist()}
    outputs = [{"name": "label"}, {"name": "score", "parameters": {"binary_data": True}}]
    reply = api.post(f"/v2/models/{model}/infer", json={"inputs": [tensor], "outputs": outputs})
    length = int(reply.headers[JSON_LENGTH])
    labels, binary = json.loads(reply.content[:length])["outputs"]
    assert (
        labels["data"] == list(map(str, found["labels"]))
        and binary["parameters"]["binary_data_size"] == expected.nbytes
    )
    np.testing.assert_allclose(np.frombuffer(reply.content[length:]), expected.ravel(), atol=1e-12)

    # The body ends in nonsense, which shows that it is refused before all of it is parsed.
    too_many = api.post(f"/v1/models/{model}/predict", content=as_rows(numbers(90_000)) + b"?", headers=JSON)
    assert "6,000 rows" in refused(too_many, 413)["detail"]


def test_a_request_that_outgrows_the_budget_fails_alone(api):
    model, _ = imported(api, linear_export(0, 2, vector=20_000))
    reply = api.post(f"/v1/models/{model}/predict", json={"rows": [{"v": None}] * 20_000})  # 3 GB as features
    assert refused(reply, 413)["code"] == "out_of_memory"
    assert len(ok(api.post(f"/v1/models/{model}/predict", json={"rows": [{"v": None}]}))["labels"]) == 1


def test_a_reader_that_outgrows_the_budget_stores_nothing(api):
    before = ok(api.get("/v1/datasets"))
    body = gzip.compress(b'{"options": {}, "rows": [' + b'{"a":[]},' * 5_000_000 + b"{}]}", 1)
    problem = refused(api.post("/v1/datasets", content=body, headers=JSON), 413)
    assert problem["code"] == "out_of_memory" and "MEANMAP_API_MEMORY_BYTES" in problem["detail"]
    assert ok(api.get("/v1/datasets")) == before


def test_work_beyond_the_budget_gets_429_while_small_predictions_go_on(api):
    model, _ = imported(api, linear_export(2, 2))
    large = json.dumps(linear_export(2, 2)).encode() + b" " * 20 * MIB  # by its size, it needs the whole budget
    with ThreadPoolExecutor() as pool:
        first = pool.submit(api.post, "/v1/models/import", content=large)
        child = eventually(lambda: _frozen_child(api))
        try:
            busy = api.post("/v1/models/import", content=large)
            assert refused(busy, 429)["code"] == "memory_busy" and busy.headers["Retry-After"]
            assert len(api.predict(model, numbers(1))["labels"]) == 1
            assert len(api.predict(model, numbers(5000))["labels"]) == 5000
            refusals = _refusals(api)
            retried = pool.submit(Client(api.url).predict, model, numbers(100_000))
            eventually(lambda: _refusals(api) > refusals or retried.done())
        finally:
            child.resume()
        assert first.result().status_code == 201 and len(retried.result().labels) == 100_000


def _refusals(api):
    return sum(count for key, count in samples(api).items() if key[0] == "meanmap_requests_total" and "429" in key)


def _frozen_child(api):
    for child in psutil.Process(api.process.pid).children(recursive=True):
        if child.nice() > psutil.Process().nice():
            child.suspend()
            return child
    return None


def test_callers_that_stall_hold_none_of_the_budget(api):
    model, _ = imported(api, linear_export(2, 100))
    body = as_rows(numbers(5000))

    def caller(length):
        connection = socket.create_connection((api.base_url.host, api.base_url.port))
        head = f"POST /v1/models/{model}/predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n"
        connection.sendall(head.encode() + body.ljust(min(length, 3 * MIB)))
        return connection

    with caller(200 * MIB), caller(len(body)) as not_reading:
        assert not_reading.recv(12) == b"HTTP/1.1 200"
        assert reserved(api) == 0


def test_a_large_model_is_imported_and_exported_whole(api):
    export = linear_export(0, 20, vector=20_000)
    model, _ = imported(api, export)
    assert ok(api.get(f"/v1/models/{model}/export"))["layers"] == export["layers"]
    assert api.head(f"/v1/models/{model}/theta").status_code == 200


def test_a_batch_prediction_may_be_larger_than_the_jobs_memory(api):
    (model, scores), frame = imported(api, linear_export(2, 100)), numbers(260_000)  # 400 MiB of output
    dataset = ok(api.post("/v1/datasets", content=frame.reset_index().to_parquet()))["id"]
    made = api.create("batch-predictions", model=model, dataset=dataset, keep=["index"])
    content = api.get(f"/v1/datasets/{made['output']}/content?format=parquet").content
    found = pq.read_table(io.BytesIO(content), columns=["index", "score_99"])
    np.testing.assert_array_equal(found["index"], frame.index)
    np.testing.assert_allclose(found["score_99"], scores(frame)[:, 99], atol=1e-12)


def test_downloads_leave_nothing_in_the_replica(api):
    dataset = ok(api.post("/v1/datasets", content=numbers(30_000, 100).to_parquet()))["id"]
    replica, path = psutil.Process(api.process.pid), f"/v1/datasets/{dataset}/content?format=parquet"
    before = memory_of(replica)
    with ThreadPoolExecutor(4) as pool:
        assert 200 in set(pool.map(lambda _: api.get(path).status_code, range(8)))
    eventually(lambda: memory_of(replica) < before + 40 * MIB, 10, "the return of the memory")
