import io

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from harness.service import ok, refused
from tests.support.people import LABELS, customers, in_bags
from tests.support.rings import torch_installed  # noqa: F401

TRUTH, HELD_OUT = customers(900), customers(600, seed=1)
RATES = {"kind": "noise_rates", "column": "churned", "rates": {"no": 0.1, "yes": 0.2}}


def flipped(frame):
    flips = np.random.default_rng(5).random(len(frame)) < frame.churned.map(RATES["rates"])
    return frame.assign(churned=frame.churned.mask(flips, frame.churned.map({"no": "yes", "yes": "no"})))


NOISY = flipped(TRUTH)
NOISY.loc[::10, "churned"] = None


@pytest.fixture(scope="module")
def model(api):
    return api.fit(NOISY, RATES)


@pytest.fixture(scope="module")
def bag_model(api):
    rows, counts = in_bags(TRUTH)
    return api.fit(rows, {"kind": "proportions", "bag_column": "bag", "counts": counts}, l2=0.01, l1=1e-4)


def output_of(api, audit):
    return pd.read_csv(io.BytesIO(api.get(f"/v1/datasets/{audit['output']}/content?format=csv").content))


def test_a_model_has_a_verdict_and_errors_in_the_uploaded_units(api, model):
    assert model["verdict"]["level"] == "sound" and 100 < model["verdict"]["effective_labels"] < model["rows"]
    assert model["verdict"]["bound"]["vacuous"] and model["timings"]["evidence_seconds"] > 0

    mu, labelled = ok(api.get(f"/v1/statistics/{model['statistic']}/mu")), NOISY.dropna()
    terms = (np.where(labelled.churned == "yes", 1, -1) + 0.1) / 0.7 * labelled.age
    assert mu["standard_error"][mu["features"].index("age")] == pytest.approx(terms.sem(ddof=0))
    assert "stated rates" in mu["standard_error_note"]

    theta = ok(api.get(f"/v1/models/{model['id']}/theta"))
    ends, age = theta["intervals"]["theta"], theta["features"].index("age")
    assert 0.005 < ends["standard_error"][age] < 0.02 and theta["no_intervals_because"] is None  # a year of age
    assert theta["theta"][age] == pytest.approx(-0.09, abs=3 * ends["standard_error"][age])
    assert np.add(ends["low"], ends["high"]) / 2 == pytest.approx(theta["theta"])
    assert theta["intervals"]["intercept"]["low"] < theta["intercept"] < theta["intervals"]["intercept"]["high"]


def test_what_cannot_be_had_is_null_with_the_reason_or_refused_at_once(api, model, bag_model):
    imported = ok(api.post("/v1/models/import", json=ok(api.get(f"/v1/models/{model['id']}/export"))))
    assert imported["verdict"] is None and bag_model["verdict"]["findings"]
    for made, reason in ((imported, "imported"), (bag_model, "l1")):
        theta = ok(api.get(f"/v1/models/{made['id']}/theta"))
        assert theta["intervals"] is None and reason in theta["no_intervals_because"]
        assert refused(api.post("/v1/label-audits", json={"model": made["id"]}))["code"] == "no_labels_to_audit"


def test_clean_noisy_and_bagged_evaluations_agree(api, model):
    answer = api.predict(model["id"], HELD_OUT)
    accuracy = np.mean(answer["labels"] == HELD_OUT.churned)
    shouting = HELD_OUT.assign(churned=HELD_OUT.churned.str.upper())
    clean = api.create("evaluations", model=model["id"], dataset=api.upload(shouting, LABELS))
    assert clean["metrics"]["accuracy"]["value"] == pytest.approx(accuracy) and not clean["warnings"]
    assert clean["metrics"]["auc"]["value"] == pytest.approx(roc_auc_score(HELD_OUT.churned, answer["scores"]))
    assert clean["confusion"]["no"]["no"]["value"] + clean["confusion"]["yes"]["yes"]["value"] == pytest.approx(
        accuracy
    )

    rows, counts = in_bags(HELD_OUT, size=4)
    bags = {"kind": "proportions", "bag_column": "bag", "counts": {bag: count["yes"] for bag, count in counts.items()}}
    for frame, supervision in ((flipped(HELD_OUT), RATES), (rows, bags)):
        weak = api.create("evaluations", model=model["id"], dataset=api.upload(frame), supervision=supervision)
        assert accuracy - 0.15 < weak["metrics"]["accuracy"]["low"] < accuracy < weak["metrics"]["accuracy"]["high"]
    assert weak["accuracy_bounds"]["low"] < accuracy < weak["accuracy_bounds"]["high"]
    assert weak["id"] in [each["id"] for each in ok(api.get("/v1/evaluations"))["data"]]
    ok(api.delete(f"/v1/evaluations/{weak['id']}"))


