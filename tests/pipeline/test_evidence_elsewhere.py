"""Evidence is the same from rows on disk or on a Dask cluster as from rows in memory."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

from harness import worlds as made
from harness.dask import loopback_cluster
from meanmap.diagnostics.evaluation import measure
from meanmap.diagnostics.label_audit import rank_labels
from meanmap.diagnostics.verdict import assess
from meanmap.models.registry import Recipe
from meanmap.pipeline.cluster import Cluster
from meanmap.pipeline.disk_rows import DiskRows
from meanmap.supervision import row_sample
from meanmap.supervision.bags.evidence import bag_evidence

WORLD = made.World(features=2)


@pytest.fixture(scope="module", params=["disk", pytest.param("cluster", marks=pytest.mark.faults)])
def move(request, tmp_path_factory):
    def sources(rows):
        return [partial(list, [batch]) for batch in rows.collect().slices(250)]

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
    for module in (row_sample, bag_evidence):
        monkeypatch.setattr(module, "EVIDENCE_ROWS", 200)
    data = draw(WORLD, 600, np.random.default_rng(0))
    here = replace(data, x=np.column_stack([data.x, np.arange(600) % 100 == 0])).study()
    fit, there = made.fit(here, l2=0.01, method=method), replace(here, rows=move(here.rows))
    expected, found = assess(here, fit, ()), assess(there, fit, ())
    assert found.verdict.findings == expected.verdict.findings
    assert_allclose(found.intervals.standard_errors, expected.intervals.standard_errors, rtol=1e-6)
    assert_allclose(there.evidence.mu_error().standard_errors, here.evidence.mu_error().standard_errors, rtol=1e-6)


def test_an_evaluation(move):
    study = made.varied_bags(WORLD, 600, np.random.default_rng(0), size=20).study()
    here, there = (
        measure(rows, study.supervision, WORLD.predictor, [0, 1], study.context, threshold=0.3)
        for rows in (study.rows, move(study.rows))
    )
    assert there.metrics.auc.model_dump() == pytest.approx(here.metrics.auc.model_dump())
    assert there.accuracy_bounds.model_dump() == pytest.approx(here.accuracy_bounds.model_dump())
    assert there.best_f1.f1.model_dump() == pytest.approx(here.best_f1.f1.model_dump())
    assert there.log_loss.difference.model_dump() == pytest.approx(here.log_loss.difference.model_dump())


def test_an_audit(move):
    data = made.noisy(WORLD, 200, np.random.default_rng(0))
    study = data.study()
    here, there = (rank_labels(each, Recipe(l2=0.1)) for each in (study, replace(study, rows=move(study.rows))))
    assert_allclose(there.probability_wrong, here.probability_wrong, atol=1e-6)
