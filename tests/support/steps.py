"""The pipeline stopped part of the way, for tests of what lies between its steps."""

from dataclasses import replace

import numpy as np

from harness.arrays import Arrays
from meanmap.core.rows import MemoryRows
from meanmap.models.registry import Recipe
from meanmap.supervision.context import Context
from meanmap.supervision.study import Study
from meanmap.training import train


def supervised(x, supervision, *, batches=3, seed=0, **columns):
    """The bound supervision, its rows cut into that many batches, and the context of step 1."""
    loaded = Arrays(x, supervision, **columns).load()
    whole = loaded.rows.collect()
    rows = MemoryRows([whole[piece] for piece in np.array_split(np.arange(len(whole)), batches)])
    return loaded.supervision, rows, Context(loaded.encoder.units, seed)


def estimated(x, supervision, **columns):
    """The result of step 1."""
    bound, rows, context = supervised(x, supervision, **columns)
    return bound.estimate(rows, context)


def study_from(bound, rows, context):
    return Study(bound, rows, context, bound.estimate(rows, context))


def trained(bound, rows, context, **recipe):
    """Both steps, on what `supervised` gives."""
    recipe = Recipe(**recipe)
    return train(study_from(bound, rows, replace(context, seed=recipe.seed)), recipe)
