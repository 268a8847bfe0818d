"""Parties made from plain arrays."""

import numpy as np
import pandas as pd

from harness.arrays import unscaled
from meanmap.core.batch import Batch
from meanmap.core.limits import Limits
from meanmap.core.matrix import Matrix
from meanmap.core.rows import MemoryRows
from meanmap.models.registry import Recipe
from meanmap.supervision.context import Context
from meanmap.supervision.parties.columns import CategoryColumn, NumberColumn, positions
from meanmap.supervision.parties.peers import Peers
from meanmap.supervision.parties.summarising import Holding, summarise
from meanmap.supervision.study import Study
from meanmap.training import train


def gaussian(count, random):
    """Twenty columns, each of which tells a little of the label."""
    y = random.choice([-1, 1], count)
    return pd.DataFrame(random.normal(size=(count, 20)) + 1.2 * y[:, None] / 20**0.5).add_prefix("x").assign(y=y)


def describe(name, values, standardise):
    gaps = values.isna()
    if values.dtype.kind in "fi":
        centre, scale = (values.mean(), values.std(ddof=0)) if standardise else (0, 1)
        return NumberColumn(name=name, type="number", centre=centre, scale=scale, flags_missing=gaps.any())
    return CategoryColumn(name=name, type="category", levels=sorted(set(values[~gaps])), flags_missing=gaps.any())


def encode(frame, columns):
    """(m, d), with the constant: what the format says that each feature is."""
    by_name = {column.name: column for column in columns}

    def one(feature):
        if feature.role == "constant":
            return np.ones(len(frame))
        values, column = frame[feature.column], by_name[feature.column]
        if feature.role == "value":
            return ((values - column.centre) / column.scale).fillna(0)
        if feature.role == "other":
            return ~values.isin(column.levels) & ~(values.isna() & column.flags_missing)
        return values.isna() if feature.role == "missing" else values == feature.level

    return np.column_stack([one(feature) for feature in positions(columns)]).astype(float)


def summary_of(frame, estimator="moment_completion", shared=(), least=1, standardise=True):
    """The labels are in `y`."""
    classes, labels = np.unique(frame.y, return_inverse=True)
    columns = [describe(name, frame[name], standardise) for name in frame if name != "y"]
    rows = Batch(Matrix(encode(frame, columns)[:, :-1]), labels, np.arange(len(frame)))
    holding = Holding("y", classes.tolist(), columns, lambda: [rows[:3], rows[3:]])
    return summarise(holding, estimator, shared, least)[0]


def bind(summaries, shared=(), **fields):
    """Through JSON, as a request comes."""
    sent = [each if isinstance(each, dict) else each.model_dump(mode="json") for each in summaries]
    peers = Peers.model_validate({"kind": "peers", "column": "y", "shared": shared, "summaries": sent} | fields)
    return peers.bind_summaries(peers.summaries, Limits())


def study_of(parties):
    """Step 1, for what `bind` gives."""
    width = parties.alignment.width
    rows, context = MemoryRows.none(width), Context(unscaled(width - 1).units)
    return Study(parties, rows, context, parties.estimate(rows, context))


def theta_for(parties, **recipe):
    return train(study_of(parties), Recipe(**recipe)).predictor.coefficients
