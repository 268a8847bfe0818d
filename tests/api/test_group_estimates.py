"""Group estimates, and predictions that match the totals."""

import io

import numpy as np
import pandas as pd
import pytest

from harness.elections import election
from harness.service import ok, refused

MADE = election(np.array([[0.8, 0.15, 0.05], [0.3, 0.5, 0.2]]), 15)
ROWS, TOTALS = pd.DataFrame(MADE.rows), MADE.votes.sum(axis=1)


def output(api, made):
    return pd.read_csv(io.BytesIO(api.get(f"/v1/datasets/{made['output']}/content?format=csv").content))


@pytest.fixture(scope="module")
def model(api):
    return api.create("models", dataset=api.upload(ROWS), supervision=MADE.supervision, l2=1e-4)


def test_an_estimate_is_of_the_models_own_data_unless_another_is_named(api, model):
    made = api.create("group-estimates", model=model["id"], by=["GROUP"])
    assert (made["dataset"], made["by"], made["rows"]) == (model["dataset"], ["group"], 15_000)
    assert [group["values"] for group in made["groups"]] == [{"group": "g0"}, {"group": "g1"}]
    assert list(output(api, made)) == ["bag", "group", "rows", "share_c0", "share_c1", "share_c2"]

    imported = ok(api.post("/v1/models/import", json=ok(api.get(f"/v1/models/{model['id']}/export"))))["id"]
    problem = refused(api.post("/v1/group-estimates", json={"model": imported, "by": ["group"]}))
    assert problem["code"] == "cannot_estimate_groups"
    renamed = api.upload(ROWS.assign(rows=ROWS.group), MADE.supervision)
    again = api.create("group-estimates", model=imported, by=["rows"], dataset=renamed)
    assert again["groups"][0]["shares"] == made["groups"][0]["shares"]
    assert list(output(api, again))[:3] == ["bag", "rows", "estimated_rows"]


def test_matched_probabilities_add_up_to_the_totals_and_other_rows_keep_theirs(api, model):
    others = pd.DataFrame({"bag": [99, 98, 3], "group": "g0", "people": [7, 0, 0]})
    asked = {"model": model["id"], "dataset": api.upload(pd.concat([ROWS, others])), "keep": ["bag", "people"]}
    made = api.create("batch-predictions", **asked, match_totals=True, supervision=MADE.supervision)
    matched, plain = output(api, made), output(api, api.create("batch-predictions", **asked))
    counts = matched.filter(like="probability_").mul(matched.people, axis=0).groupby(matched.bag).sum()
    assert counts.to_numpy()[:15] == pytest.approx(TOTALS, abs=1e-3)
    assert matched.filter(like="probability_")[-3:].to_numpy() == pytest.approx(
        plain.filter(like="prob")[-3:].to_numpy()
    )
    assert [each["code"] for each in made["warnings"]] == ["rows_not_matched"]
    assert (matched.filter(like="score_").idxmax(axis=1) == "score_" + matched.label).all()


def test_what_cannot_be_matched_is_refused_before_any_job(api, model):
    asked = {"model": model["id"], "dataset": model["dataset"], "match_totals": True}
    unlinked = api.create("models", dataset=model["dataset"], supervision=MADE.supervision, loss="unhinged", l2=1)
    labelled = api.upload(ROWS.assign(y=["c0", "c1"] * 15), {"kind": "labels", "column": "y"})
    for change, code in (
        ({"model": unlinked["id"]}, "no_probabilities"),
        ({"dataset": labelled}, "no_totals"),
        ({"dataset": api.upload(ROWS)}, "supervision_required"),
        ({"match_totals": False, "supervision": MADE.supervision}, "conflicting_fields"),
    ):
        assert refused(api.post("/v1/batch-predictions", json=asked | change))["code"] == code


def test_class_means_that_no_rows_could_have_are_flagged(api, model):
    answer = ok(api.get(f"/v1/statistics/{model['statistic']}/mu?bag_means=true"))
    means = np.array([list(by_class.values()) for by_class in answer["bag_means"].values()])
    (warning,) = answer["warnings"]
    assert warning["code"] == "impossible_bag_means" and "group-estimates" in warning["detail"]
    assert f"In {(np.abs(means - 0.5) > 0.5).any(axis=(1, 2)).sum()} of the 15 bags" in warning["detail"]

    bags = np.arange(400) // 20
    inside = pd.DataFrame({"bag": bags, "x": np.random.default_rng(0).normal(size=400)})
    supervision = {"kind": "proportions", "bag_column": "bag", "counts": {str(bag): bag for bag in range(20)}}
    assert not api.create("statistics", dataset=api.upload(inside, supervision), bag_means=True)["warnings"]


def test_an_alias_may_begin_as_these_ids_do(api, model):
    ok(api.put("/v1/aliases/ge_2024", json={"model": model["id"]}))
