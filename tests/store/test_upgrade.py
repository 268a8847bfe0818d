"""The first release's store is upgraded on either database, and its processes can run on meanwhile."""

import pytest
from sqlalchemy import delete, update

from harness.service import ok
from meanmap.app.storage.housekeeping import collect_orphans
from meanmap.store.records import Listing
from tests.conftest import QUICK_ON_SQLITE, new_database_url
from tests.store.archives import FIRST_RELEASE, opened


@pytest.fixture(scope="module", params=QUICK_ON_SQLITE)
def upgraded(request, tmp_path_factory):
    with opened(FIRST_RELEASE, tmp_path_factory.mktemp("upgrade"), new_database_url(request)) as api:
        yield api


def listed(api, collection, **query):
    return ok(api.get(f"/v1/{collection}", params={"limit": 1000} | query))["data"]


def test_what_it_stored_is_summarised_and_found_and_scores_as_it_did(upgraded):
    for summary, model in zip(listed(upgraded, "models", view="summary"), listed(upgraded, "models"), strict=True):
        assert (summary["dataset"], summary["rows"], summary["first_classes"]) == tuple(
            map(model.get, ("dataset", "rows", "classes"))
        )
        assert summary["supervision"] == {"kind": model["supervision"]["kind"]}
    assert [each["supervision"]["kind"] for each in listed(upgraded, "models", q="PLAN")] == ["transition_matrix"]
    outputs = {listed(upgraded, collection)[0]["output"] for collection in ("batch-predictions", "label-audits")}
    assert {each["id"] for each in listed(upgraded, "datasets", origin="output")} == outputs
    for name, stored in upgraded.expected["models"].items():
        found = ok(upgraded.post(f"/v1/models/{name}/predict", json={"rows": stored["rows"]}))
        assert found["labels"] == stored["prediction"]["labels"]
    for dataset in listed(upgraded, "datasets"):
        assert upgraded.get(f"/v1/datasets/{dataset['id']}/content").text.count("\n") == dataset["rows"] + 1


def test_what_its_last_processes_store_is_listed_at_once_and_summarised_soon(upgraded):
    before = listed(upgraded, "models", view="summary")
    unlisted, renamed, finished = (each["id"] for each in before[1:4])
    with upgraded.workspace.transaction() as session:
        session.execute(delete(Listing).where(Listing.resource_id.in_([unlisted, renamed])))
        session.execute(update(Listing).filter_by(resource_id=finished).values(has_result=False, facts={}))
    for view in ("full", "summary"):
        assert [each["id"] for each in listed(upgraded, "models", view=view)] == [each["id"] for each in before]
    assert ok(upgraded.patch(f"/v1/models/{renamed}", json={"metadata": {}}))["name"] == before[2]["name"]
    collect_orphans(upgraded.workspace)
    assert listed(upgraded, "models", view="summary") == before
