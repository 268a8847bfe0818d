"""Every kind of job, through real processes on PostgreSQL. The route tests do without both."""

import io

import numpy as np
import pandas as pd
import pytest

from harness.service import ok, refused
from tests.support.people import LABELS, customers, in_bags

FRESH = customers(300, seed=1)

pytestmark = pytest.mark.faults


@pytest.fixture(scope="module")
def api(postgresql_served):
    return postgresql_served


def output_of(api, made):
    return pd.read_csv(io.BytesIO(api.get(f"/v1/datasets/{made['output']}/content").content))


def test_from_bag_totals_to_an_alias_and_back_to_nothing(api):
    rows, counts = in_bags(customers(1000))
    dataset = api.upload(rows, {"kind": "proportions", "bag_column": "bag", "counts": counts})
    statistic = api.create("statistics", dataset=dataset)["id"]
    model = api.create("models", statistic=statistic)["id"]
    ok(api.put("/v1/aliases/end-to-end", json={"model": model}))
    answer = api.predict("end-to-end", FRESH)
    accuracy = np.mean(answer["labels"] == FRESH.churned)
    assert accuracy > 0.7 and api.get(f"/v1/models/{model}/report").is_success

    fresh = api.upload(FRESH, LABELS)
    evaluation = api.create("evaluations", model="end-to-end", dataset=fresh)
    assert evaluation["metrics"]["accuracy"]["value"] == pytest.approx(accuracy)
    batch = api.create("batch-predictions", model="end-to-end", dataset=fresh)
    assert output_of(api, batch).score.tolist() == pytest.approx(answer["scores"])

    assert refused(api.delete(f"/v1/datasets/{dataset}"), 409)["code"] == "in_use"
    for address in ("aliases/end-to-end", f"models/{model}", f"statistics/{statistic}", f"datasets/{dataset}"):
        ok(api.delete(f"/v1/{address}"))
        refused(api.get(f"/v1/{address}"), 404)


def test_from_noisy_labels_to_the_rows_that_were_flipped(api):
    x, flipped = np.random.default_rng(0).normal(size=400), np.arange(400) % 10 == 0
    frame = pd.DataFrame({"x": x + 2 * np.sign(x), "y": np.where((x > 0) ^ flipped, "yes", "no")})
    model = api.fit(frame, {"kind": "noise_rates", "column": "y", "rates": {"yes": 0.1, "no": 0.1}}, l2=0.01)
    suspects = output_of(api, api.create("label-audits", model=model["id"]))
    assert set(suspects.row[:40]) == set(np.flatnonzero(flipped))
