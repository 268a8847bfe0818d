"""From a model and a table that it has not seen to what can be measured of it."""

from dataclasses import replace

from meanmap.diagnostics.evaluation import Evaluation, measure_accuracy
from meanmap.pipeline.loading import RowReader, load_rows
from meanmap.pipeline.model import Model
from meanmap.pipeline.runtime import Runtime
from meanmap.pipeline.sources import Sources, bind_held_out
from meanmap.supervision.context import Context
from meanmap.tables.datasets import Datasets


def evaluate(datasets: Datasets, sources: Sources, model: Model, runtime: Runtime) -> Evaluation:
    """On a dataset that the model has not seen."""
    runtime.progress(0, "loading")
    with runtime.timing("load"):
        bound, supervision = bind_held_out(datasets, sources, model)
        rows = load_rows(bound.table.frame, model.encoder, RowReader.of(bound.table, supervision), runtime)
    runtime.progress(0.5, "scoring")
    with runtime.timing("score"):
        evaluation = measure_accuracy(rows, supervision, model.predictor, model.classes, Context(model.encoder.units))
    return replace(evaluation, warnings=[*bound.warnings, *evaluation.warnings])
