"""Datasets held as plain arrays, so that the maths is tested without files or a service."""

from collections import Counter

import numpy as np
from pydantic import TypeAdapter

from meanmap.core.limits import Limits
from meanmap.core.matrix import Matrix, Units
from meanmap.core.problems import Refusal
from meanmap.core.tally import Tally
from meanmap.learn import training
from meanmap.learn.recipe import Recipe
from meanmap.learn.rows import Block, MemoryRows
from meanmap.learn.supervision import Supervision
from meanmap.learn.supervision.base import Context
from meanmap.learn.task import Task


class Columns:
    """A `Table` of lists, whose values are already in the form that their reading gives."""

    def __init__(self, count, columns, others=None):
        self.count = count
        self.columns = {name: np.asarray(values, dtype=object).tolist() for name, values in columns.items()}
        self.others = others or {}

    def cells(self, readings):
        for reading in readings:
            if reading.column not in self.columns:
                raise Refusal("unknown_column", f"There is no column {reading.column!r}.", reading.place)
        return list(zip(*(self.columns[reading.column] for reading in readings), strict=True)) or [()] * self.count

    def tally(self, *readings):
        counts = Counter(self.cells(readings))
        entries = sorted(counts, key=repr)
        values = tuple(list(column) for column in zip(*entries, strict=True))
        return Tally(readings, values, np.array([counts[entry] for entry in entries]))

    def entries(self, tally):
        index = {entry: number for number, entry in enumerate(zip(*tally.values, strict=True))} or {(): 0}
        return np.array([index[cell] for cell in self.cells(tally.readings)])

    def other(self, dataset, place):
        return self.others[dataset]


def supervised(x, supervision, *, others=None, blocks=3, seed=0, **columns):
    """Bind `supervision` (as JSON) to the rows `x` and their other columns. Gives the signal, rows and context."""
    table = Columns(len(x), columns, others)
    signal = TypeAdapter(Supervision).validate_python(supervision).bind(table, Limits())
    groups = signal.entry_groups[table.entries(signal.tally)]
    kept = Block(Matrix(np.asarray(x, dtype=float)), groups, np.arange(len(x)))[groups >= 0]
    rows = MemoryRows([kept[piece] for piece in np.array_split(np.arange(len(kept)), blocks)])
    width = rows.width - 1
    units = Units([f"x{number}" for number in range(width)], np.zeros(width), np.ones(width))
    return signal, rows, Context(units, seed)


def estimated(x, supervision, **columns):
    """The result of step 1."""
    signal, rows, context = supervised(x, supervision, **columns)
    return signal.estimate(rows, context)


def fitted(x, supervision, options=None, *, blocks=1, **columns):
    """The result of both steps, with `options` as the recipe."""
    recipe = Recipe(**options or {})
    signal, rows, context = supervised(x, supervision, blocks=blocks, seed=recipe.seed, **columns)
    return training.fit(Task(rows, signal, signal.estimate(rows, context), recipe, context))


def blobs(count, classes=2, *, distance=3.0, width=4, prior=None, seed=0):
    """Gaussian classes whose means are all `distance` apart, so that the true model is linear. Gives x and y."""
    draws = np.random.default_rng(seed)
    y = draws.choice(classes, count, p=prior)
    width = max(width, classes)
    return draws.normal(size=(count, width)) + distance / np.sqrt(2) * np.eye(classes, width)[y], y


def true_operator(x, y):
    """ν, (d, K)."""
    return np.c_[x, np.ones(len(x))].T @ np.eye(y.max() + 1)[y] / len(x)


def flip_rates(negative, positive):
    return np.array([[1 - negative, negative], [positive, 1 - positive]])


def pair_flip(rate, classes):
    return (1 - rate) * np.eye(classes) + rate * np.roll(np.eye(classes), 1, axis=1)


def corrupt(y, transition, seed=0):
    """Redraw each label from its true class's row."""
    draws = np.random.default_rng([seed, 1]).random(len(y))
    return (draws[:, None] > transition.cumsum(axis=1)[y, :-1]).sum(axis=1)


def stated(transition):
    """The supervision for labels 0..K−1 in the column `y` that were drawn from this matrix."""
    matrix, classes = np.asarray(transition).tolist(), list(range(len(transition)))
    return {"kind": "transition_matrix", "column": "y", "matrix": matrix, "classes": classes}


def supplied(x, y):
    """The supervision that the holder of the labels `y` would send."""
    by_class = true_operator(x, y)
    *mu, label_mean = (by_class[:, 1] - by_class[:, 0] if y.max() == 1 else by_class).tolist()
    by_name = {f"x{number}": mean for number, mean in enumerate(mu)}
    return {"kind": "mean_operator", "classes": list(range(y.max() + 1)), "label_mean": label_mean, "mu": by_name}
