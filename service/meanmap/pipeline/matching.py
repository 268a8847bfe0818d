"""Predictions that agree with what is known: each bag's probabilities add up to its totals."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from meanmap.core.classes import class_order
from meanmap.core.links import contrast, softmax
from meanmap.core.matrix import Floats
from meanmap.core.problems import Notice, Refusal, pointer
from meanmap.core.rows import Rows
from meanmap.pipeline.bound_table import BoundTable
from meanmap.pipeline.loading import RowReader, load_rows
from meanmap.pipeline.model import Model, Predictions
from meanmap.pipeline.runtime import Runtime
from meanmap.pipeline.sources import Sources, bind_held_out
from meanmap.supervision.groups import Aggregated
from meanmap.tables.datasets import Datasets, NeedsScan
from meanmap.tables.frame import Frame

_LEAST_PROBABILITY = 1e-12  # a total may call for a class that the model rules out


def require_probabilities(model: Model) -> None:
    if model.predictor.link is None:
        detail = "This model's loss gives no probabilities to condition on the totals. Fit it with the logistic loss."
        raise Refusal("no_probabilities", detail, pointer("model"))


def log_probabilities(rows: Rows, model: Model, order: Sequence[int]) -> Rows:
    """Of the model's classes at these places."""
    return rows.scores(lambda x: _logs(model.predict(x))[:, order])


@dataclass(frozen=True)
class Matching:
    """It travels to the parts."""

    reader: RowReader
    shifts: Floats  # (G + 1, K), in the order of the model's classes. The last is 0, for rows that have no total.

    def __call__(self, model: Model, predictions: Predictions, part: pa.Table) -> Predictions:
        # A row of weight 0 is in no entry, so the bag that is found for it may be another's.
        bags = np.where(self.reader.weights(part) > 0, self.reader.entry_groups[self.reader.entries(part)], -1)
        probabilities = softmax(_logs(predictions) + self.shifts[bags])
        scores = contrast(np.log(np.maximum(probabilities, _LEAST_PROBABILITY)))
        return Predictions(
            model.choose(scores, probabilities), scores[:, 0] if scores.shape[1] == 1 else scores, probabilities
        )


def check_totals(datasets: Datasets, sources: Sources, model: Model) -> Frame | None:
    """Refuse what can be judged quickly, and give the rows that would be scored if they are known by then."""
    try:
        return _bind(replace(datasets, quick=True), sources, model)[0].table.frame
    except NeedsScan:
        return None


def match_totals(
    datasets: Datasets, sources: Sources, model: Model, runtime: Runtime
) -> tuple[Frame, Matching, list[Notice]]:
    bound, supervision = _bind(datasets, sources, model)
    reader, order = RowReader.of(bound.table, supervision), class_order(supervision.classes, model.classes)
    rows = load_rows(bound.table.frame, model.encoder, reader, runtime)
    found = supervision.matching_shifts(log_probabilities(rows, model, order))
    shifts = np.zeros((len(found) + 1, len(model.classes)))
    shifts[:-1, order] = found
    warnings = []
    if unmatched := supervision.tally.counts[supervision.entry_groups < 0].sum():
        detail = f"{unmatched:,.0f} of the rows are in no bag with a known total, and keep the model's probabilities."
        warnings.append(Notice(code="rows_not_matched", detail=detail))
    return bound.table.frame, Matching(reader, shifts), warnings


def _bind(datasets: Datasets, sources: Sources, model: Model) -> tuple[BoundTable, Aggregated]:
    require_probabilities(model)
    bound, supervision = bind_held_out(datasets, sources, model)
    if not isinstance(supervision, Aggregated):
        detail = "`match_totals` needs the totals of these rows' bags. Send `supervision` of the kind 'proportions'."
        raise Refusal("no_totals", detail, pointer("match_totals"))
    return bound, supervision


def _logs(predictions: Predictions) -> Floats:
    assert predictions.probabilities is not None
    return np.log(np.maximum(predictions.probabilities, _LEAST_PROBABILITY))
