"""From a model and a table with supervision to each group's share of each class."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from meanmap.core.classes import class_key, class_order
from meanmap.core.names import fold, listing
from meanmap.core.problems import Notice, Refusal, pointer
from meanmap.diagnostics.prevalence import prevalence
from meanmap.optim.estimate import Estimate
from meanmap.pipeline.bound_table import BoundTable
from meanmap.pipeline.grouping import Grouping
from meanmap.pipeline.loading import load_rows
from meanmap.pipeline.matching import log_probabilities, require_probabilities
from meanmap.pipeline.model import Model
from meanmap.pipeline.runtime import Runtime
from meanmap.pipeline.sources import Sources, bind_held_out, open_table
from meanmap.supervision.context import Context
from meanmap.supervision.descriptor import DatasetDescriptor
from meanmap.supervision.groups import Aggregated, GroupShares
from meanmap.supervision.rowwise import RowSupervision
from meanmap.tables.datasets import Datasets, NeedsScan

_FIGURES = ("value", "low", "high", "least", "most")


@dataclass(frozen=True)
class GroupEstimates:
    fields: dict[str, Any]  # `by`, `rows`, `groups` and `assumes`
    by_bag: pa.Table | None  # a line for each bag and group
    warnings: list[Notice]


def check_groups(datasets: Datasets, sources: Sources, model: Model, by: Sequence[str], *, own: bool) -> None:
    """Refuse what can be judged quickly. `own` says that the model was fitted to these sources."""
    with suppress(NeedsScan):
        Grouping.of(_bind(replace(datasets, quick=True), sources, model, own), by)


def estimate_groups(
    datasets: Datasets, sources: Sources, model: Model, by: Sequence[str], runtime: Runtime, own: Estimate | None = None
) -> GroupEstimates:
    """`own` is the model's step 1, if it was fitted to these sources."""
    runtime.progress(0, "loading")
    with runtime.timing("load"):
        bound = _bind(datasets, sources, model, own is not None)
        supervision, grouping = bound.supervision, Grouping.of(bound, by)
        rows = load_rows(bound.table.frame, model.encoder, grouping.reader, runtime)
    runtime.progress(0.5, "estimating")
    order, warnings = class_order(supervision.classes, model.classes), list(bound.warnings)
    with runtime.timing("estimate"):
        if isinstance(supervision, Aggregated):
            shares = supervision.group_shares(log_probabilities(rows, model, order), grouping.cells)
            warnings += _unknown_to(model, grouping.columns)
        else:
            assert isinstance(supervision, RowSupervision)
            estimate = own or supervision.estimate(rows, Context(model.encoder.units))
            shares, warnings = prevalence(supervision, estimate, grouping.cells), [*warnings, *estimate.warnings]
    keys = {class_key(model.classes[at]): order.index(at) for at in sorted(order)}
    groups = [
        {
            "values": dict(zip(grouping.columns, values, strict=True)),
            "rows": size,
            "shares": {
                key: {name: float(getattr(shares, name)[group, at]) for name in _FIGURES} for key, at in keys.items()
            },
        }
        for group, (values, size) in enumerate(zip(grouping.values, grouping.cells.group_sizes.tolist(), strict=True))
    ]
    fields = {"by": grouping.columns, "rows": round(rows.weight), "groups": groups, "assumes": shares.assumes}
    return GroupEstimates(fields, _by_bag(grouping, shares, keys), warnings)


def _bind(datasets: Datasets, sources: Sources, model: Model, own: bool) -> BoundTable:
    table, descriptor = open_table(datasets, sources) if sources.dataset else (None, None)
    if table is not None and isinstance(descriptor, DatasetDescriptor):
        bound = BoundTable.of(table, descriptor) if own else bind_held_out(datasets, sources, model)[0]
        if isinstance(bound.supervision, Aggregated):
            require_probabilities(model)
            return bound
        if isinstance(bound.supervision, RowSupervision):  # an evaluation would leave unknown noise uncorrected
            return bound if own else BoundTable.of(table, descriptor)
    detail = "Group estimates need rows with bag totals or labels. Name a `dataset` and `supervision` that give either."
    raise Refusal("cannot_estimate_groups", detail, pointer("supervision"))


def _unknown_to(model: Model, columns: list[str]) -> list[Notice]:
    inputs = {fold(each.name) for each in model.encoder.inputs}
    if any(fold(column) in inputs for column in columns):
        return []
    detail = (
        f"The model does not use {listing(columns)}, so within a bag the groups differ only as their other features "
        "do. That understates the gaps between them. Fit a model with the groups among its features."
    )
    return [Notice(code="groups_not_in_model", detail=detail)]


def _by_bag(grouping: Grouping, shares: GroupShares, keys: dict[str, int]) -> pa.Table | None:
    if shares.by_cell is None:
        return None
    columns: dict[str, Any] = {}
    for reading, values in zip(grouping.tally.readings, grouping.tally.values, strict=True):
        if reading.role == "key" or reading.column in grouping.columns:
            columns.setdefault(reading.column, pa.array(values).take(grouping.cell_entries))
    taken = set(map(fold, columns))
    ours = {"rows": grouping.cells.sizes} | {f"share_{key}": shares.by_cell[:, at] for key, at in keys.items()}
    for name, figures in ours.items():
        free = name
        while fold(free) in taken:  # the user's columns keep their names
            free = f"estimated_{free}"
        columns[free] = figures
    return pa.table(columns)
