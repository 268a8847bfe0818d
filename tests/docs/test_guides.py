import io
import json

import numpy as np
import pandas as pd
import pytest

from harness.service import ok
from tests.docs.markdown import ROOT, blocks, run_page

pytestmark = pytest.mark.faults


def test_elections(sqlite_served, tmp_path):
    _, printed, answer, _, _ = run_page("docs/elections.md", sqlite_served, tmp_path)
    shares = pd.read_csv(io.StringIO(printed), nrows=6).query("`class` == 'yes'").set_index("group")
    truth = pd.Series({"middle": 0.5, "old": 0.3, "young": 0.75})
    assert truth.between(shares.low, shares.high).all()
    precincts = pd.read_csv(ROOT / "examples/precincts.csv")
    goodman = np.linalg.lstsq(precincts[truth.index], precincts.yes)[0]  # which is right for data made in this way
    assert shares.share.tolist() == pytest.approx(goodman, abs=0.025)
    assert json.loads(answer)["groups"][0]["shares"]["yes"]["value"] == pytest.approx(shares.share.middle, abs=1e-4)
    cells = pd.read_csv(tmp_path / "by_precinct.csv")
    votes = (cells.rows * cells.share_yes).groupby(cells.precinct).sum()
    assert votes.tolist() == pytest.approx(precincts.yes.tolist(), abs=0.01)

    scored, voters = pd.read_csv(tmp_path / "scored.csv"), pd.read_csv(ROOT / "examples/voters.csv")
    assert scored.precinct.equals(voters.precinct)
    true_score = 0.09 * (44 - voters.age) + (45_000 - voters.income) / 25_000 + 1.4 * (voters.housing == "renter")
    assert np.corrcoef(scored.score, true_score)[0, 1] > 0.9
    votes = pd.read_csv(ROOT / "examples/results.csv").votes_for.sum()
    assert scored.probability_yes.sum() == pytest.approx(votes, rel=0.02)
    for model in sqlite_served.get("/v1/models?limit=2").json()["data"]:
        assert "bags_differ" in [each["code"] for each in model["verdict"]["findings"]]  # as the page says


def test_crowd_labels(sqlite_served, tmp_path):
    first, sources, _, _, last, predictions = run_page("docs/crowd-labels.md", sqlite_served, tmp_path)
    name, _, accuracy = sources.splitlines()[0].split()
    assert name == "6" and float(accuracy) == pytest.approx(0.4, abs=0.08)
    rechecked = pd.read_csv(tmp_path / "rechecked.csv")
    assert len(rechecked) == 30 and (rechecked.given != rechecked.correct_label).mean() > 0.8
    assert pd.read_csv(io.StringIO(predictions), index_col="id").label.to_dict() == {"A1": "repair", "A2": "billing"}

    texts = [{"data.text": task["data"]["text"]} for task in json.loads((ROOT / "examples/tickets.json").read_text())]
    truth = pd.read_csv(ROOT / "examples/tickets_answers.csv").sort_values("id").correct_label
    before, after = (
        sqlite_served.post(
            f"/v1/models/{model}/predict", json={"rows": [*texts, {"data.text": "my charger is faulty"}]}
        ).json()["labels"]
        for model in (first, last)
    )
    assert before[-1] == "billing" and (truth == after[:-1]).mean() > (truth == before[:-1]).mean() + 0.04
    assert "repaired" in [
        each["code"] for each in sqlite_served.get(f"/v1/models/{last}").json()["verdict"]["findings"]
    ]


def test_noisy_labels(sqlite_served, tmp_path):
    first, suspects, corrected = run_page("docs/noisy-labels.md", sqlite_served, tmp_path)
    assert ok(sqlite_served.get(f"/v1/models/{first}"))["verdict"]["level"] == "caution"
    assert suspects.startswith("row,given,suggested,probability_wrong")
    assert suspects.splitlines()[0].endswith(",months,plan,correct_label")
    model = ok(sqlite_served.get("/v1/models/churn-labels"))
    assert model["id"] == corrected and model["supervision"]["recheck_column"] == "checked_label"
    assert ok(sqlite_served.get(f"/v1/datasets/{model['dataset']}"))["corrections"]["rows"] == 2


def test_evaluation(sqlite_served, tmp_path):
    run_page("docs/evaluation.md", sqlite_served, tmp_path)
    evaluation = json.loads((tmp_path / "evaluation.json").read_text())
    assert evaluation["metrics"]["accuracy"]["value"] > evaluation["agreement"]
    assert ok(sqlite_served.get("/v1/models/tuned"))["threshold"] == evaluation["best_f1"]["threshold"]


def test_the_python_client(sqlite_served, monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    monkeypatch.setenv("MEANMAP_URL", sqlite_served.url)
    exec("".join(blocks("docs/client.md", "python")), {})
    verdict, labels, error = capsys.readouterr().out.splitlines()
    assert verdict.endswith("/report") and labels == "['yes']"
    assert f"# {error}\n" in blocks("docs/client.md", "python")[-1]
