"""Parties made from plain arrays."""

import numpy as np
import pandas as pd

from meanmap.core.limits import Limits
from meanmap.core.matrix import Matrix, Units
from meanmap.learn import training
from meanmap.learn.peers.absent import AbsentRows
from meanmap.learn.peers.columns import CategoryColumn, NumberColumn, positions
from meanmap.learn.peers.summarising import Holding, summarise
from meanmap.learn.recipe import Recipe
from meanmap.learn.rows import Block
from meanmap.learn.supervision.base import Context
from meanmap.learn.supervision.peers import Peers
from meanmap.learn.task import Task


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
    rows = Block(Matrix(encode(frame, columns)[:, :-1]), labels, np.arange(len(frame)))
    holding = Holding("y", classes.tolist(), columns, lambda: [rows[:3], rows[3:]])
    return summarise(holding, estimator, shared, least)[0]


def bind(summaries, shared=(), **fields):
    """Through JSON, as a request comes."""
    sent = [each if isinstance(each, dict) else each.model_dump(mode="json") for each in summaries]
    peers = Peers.model_validate({"kind": "peers", "column": "y", "shared": shared, "summaries": sent} | fields)
    return peers.bind_summaries(peers.summaries, Limits())


def task_for(signal, **recipe):
    width = signal.alignment.width
    rows, context = AbsentRows(1, width), Context(Units([""] * (width - 1), np.zeros(width - 1), np.ones(width - 1)))
    return Task(rows, signal, signal.estimate(rows, context), Recipe(**recipe), context)


def weights_for(signal, **recipe):
    return training.fit(task_for(signal, **recipe)).predictor.layers[0]
