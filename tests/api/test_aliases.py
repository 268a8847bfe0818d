import secrets

import pytest

from harness.service import ok, refused
from tests.support.people import LABELS, customers

FRAME = customers()


@pytest.fixture(scope="module")
def models(api):
    dataset = api.upload(FRAME, LABELS)
    return [api.create("models", dataset=dataset, l2=l2)["id"] for l2 in (0.01, 1)]


@pytest.fixture
def name():
    return f"churn-{secrets.token_hex(4)}"


def answering(api, name):
    return api.predict(name, FRAME[:1])["model"]


def test_an_alias_moves_rolls_back_and_remembers(api, models, name):
    address = f"/v1/aliases/{name}"
    for model in (*models, models[1]):
        ok(api.put(address, json={"model": model}))
        assert answering(api, name) == ok(api.get(f"/v1/models/{name}"))["id"] == model
    assert name in refused(api.delete(f"/v1/models/{models[1]}"), 409)["detail"]
    assert ok(api.post(f"{address}/rollback"))["model"] == answering(api, name) == models[0]
    assert [move["model"] for move in ok(api.get(f"{address}/history"))["data"]] == [models[0], models[1], models[0]]
    assert name in [alias["name"] for alias in ok(api.get("/v1/aliases?limit=1000"))["data"]]
    ok(api.delete(address))
    refused(api.post(f"/v1/models/{name}/predict", json={"rows": []}), 404)


@pytest.mark.parametrize(
    ("frame", "options", "cause"),
    [
        (FRAME.drop(columns="spend"), {}, "spend"),
        (FRAME.replace({"churned": {"yes": "gone"}}), {}, "classes"),
        (FRAME, {"loss": "unhinged"}, "probabilities"),
    ],
)
def test_a_move_that_would_break_callers_needs_force(api, models, name, frame, options, cause):
    address, other = f"/v1/aliases/{name}", api.fit(frame, LABELS, **options)["id"]
    ok(api.put(address, json={"model": models[0]}))
    assert cause in refused(api.put(address, json={"model": other}), 409)["detail"]
    assert answering(api, name) == models[0]
    ok(api.put(address, json={"model": other, "force": True}))
    assert answering(api, name) == other


@pytest.mark.parametrize("bad", ["mdl_abc", "DS_1", "a b", "-x", "é", "x" * 200])
def test_an_alias_is_a_plain_name_that_no_one_takes_for_an_id(api, models, bad):
    assert refused(api.put(f"/v1/aliases/{bad}", json={"model": models[0]}))["code"] == "invalid_alias"


def test_a_deleted_model_stops_answering(api):
    model = api.fit(FRAME, LABELS)["id"]
    assert answering(api, model) == model
    ok(api.delete(f"/v1/models/{model}"))
    refused(api.post(f"/v1/models/{model}/predict", json={"rows": []}), 404)
