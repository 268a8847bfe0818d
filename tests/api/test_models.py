import io
import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from harness.service import code_and_places, ok, refused
from tests.support.people import LABELS, customers, in_bags

FRAME = customers()
FEATURES = pd.get_dummies(FRAME.drop(columns="churned"), prefix_sep="=").astype(float)
SIGNS = np.where(FRAME.churned == "yes", 1, -1)


@pytest.fixture(scope="module")
def model(api):
    return api.fit(FRAME, LABELS, l2=0.01)


def test_mu_is_the_mean_of_y_times_x_in_the_uploaded_units(api, model):
    served = ok(api.get(f"/v1/statistics/{model['statistic']}/mu"))
    assert served["mu"] == pytest.approx(SIGNS @ FEATURES[served["features"]] / len(FRAME))
    assert served["label_mean"] == pytest.approx(SIGNS.mean())
    assert model["class_prior"]["yes"] == pytest.approx((SIGNS > 0).mean())
    refused(api.get(f"/v1/statistics/{model['statistic']}/mu?bag_means=true"), 409)


def test_predictions_are_those_of_scikit_learn_and_of_theta(api, model):
    scaled = FEATURES.assign(**{name: FEATURES[name] / FEATURES[name].std(ddof=0) for name in ("age", "spend")})
    peer = LogisticRegression(C=1 / (0.01 * len(FRAME)), tol=1e-12, solver="newton-cholesky").fit(scaled, FRAME.churned)
    answer, theta = api.predict(model["id"], FRAME), ok(api.get(f"/v1/models/{model['id']}/theta"))
    assert answer["labels"] == peer.predict(scaled).tolist()
    np.testing.assert_allclose(answer["probabilities"], peer.predict_proba(scaled), atol=1e-6)
    np.testing.assert_allclose(answer["scores"], FEATURES[theta["features"]] @ theta["theta"] + theta["intercept"])


def test_more_classes_keep_their_own_values_and_get_a_list_each(api):
    frame = FRAME.assign(churned=pd.qcut(FRAME.age, 3, labels=[30, 10, 20]).astype(int))
    made = api.fit(frame, LABELS, loss="double_hinge")
    answer, theta = api.predict(made["id"], frame), ok(api.get(f"/v1/models/{made['id']}/theta"))
    assert (answer["classes"], answer["probabilities"]) == ([10, 20, 30], None)
    assert set(answer["labels"]) <= {10, 20, 30}
    by_hand = FEATURES[theta["features"]].to_numpy() @ np.transpose(theta["theta"]) + theta["intercept"]
    np.testing.assert_allclose(answer["scores"], by_hand, atol=1e-9)


def test_a_statistic_is_reused_and_serves_its_bags_class_means(api):
    rows, counts = in_bags(FRAME)
    supervision = {"kind": "proportions", "bag_column": "bag", "counts": counts}
    dataset = api.upload(rows, supervision | {"estimator": {"name": "laplacian_mean_map"}})
    statistic = api.create("statistics", dataset=dataset)
    served = ok(api.get(f"/v1/statistics/{statistic['id']}/mu?bag_means=true"))
    signed = [
        count["yes"] * np.array(served["bag_means"][bag]["yes"])
        - count["no"] * np.array(served["bag_means"][bag]["no"])
        for bag, count in counts.items()
    ]
    np.testing.assert_allclose(np.sum(signed, axis=0) / len(rows), served["mu"], rtol=1e-5, atol=1e-6)

    reused = api.create("models", statistic=statistic["id"], method="two_step")
    afresh = api.create("models", dataset=dataset, method="two_step")
    assert (reused["statistic"], reused["dataset"]) == (statistic["id"], dataset)
    assert api.predict(reused["id"], rows)["scores"] == pytest.approx(api.predict(afresh["id"], rows)["scores"])


