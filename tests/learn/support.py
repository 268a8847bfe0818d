"""Datasets held as plain arrays, so that the maths is tested without files or a service."""

from collections import Counter

import numpy as np
from pydantic import TypeAdapter

from meanmap.learn.rows import Block, MemoryRows
from meanmap.learn.supervision import Supervision
from meanmap.learn.supervision.base import Context
from meanmap.limits import Limits
from meanmap.matrix import Matrix, Units
from meanmap.problems import Refusal
from meanmap.tally import Tally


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
