import json
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

from harness.service import ok, refused
from meanmap.cli.main import main


def people(count, seed):
    random = np.random.default_rng(seed)
    late = random.random(count) < 0.4
    frame = pd.DataFrame(
        {
            "age": (45 - 5 * late + random.normal(0, 10, count)).round(),
            "region": random.choice(["East", "North", "West"], count),
            "balance": (3000 - 1200 * late + random.normal(0, 900, count)).round(2),
            "job": np.where(random.random(count) < 0.2 + 0.4 * late, "temporary", "permanent"),
            "returns": random.poisson(1 + 2 * late),
            "member": random.random(count) < 0.6 - 0.3 * late,
        }
    )
    frame = frame.mask(random.random(frame.shape) < [0.05, 0.05, 0.05, 0, 0, 0])
    frame.loc[:5, "job"] = ["judge", "judge", "pilot", "diver", "diver", "diver"]
    return frame.assign(late=np.where(late, "yes", "no"))


EVERYONE, NEWCOMERS = people(900, 0), people(1500, 1)
BANK, SHOP = EVERYONE.drop(columns=["returns", "member"]), EVERYONE.drop(columns=["balance", "job"])[::-1]
PEERS = {"kind": "peers", "column": "late", "shared": ["age", "region"]}


@pytest.fixture(scope="module")
def peers(api):
    return PEERS | {"datasets": [api.upload(BANK), api.upload(SHOP)]}


@pytest.fixture(scope="module", params=["moment_completion", "rados"])
def summaries(request, tmp_path_factory):
    path, found = tmp_path_factory.mktemp("party") / "party.csv", []
    flags = ["--column", "late", "--shared", "age", "region", "--estimator", request.param]
    for frame in (BANK, SHOP):
        frame.to_csv(path, index=False)
        with patch("sys.argv", ["meanmap", "summarize", str(path), *flags, "-o", str(path.with_suffix(".json"))]):
            main()
        found.append(json.loads(path.with_suffix(".json").read_text()))
    return {"summaries": found, "estimator": {"name": request.param}}


def theta(api, model):
    served = ok(api.get(f"/v1/models/{model['id']}/theta"))
    return dict(zip(served["features"], served["theta"], strict=True)) | {"": served["intercept"]}


def test_summaries_give_the_model_that_the_datasets_give(api, peers, summaries):
    from_rows = api.create("models", supervision=peers | {"estimator": summaries["estimator"]})
    from_sums = api.create("models", supervision=PEERS | summaries)
    assert theta(api, from_sums) == pytest.approx(theta(api, from_rows), rel=1e-9)
    assert from_sums["estimator"] == from_rows["estimator"]
    assert "judge" not in json.dumps(summaries)


def test_the_model_scores_joined_rows_better_than_either_party_could(api, peers):
    model = api.create("models", supervision=peers)
    assert (model["loss"], model["method"], model["estimator"]) == ("square", "two_step", {"name": "moment_completion"})
    assert [each["name"] for each in model["inputs"]] == list(EVERYONE)[:-1]
    assert model["diagnostics"]["party_rows"] == [900, 900]

    def accuracy(fitted):
        return np.mean(api.predict(fitted["id"], NEWCOMERS)["labels"] == NEWCOMERS.late)

    labels = {"kind": "labels", "column": "late"}
    alone = [api.create("models", dataset=dataset, supervision=labels) for dataset in peers["datasets"]]
    assert accuracy(model) > max(map(accuracy, alone)) + 0.02
    one_side = {"rows": [{"age": 30, "region": "East", "balance": 1, "job": "permanent"}]}
    assert refused(api.post(f"/v1/models/{model['id']}/predict", json=one_side))["code"] == "missing_column"
    assert refused(api.post("/v1/label-audits", json={"model": model["id"]}))["code"] == "no_labels_to_audit"
    joined = api.create("evaluations", model=model["id"], dataset=api.upload(NEWCOMERS, labels))
    assert joined["metrics"]["accuracy"]["value"] == pytest.approx(accuracy(model))
    assert api.get(f"/v1/models/{model['id']}/report").is_success
    refused(api.delete(f"/v1/datasets/{peers['datasets'][1]}"), 409)


def test_a_statistic_serves_the_mu_of_the_true_join_and_can_be_reused(api, peers):
    statistic = api.create("statistics", supervision=peers, features={"exclude": ["job"]})
    served, signs = ok(api.get(f"/v1/statistics/{statistic['id']}/mu")), np.where(EVERYONE.late == "yes", 1, -1)
    mu = dict(zip(served["features"], served["mu"], strict=True))
    assert mu["returns"] == pytest.approx(np.mean(signs * EVERYONE.returns))
    assert mu["age"] == pytest.approx(np.mean(signs * EVERYONE.age.fillna(EVERYONE.age.mean())))
    assert mu["region=West"] == pytest.approx(np.mean(signs * (EVERYONE.region == "West")))
    assert mu["balance=(missing)"] == pytest.approx(np.mean(signs * EVERYONE.balance.isna()))
    assert not any(name.startswith("job") for name in mu)
    direct = api.create("models", supervision=peers, features={"exclude": ["job"]}, l2=0.5)
    assert theta(api, api.create("models", statistic=statistic["id"], l2=0.5)) == theta(api, direct)


def test_datasets_too_small_to_summarise_are_still_learnt_from(api):
    tiny = pd.DataFrame({"u": [2, 1, -1, 3, 0, -2], "v": [1, 0, -2, 1, -1, -1], "y": [1, 1, 0, 1, 0, 0]})
    datasets = [api.upload(tiny[[own, "y"]]) for own in "uv"]
    model = api.create("models", supervision={"kind": "peers", "column": "y", "datasets": datasets})
    assert api.predict(model["id"], tiny)["labels"] == tiny.y.tolist()


def test_bad_requests_are_refused_at_once(api, peers):
    first, second = peers["datasets"]

    def code(**body):
        return refused(api.post("/v1/models", json={"supervision": peers} | body))["code"]

    def code_with(**fields):
        return code(supervision=peers | fields)

    assert code(dataset=first) == "conflicting_fields"
    assert code(loss="logistic") == "incompatible_method"
    assert code(features={"exclude": ["nothing"]}) == "unknown_column"
    assert code_with(column="lat") == "unknown_column"
    assert code_with(shared=["age"]) == "repeated_column"
    assert code_with(shared=["age", "region", "job"]) == "shared_column_missing"
    assert code_with(datasets=[first, first]) == "repeated_dataset"
    assert code_with(datasets=[first, api.upload(SHOP[SHOP.late == "no"])]) == "one_class"
    assert code_with(datasets=[first, api.upload(SHOP.assign(age=SHOP.region))]) == "shared_types_differ"
    code_with(datasets=[second])
    code_with(datasets=None)
    upload = {"rows": [{"age": 1, "late": "no"}], "supervision": peers}
    assert refused(api.post("/v1/datasets", json=upload))["code"] == "conflicting_fields"
