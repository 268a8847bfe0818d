"""How to precondition a problem, from its size alone, so that every executor takes the same steps."""

from dataclasses import dataclass

from meanmap.core.matrix import TILE_ENTRIES, Floats
from meanmap.learn.rows import MemoryRows, Rows
from meanmap.learn.solvers.objective import Objective
from meanmap.learn.solvers.preconditioner import Diagonal, Preconditioner, Whole

_ROWS_A_FEATURE = 200  # a Hessian from such a sample is within about 15% in every direction
_FEWEST_ROWS_A_FEATURE = 10
_FEWEST_ROWS, _MOST_ROWS, _MOST_ENTRIES = 10_000, 100_000, 2**23  # of a sample, which is held in memory
_SAMPLE_SEED = 0x5A3  # not a user's likely seed, whose folds would hold the same rows
_MOST_PIECES = 4
_MOST_HESSIAN_ENTRIES = 2**23
_DEAREST_HESSIAN = 60  # passes

# Rough costs in nanoseconds. Only their ratios matter.
_ITERATION, _SCORE, _ENTRY, _PRODUCT = 100_000, 12, 0.6, 0.03


@dataclass(frozen=True)
class Plan:
    sample: Rows | None  # the rows behind a whole Hessian; None for a diagonal one
    patience: int  # iterations before the preconditioner is renewed, which by then have cost as much as it does

    @classmethod
    def of(cls, rows: Rows, scores: int) -> "Plan":
        width, size = rows.width, _sample_size(rows)
        one_pass = _ITERATION + rows.count * scores * _SCORE + rows.entries * _ENTRY * (1 + scores / 4)
        hessian = scores * (
            _ITERATION / 4 + size * width * (2 * _ENTRY + width * _PRODUCT / 2) + 4 * width**3 * _PRODUCT
        )
        if scores * width**2 > _MOST_HESSIAN_ENTRIES or hessian > _DEAREST_HESSIAN * one_pass:
            return cls(None, patience=10)
        return cls(rows if size == rows.count else _sample(rows, size), patience=2 + round(hessian / one_pass))

    def preconditioner(self, objective: Objective, weights: Floats) -> Preconditioner:
        risk, rows, l2 = objective.risk, objective.rows, objective.penalty.l2
        if self.sample is None:
            return Diagonal(risk, rows, weights, l2)
        return Whole(risk, self.sample, weights, l2, rows.count)


def _sample_size(rows: Rows) -> int:
    wanted = max(_ROWS_A_FEATURE * rows.width, _FEWEST_ROWS)
    affordable = min(_MOST_ROWS, _MOST_ENTRIES * rows.count // max(rows.entries, 1))
    size = max(min(wanted, affordable), _FEWEST_ROWS_A_FEATURE * rows.width)
    return size if 2 * size <= rows.count else rows.count


def _sample(rows: Rows, size: int) -> Rows:
    sample = rows.sample(size, _SAMPLE_SEED)
    pieces = min(_MOST_PIECES, 1 + sample.x.entries // TILE_ENTRIES)  # for the cores to share
    length = -(-len(sample) // pieces)
    return MemoryRows([sample[start : start + length] for start in range(0, len(sample), length)])
