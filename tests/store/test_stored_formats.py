"""What earlier versions left on disk still works. Mend the code that fails here, never the fixture."""

import json
import zipfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from harness.service import ok, service
from meanmap.features.transformers import TRANSFORMERS, HashedText
from tests.support.in_process import in_process

FIXTURES = sorted((Path(__file__).parent / "fixtures").iterdir())


@pytest.fixture(scope="module", params=FIXTURES, ids=lambda path: path.stem)
def archive(request):
    return request.param


@contextmanager
def unpacked(archive, folder, start):
    with zipfile.ZipFile(archive) as files:
        files.extractall(folder)
    expected = json.loads((folder / "expected.json").read_text())
    with start(folder) as api:
        api.headers["Authorization"] = f"Bearer {expected['keys']['all']}"
        yield api, expected


@pytest.fixture(scope="module")
def opened(archive, tmp_path_factory):
    with unpacked(archive, tmp_path_factory.mktemp("fixture"), in_process) as api_and_expected:
        yield api_and_expected


def assert_predicts(api, reference, stored, tolerance):
    found = ok(api.post(f"/v1/models/{reference}/predict", json={"rows": stored["rows"]}))
    assert found["classes"] == stored["prediction"]["classes"]
    for field in ("scores", "probabilities"):
        np.testing.assert_allclose(found[field], stored["prediction"][field], atol=tolerance)
    return found


def test_aliases_lead_to_models_that_predict_as_they_did_and_their_exports_import(opened):
    api, expected = opened
    for name, stored in expected["models"].items():
        found = assert_predicts(api, name, stored, 1e-10)
        assert (found["model"], found["labels"]) == (stored["prediction"]["model"], stored["prediction"]["labels"])
        assert [move["model"] for move in ok(api.get(f"/v1/aliases/{name}/history"))["data"]] == [found["model"]]
        assert_predicts(api, ok(api.post("/v1/models/import", json=stored["export"]))["id"], stored, 1e-10)


def test_every_resource_can_be_read(opened):
    api, expected = opened
    for collection in ("statistics", "models", "jobs", "batch-predictions", "evaluations", "label-audits"):
        assert ok(api.get(f"/v1/{collection}", params={"limit": 1000}))["data"]
    for dataset in ok(api.get("/v1/datasets", params={"limit": 1000}))["data"]:
        assert len(api.get(f"/v1/datasets/{dataset['id']}/content").text.splitlines()) == dataset["rows"] + 1
    for name, stored in expected["models"].items():
        statistic = ok(api.get(f"/v1/models/{name}"))["statistic"]
        assert ok(api.get(f"/v1/statistics/{statistic}/mu"))["mu"] == stored["mu"]
        assert api.get(f"/v1/models/{name}/report").status_code == 200


@pytest.mark.parametrize("source", ["dataset", "statistic"])
def test_a_refit_from_the_stored_rows_or_the_stored_statistic_gives_the_same_model(opened, source, monkeypatch):
    if source == "dataset":  # a new fit would otherwise give text a vocabulary, which those versions did not
        monkeypatch.setitem(TRANSFORMERS, "text", HashedText)
    api, expected = opened
    for name, stored in expected["models"].items():
        refit = api.create("models", **{source: ok(api.get(f"/v1/models/{name}"))[source]}, **stored["pinned"] or {})
        if stored["pinned"]:
            assert_predicts(api, refit["id"], stored, 1e-4)


@pytest.mark.parametrize("start", [in_process, pytest.param(service, marks=pytest.mark.faults)])
def test_a_queued_job_runs_and_its_idempotency_key_is_remembered(archive, tmp_path, start):
    """Only a real worker reads the queue as DBOS stored it."""
    with unpacked(archive, tmp_path, start) as (api, expected):
        again = ok(api.post("/v1/models", **expected["queued"]["request"]))
        assert again["id"] == expected["queued"]["id"]
        assert api.ended("models", again)["status"] == "succeeded"


def test_keys_keep_their_scopes(opened):
    api, expected = opened
    body = {"rows": expected["models"]["labels"]["rows"]}
    for name, statuses in {"all": [200, 200], "predict": [200, 403], "revoked": [401, 401], "none": [401, 401]}.items():
        headers = {"Authorization": f"Bearer {expected['keys'][name]}" if name != "none" else ""}
        replies = api.post("/v1/models/labels/predict", json=body, headers=headers), api.get("/", headers=headers)
        assert [reply.status_code for reply in replies] == statuses
