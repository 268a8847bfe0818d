import json

import pytest

from harness.service import refused
from tests.docs.markdown import ROOT, run_page
from tests.support.rings import torch_installed  # noqa: F401


def labels(page, served, folder):
    return [json.loads(output.splitlines()[-1])["labels"] for output in run_page(page, served, folder) if output]


def test_positives_and_a_supplied_mu(served, tmp_path):
    assert labels("examples/README.md", served, tmp_path) == [["yes", "no"], ["bought", "left"]]


def test_parties(served, tmp_path):
    assert labels("docs/parties.md", served, tmp_path) == [["yes", "no"]]


@pytest.mark.faults
def test_a_network(torch_installed, served, tmp_path):  # noqa: F811
    assert labels("docs/networks.md", served, tmp_path) == [["faulty", "sound", "faulty"]]


def test_a_mu_with_a_misspelt_feature_is_refused_before_any_job(api):
    dataset = api.post("/v1/datasets", content=(ROOT / "examples/visitors.csv").read_bytes()).json()["id"]
    supervision = json.loads((ROOT / "examples/visitors_mu.json").read_text().replace("pages", "page"))
    problem = refused(api.post("/v1/models", json={"dataset": dataset, "supervision": supervision}))
    assert problem["code"] == "unknown_feature" and "Did you mean 'pages'" in problem["detail"]
