"""Evidence is the same from rows on disk or on a Dask cluster as from rows in memory."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

from meanmap.pipeline.cluster import Cluster
from meanmap.pipeline.disk_rows import DiskRows
from meanmap.supervision import row_sample as samples
from meanmap.diagnostics.evaluation import evaluate
from meanmap.diagnostics.label_audit import rank_labels
from harness.dask import loopback_cluster
from meanmap.learn.evidence.mu_error import mu_error
from meanmap.diagnostics.verdict import assess
from tests.learn.evidence import simulation as made

WORLD = made.World(features=2)


@pytest.fixture(scope="module", params=["disk", "cluster"])
def move(request, tmp_path_factory):
    def sources(rows):
        return [partial(list, [block]) for block in rows.blocks]

    if request.param == "disk":
        yield lambda rows: DiskRows(sources(rows), 0, tmp_path_factory.mktemp("rows"))
        return
    with loopback_cluster() as local:
        cluster = Cluster(local.scheduler_address)
        yield lambda rows: cluster.rows(sources(rows))
        cluster.client.close()


@pytest.mark.parametrize(
    ("draw", "method"),
    [(made.audited, "likelihood"), (made.random_bags, "likelihood"), (made.random_bags, "two_step")],
)
def test_errors_and_verdicts(move, monkeypatch, draw, method):
    monkeypatch.setattr(samples, "SAMPLE_ROWS", 200)
    data = draw(WORLD, 600, np.random.default_rng(0))
    here = replace(data, x=np.column_stack([data.x, np.arange(600) % 100 == 0])).case()
    fit, there = made.fit(here, l2=0.01, method=method), replace(here, rows=move(here.rows))
    expected, found = assess(here, fit, ()), assess(there, fit, ())
    assert found.verdict.findings == expected.verdict.findings
    assert_allclose(found.intervals.standard_errors, expected.intervals.standard_errors, rtol=1e-6)
    assert_allclose(mu_error(there).standard_errors, mu_error(here).standard_errors, rtol=1e-6)


def test_an_evaluation(move):
    case = made.varied_bags(WORLD, 600, np.random.default_rng(0), size=20).case()
    here, there = (
        evaluate(rows, case.signal, WORLD.predictor, [0, 1], case.context) for rows in (case.rows, move(case.rows))
    )
    assert there.metrics.auc.model_dump() == pytest.approx(here.metrics.auc.model_dump())


def test_an_audit(move):
    data = made.noisy(WORLD, 200, np.random.default_rng(0))
    task = made.task_of(data.case(), l2=0.1)
    here, there = (rank_labels(each, data.columns["y"]) for each in (task, replace(task, rows=move(task.rows))))
    assert_allclose(there.chance_wrong, here.chance_wrong, atol=1e-6)
