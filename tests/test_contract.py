"""Every kind of supervision with every architecture: it learns, or is refused before any job with a reason.

A new kind or architecture is picked up from its registry. A kind also needs a simulation in `harness.kinds`.
The networks that read images or words meet the same kinds in models/test_images_and_words.py.
"""

import numpy as np
import pandas as pd
import pytest

from harness.kinds import SIMULATIONS, banded, marginals
from harness.labels import blobs
from harness.service import ok, refused
from meanmap.models.registry import LEARNERS
from meanmap.supervision.registry import DESCRIPTORS
from tests.support.postgres import require

ROWS = 2000
# Which pairings may be refused: these kinds give sums over the rows, which only a linear score can use.
ONLY_SUMS = {"mean_operator", "peers", "marginals"}
UNCHECKED = {"mean_operator", "peers"}
SLOW = {"auto", "mlp"}
QUICKLY = {"trees": {"rounds": 5}, "mlp": {"hidden": [8], "epochs": 12}}


def frame_of(x):
    """A vector column, as the simulations name their features."""
    return pd.DataFrame({"x": [str(row) for row in x.tolist()]})


def sources_for(api, kind, x, y):
    if kind == "marginals":
        supervision = marginals(banded(x), y, [["x0"], ["x1"], ["x2"], ["x0", "x1"]], noise=1)
        reports = [each | {"dataset": api.upload(each["dataset"])} for each in supervision["reports"]]
        return {"dataset": api.upload(banded(x)), "supervision": supervision | {"reports": reports}}
    if kind != "peers":
        supervision, columns = SIMULATIONS[kind][0](x, y)
        return {"dataset": api.upload(frame_of(x).assign(**columns)), "supervision": supervision}
    parties = [api.upload(pd.DataFrame(x).add_prefix("x").iloc[:, own].assign(y=y)) for own in ([0, 2], [1, 3])]
    return {"supervision": {"kind": "peers", "column": "y", "datasets": parties}}


def architectures():
    names = [name for name, each in LEARNERS.items() if "vector" in each.transformers]
    return [pytest.param(name, marks=[pytest.mark.faults] if name in SLOW else []) for name in names]


def cases():
    counts = {kind: SIMULATIONS[kind][1] if kind in SIMULATIONS else (2, 3) for kind in DESCRIPTORS}
    return [(kind, classes) for kind in DESCRIPTORS for classes in counts[kind]]


@pytest.mark.parametrize("name", architectures())
@pytest.mark.parametrize(("kind", "classes"), cases())
@pytest.mark.parametrize("api", ["sqlite"], indirect=True)
def test_it_learns_or_is_refused_before_any_job(api, kind, classes, name):
    learner = LEARNERS[name]
    if learner.extra:
        require(learner.extra.installed, learner.extra.title)
    x, y = blobs(2 * ROWS, classes, prior=[0.65, 0.35] if classes == 2 else [0.45, 0.35, 0.2])
    request = sources_for(api, kind, x[:ROWS], y[:ROWS]) | {"architecture": {"name": name, **QUICKLY.get(name, {})}}

    if kind in ONLY_SUMS and not learner.learns_from_sums:
        newest = ok(api.get("/v1/jobs", params={"limit": 1}))["data"]
        problem = refused(api.post("/v1/models", json=request))
        assert problem["code"] == "incompatible_architecture" and "Use 'linear'" in problem["detail"]
        assert ok(api.get("/v1/jobs", params={"limit": 1}))["data"] == newest
        return

    model = api.create("models", **request)
    assert "auto" not in (model["method"], model["l2"])
    assert model["architecture"]["name"] == ("linear" if name == "auto" else name)  # the classes part along a line
    findings = {finding["code"] for finding in model["verdict"]["findings"]}
    assert (
        "check_failed" not in findings and ("not_held_out" if kind in UNCHECKED else "gain_over_constant") in findings
    )

    as_rows = {"peers": lambda x: pd.DataFrame(x).add_prefix("x"), "marginals": banded}.get(kind, frame_of)
    test = as_rows(x[ROWS:]).assign(y=y[ROWS:])
    held_out = api.upload(test, {"kind": "labels", "column": "y"})
    accuracy = api.create("evaluations", model=model["id"], dataset=held_out)["metrics"]["accuracy"]["value"]
    best = np.mean((3 / np.sqrt(2) * x[ROWS:, :classes] + np.log(np.bincount(y))).argmax(axis=1) == y[ROWS:])
    assert accuracy > best - 0.025
