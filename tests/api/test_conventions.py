import secrets

import pytest

from harness.service import WAIT, code_and_places, ok, refused
from tests.support.people import LABELS, customers


@pytest.fixture(scope="module")
def dataset(api):
    return api.upload(customers(), LABELS)


def test_background_work_answers_at_once_or_when_it_has_ended(api, dataset):
    reply = api.post("/v1/models", json={"dataset": dataset})
    asked = ok(reply)
    assert (reply.status_code, reply.headers["location"]) == (202, f"/v1/models/{asked['id']}")
    assert asked["status"] == "queued"
    assert (asked["loss"], asked["method"], asked["supervision"]) == ("logistic", "two_step", LABELS)

    model = ok(api.get(reply.headers["location"], headers=WAIT))
    assert (model["status"], model["progress"], model["error"]) == ("succeeded", 1, None)
    assert model["l2"] > 0
    assert {"load_seconds", "estimate_seconds", "solve_seconds"} <= set(model["timings"])
    job = ok(api.get(f"/v1/jobs/{model['job']}"))
    assert (job["status"], job["resource"], job["attempts"]) == ("succeeded", model["id"], 1)
    assert refused(api.post(f"/v1/jobs/{job['id']}/cancel"), 409)["code"] == "already_ended"


@pytest.mark.parametrize(
    ("body", "where", "hint"),
    [
        ({"los": "square"}, "/los", "'loss'"),
        ({"supervision": LABELS | {"colum": "x"}}, "/supervision/colum", "'column'"),
        ({"supervision": {"kind": "label"}}, "/supervision", "'labels'"),
        ({"supervision": {"kind": "labels"}}, "/supervision/column", "required"),
        (
            {"supervision": {"kind": "proportions", "bag_column": 3, "proportions": {}}},
            "/supervision/bag_column",
            "string",
        ),
        ({"loss": "hinge"}, "/loss", "double_hinge"),
        ({"l2": -1}, "/l2", "0"),
        ({"l1": 0.1, "solver": "lbfgs"}, "/solver", "proximal"),
        ({"dataset": "ds_\0"}, "/dataset", "no dataset"),
        ({"statistic": "st_1"}, "/dataset", "statistic"),
    ],
)
def test_a_refusal_names_the_place_and_the_remedy_before_any_job_exists(api, dataset, body, where, hint):
    before = ok(api.get("/v1/jobs?limit=1"))["data"]
    problem = refused(api.post("/v1/models", json={"dataset": dataset} | body))
    assert problem["errors"][0]["pointer"] == where
    assert hint in problem["detail"]
    assert [job["id"] for job in ok(api.get("/v1/jobs?limit=1"))["data"]] == [job["id"] for job in before]


@pytest.mark.parametrize(
    ("content", "code", "place", "hint"),
    [
        (b"", "invalid_request", {"pointer": ""}, "Send a JSON object"),
        (b"[]", "invalid_request", {"pointer": ""}, "should be a JSON object"),
        (b'{"architecture": "trees"}', "invalid_request", {"pointer": "/architecture"}, '{"name": "trees"}'),
        (b"{", "invalid_json", {"line": 1}, "column 2."),
        (b'{"dataset": "\\ud800"}', "invalid_json", {"line": 1}, "column 14."),
        (b'{\n"l2": Infinity}', "invalid_json", {"line": 2}, "column 7."),
        (b"\xff", "invalid_json", {"line": 1}, "not valid UTF-8"),
    ],
)
def test_a_body_that_is_no_json_object_is_refused(api, content, code, place, hint):
    reply = api.post("/v1/models", content=content)
    assert code_and_places(reply) == (code, [place]) and hint in reply.json()["detail"]


@pytest.mark.parametrize("path", ["/v1/models/nothing", "/v1/jobs/%00", "/v1/aliases/%00", "/v1/datasets/ds_1", "/v3"])
def test_what_is_not_there_is_a_404_problem(api, path):
    assert refused(api.get(path), 404)["code"] == "not_found"


def test_an_upload_is_known_by_its_content_and_not_its_boundary(api):
    key = {"Idempotency-Key": secrets.token_hex()}
    first, again = (ok(api.post("/v1/datasets", files={"file": b"a,b\n1,2\n"}, headers=key)) for _ in range(2))
    assert first["id"] == again["id"]
    other = api.post("/v1/datasets", files={"file": b"a,b\n1,3\n"}, headers=key)
    assert refused(other)["code"] == "idempotency_key_reused"


def test_lists_are_paged_newest_first(api):
    made = [api.upload(customers(5)) for _ in range(5)][::-1]
    first = ok(api.get("/v1/datasets", params={"limit": 2}))
    second = ok(api.get("/v1/datasets", params={"limit": 3, "starting_after": made[1]}))
    assert first["has_more"] and [each["id"] for each in first["data"] + second["data"]] == made
    assert not ok(api.get("/v1/datasets?limit=1000"))["has_more"]
    for name, value, code in (
        ("limit", 0, "invalid_request"),
        ("limt", 2, "unknown_field"),
        ("starting_after", "ds_1", "unknown_cursor"),
    ):
        assert code_and_places(api.get("/v1/datasets", params={name: value})) == (code, [{"pointer": f"/{name}"}])


def test_what_is_in_use_cannot_be_deleted(api):
    model = api.fit(customers(), LABELS)
    addresses = [f"/v1/datasets/{model['dataset']}", f"/v1/statistics/{model['statistic']}"]
    for address in addresses:
        assert model["id"] in refused(api.delete(address), 409)["detail"]
    ok(api.delete(f"/v1/models/{model['id']}"))
    assert ok(api.get(addresses[1]))["status"] == "succeeded"
    ok(api.delete(addresses[0]))
    for address in (*addresses, f"/v1/jobs/{model['job']}"):
        refused(api.get(address), 404)


def test_a_request_id_is_echoed_if_it_is_plain_and_made_if_not(api):
    assert api.get("/healthz", headers={"X-Request-ID": "abc-1"}).headers["x-request-id"] == "abc-1"
    assert api.get("/healthz", headers={"X-Request-ID": '"><'}).headers["x-request-id"].isalnum()
