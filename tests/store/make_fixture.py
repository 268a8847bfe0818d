"""Stores what this version leaves on disk, for later ones to open: `python -m tests.store.make_fixture`.

Run it once for each release that changes a stored format, and keep the older files. All the rows are made up.
"""

import json
import sqlite3
import tempfile
import zipfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd

from harness.processes import meanmap
from harness.service import ok, service
from tests.support.people import LABELS, customers, in_bags

PINNED = {"method": "two_step", "l2": 0.01}  # one optimum, whatever later solvers and defaults do


def with_every_type(frame):
    random, count = np.random.default_rng(0), len(frame)
    return frame.assign(
        spend=frame.spend.mask(random.random(count) < 0.1),
        member=random.random(count) < 0.5,
        joined=(pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 700, count), "D")).astype(str),
        taste=[json.dumps(vector) for vector in random.normal(size=(count, 3)).round(2).tolist()],
        note=[" ".join(random.choice(["late", "bill", "happy", "slow", "call", "again"], 8)) for _ in range(count)],
    )


def studies():
    """Each name's rows, supervision and recipe."""
    frame = customers(300)
    bags, counts = in_bags(frame.sort_values("age", ignore_index=True))
    proportions = {"kind": "proportions", "bag_column": "bag", "counts": counts, "estimator": {"name": "mean_map"}}
    matrix = {"basic": {"basic": 0.9, "plus": 0.1}, "plus": {"plus": 1}, "pro": {"pro": 0.8, "plus": 0.2}}
    rates = LABELS | {"kind": "noise_rates", "rates": {"yes": 0.1, "no": 0.05}}
    some_known = frame.assign(churned=frame.churned.where((frame.churned == "yes") & (frame.index % 2 == 0)))
    positives = LABELS | {
        "kind": "positive_unlabeled",
        "positive": "yes",
        "prior": 0.55,
        "design": "single_sample",
        "classes": ["no", "yes"],
    }
    released = {"kind": "mean_operator", "classes": [0, 1], "label_mean": 0.1, "mu": {"age": -3, "spend": -8}}
    return {
        "labels": (with_every_type(frame), LABELS, PINNED),
        "proportions": (bags, proportions, PINNED),
        "noise_rates": (frame, rates, PINNED | {"loss": "square"}),
        "transition_matrix": (frame, {"kind": "transition_matrix", "column": "plan", "matrix": matrix}, PINNED),
        "positive_unlabeled": (some_known, positives, PINNED),
        "mean_operator": (frame[["age", "spend"]], released, PINNED),
        "unknown_noise": (frame, LABELS | {"kind": "unknown_noise"}, {}),
        "likelihood": (bags, proportions, {"method": "likelihood"}),
        "network": (frame, rates, {"architecture": {"name": "mlp", "hidden": [4]}}),
    }


def fill(folder):
    """Gives what a later version should find."""
    models = {}
    with service(folder) as api:
        for name, (frame, supervision, recipe) in studies().items():
            model = api.fit(frame, supervision, **recipe)
            ok(api.put(f"/v1/aliases/{name}", json={"model": model["id"]}))
            rows = json.loads(frame[:8].to_json(orient="records"))
            models[name] = {
                "pinned": recipe if recipe.items() >= PINNED.items() else None,
                "rows": rows,
                "prediction": ok(api.post(f"/v1/models/{name}/predict", json={"rows": rows})),
                "mu": ok(api.get(f"/v1/statistics/{model['statistic']}/mu"))["mu"],
                "export": ok(api.get(f"/v1/models/{name}/export")),
            }
        dataset = ok(api.get("/v1/models/noise_rates"))["dataset"]
        api.create("batch-predictions", model="noise_rates", dataset=dataset, keep=["age"])
        api.create("evaluations", model="noise_rates", dataset=dataset)
        api.create("label-audits", model="noise_rates")
    with service(folder, "api") as api:  # with no worker, so that a job is left in the queue
        request = {"json": {"dataset": dataset}, "headers": {"Idempotency-Key": "kept"}}
        queued = {"id": ok(api.post("/v1/models", **request))["id"], "request": request}
    keys = {
        name: meanmap("keys", "create", name, "--scopes", scopes, **api.settings).stdout.strip()
        for name, scopes in (("all", "predict,read,write"), ("predict", "predict"), ("revoked", "read"))
    }
    meanmap("keys", "revoke", "revoked", **api.settings).check_returncode()
    return {"models": models, "queued": queued, "keys": keys}


def main():
    target = Path(__file__).parent / "fixtures" / f"{version('meanmap')}.zip"
    target.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        expected = fill(folder)
        with closing(sqlite3.connect(folder / "data/meanmap.db")) as database:
            database.execute("VACUUM INTO ?", [str(folder / "copy.db")])
        with zipfile.ZipFile(target, "w", zipfile.ZIP_LZMA) as archive:
            archive.writestr("expected.json", json.dumps(expected))
            archive.write(folder / "copy.db", "data/meanmap.db")
            for part in folder.glob("data/meanmap.db.parts/*"):
                archive.write(part, part.relative_to(folder))


if __name__ == "__main__":
    main()