def test_an_evaluation_warns_of_training_rows_and_withholds_on_unlike_bags(api, model):
    seen = ok(api.post("/v1/evaluations", json={"model": model["id"], "dataset": model["dataset"]}))
    assert "training_data" in [warning["code"] for warning in seen["warnings"]]
    rows, counts = in_bags(HELD_OUT.sort_values("age"), size=30)
    dataset = api.upload(rows, {"kind": "proportions", "bag_column": "bag", "counts": counts})
    withheld = api.create("evaluations", model=model["id"], dataset=dataset)
    assert withheld["metrics"] == dict.fromkeys(["accuracy", "auc", "precision", "recall", "f1"])
    assert [warning["code"] for warning in withheld["warnings"]] == ["bags_differ"] and withheld["accuracy_bounds"]


@pytest.mark.parametrize(
    ("frame", "supervision", "code"),
    [
        (HELD_OUT, None, "supervision_required"),
        (HELD_OUT, {"kind": "labels", "column": "plan"}, "unknown_class"),
        (HELD_OUT, {"kind": "labels", "column": "churn"}, "unknown_column"),
        (HELD_OUT, RATES | {"rates": {"no": 0.5, "yes": 0.5}}, "rates_too_high"),
        (HELD_OUT, {"kind": "mean_operator", "label_mean": 0, "mu": {"age": 1}}, "cannot_evaluate"),
        (HELD_OUT.drop(columns="age"), LABELS, "missing_column"),
    ],
)
def test_an_evaluation_that_cannot_work_is_refused_at_once(api, model, frame, supervision, code):
    body = {"model": model["id"], "dataset": api.upload(frame.head(30)), "supervision": supervision}
    assert refused(api.post("/v1/evaluations", json=body))["code"] == code


def test_an_audit_counts_rows_as_the_dataset_does(api, model):
    audit = api.create("label-audits", model=model["id"])
    output = output_of(api, audit)
    assert list(output) == ["row", "given", "suggested", "probability_wrong", "consensus", "confidence"]
    assert sorted(output.row) == NOISY.dropna().index.tolist() and output.probability_wrong.is_monotonic_decreasing
    assert output.given.tolist() == NOISY.churned[output.row].tolist()
    wrong = output.given.to_numpy() != TRUTH.churned[output.row]
    assert average_precision_score(wrong, output.probability_wrong) > 0.5
    assert audit["expected_wrong"] == pytest.approx(wrong.sum(), rel=0.2)


def test_a_model_that_trusted_its_labels_can_be_audited_too(api):
    truth = TRUTH.assign(churned=np.where(TRUTH.age < 45, "yes", "no"))
    audit = api.create("label-audits", model=api.fit(flipped(truth), LABELS, loss="double_hinge", l2=0.01)["id"])
    output = output_of(api, audit).head(50)
    assert (output.suggested.to_numpy() == truth.churned[output.row]).all() and (output.given != output.suggested).all()
    assert [warning["code"] for warning in audit["warnings"]] == ["noise_estimated"]


def test_a_network_gets_a_verdict_and_an_audit(torch_installed, api):  # noqa: F811
    made = api.fit(NOISY, RATES, architecture={"name": "mlp", "hidden": [8], "batch_size": 64})
    assert (made["verdict"]["level"], made["verdict"]["bound"]) == ("sound", None)
    output = output_of(api, api.create("label-audits", model=made["id"]))
    assert average_precision_score(output.given.to_numpy() != TRUTH.churned[output.row], output.probability_wrong) > 0.4
