import secrets

import pytest

from harness.service import ok, refused
from tests.support.people import LABELS, customers, in_bags

FRAME, HELD_OUT = customers(), customers(seed=1)


@pytest.fixture(scope="module")
def dataset(api):
    return api.upload(FRAME, LABELS)


@pytest.fixture(scope="module")
def held_out(api):
    return api.upload(HELD_OUT, LABELS)


@pytest.fixture(scope="module")
def models(api, dataset):
    """A good one and a poor one."""
    return [api.create("models", dataset=dataset, l2=l2)["id"] for l2 in (0.01, 10)]


@pytest.fixture(scope="module")
def compared(api, models, held_out):
    return api.create("evaluations", model=models[0], against=models[1], dataset=held_out)


@pytest.fixture
def move(api):
    address = f"/v1/aliases/live-{secrets.token_hex(4)}"
    return lambda model, **fields: api.put(address, json={"model": model} | fields)


def test_models_of_other_features_and_class_order_are_compared_on_the_same_bags(api, dataset, models):
    fields = {"supervision": LABELS | {"classes": ["yes", "no"]}, "features": {"include": ["plan"]}, "l2": 0.01}
    narrow = api.create("models", dataset=dataset, **fields)["id"]
    ok(api.put("/v1/aliases/narrow", json={"model": narrow}))
    rows, counts = in_bags(HELD_OUT.sort_values("age"))
    bags = api.upload(rows, {"kind": "proportions", "bag_column": "bag", "counts": counts})
    one_way = api.create("evaluations", model=models[0], against="narrow", dataset=bags)
    other_way = api.create("evaluations", model=narrow, against=models[0], dataset=bags)
    assert one_way["against"] == narrow
    assert one_way["comparison"]["better"] == other_way["comparison"]["better"] == models[0]
    assert one_way["comparison"]["log_loss"] == pytest.approx(other_way["log_loss"]["value"])
    assert other_way["totals"]["yes"]["reported"] == pytest.approx((HELD_OUT.churned == "yes").sum())


def test_a_model_that_cannot_be_compared_is_refused_at_once(api, dataset, models, held_out):
    plans = api.create("models", dataset=dataset, supervision=LABELS | {"column": "plan"}, l2=1)["id"]
    ages = api.create("models", dataset=dataset, features={"include": ["age"]}, l2=1)["id"]
    for model, against, rows, code in (
        (models[0], "nobody", held_out, "unknown_model"),
        (models[0], plans, held_out, "different_classes"),
        (ages, models[0], api.upload(HELD_OUT.drop(columns="spend"), LABELS), "missing_column"),
    ):
        problem = refused(api.post("/v1/evaluations", json={"model": model, "against": against, "dataset": rows}))
        assert (problem["code"], problem["errors"][0]["pointer"]) == (code, "/against")


def test_an_alias_moves_to_a_better_model_and_not_back(move, models, compared):
    (good, poor), evaluation = models, compared["id"]
    assert refused(move(good, evaluation=evaluation), 409)["code"] == "not_compared"
    ok(move(poor))
    for _ in range(2):  # as when the first answer was lost
        assert ok(move(good, evaluation=evaluation, margin=0))["model"] == good
    assert refused(move(poor, evaluation=evaluation, force=True), 409)["code"] == "worse_model"
    worst = -compared["comparison"]["log_loss_difference"]["low"]
    assert refused(move(poor, evaluation=evaluation, margin=0.99 * worst), 409)["code"] == "worse_model"
    ok(move(poor, evaluation=evaluation, margin=worst))


def test_the_evaluation_must_be_of_the_present_model_on_unseen_rows(api, move, dataset, models, compared):
    good, poor = models
    third = api.create("models", dataset=dataset, l2=0.1)["id"]
    ok(move(third))
    assert refused(move(good, evaluation=compared["id"]), 409)["code"] == "not_compared"
    seen = api.create("evaluations", model=good, against=third, dataset=dataset)
    assert [warning["code"] for warning in seen["warnings"]] == ["training_data"] * 2
    assert "not seen" in refused(move(good, evaluation=seen["id"]), 409)["detail"]
    assert refused(move(poor, evaluation="ev_none"))["code"] == "unknown_evaluation"
    assert refused(move(poor, margin=1))["code"] == "evaluation_required"
