"""Two replicas behind nginx, under a path prefix, act as one service that stays up."""

import json
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import psutil
import pytest

from harness.processes import eventually, meanmap
from harness.service import Api, ok, refused
from tests.support.deployment import KEY, deployment, log_lines, samples
from tests.support.people import LABELS, customers

pytestmark = pytest.mark.faults

ROW = {"age": 30, "spend": 12.5, "plan": "plus"}
TENSORS = [
    {"name": name, "shape": [1], "datatype": "BYTES" if name == "plan" else "FP64", "data": [value]}
    for name, value in ROW.items()
]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    # With no small jobs, a third job stays in the queue while two run.
    with deployment(tmp_path_factory.mktemp("site"), root_path="/ml", small_job_cells=0) as running:
        yield running
        running.check_nothing_is_lost_or_half_written()


@pytest.fixture(scope="module")
def dataset(site):
    return site.front.upload(customers(), LABELS)


@pytest.fixture(scope="module")
def models(site, dataset):
    made = [site.front.create("models", dataset=dataset, l2=l2)["id"] for l2 in (0.01, 1)]
    ok(site.front.put("/v1/aliases/live", json={"model": made[0]}))
    return made


def at_once(*calls):
    barrier = threading.Barrier(len(calls))

    def run(call):
        barrier.wait()
        return call()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run, calls))


@contextmanager
def prediction_load(site):
    """Fails unless every answer is 200. Gives a way to wait for a hundred more."""
    statuses, stop = [], threading.Event()

    def call(path, body):
        with Api(site.front.url, KEY) as api:
            while not stop.wait(0.002):
                statuses.append(api.post(path, json=body).status_code)

    def keep_going():
        target = len(statuses) + 100
        eventually(lambda: len(statuses) >= target or any(caller.done() for caller in callers))

    requests = [("/v1/models/live/predict", {"rows": [ROW]}), ("/v2/models/live/infer", {"inputs": TENSORS})] * 2
    with ThreadPoolExecutor(len(requests)) as pool:
        callers = [pool.submit(call, *request) for request in requests]
        try:
            keep_going()
            yield keep_going
        finally:
            stop.set()
    for caller in callers:
        caller.result()
    assert set(statuses) == {200}, Counter(statuses)


def test_no_prediction_fails_when_a_replica_is_killed_or_both_are_restarted(site, models):
    with prediction_load(site) as keep_going:
        for number, stop, exit_code in ((0, "kill", -9), (1, "terminate", 0), (0, "terminate", 0)):
            old = site.replicas[number]
            assert "/predict" in old.log.read_text() or "/infer" in old.log.read_text()
            getattr(old.process, stop)()
            assert old.process.wait(30) == exit_code
            keep_going()
            site.replicas[number] = site.start_replica(old.base_url.port)
            keep_going()


def test_an_alias_move_reaches_every_replica(site, models):
    """Nothing but its own refresh can tell the other replica, which answers from its cache."""
    here, there = site.replicas
    for model in (*models, *models):
        ok(here.put("/v1/aliases/moving", json={"model": model}))
        assert here.predict("moving", customers(1))["model"] == model
        eventually(lambda: there.predict("moving", customers(1))["model"] == model, what="the move")  # noqa: B023


def test_a_key_works_everywhere_at_once_and_nowhere_after_its_revocation(site, models):
    key = meanmap("keys", "create", "shop", "--scopes", "predict", **site.settings).stdout.strip()

    def statuses():
        headers, body = {"Authorization": f"Bearer {key}"}, {"rows": [ROW]}
        return [each.post("/v1/models/live/predict", json=body, headers=headers).status_code for each in site.replicas]

    assert statuses() == [200, 200]
    site.sql("UPDATE api_keys SET revoked_at = 1 WHERE name = 'shop'")  # as the command does, less its start and pause
    eventually(lambda: statuses() == [401, 401], what="the revocation")


def test_one_idempotency_key_sent_to_both_replicas_at_once_makes_one_resource(site, dataset):
    rows = customers(50).to_csv(index=False)
    for number in range(4):
        for path, request in (("models", {"json": {"dataset": dataset}}), ("datasets", {"content": rows})):
            before = site.sql("SELECT count(*) FROM resources WHERE NOT implicit")[0][0]
            request["headers"] = {"Idempotency-Key": f"{path}-{number}"}
            calls = [
                lambda api=api, path=path, request=request: api.post(f"/v1/{path}", **request) for api in site.replicas
            ]
            assert len({ok(reply)["id"] for reply in at_once(*calls, *calls)}) == 1
            assert site.sql("SELECT count(*) FROM resources WHERE NOT implicit") == [(before + 1,)]
    assert site.sql("SELECT 'local/' || name FROM blobs EXCEPT SELECT blob_key FROM parts") == []


def test_a_delete_racing_a_fit_leaves_either_a_model_or_no_dataset(site):
    here, there = site.replicas

    def race(head_start):
        dataset = here.upload(customers(60), LABELS)
        fitted, deleted = at_once(
            lambda: here.post("/v1/models", json={"dataset": dataset}),
            lambda: time.sleep(head_start) or there.delete(f"/v1/datasets/{dataset}"),
        )
        if fitted.is_success:
            assert refused(deleted, 409)["code"] == "in_use"
            assert here.ended("models", fitted.json())["status"] == "succeeded"
        else:
            assert (deleted.status_code, fitted.status_code in (404, 409, 422)) == (204, True), fitted.text
            assert site.sql("SELECT id FROM resources WHERE request::text LIKE %s", f"%{dataset}%") == []

    for milliseconds in (0, 1, 2, 4, 6, 8, 12, 16, 24, 32):
        race(milliseconds / 1000)


