import json

import numpy as np
import pandas as pd
import pytest

from meanmap.client import Client
from meanmap.exchange.errors import MeanmapError
from tests.docs.markdown import ROOT, blocks, run_page


@pytest.mark.faults
def test_the_how_to(sqlite_served, tmp_path, monkeypatch, capsys):
    *_, answer = run_page("docs/ad-reports.md", sqlite_served, tmp_path)
    assert np.array(json.loads(answer)["probabilities"])[:, 1] == pytest.approx([0.14, 0.04], abs=0.01)
    assert sqlite_served.get("/v1/models").json()["data"][0]["verdict"]["level"] == "sound"
    report = pd.read_csv(ROOT / "examples/by_device_region.csv")
    rate = report.conversions.sum() / report.clicks.sum()
    assert pd.read_csv(tmp_path / "scored.csv").probability_1.mean() == pytest.approx(rate, rel=0.03)

    monkeypatch.chdir(tmp_path)
    exec(code := "".join(blocks("docs/ad-reports.md", "python")), {})
    assert f"# {capsys.readouterr().out}" in code


def test_the_client_takes_back_its_uploads_when_reports_disagree(sqlite_served):
    def report(dataset, *key):
        return {"dataset": dataset, "key": key, "counts": "conversions", "rows": "clicks"}

    doubled = pd.read_csv(ROOT / "examples/by_device_region.csv").eval("conversions = 2 * conversions")
    with Client(sqlite_served.url) as client:
        kept = client.upload(ROOT / "examples/by_campaign_region.csv")
        path = str(ROOT / "examples/by_campaign_device.csv")
        reports = [report(kept, "campaign", "region"), report(path, "campaign", "device")]
        supervision = {"kind": "marginals", "reports": [*reports, report(doubled, "device", "region")]}
        with pytest.raises(MeanmapError, match="report 2") as caught:
            client.fit(ROOT / "examples/clicks.csv", supervision | {"count_noise_sd": 5})
        assert (caught.value.status, caught.value.code) == (422, "reports_disagree")
        assert client.request("GET", "/v1/datasets?limit=1")["data"][0]["id"] == kept.id
