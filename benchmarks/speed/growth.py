"""Time and memory at ten times the columns, the classes and the levels, with as many rows. The rows are made up."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd

from benchmarks.service import temporary_service
from benchmarks.speed.figures import Figure, best_of
from benchmarks.speed.scale import watching_memory
from benchmarks.speed.uploads import LABELS
from harness.service import Api, ok
from meanmap.core.limits import MIB

Result = TypeVar("Result")

_TIMES = 10
_PREDICTED_ROWS = 100


def _labels(scores: np.ndarray, random: np.random.Generator) -> np.ndarray:
    return (scores + random.gumbel(size=scores.shape)).argmax(axis=1)


def numbers(rows: int, columns: int, classes: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, columns)).round(6)
    scores = x @ random.normal(size=(columns, classes)) * 2 / np.sqrt(columns)
    return pd.DataFrame(x).add_prefix("x").assign(y=_labels(scores, random))


def texts(classes: int) -> pd.DataFrame:
    """Of 30 words by Zipf's law, of which 5 are typical of one of 100 topics. Only the labels depend on `classes`."""
    random = np.random.default_rng(0)
    words, topics = (10 * 501 ** random.random((4500, 30)) - 10).astype(int), random.integers(100, size=4500)
    words[:, :5] = 7 * topics[:, None] + random.integers(7, size=(len(topics), 5))
    return pd.DataFrame({"text": [" ".join(f"w{word}" for word in row) for row in words], "y": topics % classes})


def _shops(levels: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    shops = random.integers(levels, size=100_000)
    y = _labels(random.normal(size=(levels, 10))[shops], random)
    return pd.DataFrame({"x": random.normal(size=len(y)).round(6), "shop": [f"s{shop}" for shop in shops], "y": y})


SHAPES: dict[str, tuple[str, int, Callable[[int], pd.DataFrame]]] = {  # what grows, from how many, and the rows
    "200 rows": ("columns", 1999, lambda columns: numbers(200, columns, 2)),
    "20,000 × 20": ("classes", 10, lambda classes: numbers(20_000, 20, classes)),
    "4,500 texts": ("classes", 10, texts),
    "100,000 rows of 10 classes": ("levels", 1100, _shops),
}


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: int = 0  # of the process that was started for it, if one was

    def __str__(self) -> str:
        return f"{self.seconds:.3g} s" + (f", {self.peak_bytes / MIB:,.0f} MiB" if self.peak_bytes else "")


def watched(api: Api, work: Callable[[], Result]) -> tuple[Cost, Result]:
    with watching_memory(api) as peaks:
        seconds, result = best_of(3, work)
    return Cost(seconds, max(peaks)), result


def _costs(api: Api, rows: pd.DataFrame) -> dict[str, Cost]:
    file = rows.to_csv(index=False).encode()
    body = '{"rows":' + rows[:_PREDICTED_ROWS].drop(columns="y").to_json(orient="records") + "}"
    upload, dataset = watched(api, lambda: ok(api.post("/v1/datasets", content=file)))
    fit, model = watched(api, lambda: api.create("models", dataset=dataset["id"], supervision=LABELS))
    predict, _ = best_of(3, lambda: ok(api.post(f"/v1/models/{model['id']}/predict", content=body)))
    return {"upload": upload, "whole job": fit, f"predict {_PREDICTED_ROWS} rows": Cost(predict)}


def ten_times() -> Iterator[Figure]:
    with temporary_service() as api:
        _costs(api, numbers(5000, 20, 2))  # so that every lasting process has been started
        for shape, (noun, count, make) in SHAPES.items():
            small, large = (_costs(api, make(size)) for size in (count, _TIMES * count))
            for step, cost in large.items():
                work, other = f"{step}, {shape}, {_TIMES * count:,} {noun}", small[step]
                told = work, str(cost), f"{count:,} {noun}, {other}"
                yield Figure(*told, cost.seconds / other.seconds, "times the time", at_most=_TIMES)
                if cost.peak_bytes and other.peak_bytes:
                    yield Figure(*told, cost.peak_bytes / other.peak_bytes, "times the memory", at_most=_TIMES)
