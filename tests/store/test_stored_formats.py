"""What earlier versions left on disk still works. Mend the code that fails here, never the fixture."""

from contextlib import contextmanager

import numpy as np
import pytest

from harness.service import ok, service
from meanmap.features.transformers import TRANSFORMERS, HashedText
from tests.store.archives import FIRST_RELEASE, LATER_RELEASES, unpack
from tests.support.in_process import in_process

SINGLE_PRECISION = ("embedded", "resnet", "word_embedding", "lstm")  # so their last digits depend on the CPU
SLOW_TO_REFIT = [pytest.param(each, marks=pytest.mark.faults) for each in LATER_RELEASES]


@pytest.fixture(scope="module", params=[FIRST_RELEASE, *LATER_RELEASES], ids=lambda path: path.stem)
def archive(request):
    return request.param


@contextmanager
def unpacked(archive, folder, start):
    expected = unpack(archive, folder)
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
        if (recorded := stored["prediction"][field]) is None:  # some losses give no probabilities
            assert found[field] is None
        else:
            np.testing.assert_allclose(found[field], recorded, atol=tolerance)
    return found


def test_aliases_lead_to_models_that_predict_as_they_did_and_their_exports_import(opened):
    api, expected = opened
    for name, stored in expected["models"].items():
        tolerance = 1e-5 if name in SINGLE_PRECISION else 1e-10
        found = assert_predicts(api, name, stored, tolerance)
        assert (found["model"], found["labels"]) == (stored["prediction"]["model"], stored["prediction"]["labels"])
        assert [move["model"] for move in ok(api.get(f"/v1/aliases/{name}/history"))["data"]] == [found["model"]]
        assert_predicts(api, ok(api.post("/v1/models/import", json=stored["export"]))["id"], stored, tolerance)


def test_every_resource_can_be_read(opened):
    api, expected = opened
    for collection in ("statistics", "models", "jobs", "batch-predictions", "evaluations", "label-audits"):
        assert ok(api.get(f"/v1/{collection}", params={"limit": 1000}))["data"]
    for dataset in ok(api.get("/v1/datasets", params={"limit": 1000}))["data"]:
        assert len(api.get(f"/v1/datasets/{dataset['id']}/content").text.splitlines()) == dataset["rows"] + 1
    for name, stored in expected["models"].items():
        if stored["mu"] is not None:  # or it was imported
            statistic = ok(api.get(f"/v1/models/{name}"))["statistic"]
            assert ok(api.get(f"/v1/statistics/{statistic}/mu"))["mu"] == stored["mu"]
        assert api.get(f"/v1/models/{name}/report").status_code == 200


@pytest.mark.parametrize("archive", [FIRST_RELEASE, *SLOW_TO_REFIT], indirect=True, ids=lambda path: path.stem)
@pytest.mark.parametrize("source", ["dataset", "statistic"])
def test_a_refit_from_the_stored_rows_or_the_stored_statistic_gives_the_same_model(
    archive, opened, source, monkeypatch
):
    if source == "dataset" and archive == FIRST_RELEASE:  # a new fit would otherwise give text a vocabulary
        monkeypatch.setitem(TRANSFORMERS, "text", HashedText)
    api, expected = opened
    for name, stored in expected["models"].items():
        recipe, origin = stored["pinned"] or stored.get("refit", {}), ok(api.get(f"/v1/models/{name}"))[source]
        if recipe is None or origin is None:  # a network's own columns, an import, or parties' summaries
            continue
        refit = api.create("models", **{source: origin}, **recipe)
        if stored["pinned"]:
            assert_predicts(api, refit["id"], stored, 1e-4)


@pytest.mark.parametrize("start", [in_process, pytest.param(service, marks=pytest.mark.faults)])
def test_a_queued_job_runs_and_its_idempotency_key_is_remembered(tmp_path, start):
    """Only a real worker reads the queue as DBOS stored it."""
    with unpacked(FIRST_RELEASE, tmp_path, start) as (api, expected):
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
