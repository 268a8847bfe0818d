"""Putting a made-up problem on a service, and timing jobs on it."""

import tempfile
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.speed.figures import best_of, note
from harness.service import Api, ok
from meanmap.core.matrix import Floats

LABELS = {"kind": "labels", "column": "y"}


def upload(api: Api, x: Floats, **columns: Any) -> str:
    table = pa.table({f"x{number}": column for number, column in enumerate(x.T)} | columns)
    with tempfile.TemporaryFile() as file:
        pq.write_table(table, file, compression="none", use_dictionary=False, row_group_size=100_000)
        file.seek(0)
        return ok(api.post("/v1/datasets", content=file, timeout=600))["id"]


def timed_model(api: Api, repeats: int, **request: Any) -> tuple[float, dict[str, Any]]:
    """The seconds from the request to `succeeded`, and the model."""
    seconds, model = best_of(repeats, lambda: api.create("models", **request))
    steps = ", ".join(f"{name.removesuffix('_seconds')} {value:.2f}" for name, value in model["timings"].items())
    note(f"{model['method']} on {model['rows']:,} rows: {seconds:.2f} s (last run: {steps})")
    return seconds, model


def served_weights(api: Api, model: dict[str, Any]) -> Floats:
    """(d, k), with the intercept last."""
    answer = ok(api.get(f"/v1/models/{model['id']}/theta"))
    return np.vstack([np.atleast_2d(answer["theta"]).T, answer["intercept"]])
