"""HEAD, `Allow`, and fields that are sent on several lines."""

import pytest

from harness.service import ok, refused
from tests.support.people import LABELS, customers


def test_head_gives_the_status_and_fields_of_get_and_keeps_the_connection_usable(sqlite_served):
    api, varying = sqlite_served, ("date", "x-request-id", "content-security-policy")
    dataset = api.upload(customers(50))
    for path in ("/healthz", "/v2/health/ready", "/docs", "/v1/models/absent", f"/v1/datasets/{dataset}/content"):
        head, get = api.head(path), api.get(path)
        assert (head.status_code, head.content) == (get.status_code, b"")
        assert [each for each in head.headers.items() if each[0] not in varying] == [
            each for each in get.headers.items() if each[0] not in (*varying, "transfer-encoding")
        ]
    assert 'method="HEAD",route="/healthz",status="200"' in api.get("/metrics").text


@pytest.mark.parametrize(
    ("path", "allowed"),
    [
        ("/healthz", "GET, HEAD"),
        ("/v1/datasets", "GET, HEAD, POST"),
        ("/v1/aliases/live", "DELETE, GET, HEAD, PUT"),
        ("/v1/models/live/predict", "POST"),
    ],
)
def test_allow_names_every_method_of_the_path(sqlite_api, path, allowed):
    reply = sqlite_api.patch(path)
    refused(reply, 405)
    assert reply.headers["Allow"] == allowed


def test_a_wait_on_a_second_prefer_line_counts(sqlite_api):
    body = {"dataset": sqlite_api.upload(customers(50), LABELS)}
    lines = [("Prefer", "respond-async"), ("Prefer", "wait=30")]
    assert ok(sqlite_api.post("/v1/statistics", json=body, headers=lines))["status"] == "succeeded"
