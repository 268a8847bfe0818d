"""Requests that meet. The databases lock differently, so these always run on both."""

import secrets
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.service import ok, refused
from tests.support.exports import made_up_export
from tests.support.people import LABELS, customers

pytestmark = pytest.mark.parametrize("api", ["sqlite", "postgresql"], indirect=True)


def test_of_those_who_hold_one_etag_only_one_moves_it(api):
    models = [ok(api.post("/v1/models/import", json=made_up_export()))["id"] for _ in range(2)]
    address = f"/v1/aliases/raced-{secrets.token_hex(4)}"
    refused(api.put(address, json={"model": models[0]}, headers={"If-Match": "*"}), 412)
    seen = {"If-Match": api.put(address, json={"model": models[0]}).headers["etag"]}
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda _: api.put(address, json={"model": models[1]}, headers=seen), range(4)))
    assert sorted(reply.status_code for reply in replies) == [200, 412, 412, 412]


def test_one_key_gives_one_resource_even_in_a_race(api):
    dataset = api.upload(customers(), LABELS)
    key = {"Idempotency-Key": secrets.token_hex()}
    with ThreadPoolExecutor(6) as pool:
        replies = pool.map(lambda _: api.post("/v1/statistics", json={"dataset": dataset}, headers=key), range(6))
        assert len({ok(reply)["id"] for reply in replies}) == 1
    for path, body in (("/v1/statistics", {"seed": 1}), ("/v1/models", {})):
        reply = api.post(path, json={"dataset": dataset} | body, headers=key)
        assert refused(reply)["code"] == "idempotency_key_reused"
