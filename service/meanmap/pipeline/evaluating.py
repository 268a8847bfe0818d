"""From a model and a table that it has not seen to what can be measured of it, alone or against another."""

from dataclasses import replace

import numpy as np

from meanmap.core.classes import ClassIndex
from meanmap.core.matrix import Ints
from meanmap.core.names import listing
from meanmap.core.problems import Refusal, pointer
from meanmap.core.rows import Rows
from meanmap.diagnostics.evaluation import Evaluation, Rival, measure, score
from meanmap.pipeline.loading import RowReader, load_rows
from meanmap.pipeline.model import Model
from meanmap.pipeline.repeats import with_items
from meanmap.pipeline.runtime import Runtime
from meanmap.pipeline.sources import Sources, bind_held_out, open_table
from meanmap.supervision.context import Context
from meanmap.tables.datasets import Datasets

_AGAINST = pointer("against")


def evaluate(
    datasets: Datasets,
    sources: Sources,
    model: Model,
    runtime: Runtime,
    against: Model | None = None,
    names: tuple[str, str] = ("model", "against"),
) -> Evaluation:
    """The supervision is read in the classes of `model`. A comparison calls the two models by these `names`."""
    runtime.progress(0, "loading")
    context = Context(model.encoder.units)
    with runtime.timing("load"):
        bound, supervision = bind_held_out(datasets, sources, model)

    def rows_for(each: Model) -> Rows:
        with runtime.timing("load"):
            reader = RowReader.of(bound.table, supervision, bound.item_column)
            return load_rows(bound.table.frame, each.encoder, reader, runtime)

    rival = None
    if against is not None:  # first, so that only its scores are left when the model's rows are loaded
        columns = check_against(datasets, sources, model, against)
        rival = Rival(score(rows_for(against), against.predictor, columns, context.seed), names)
    rows = rows_for(model)
    if bound.holds_out_rows:
        rows, _ = with_items(rows, model.encoder)
    runtime.progress(0.5, "scoring")
    with runtime.timing("score"):
        evaluation = measure(rows, supervision, model.predictor, model.classes, context, rival, model.threshold)
    far = model.encoder.extent.notices_of(bound.table.frame.profile)
    return replace(evaluation, warnings=[*bound.warnings, *far, *evaluation.warnings])


def check_against(datasets: Datasets, sources: Sources, model: Model, against: Model) -> Ints:
    """Refuse a model that cannot be compared on this table. Gives its column for each of the first model's classes."""
    columns = list(map(ClassIndex(against.classes).find, model.classes))
    if set(columns) != set(range(len(against.classes))) or len(columns) != len(against.classes):
        detail = (
            f"The model has the classes {listing(model.classes)}, and the one in `against` has "
            f"{listing(against.classes)}. Only models of the same classes can be compared; evaluate each alone."
        )
        raise Refusal("different_classes", detail, _AGAINST)
    profile = open_table(datasets, sources)[0].frame.profile
    try:
        against.encoder.check(profile)
    except Refusal as refusal:
        raise Refusal(refusal.code, f"For the model in `against`: {refusal.detail}", _AGAINST) from refusal
    return np.array(columns)
