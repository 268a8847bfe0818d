"""Stores what this version leaves on disk, for later ones to open: `python -m tests.store.make_fixture NAME`.

Run it once for each release that changes a stored format, and keep the older files. All the rows are made up.
"""

import json
import sqlite3
import sys
import tempfile
import zipfile
from contextlib import closing
from hashlib import sha256
from pathlib import Path
from unittest.mock import patch

from harness.processes import meanmap
from harness.service import ok, service
from meanmap.app.queueing.jobs import Claim
from meanmap.app.workspace import Workspace
from meanmap.core.problems import Refusal, pointer
from meanmap.settings import Settings
from meanmap.store import outlines, pieces
from tests.store import studies
from tests.support.embedding import write_model
from tests.support.in_process import in_process
from tests.support.pages import upload
from tests.support.people import LABELS, customers, in_bags

COLLECTIONS = (
    "datasets",
    "statistics",
    "models",
    "evaluations",
    "batch-predictions",
    "label-audits",
    "group-estimates",
)


def remembered(api, name, model, rows, pinned=None, refit=None):
    """`pinned` is a recipe that gives this model again, and `refit` one that only has to succeed."""
    ok(api.put(f"/v1/aliases/{name}", json={"model": model["id"]}))
    rows = json.loads(rows[:8].to_json(orient="records"))
    return {
        "pinned": pinned,
        "refit": refit,
        "rows": rows,
        "prediction": ok(api.post(f"/v1/models/{name}/predict", json={"rows": rows})),
        "mu": model["statistic"] and ok(api.get(f"/v1/statistics/{model['statistic']}/mu"))["mu"],
        "export": ok(api.get(f"/v1/models/{name}/export")),
    }


def fit_models(api, folder):
    models = {}
    for name, rows, request in studies.every_study(api, folder):
        recipe = {field: request[field] for field in request.keys() - {"dataset", "supervision", "features"}}
        pinned = recipe if recipe.items() >= studies.PINNED.items() else None
        refit = None if name in studies.NETWORKS else {"l2": 0.01}
        models[name] = remembered(api, name, api.create("models", **request), rows, pinned, refit)
    naming = {"name": "Größe 100%", "metadata": {"team": "growth", "runs": [1, None]}}
    copy = ok(api.post("/v1/models/noise_rates/threshold", json={"threshold": 0.3} | naming))
    imported = ok(api.post("/v1/models/import", json=models["trees"]["export"]))
    models["threshold"] = remembered(api, "threshold", copy, customers())
    models["imported"] = remembered(api, "imported", imported, studies.with_every_type(customers()))
    return models


def use_models(api):
    dataset = ok(api.get("/v1/models/noise_rates"))["dataset"]
    bags = ok(api.get("/v1/models/likelihood"))["dataset"]
    api.create("batch-predictions", model="noise_rates", dataset=dataset, keep=["age"])
    api.create("batch-predictions", model="likelihood", dataset=bags, match_totals=True)
    api.create("evaluations", model="noise_rates", dataset=dataset, against="unknown_noise")
    api.create("label-audits", model="noise_rates")
    api.create("group-estimates", model="likelihood", by=["plan"])
    api.create("statistics", dataset=bags, bag_means=True)
    noisy = ok(api.get("/v1/models/unknown_noise"))["dataset"]
    corrected = ok(api.post(f"/v1/datasets/{noisy}/corrections", json={"labels": {"0": "yes", "1": "no"}}))
    ok(api.patch(f"/v1/datasets/{corrected['id']}", json={"name": "checked", "metadata": {"round": 1}}))
    ok(api.post("/v1/datasets", json={"concat": [dataset, api.upload(customers(20, seed=1))]}))
    return dataset


def use_console(api):
    """It keeps the file, and what was typed into the form."""
    content = customers(60).to_csv(index=False)
    form = upload(api, content.encode(), "kept.csv").follow("Fit a model").follow("The labels are right")
    form.submit("Fit", column="churned", name="typed")
    model = api.ended("models", ok(api.get("/v1/models", params={"q": "typed"}))["data"][0])
    return {"model": model["id"], "dataset": model["dataset"], "file": content}


def store_in_pieces(folder):
    """With the limits shrunk, so that a small request, result and model are cut up and get an outline."""
    rows, counts = in_bags(customers(120, seed=2).sort_values("age"), 4)
    with (
        patch.object(pieces, "PIECE_BYTES", 500),
        patch.object(outlines, "BULKY_BYTES", 500),
        in_process(folder) as api,
    ):
        model = api.fit(rows, {"kind": "proportions", "bag_column": "bag", "counts": counts}, l2=0.1)
        return remembered(api, "pieces", model, rows, refit={"l2": 0.1})


