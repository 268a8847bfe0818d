"""Additive and tree models through the service, and explanations."""

import json

import pytest

from harness.service import ok, refused
from meanmap.api.access import required_scope
from tests.support.curved import LABELS, claims
from tests.support.exports import made_up_export

pytestmark = pytest.mark.parametrize("api", ["sqlite"], indirect=True)

TREES = {"name": "trees", "learning_rate": 0.5, "rounds": 10}
TRAIN, TEST = claims(600), claims(6, seed=1)
ROWS = TEST.astype(object).where(TEST.notna(), None).to_dict("records")
WORDS = {"types": {"note": "text"}}


@pytest.mark.parametrize(("architecture", "classes"), [({"name": "additive"}, 2), (TREES, 2), (TREES, 3)])
def test_contributions_add_up_to_the_score_and_the_report_ranks_columns(api, architecture, classes):
    train = TRAIN.assign(y=TRAIN.y.mask((TRAIN.idle > 1) & (classes == 3), 2))
    model = api.fit(train, LABELS, architecture=architecture, features=WORDS)["id"]
    predicted = api.predict(model, TEST)
    for asked in (None, 0):
        found = ok(api.post(f"/v1/models/{model}/explain", json={"rows": ROWS, "class": asked}))["explanations"]
        for each, label, scores in zip(found, predicted["labels"], predicted["scores"], strict=True):
            assert each["label"] == label and each["class"] == (0 if asked == 0 else 1 if classes == 2 else label)
            score = ([-scores, scores] if classes == 2 else scores)[each["class"]]
            moves = {column["name"]: column for column in each["columns"]}
            assert each["base"] + sum(column["contribution"] for column in moves.values()) == pytest.approx(score)
            assert each["score"] == pytest.approx(score) and set(moves) == set(TRAIN.columns[:-1])
            assert moves["note"]["features"][0]["name"].startswith("note:") and not moves["age"]["features"]

    page = api.get(f"/v1/models/{model}/report").text
    assert 'id="importance"' in page and ('id="curves"' in page) == (architecture != TREES) and "spline=" not in page
    imported = ok(api.post("/v1/models/import", json=ok(api.get(f"/v1/models/{model}/export"))))["id"]
    assert api.predict(imported, TEST)["scores"] == predicted["scores"]
    assert api.get(f"/v1/models/{imported}/report").is_success


def test_a_linear_explanation_is_each_term_and_lists_the_largest(api):
    model = ok(api.post("/v1/models/import", json=made_up_export(22)))["id"]
    path, row = f"/v1/models/{model}/explain", {f"x{number}": number + 1 for number in range(22)}
    [found] = ok(api.post(path, content=json.dumps({"rows": [row]})))["explanations"]  # with no type, as curl sends it
    assert [(each["name"], each["contribution"]) for each in found["columns"]] == list(row.items())[:1:-1]
    assert (found["base"], found["others"], found["class"]) == (0, 3, "yes")

    assert required_scope("POST", path) == "read"
    assert refused(api.post(path, json={"rows": [row], "class": "maybe"}))["code"] == "unknown_class"
    assert refused(api.post(path, json={"rows": [row | {"x1": "tall"}]}))["code"] == "invalid_value"
    assert refused(api.post(path, json={"rows": [{}] * 1001}), 413)["code"] == "too_many_rows"
    refused(api.post(path, json={"rows": []}))


def test_a_networks_score_is_not_explained(api):
    export = made_up_export(1)
    model = ok(api.post("/v1/models/import", json=export | {"layers": export["layers"] * 2}))["id"]
    assert (
        refused(api.post(f"/v1/models/{model}/explain", json={"rows": [{"x0": 1}]}), 409)["code"] == "not_explainable"
    )


def test_a_statistic_is_reused_only_by_an_architecture_that_encodes_as_it_did(api):
    plain = api.create("statistics", dataset=api.upload(TRAIN.drop(columns="note"), LABELS))["id"]

    def fitted(statistic, architecture):
        model = api.create("models", statistic=statistic, architecture=architecture)
        assert (model["statistic"] != statistic) == ("statistic_not_reused" in str(model["warnings"]))
        return model, "age:spline=1" in ok(api.get(f"/v1/statistics/{model['statistic']}/mu"))["features"]

    (additive, curved), (trees, _) = fitted(plain, {"name": "additive"}), fitted(plain, TREES)
    assert curved and trees["statistic"] == plain
    assert fitted(additive["statistic"], {"name": "additive"})[0]["statistic"] == additive["statistic"]
    assert not fitted(additive["statistic"], {"name": "linear"})[1]
    for model in (additive, trees):
        assert api.create("label-audits", model=model["id"])["rows"] == len(TRAIN)


def test_options_that_trees_cannot_follow_are_refused_with_the_remedy(api):
    request = {"dataset": api.upload(TRAIN, LABELS), "architecture": TREES, "loss": "square"}
    assert "'additive'" in refused(api.post("/v1/models", json=request))["detail"]
