import json
import subprocess
import sys

import numpy as np
import pytest

from harness.processes import environment
from harness.service import ok
from tests.docs.markdown import blocks, run_page
from tests.support.people import LABELS, customers

SERVING, EXPORTS = "docs/serving.md", "docs/exports.md"


@pytest.mark.faults
def test_the_examples_run_and_every_way_of_scoring_agrees(sqlite_served, tmp_path):
    api = sqlite_served
    first, rows, file, second, history, batch = run_page(SERVING, api, tmp_path)
    [imported] = run_page(EXPORTS, api, tmp_path)
    rows, file = json.loads(rows), json.loads(file)
    assert rows["labels"] == ["yes", "no"]
    assert rows["model"] == first != second
    assert [move["model"] for move in json.loads(history)["data"]] == [first, second, first]
    header, *scored = (line.split(",") for line in batch.splitlines())
    assert header == ["plan", "label", "score", "probability_no", "probability_yes"]
    assert [float(line[2]) for line in scored] == pytest.approx(file["scores"])
    assert json.loads(imported)["imported"]

    [by_triton], [by_numpy, by_onnx] = blocks(SERVING, "python"), blocks(EXPORTS, "python")
    variables = environment(url=api.url) | {"ORT_DISABLE_TELEMETRY": "1"}
    for code, count in ((by_triton, 2), (by_numpy, 1), (by_onnx, 1)):
        code = code.replace("localhost:8000", api.url.removeprefix("http://"))
        printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=variables, text=True)
        assert json.loads(printed) == pytest.approx(rows["scores"][:count])

    awkward = customers(3000)
    awkward.loc[::7, "spend"], awkward.loc[::9, "plan"] = np.nan, None
    awkward.loc[10:209, "plan"] = [f"rare {number}" for number in range(200)]
    model = api.fit(awkward, LABELS, features={"include": ["age", "spend", "plan"]})["id"]
    export, sample = ok(api.get(f"/v1/models/{model}/export")), awkward[:20].replace({"rare 3": "unseen"})
    assert export["encoder"]["inputs"][2]["pooled"]
    exec(by_numpy.partition("\nwith open")[0], defined := {})
    records = sample.astype(object).where(sample.notna(), None).to_dict("records")
    by_hand = [defined["scores"](export, row)[0] for row in records]
    assert by_hand == pytest.approx(api.predict(model, sample)["scores"])
