"""What the evidence costs."""

import io
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.evidence.report import table
from benchmarks.service import temporary_service
from harness import worlds
from harness.service import ok
from harness.worlds import World


def run(runs):
    """Evidence's share of a model job's running time, through the service. The median of three jobs."""
    row = table("job", "whole job, s", "evidence, s", "share")
    wide, small = World(features=100), World(features=20)
    with temporary_service() as api:
        for name, world, draw, count in [
            ("clean labels, 1,000,000 × 100", wide, worlds.clean, 1_000_000),
            ("noisy labels, 1,000,000 × 100", wide, worlds.noisy, 1_000_000),
            ("100,000 bags of 10, 100 features", wide, worlds.random_bags, 1_000_000),
            ("noisy labels, 5,000 × 20", small, worlds.noisy, 5000),
            ("200 bags of 25, 20 features", small, partial(worlds.varied_bags, size=25), 5000),
        ]:
            data, content = draw(world, count, np.random.default_rng(0)), io.BytesIO()
            frame = pd.DataFrame(data.x, dtype="float32").add_prefix("x").assign(**data.columns)
            frame.to_parquet(content, compression=None, use_dictionary=False)
            dataset = ok(api.post("/v1/datasets", files={"file": ("rows.parquet", content)}))["id"]
            timings = [api.create("models", dataset=dataset, supervision=data.supervision)["timings"] for _ in range(3)]
            whole, own = (np.median([each[f"{part}_seconds"] for each in timings]) for part in ("run", "evidence"))
            row(name, f"{whole:.2f}", f"{own:.2f}", f"{own / whole:.0%}")
    return True