def answers(api):
    """What the service says of everything that it holds."""
    found, contents, summaries = {}, {}, {}
    parts = {"statistics": ("/mu?bag_means=true", "/annotators"), "models": ("/theta?top=20",)}
    for collection in (*COLLECTIONS, "jobs"):
        for each in ok(api.get(f"/v1/{collection}", params={"limit": 1000, "view": "summary"}))["data"]:
            summaries.setdefault(collection, {})[each["id"]], path = each, f"/v1/{collection}/{each['id']}"
            replies = {path + part: api.get(path + part) for part in ("", *parts.get(collection, ()))}
            found |= {address: reply.json() for address, reply in replies.items() if reply.is_success}
            if collection == "datasets":
                contents[f"{path}/content"] = sha256(api.get(f"{path}/content").raise_for_status().content).hexdigest()
    return {"answers": found, "contents": contents, "summaries": summaries}


def leave_jobs(folder, dataset):
    """With no worker, so that a job is left in each queue."""
    with service(folder, "api", small_job_cells=1000) as api:
        cancelled = ok(api.post("/v1/models", json={"dataset": dataset}))
        ok(api.post(f"/v1/jobs/{cancelled['job']}/cancel"))
        failed = ok(api.post("/v1/models", json={"dataset": dataset}))
        with Workspace(Settings(**api.settings)).transaction() as session:
            Claim.take(session, failed["job"]).fail(session, Refusal("made_up", "It failed.", pointer("dataset")))
        expected = answers(api)
        small = api.upload(customers(60), LABELS)
        request = {"json": {"dataset": dataset}, "headers": {"Idempotency-Key": "kept"}}
        expected["queued"] = {"id": ok(api.post("/v1/models", **request))["id"], "request": request}
        expected["queued_jobs"] = [
            ok(api.post(f"/v1/{collection}", json=body))["job"]
            for collection, body in [
                ("statistics", {"dataset": small}),
                ("evaluations", {"model": "noise_rates", "dataset": small}),
                ("batch-predictions", {"model": "noise_rates", "dataset": small}),
                ("label-audits", {"model": "noise_rates"}),
                ("group-estimates", {"model": "noise_rates", "by": ["plan"]}),
            ]
        ]
        network = {"dataset": small, "architecture": {"name": "mlp", "hidden": [2], "epochs": 1}}
        return expected | {"queued_network": ok(api.post("/v1/models", json=network))["job"]}


def make_keys(folder):
    """And a dataset that belongs to the key that can only write."""
    scopes = {"all": "predict,read,write", "predict": "predict", "revoked": "read", "write": "write"}
    keys = {
        name: meanmap("keys", "create", name, "--scopes", own, data_dir=folder / "data").stdout.strip()
        for name, own in scopes.items()
    }
    meanmap("keys", "revoke", "revoked", data_dir=folder / "data").check_returncode()
    with in_process(folder) as api:
        api.headers["Authorization"] = f"Bearer {keys['write']}"
        return {"keys": keys, "owned": api.upload(customers(60), LABELS)}


def fill(folder):
    """Gives what a later version should find."""
    write_model(folder / "tiny")
    with service(folder, embedding_model="tiny") as api:  # a relative path, since models record it
        models, dataset, console = fit_models(api, folder), use_models(api), use_console(api)
    models["pieces"] = store_in_pieces(folder)
    return {"models": models, "console": console} | leave_jobs(folder, dataset) | make_keys(folder)


def main(name):
    target = Path(__file__).parent / "fixtures" / f"{name}.zip"
    if target.exists():
        sys.exit(f"{target.name} exists, and a fixture is never made again. Choose another name.")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        expected = fill(folder)
        with closing(sqlite3.connect(folder / "data/meanmap.db")) as database:
            database.execute("VACUUM INTO ?", [str(folder / "copy.db")])
        with zipfile.ZipFile(target, "x", zipfile.ZIP_LZMA) as archive:
            archive.writestr("expected.json", json.dumps(expected))
            archive.write(folder / "copy.db", "data/meanmap.db")
            for part in folder.glob("data/meanmap.db.parts/*"):
                archive.write(part, part.relative_to(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
