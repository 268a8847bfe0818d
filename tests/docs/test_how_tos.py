import io
import json

import numpy as np
import pandas as pd
import pytest

from harness.service import service
from tests.docs.markdown import ROOT, blocks, run_page

pytestmark = pytest.mark.faults


def test_precinct_totals(sqlite_served, tmp_path):
    run_page("docs/how-to/precinct-totals.md", sqlite_served, tmp_path)
    scored, voters = pd.read_csv(tmp_path / "scored.csv"), pd.read_csv(ROOT / "examples/voters.csv")
    assert scored.precinct.equals(voters.precinct)
    true_score = 0.09 * (44 - voters.age) + (45_000 - voters.income) / 25_000 + 1.4 * (voters.housing == "renter")
    assert np.corrcoef(scored.score, true_score)[0, 1] > 0.9
    votes = pd.read_csv(ROOT / "examples/results.csv").votes_for.sum()
    assert scored.probability_yes.sum() == pytest.approx(votes, rel=0.02)
    verdict = sqlite_served.get("/v1/models").json()["data"][0]["verdict"]
    assert verdict["level"] == "sound" and "bags_differ" in [each["code"] for each in verdict["findings"]]


def test_elections(sqlite_served, tmp_path):
    _, printed, answer = run_page("docs/elections.md", sqlite_served, tmp_path)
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
    findings = sqlite_served.get("/v1/models").json()["data"][0]["verdict"]["findings"]
    assert "bags_differ" in [each["code"] for each in findings]  # as the page says


def test_crowd_labels(sqlite_served, tmp_path):
    first, sources, _, _, last, predictions = run_page("docs/how-to/crowd-labels.md", sqlite_served, tmp_path)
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


def test_alias(tmp_path):
    with service(tmp_path, data_dir=tmp_path / "meanmap-data") as api:  # its own, since the page makes keys
        _, first, answer, second, rolled_back, history = run_page("docs/how-to/alias.md", api, tmp_path)
    assert json.loads(answer)["model"] == json.loads(rolled_back)["model"] == first != second
    assert [move["model"] for move in json.loads(history)["data"]] == [first, second, first]


def test_the_client_s_page(sqlite_served, tmp_path, monkeypatch, capsys):
    _, scored = run_page("docs/client.md", sqlite_served, tmp_path)
    assert scored.splitlines()[0] == "churned,label,score,probability_no,probability_yes"

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MEANMAP_URL", sqlite_served.url)
    exec("".join(blocks("docs/client.md", "python")), {})
    verdict, labels, error = capsys.readouterr().out.splitlines()
    assert verdict.endswith("/report") and labels == "['yes']"
    assert f"# {error}\n" in blocks("docs/client.md", "python")[-1]
