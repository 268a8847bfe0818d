"""One district of an election, from the request for a model to its group estimates."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.service import temporary_service
from benchmarks.speed.figures import Figure, best_of, note
from harness.elections import election

_BAGS, _PEOPLE_A_BAG, _CORRELATION, _MOST_SECONDS = 100, 400, 0.005, 2
# Most of a party's voters choose its own candidate, as in New Zealand.
_RATES = np.array(
    [
        [0.80, 0.05, 0.10, 0.05],
        [0.04, 0.88, 0.02, 0.06],
        [0.45, 0.03, 0.47, 0.05],
        [0.05, 0.65, 0.03, 0.27],
        [0.20, 0.25, 0.10, 0.45],
    ]
)


def group_estimates() -> Iterator[Figure]:
    district = election(_RATES, _BAGS, _PEOPLE_A_BAG, correlation=_CORRELATION)
    with temporary_service() as api:
        dataset = api.upload(pd.DataFrame(district.rows), district.supervision)

        def estimated() -> tuple[dict[str, Any], dict[str, Any]]:
            model = api.create("models", dataset=dataset)
            return model, api.create("group-estimates", model=model["id"], by=["group"])

        estimated()  # warms the service
        seconds, (model, estimate) = best_of(3, estimated)
    note(f"{model['method']} on {estimate['rows']:,} people; the last fit took {sum(model['timings'].values()):.2f} s")
    groups, classes = _RATES.shape
    work = f"model and group estimates, {_BAGS} bags, {groups} groups, {classes} classes"
    beside = f"a limit of {_MOST_SECONDS} s"
    yield Figure(work, f"{seconds:.2f} s", beside, seconds / _MOST_SECONDS, "times the time", at_most=1)
