"""Each group's true share of each class, from labels that may be wrong: the mean of its rows' unbiased targets.

With two classes this is the correction of Rogan and Gladen (1978). It needs no model.
"""

import numpy as np

from meanmap.core.matrix import Floats
from meanmap.core.shares import wilson_interval
from meanmap.diagnostics.intervals import half_width
from meanmap.optim.estimate import Estimate
from meanmap.supervision.groups import Cells, GroupShares
from meanmap.supervision.rowwise import RowSupervision

_SAME_NOISE = "The labels are taken to be wrong at the same rates in every group."


def prevalence(supervision: RowSupervision, estimate: Estimate, cells: Cells) -> GroupShares:
    assert estimate.targets is not None
    table, design, sizes = estimate.targets.table, supervision.design(estimate), cells.sizes[:, None]
    # A row's targets sum to 1, unless the design draws some rows from outside the population.
    population = cells.by_group(sizes * table.sum(axis=1, keepdims=True)[cells.units])
    known = population > 0
    population = np.where(known, population, 1)
    raw = cells.by_group(sizes * table[cells.units]) / population

    def influences(targets: Floats) -> Floats:
        """Of one row in each cell, on its group's shares."""
        own = targets[cells.units]
        centred: Floats = own - raw[cells.groups] * own.sum(axis=1, keepdims=True)
        return centred / population[cells.groups]

    def figure(targets: Floats) -> Floats:
        return cells.by_group(sizes * influences(targets))

    strata = design.strata(np.arange(len(table)))
    variances = design.variance(
        cells.by_group(sizes * influences(table) ** 2),
        np.array([figure(table * stratum[:, None]) for stratum in strata.T]),
        np.bincount(cells.units, cells.sizes, len(table)) @ strata,
        lambda change: figure(-table @ change @ table),
    )
    value, margins = np.clip(raw, 0, 1), half_width(max(round(cells.sizes.sum()) - 1, 1)) * np.sqrt(variances)
    floor, ceiling = wilson_interval(value, cells.group_sizes[:, None])
    low = np.where(known, np.clip(np.minimum(raw - margins, floor), 0, value), 0)
    high = np.where(known, np.clip(np.maximum(raw + margins, ceiling), value, 1), 1)
    assumes = f"`low` and `high` are a 95% interval. {design.assumption}"
    if supervision.weak:
        assumes += f" {_SAME_NOISE}"
    return GroupShares(value, low, high, np.zeros_like(value), np.ones_like(value), assumes)
