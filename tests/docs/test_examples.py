import json

import pandas as pd
import pytest

from harness.service import refused
from meanmap.client import Client
from tests.docs.markdown import ROOT, run_page
from tests.support.rings import torch_installed  # noqa: F401


def labels(page, served, folder):
    return [json.loads(output.splitlines()[-1])["labels"] for output in run_page(page, served, folder) if output]


def test_positives_and_a_supplied_mu(served, tmp_path):
    assert labels("examples/README.md", served, tmp_path) == [["yes", "no"], ["bought", "left"]]


@pytest.mark.faults
def test_parties(served, tmp_path):
    assert labels("docs/parties.md", served, tmp_path) == [["yes", "no"]]


def test_a_fit_over_http(served, tmp_path):
    predicted, renamed_and_found = run_page("docs/api.md", served, tmp_path)
    assert json.loads(predicted)["labels"] == ["yes", "no"]
    renamed, found = map(json.loads, renamed_and_found.splitlines())
    assert renamed["name"] == "Churn, spring" and renamed["id"] in [each["id"] for each in found["data"]]


@pytest.mark.faults
def test_choosing_an_architecture_explaining_a_row_and_a_network(torch_installed, served, tmp_path):  # noqa: F811
    printed, by_network = run_page("docs/models.md", served, tmp_path)
    assert json.loads(by_network)["labels"] == ["faulty", "sound", "faulty"]
    answer = json.loads(printed.splitlines()[-1])
    [explanation] = answer["explanations"]
    moves = {column["name"]: column["contribution"] for column in explanation["columns"]}
    assert (explanation["label"], explanation["class"]) == ("faulty", "sound") and moves["length"] < 0 < moves["width"]
    with Client(served.url) as client:
        assert client.explain(answer["model"], pd.DataFrame({"length": [52], "width": [20]})) == [explanation]


def test_a_mu_with_a_misspelt_feature_is_refused_before_any_job(api):
    dataset = api.post("/v1/datasets", content=(ROOT / "examples/visitors.csv").read_bytes()).json()["id"]
    supervision = json.loads((ROOT / "examples/visitors_mu.json").read_text().replace("pages", "page"))
    problem = refused(api.post("/v1/models", json={"dataset": dataset, "supervision": supervision}))
    assert problem["code"] == "unknown_feature" and "Did you mean 'pages'" in problem["detail"]
