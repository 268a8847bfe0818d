import io

import numpy as np
import pandas as pd

from harness.labels import blobs, corrupt, pair_flip
from harness.service import ok, refused

RATES = {"<b>careless</b>": 0.45, "fair": 0.2, "good": 0.05}


def test_votes_in_a_second_table_give_sources_a_report_and_an_audit(api):
    x, y = blobs(400)
    items = api.upload(pd.DataFrame(x).add_prefix("x").assign(id=range(len(y))))
    votes = pd.concat(
        pd.DataFrame({"id": range(len(y)), "who": name, "vote": corrupt(y, pair_flip(rate, 2), seed)})
        for seed, (name, rate) in enumerate(RATES.items())
    )
    form = {"key": "id", "annotator": "who", "label": "vote"}

    def supervision(table):
        return {"kind": "annotators", "votes": form | {"dataset": api.upload(table)}}

    problem = refused(
        api.post("/v1/models", json={"dataset": items, "supervision": supervision(votes.replace(399, 999))})
    )
    assert (problem["code"], problem["errors"][0]["row"]) == ("unknown_item", 399)

    model = api.create("models", dataset=items, supervision=supervision(votes), l2=0.01)
    path = f"/v1/statistics/{model['statistic']}/annotators"
    first = ok(api.get(path, params={"limit": 2}))
    rest = ok(api.get(path, params={"starting_after": first["data"][-1]["name"]}))
    assert (first["has_more"], rest["has_more"]) == (True, False)
    for source, (name, rate) in zip(first["data"] + rest["data"], RATES.items(), strict=True):
        assert (source["name"], source["votes"]) == (name, 400)
        assert abs(source["accuracy"] - (1 - rate)) < 0.05 and abs(source["matrix"]["0"]["1"] - rate) < 0.08
    assert refused(api.get(path, params={"starting_after": "nobody"}))["code"] == "invalid_cursor"
    assert api.delete(f"/v1/datasets/{model['supervision']['votes']['dataset']}").status_code == 409

    report = api.get(f"/v1/models/{model['id']}/report").text
    assert "&lt;b&gt;careless" in report and "<b>careless" not in report

    again = api.create("models", statistic=model["statistic"], loss="square", l2=0.01)
    assert (again["method"], again["verdict"]["level"]) == ("two_step", "sound")

    output = api.create("label-audits", model=model["id"])["output"]
    audit = pd.read_csv(io.StringIO(api.get(f"/v1/datasets/{output}/content", params={"format": "csv"}).text))
    right = audit.consensus == y[audit.row]
    assert right.mean() > np.mean(audit.given == y[audit.row]) + 0.05
    assert abs(audit.confidence.mean() - right.mean()) < 0.03
