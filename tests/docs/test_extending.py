"""The recipes of docs/extending.md, followed in a copy of the package and tried through its routes."""

import json
import re
import shutil
import subprocess
import sys

import pytest

from harness.processes import environment
from tests.docs.markdown import ROOT, blocks

REGISTRIES = {"supervision": ("KINDS", "Raters"), "models": ("ARCHITECTURES", "Stumps")}

TRIAL = """
import json, sys
from pathlib import Path

import numpy as np
import pandas as pd

from harness.labels import blobs, corrupt, flip_rates
from harness.service import ok
from tests.support.in_process import in_process

x, y = blobs(4000)
ann, bo = corrupt(y, flip_rates(0.2, 0.2), 1), corrupt(y, flip_rates(0.3, 0.3), 2)
rows = pd.DataFrame(x).add_prefix("x").assign(ann=ann, bo=pd.Series(bo, dtype="Int64").mask(np.arange(4000) % 3 == 0))
rows = rows.assign(bag=np.arange(4000) // 5, y=y, n=1 + np.arange(4000) % 2)
raters = {"kind": "raters", "error_rates": {"ann": 0.2, "bo": 0.3}, "weight_column": "n"}
counts = {str(bag): int(count) for bag, count in rows.groupby("bag").y.sum().items()}
bags = {"kind": "proportions", "bag_column": "bag", "counts": counts}
noisy = {"kind": "unknown_noise", "column": "ann"}
features, found = {"include": ["x0", "x1", "x2", "x3"]}, []
with in_process(Path(sys.argv[1])) as api:
    train, test = api.upload(rows[:2000]), api.upload(rows[2000:], raters)
    for supervision, name in ((raters, "linear"), (raters, "stumps"), (bags, "stumps"), (noisy, "stumps")):
        asked = {"supervision": supervision, "features": features, "architecture": {"name": name}}
        model = api.create("models", dataset=train, **asked)
        path = "/v1/models/" + model["id"]
        imported = ok(api.post("/v1/models/import", json=(export := ok(api.get(path + "/export")))))
        answers = [api.predict(each["id"], rows[2000:]) for each in (model, imported)]
        assert answers[0]["scores"] == answers[1]["scores"] and api.get(path + "/report").is_success
        theta = api.get(path + "/theta").json()
        found.append({
            "findings": [finding["code"] for finding in model["verdict"]["findings"]],
            "estimated": api.create("evaluations", model=model["id"], dataset=test)["metrics"]["accuracy"],
            "true": float(np.mean(answers[0]["labels"] == y[2000:])),
            "version": export["version"],
            "intervals": bool(theta.get("intervals")),
        })
    export["arrays"]["leaves"].pop()
    assert api.post("/v1/models/import", json=export).json()["code"] == "invalid_export"
print(json.dumps(found))
"""


@pytest.mark.faults
def test_a_new_kind_and_a_new_architecture_need_only_their_folder_and_registry(tmp_path):
    package = shutil.copytree(ROOT / "service/meanmap", tmp_path / "service/meanmap")
    (tmp_path / "migrations").symlink_to(ROOT / "migrations")
    for source in blocks("docs/extending.md", "python"):
        layer, family, _ = source.splitlines()[0].removeprefix("# ").split("/")
        (package / layer / family).mkdir()
        (package / layer / family / "__init__.py").write_text(source)
        registry, (listed, name) = package / layer / "registry.py", REGISTRIES[layer]
        entry = rf"from meanmap.{layer}.{family} import {name}\n\g<0>{name}, "
        registry.write_text(re.sub(rf"^{listed}: .* = \(", entry, registry.read_text(), flags=re.MULTILINE))

    variables = environment() | {"PYTHONPATH": f"{package.parent}:{ROOT}"}
    done = subprocess.run([sys.executable, "-c", TRIAL, tmp_path], env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    found = json.loads(done.stdout.splitlines()[-1])
    assert [(each["version"], each["intervals"]) for each in found] == [(1, True), *3 * [(2, False)]]
    for each in found:
        assert "gain_over_constant" in each["findings"] and "check_failed" not in each["findings"]
        assert each["true"] > 0.89  # the best possible is 0.93
        assert each["estimated"]["low"] - 0.01 < each["true"] < each["estimated"]["high"] + 0.01