def test_every_body_gives_the_same_scores(api, model):
    rows = FRAME.iloc[:50, ::-1]
    expected = api.predict(model["id"], rows)["scores"]
    for way in (
        {"content": rows.to_csv(index=False), "headers": {"Content-Type": "text/csv"}},
        {"content": rows.to_csv(index=False, sep=";", decimal=",")},
        {"content": rows.to_parquet()},
        {"content": json.dumps({"rows": rows.to_dict("records")})},
        {"json": rows.to_dict("records")},
        {"files": {"file": rows.to_csv(index=False).encode()}},
    ):
        assert ok(api.post(f"/v1/models/{model['id']}/predict", **way))["scores"] == pytest.approx(expected, abs=1e-12)


def test_missing_unseen_and_extra_are_allowed(api, model):
    rows = [{"age": None, "spend": 10, "plan": "new", "note": "x"}]
    assert np.isfinite(ok(api.post(f"/v1/models/{model['id']}/predict", json={"rows": rows}))["scores"]).all()
    assert ok(api.post(f"/v1/models/{model['id']}/predict", json={"rows": []}))["labels"] == []


@pytest.mark.parametrize(
    ("body", "code", "place"),
    [
        ({"rows": [{"age": 30, "plan": "pro"}]}, "missing_column", {"row": 0, "column": "spend"}),
        ({"rows": [{"age": "old", "spend": 1, "plan": "pro"}]}, "invalid_value", {"row": 0, "column": "age"}),
        ({"rows": [[30, 1, "pro"]]}, "invalid_request", {"pointer": "/rows/0"}),
        ({"rows": {"age": 30}}, "invalid_request", {"pointer": "/rows"}),
        ({"instances": []}, "unknown_field", {"pointer": "/instances"}),
    ],
)
def test_rows_that_cannot_be_scored_are_refused(api, model, body, code, place):
    assert code_and_places(api.post(f"/v1/models/{model['id']}/predict", json=body)) == (code, [place])


def test_an_export_is_imported_whole_and_a_damaged_one_is_refused(api, model):
    export = ok(api.get(f"/v1/models/{model['id']}/export"))
    imported = ok(api.post("/v1/models/import", json=export))
    assert (imported["status"], imported["inputs"]) == ("succeeded", model["inputs"])
    assert api.predict(imported["id"], FRAME)["scores"] == api.predict(model["id"], FRAME)["scores"]
    short = [export["layers"][0] | {"weights": export["layers"][0]["weights"][1:]}]
    for damage, code, places in (
        ({"version": 2}, "invalid_request", [{"pointer": "/version"}]),
        ({"layers": short}, "invalid_export", [{"pointer": "/layers/0"}]),
        ({"encoder": {}}, "invalid_encoder", []),
        ({"classes": ["a", "a"]}, "invalid_export", [{"pointer": "/classes"}]),
    ):
        assert code_and_places(api.post("/v1/models/import", json=export | damage)) == (code, places)


def test_a_batch_prediction_keeps_the_users_columns_as_they_were(api, model):
    rows = FRAME.assign(id=[f"{number:05}" for number in range(len(FRAME))], score="=1+1")
    batch = api.create("batch-predictions", model=model["id"], dataset=api.upload(rows), keep=["id", "score"])
    address = f"/v1/datasets/{batch['output']}/content"
    output, expected = (
        pd.read_parquet(io.BytesIO(api.get(f"{address}?format=parquet").content)),
        api.predict(model["id"], rows),
    )
    assert list(output) == ["id", "score", "label", "predicted_score", "probability_no", "probability_yes"]
    assert (output.id.tolist(), output.label.tolist()) == (rows.id.tolist(), expected["labels"])
    np.testing.assert_allclose(output.predicted_score, expected["scores"], atol=1e-12)
    assert ",=1+1" not in api.get(address).text

    ok(api.delete(f"/v1/datasets/{batch['dataset']}"))
    lacking = api.upload(FRAME.drop(columns="age"))
    assert (
        "age" in refused(api.post("/v1/batch-predictions", json={"model": model["id"], "dataset": lacking}))["detail"]
    )
