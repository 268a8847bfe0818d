"""A key without `read` learns no values from a dataset that it did not upload."""

import json

import pandas as pd
import pytest

from harness.service import WAIT, ok, refused
from meanmap.tables import datasets
from tests.support.in_process import in_process
from tests.support.people import LABELS, customers
from tests.support.stores import new_key

OWN = customers(60)
SECRET = OWN.assign(churned="hidden " + OWN.churned, plan="hidden " + OWN.plan)
BY_PLAN = {"kind": "proportions", "bag_column": "plan"}


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with in_process(tmp_path_factory.mktemp("write_keys"), api_key="root") as api:
        api.writer, api.other, api.scorer = (new_key(api, "write", *more) for more in ((), (), ["predict"]))
        api.theirs = api.fit(SECRET, LABELS, l2=0.1)
        yield api


def post(api, key, collection, **body):
    return api.post(f"/v1/{collection}", json=body, headers={"Authorization": f"Bearer {key}"} | WAIT)


def upload(api, key, frame=OWN, supervision=LABELS):
    return ok(post(api, key, "datasets", rows=frame.to_dict("records"), supervision=supervision))["id"]


def assert_shut_out(reply):
    assert refused(reply, 403)["code"] == "insufficient_scope" and "hidden" not in reply.text


@pytest.mark.parametrize("who", ["writer", "scorer"])
def test_no_request_can_name_what_another_key_made(api, who):
    key, (model, dataset, statistic) = getattr(api, who), map(api.theirs.get, ("id", "dataset", "statistic"))
    own = upload(api, key)
    own_model = ok(post(api, key, "models", dataset=own, l2=0.1))["id"]
    totals = BY_PLAN | {"totals": {"dataset": dataset, "key": "plan", "counts": "age"}}
    for collection, body in [
        ("statistics", {"dataset": dataset, "supervision": {"kind": "labels", "column": "plan"}}),
        ("statistics", {"dataset": own, "supervision": totals}),
        ("models", {"dataset": dataset}),
        ("models", {"statistic": statistic}),
        ("models", {"dataset": own, "like": model}),
        ("models", {"supervision": {"kind": "peers", "datasets": [own, dataset], "column": "churned"}}),
        (f"models/{model}/threshold", {"threshold": 0.3}),
        ("datasets", {"concat": [own, dataset]}),
        ("datasets", {"rows": OWN.to_dict("records"), "supervision": totals}),
        (f"datasets/{dataset}/corrections", {"labels": {"0": "guess"}}),
        (f"datasets/{own}/corrections", {"table": {"dataset": dataset, "key": "age", "label": "plan"}}),
        ("label-audits", {"model": model, "columns": ["plan"]}),
        ("evaluations", {"model": own_model, "dataset": dataset}),
        ("batch-predictions", {"model": own_model, "dataset": dataset, "keep": ["plan"]}),
        ("group-estimates", {"model": model, "by": ["plan"]}),
    ]:
        assert_shut_out(post(api, key, collection, **body))


def test_another_s_model_can_be_applied_only_by_a_key_that_could_predict_with_it(api):
    model = api.theirs["id"]
    for collection, more in (("batch-predictions", {}), ("evaluations", {}), ("group-estimates", {"by": ["plan"]})):
        assert_shut_out(post(api, api.writer, collection, model=model, dataset=upload(api, api.writer), **more))
        reply = post(api, api.scorer, collection, model=model, dataset=upload(api, api.scorer, SECRET), **more)
        assert ok(reply)["status"] == "succeeded"


def test_a_dataset_that_only_the_job_would_open_is_checked_too(api, monkeypatch):
    own = upload(api, api.writer, OWN.assign(people=2))
    monkeypatch.setattr(datasets, "_CELLS_WORTH_A_WAIT", 0)
    totals = {"weight_column": "people", "totals": {"dataset": api.theirs["dataset"], "key": "plan", "counts": "age"}}
    assert_shut_out(post(api, api.writer, "statistics", dataset=own, supervision=BY_PLAN | totals))


def test_another_s_idempotency_key_gives_nothing_away(api):
    request = {"json": {"dataset": api.theirs["dataset"]}}
    ok(api.post("/v1/statistics", **request, headers={"Idempotency-Key": "nightly"} | WAIT))
    headers = {"Idempotency-Key": "nightly", "Authorization": f"Bearer {api.writer}"}
    assert_shut_out(api.post("/v1/statistics", **request, headers=headers))


def test_one_write_key_can_do_a_whole_job_and_no_other_can_use_its_results(api):
    key, headers = api.writer, {"Authorization": f"Bearer {api.writer}"}
    counts = pd.crosstab(OWN.plan, OWN.churned).to_csv()
    described = json.dumps(BY_PLAN | {"totals": {"key": "plan", "counts": ["no", "yes"]}})
    files = {"file": OWN.to_csv(index=False), "totals": counts}
    bags = ok(api.post("/v1/datasets", data={"supervision": described}, files=files, headers=headers))
    assert ok(post(api, key, "statistics", dataset=bags["id"]))["status"] == "succeeded"

    model = ok(post(api, key, "models", dataset=upload(api, key), l2=0.1))
    output = ok(post(api, key, "label-audits", model=model["id"]))["output"]
    corrected = ok(
        post(api, key, f"datasets/{model['dataset']}/corrections", table={"dataset": output, "label": "given"})
    )
    for request in ({"statistic": model["statistic"]}, {"dataset": corrected["id"], "like": model["id"]}):
        assert ok(post(api, key, "models", **request))["status"] == "succeeded"
        assert_shut_out(post(api, api.other, "models", **request))
    ok(post(api, key, f"models/{model['id']}/threshold", threshold=0.3))
    ok(post(api, "root", "statistics", dataset=corrected["id"]))


def test_it_still_moves_aliases_and_deletes_but_is_not_told_the_classes(api):
    headers = {"Authorization": f"Bearer {api.writer}"}
    own = ok(post(api, api.writer, "models", dataset=upload(api, api.writer), l2=0.1))
    ok(api.put("/v1/aliases/live", json={"model": api.theirs["id"]}, headers=headers))
    confined, full = (api.put("/v1/aliases/live", json={"model": own["id"]}, headers=each) for each in (headers, {}))
    assert refused(confined, 409)["code"] == "incompatible_model" and "hidden" not in confined.text
    assert "hidden" in full.text
    ok(api.delete(f"/v1/datasets/{api.upload(SECRET)}", headers=headers))


def test_it_learns_no_names_and_renames_only_its_own(api):
    headers, theirs = {"Authorization": f"Bearer {api.scorer}"}, api.theirs
    for address in (f"/v1/datasets/{theirs['dataset']}", f"/v1/models/{theirs['id']}"):
        ok(api.patch(address, json={"name": "hidden", "metadata": {"hidden": 1}}))
        assert_shut_out(api.patch(address, json={}, headers=headers))
    job = ok(api.post("/v1/models", json={"dataset": theirs["dataset"]}))["job"]
    assert "hidden" not in json.dumps(ok(api.post(f"/v1/jobs/{job}/cancel", headers=headers)))
    batch = ok(post(api, api.scorer, "batch-predictions", model=theirs["id"], dataset=upload(api, api.scorer, SECRET)))
    output = ok(api.patch(f"/v1/datasets/{batch['output']}", json={}, headers=headers))
    assert "hidden" not in json.dumps(batch) and (output["name"], output["metadata"]) == ("scores", {})
