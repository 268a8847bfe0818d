import io
import json

import pandas as pd
import pytest

from harness.service import ok
from meanmap.client import Client, MeanmapError
from tests.support.callers import KEY
from tests.support.people import LABELS, customers

pytestmark = pytest.mark.faults  # many commands, each a process

TRUTH = customers(200).assign(id=[f"c{row}" for row in range(200)])
ROWS = TRUTH.assign(churned=TRUTH.churned.mask(TRUTH.index % 3 == 0, "no"))


@pytest.fixture(scope="module")
def model(guarded):
    """Its supervision came with the fit, so its dataset has none."""
    return guarded.create("models", dataset=guarded.upload(ROWS), supervision=LABELS, features={"exclude": ["id"]})[
        "id"
    ]


def test_from_an_audit_to_a_better_model_and_its_threshold(guarded, run, model, tmp_path):
    suspects = pd.read_csv(io.StringIO(run("audit", model, "--column", "id", "--top", 60).out))
    assert len(suspects) == 60 and suspects.correct_label.isna().all()
    suspects["correct_label"] = TRUTH.set_index("id").churned[suspects.id].to_numpy()
    suspects.drop(columns="row").to_csv(filled := tmp_path / "filled.csv", index=False)
    ok(guarded.patch(f"/v1/models/{model}", json=(naming := {"name": "Churn", "metadata": {"team": "growth"}})))
    printed = run("correct", model, filled, "--key", "id", "--alias", "corrected")
    assert ok(guarded.get("/v1/models/corrected")).items() >= naming.items()
    assert "with 60 checked rows" in printed.err

    customers(1500, seed=1).to_csv(held_out := tmp_path / "held_out.csv", index=False)
    measured = run("evaluate", "corrected", held_out, "--labels", "churned", "--against", model)
    evaluation = json.loads(measured.out)
    assert evaluation["comparison"]["better"] == printed.out.strip()
    best = evaluation["best_f1"]["threshold"]
    assert f"at the threshold {best}." in measured.err
    tuned = run("threshold", "corrected", best, "--alias", "corrected").out.strip()
    assert ok(guarded.get("/v1/models/corrected")).items() >= {"id": tuned, "threshold": best}.items()


def test_fit_takes_a_threshold(run):
    assert (
        "yes where its probability is 0.3" in run("fit", "customers.csv", "--labels", "churned", "--threshold", 0.3).err
    )


def test_the_client_takes_a_mapping_or_a_table_and_leaves_no_upload_behind(guarded, model):
    with Client(guarded.mounted, KEY) as client:
        first = client.correct(model, {0: "yes", 3: "yes"})
        second = client.correct(first, pd.DataFrame({"id": ["c6"], "true": ["yes"]}), key="id", label="true")
        with pytest.raises(MeanmapError, match="In row 0 of the corrections: There is no row '200'"):
            client.correct(second.id, [{"row": 200, "correct_label": "no"}])
        assert [each["id"] for each in client.request("GET", "/v1/datasets?limit=2")["data"]] == [second.id, first.id]
        share = client.fit(second, like=client.model(model))["class_prior"]["yes"]
    assert share == pytest.approx(((ROWS.churned == "yes").sum() + 3) / 200)
