"""What a replica serves from memory: with no worker, with no database, and with too little room."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import psutil
import pytest

from harness.processes import eventually, meanmap
from harness.service import Api, ok, refused, service
from tests.support.deployment import KEY, samples
from tests.support.exports import made_up_export
from tests.support.postgres import cluster
from tests.support.stores import migrated_workspace

pytestmark = pytest.mark.faults

ROW = {"x0": 1, "x1": 2}


@pytest.fixture(scope="module")
def own_postgres():
    with cluster() as running:
        yield running


@pytest.fixture
def settings(own_postgres, tmp_path):
    settings = {"database_url": own_postgres.new_database(), "api_key": KEY}
    migrated_workspace(data_dir=tmp_path, **settings).database.engine.dispose()
    return settings


def imported(api, features=2, alias=None):
    model = ok(api.post("/v1/models/import", json=made_up_export(features)))["id"]
    if alias:
        ok(api.put(f"/v1/aliases/{alias}", json={"model": model}))
    return model


def predict(api, reference, rows=1, **options):
    return api.post(f"/v1/models/{reference}/predict", json={"rows": [ROW] * rows}, **options)


def test_what_is_cached_serves_through_an_outage_for_the_stated_time_and_no_longer(tmp_path, own_postgres, settings):
    shop = {"Authorization": f"Bearer {meanmap('keys', 'create', **settings).stdout.strip()}"}
    with service(tmp_path, "api", outage_seconds=4, **settings) as api:
        before_a_refresh = time.monotonic()  # setting an alias waits for one
        live, cold = imported(api, alias="live"), imported(api)
        eventually(lambda: samples(api)["meanmap_cached_models",] == 1, what="the warming of the alias's model")
        own_postgres.stop()
        try:
            eventually(lambda: ok(api.get("/readyz"))["database"] == "down")
            assert ok(predict(api, "live", headers=shop))["model"] == live
            assert samples(api)["meanmap_database_up",] == 0
            refused(predict(api, "live", headers={"Authorization": "Bearer wrong"}), 401)
            for reply in (predict(api, cold), api.get("/v1/models")):
                assert refused(reply, 503)["code"] == "database_unavailable" and reply.headers["retry-after"]

            eventually(lambda: predict(api, "live").status_code == 503)
            assert time.monotonic() - before_a_refresh > 5 + 4  # five seconds until it counts as an outage
            assert [api.get(path).status_code for path in ("/healthz", "/readyz", "/v2/health/ready")] == [
                200,
                503,
                503,
            ]
        finally:
            own_postgres.start()
        eventually(api.is_ready)
        assert ok(predict(api, cold))["model"] == cold


@contextmanager
def frozen(postgres):
    server = psutil.Process(int((postgres.folder / "data/postmaster.pid").read_text().split()[0]))
    server.suspend()
    sessions = server.children()
    try:
        for session in sessions:
            with suppress(psutil.NoSuchProcess):
                session.suspend()
        yield
    finally:
        for process in (*sessions, server):
            with suppress(psutil.NoSuchProcess):
                process.resume()


def test_a_database_that_hangs_holds_up_neither_probes_nor_cached_predictions(tmp_path, own_postgres, settings):
    with service(tmp_path, "api", **settings) as api, Api(api.url, KEY) as crowd, ThreadPoolExecutor(90) as pool:
        cold = imported(api)
        ok(predict(api, imported(api, alias="live")))
        with frozen(own_postgres):
            stuck = [pool.submit(predict, crowd, cold) for _ in range(50)]  # more than the replica has threads
            wrong = [pool.submit(predict, crowd, "live", headers={"Authorization": "Bearer wrong"}) for _ in range(40)]
            eventually(lambda: ok(api.get("/readyz", timeout=5))["database"] == "down")
            ok(api.get("/healthz", timeout=5))
            for rows in (1, 10_000):
                assert len(ok(predict(api, "live", rows, timeout=5))["labels"]) == rows
            assert {reply.result(30).status_code for reply in wrong} == {401}
            assert not all(reply.done() for reply in stuck)
        assert {reply.result().status_code for reply in stuck} <= {200, 503}
        eventually(lambda: ok(api.get("/readyz"))["database"] == "up")


def test_the_cache_stays_within_its_bytes_and_an_evicted_model_loads_again(tmp_path, settings):
    with service(tmp_path, "api", model_cache_bytes=1_000_000, **settings) as api:
        body = {"rows": [{f"x{number}": 1 for number in range(200)}]}
        models = [imported(api, features=200) for _ in range(12)]
        for model in models * 2:
            assert ok(api.post(f"/v1/models/{model}/predict", json=body))["model"] == model
        held = samples(api)
        assert 1 < held["meanmap_cached_models",] < len(models)
        assert held["meanmap_cached_model_bytes",] <= 1_000_000
        assert held["meanmap_workers",] == 0 and api.is_ready()
