"""Pages and lists as the store grows, and a small job beside a long one."""

import statistics
import time
from collections.abc import Iterator
from contextlib import ExitStack

import numpy as np
import pandas as pd
import psutil
from sqlalchemy import insert, select

from benchmarks.service import temporary_service
from benchmarks.speed.figures import Figure, best_of
from benchmarks.speed.uploads import LABELS
from harness.processes import eventually
from harness.service import Api, ok
from meanmap.app.workspace import Workspace
from meanmap.core.limits import MIB
from meanmap.settings import Settings
from meanmap.store.records import Job, Listing, Resource, new_id

_FEW, _MANY, _ROUNDS = 100, 10_000, 40
_BAGS, _MODELS_OF_BAGS = 100_000, 25


def _rows(count: int, width: int = 5) -> pd.DataFrame:
    x = np.random.default_rng(0).normal(size=(count, width)).round(3)
    return pd.DataFrame(x).add_prefix("x").assign(y=(x[:, 0] + x[:, 1] * x[:, 2] > 0).astype(int))


def _multiply(api: Api, model: dict, count: int) -> None:
    """Copy a model's records until there are so many. To fit each would take hours."""
    ids = [new_id("mdl") for _ in range(count - 1)]
    with Workspace(Settings(**api.settings)).transaction() as session:
        for table, key in (
            (Resource.__table__, "id"),
            (Listing.__table__, "resource_id"),
            (Job.__table__, "resource_id"),
        ):
            row = dict(session.execute(select(table).where(table.c[key] == model["id"])).mappings().one())
            row.pop("serial", None)
            own = ({"id": new_id("job")} if table is Job.__table__ else {} for _ in ids)
            session.execute(insert(table), [row | more | {key: each} for each, more in zip(ids, own, strict=True)])


def _seconds(api: Api, path: str) -> float:
    return best_of(1, lambda: api.get(path).raise_for_status())[0]


def many_models() -> Iterator[Figure]:
    with ExitStack() as stack:
        services = [stack.enter_context(temporary_service()) for _ in range(2)]
        for api, count in zip(services, (_FEW, _MANY), strict=True):
            _multiply(api, api.fit(_rows(200), LABELS, l2=1), count)
        for path, work, most in (
            ("/", "`GET /`", 1.2),
            ("/v1/models?view=summary", "a page of summaries", 1.2),
            ("/v1/models?view=summary&q=nothing", "a search that finds nothing", None),
        ):
            pairs = [[_seconds(api, path) for api in services] for _ in range(_ROUNDS)]
            few, many = (1000 * statistics.median(each) for each in zip(*pairs, strict=True))
            ours, beside = f"{many:.1f} ms", f"{_FEW} models, {few:.1f} ms"
            yield Figure(f"{work}, {_MANY:,} models", ours, beside, many / few, "times the time", at_most=most)


def inline_totals() -> Iterator[Figure]:
    rows = _rows(2 * _BAGS, 3).assign(bag=np.arange(2 * _BAGS) // 2)
    totals = {"kind": "proportions", "bag_column": "bag", "counts": rows.groupby("bag").y.sum().to_dict()}
    with temporary_service() as api:
        model = api.fit(rows.drop(columns="y"), totals | {"estimator": {"name": "mean_map"}}, method="two_step", l2=1)
        _multiply(api, model, _MODELS_OF_BAGS)
        replica = psutil.Process(api.process.pid)
        before = replica.memory_info().rss
        for path in ("/", "/v1/models?view=summary", "/v1/jobs", f"/v1/models/{model['id']}/report"):
            api.get(path).raise_for_status()
        grown, size = (
            replica.memory_info().rss - before,
            len(api.get("/v1/models?limit=100").raise_for_status().content),
        )
    work = f"`GET /`, summaries and a report, {_MODELS_OF_BAGS} models of {_BAGS:,} inline totals"
    ours, beside = f"{grown / MIB:.0f} MiB more memory", f"their full list, {size / MIB:.0f} MiB of JSON"
    yield Figure(work, ours, beside, grown / size, "times the bytes", at_most=1)


def small_job() -> Iterator[Figure]:
    with temporary_service() as api:
        small, large = api.upload(_rows(1000), LABELS), api.upload(_rows(300_000, 20), LABELS)
        alone, _ = best_of(3, lambda: api.create("models", dataset=small))
        job = (
            "/v1/jobs/" + ok(api.post("/v1/models", json={"dataset": large, "architecture": {"name": "trees"}}))["job"]
        )
        eventually(lambda: ok(api.get(job))["status"] == "running")
        time.sleep(2)  # until it counts as long
        beside, _ = best_of(3, lambda: api.create("models", dataset=small))
        ok(api.post(f"{job}/cancel"))  # which fails if it has ended already
    work = "whole job, 1,000 × 5, while a long job runs"
    yield Figure(work, f"{beside:.2f} s", f"on an idle worker, {alone:.2f} s", beside / alone, "times the time")
