"""`auto`, and whichever architecture it picks, give the same model from rows on disk or on Dask as in memory."""

from dataclasses import replace

import pytest

from harness.arrays import frame_of, runtime
from harness.dask import loopback_cluster
from meanmap import pipeline
from meanmap.core.limits import Limits
from meanmap.models.registry import Recipe
from meanmap.tables.datasets import Datasets
from tests.support.curved import LABELS, claims

pytestmark = pytest.mark.faults

TABLE = claims(900).drop(columns="note")


def fitted(where, **recipe):
    whole, *halves = (
        frame_of({name: each[name].to_numpy() for name in each}) for each in (TABLE, TABLE[:450], TABLE[450:])
    )
    frame = replace(whole, parts=[half.parts[0] for half in halves], part_rows=[450, 450])
    datasets, sources = (
        Datasets(lambda name, place: frame, Limits()),
        pipeline.Sources(dataset="rows", supervision=LABELS),
    )
    outcome = pipeline.fit(datasets, sources, Recipe(**recipe), where)
    return outcome, outcome.model.predict(outcome.statistic.study.rows.collect().x).scores


@pytest.fixture(scope="module")
def dask():
    with loopback_cluster() as local:
        yield local


@pytest.mark.parametrize(("loss", "winner"), [("logistic", "trees"), ("square", "additive")])
def test_the_same_choice_and_scores(dask, tmp_path, loss, winner):
    recipe = {"architecture": {"name": "auto"}, "loss": loss}
    here, expected = fitted(runtime(), **recipe)
    for where in (
        replace(runtime(), folder=tmp_path, memory_bytes=0),
        replace(runtime(), dask_scheduler=dask.scheduler_address),
    ):
        there, scores = fitted(where, **recipe)
        assert type(there.statistic.study.rows) is not type(here.statistic.study.rows)
        assert there.fit.learner.name == winner and scores == pytest.approx(expected, abs=1e-4)
