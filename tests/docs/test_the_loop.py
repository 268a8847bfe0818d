import json

import pytest

from harness.service import ok
from tests.docs.markdown import run_page

pytestmark = pytest.mark.faults


def test_correcting_labels(sqlite_served, tmp_path):
    suspects, made = run_page("docs/corrections.md", sqlite_served, tmp_path)
    assert suspects.splitlines()[1].endswith(",months,plan,correct_label")
    model = ok(sqlite_served.get("/v1/models/rechecked"))
    assert model["id"] == made and model["supervision"]["recheck_column"] == "checked_label"
    assert ok(sqlite_served.get(f"/v1/datasets/{model['dataset']}"))["corrections"]["rows"] == 2


def test_choosing_a_threshold(sqlite_served, tmp_path):
    run_page("docs/thresholds.md", sqlite_served, tmp_path)
    best = json.loads((tmp_path / "evaluation.json").read_text())["best_f1"]
    assert ok(sqlite_served.get("/v1/models/tuned"))["threshold"] == best["threshold"]