def test_a_dataset_cannot_be_deleted_under_a_running_fit_but_can_once_that_is_cancelled(site):
    dataset = site.front.upload(customers(), LABELS)
    fit = site.faults.fit(site.front, dataset)
    fit.process()
    for path in (f"/v1/datasets/{dataset}", f"/v1/models/{fit.id}"):
        assert refused(site.front.delete(path), 409)["code"] == "in_use"
    ok(site.front.post(f"/v1/jobs/{fit.job}/cancel"))
    ok(site.front.delete(f"/v1/datasets/{dataset}"))
    fit.release()
    assert fit.ended()["status"] == "cancelled"


def test_logs_are_json_and_hold_no_rows_names_or_keys(site):
    replica = site.replicas[0]
    frame = customers().rename(columns={"spend": "private_column"}).replace({"plus": "private_value"})
    model = replica.fit(frame, LABELS)
    replica.predict(model["id"], frame[:5])
    refused(replica.post(f"/v1/models/{model['id']}/predict", json={"rows": [ROW | {"private_column": "private"}]}))
    refused(replica.get("/v1/models/private_name?limit=private", headers={"X-Request-Id": "last"}), 404)
    refused(replica.get("/v1/models", headers={"Authorization": "Bearer private_wrong_key"}), 401)
    logs = [replica.log, *(worker.log for worker in site.workers)]
    lines = [line for log in logs for line in log_lines(log)]
    assert any(line.get("job") == model["job"] for line in lines)
    assert [(line["route"], line["status"]) for line in lines if line.get("request_id") == "last"] == [
        ("/v1/models/{ref}", 404)
    ]
    assert [line for line in map(json.dumps, lines) if "private" in line or KEY in line] == []


@contextmanager
def room_for(replicas, size):
    """The system refuses these replicas any write past `size` bytes of a file."""
    processes = [psutil.Process(replica.process.pid) for replica in replicas]
    before = processes[0].rlimit(psutil.RLIMIT_FSIZE)
    try:
        for process in processes:
            process.rlimit(psutil.RLIMIT_FSIZE, (size, before[1]))
        yield
    finally:
        for process in processes:
            process.rlimit(psutil.RLIMIT_FSIZE, before)


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="another process's limits can't be set here")
@pytest.mark.parametrize("way", ["raw", "multipart", "parts"])
def test_a_full_disk_refuses_the_upload_stores_nothing_and_stops_no_prediction(site, models, way):
    """With `parts` the body fits, and what it is read into does not. The log cannot be written either."""
    rows = customers(400 if way == "parts" else 20_000).to_csv(index=False).encode()
    request = {"files": {"file": rows}} if way == "multipart" else {"content": rows}
    stored = "SELECT (SELECT count(*) FROM resources WHERE kind = 'dataset'), (SELECT count(*) FROM blobs)"
    before = site.sql(stored)
    with room_for(site.replicas, len(rows) if way == "parts" else 100_000):
        assert refused(site.front.post("/v1/datasets", **request), 507)["code"] == "storage_full"
        site.front.predict("live", customers(2))
    assert site.sql(stored) == before
    assert [path for each in site.replicas for path in each.settings["data_dir"].glob("scratch/*")] == []
    ok(site.front.post("/v1/datasets", **request))


def test_the_prefix_and_the_callers_address_come_through_the_proxy(site, dataset):
    elsewhere = httpx.HTTPTransport(local_address="127.0.0.9")
    headers = {"Authorization": f"Bearer {KEY}", "X-Request-Id": "trace-1", "X-Forwarded-For": "203.0.113.7"}
    with httpx.Client(transport=elsewhere, headers=headers, timeout=60, trust_env=False) as caller:
        reply = caller.post(f"{site.front.url}/v1/statistics", json={"dataset": dataset})
        assert reply.headers["location"] == f"/ml/v1/statistics/{ok(reply)['id']}"
        ok(caller.get(reply.url.join(reply.headers["location"])))

    def clients():
        lines = (line for replica in site.replicas for line in replica.log.read_text().splitlines())
        return [json.loads(line)["client"] for line in lines if "trace-1" in line]

    eventually(lambda: len(clients()) == 2)
    assert clients() == ["127.0.0.9"] * 2
    assert ok(site.front.get("/openapi.json"))["servers"] == [{"url": "/ml"}]
    assert "error" in site.front.get("/v2/models/absent").json()
    for replica in site.replicas:  # as behind a proxy that strips the prefix, and one that does not
        assert [replica.get(path).status_code for path in ("/v1/jobs", "/ml/v1/jobs")] == [200, 200]
        assert httpx.get(f"{replica.url}/ml/v1/jobs", trust_env=False, timeout=60).status_code == 401


def test_metrics_count_requests_the_queue_and_outcomes(site, dataset, models):
    api, route = site.replicas[0], "/v1/models/{ref}/predict"
    site.check_nothing_is_lost_or_half_written()
    before = samples(api)
    fits = [site.faults.fit(api, dataset) for _ in range(3)]
    for fit in fits[:2]:
        fit.process()
    for _ in range(5):
        api.predict("live", customers(1))
    during = samples(api)
    for name in (("meanmap_requests_total", "POST", route, "200"), ("meanmap_request_seconds_count", "POST", route)):
        assert during[name] - before.get(name, 0) == 5
    assert [during[f"meanmap_{name}",] for name in ("queue_depth", "workers", "database_up")] == [1, 2, 1]
    assert during["meanmap_jobs", "running"] == 2
    assert during["meanmap_queue_age_seconds",] > 0 == before["meanmap_queue_age_seconds",]
    for fit in fits:
        ok(api.post(f"/v1/jobs/{fit.job}/cancel"))
    assert samples(api)["meanmap_jobs", "cancelled"] == before["meanmap_jobs", "cancelled"] + 3
