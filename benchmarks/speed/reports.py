"""Many overlapping reports over many rows, under a limit on the job's memory."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.service import temporary_service
from benchmarks.speed.figures import Figure, note
from benchmarks.speed.scale import watching_memory
from benchmarks.speed.uploads import LABELS, timed_model
from harness.kinds import marginals
from meanmap.core.limits import GIB, MIB

_ROWS, _COLUMNS, _REPORTS, _NOISE, _LIMIT = 1_000_000, 20, 200, 10, 4 * GIB
_TEST_ROWS = 10_000


def _clicks() -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """Columns of 4 to 23 levels, some far commoner than others. Each has an effect, and so do ten pairs."""
    draws, count = np.random.default_rng(0), _ROWS + _TEST_ROWS
    codes = [draws.choice(4 + at, count, p=draws.dirichlet(np.full(4 + at, 2))) for at in range(_COLUMNS)]
    scores = sum(draws.normal(0, 0.2, 24)[column] for column in codes) - 3
    scores += sum(draws.normal(0, 0.2, (24, 24))[pair] for pair in zip(codes[::2], codes[1::2], strict=True))
    rows = pd.DataFrame({f"c{at}": column.astype(np.int8) for at, column in enumerate(codes)})
    return rows, (draws.random(count) < expit(scores)).astype(int), scores


def many_reports() -> Iterator[Figure]:
    rows, y, scores = _clicks()
    keys = [*combinations(rows, 2), *combinations(rows, 1)][:_REPORTS]
    supervision = marginals(rows[:_ROWS], y[:_ROWS], keys, _NOISE)
    with temporary_service(job_memory_bytes=_LIMIT) as api:
        supervision["reports"] = [each | {"dataset": api.upload(each["dataset"])} for each in supervision["reports"]]
        dataset = api.upload(rows[:_ROWS])
        api.fit(rows[:100].assign(y=np.arange(100) % 2), LABELS)  # so that every process but the job's is running
        with watching_memory(api) as peaks:
            seconds, model = timed_model(api, 1, dataset=dataset, supervision=supervision)
        agreement = np.corrcoef(api.predict(model["id"], rows[_ROWS:])["scores"], scores[_ROWS:])[0, 1]
    note(f"{model['verdict']['level']}; its scores correlate {agreement:.3f} with the true ones; {model['selection']}")
    work = f"whole job, {_REPORTS} reports of {model['diagnostics']['cells']:,} cells in all, {_ROWS:,} rows"
    ours = f"{seconds:.0f} s, {max(peaks) / MIB:,.0f} MiB"
    yield Figure(work, ours, "a limit of 4 GiB", max(peaks) / _LIMIT, "times the memory", at_most=1)
