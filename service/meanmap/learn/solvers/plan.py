"""How to precondition a problem, from its size alone, so that every executor takes the same steps."""

from dataclasses import dataclass

from meanmap.learn.rows import MemoryRows, Rows, lottery
from meanmap.learn.solvers.objective import Objective
from meanmap.learn.solvers.preconditioner import Diagonal, Preconditioner, Whole
from meanmap.matrix import Floats

_ROWS_A_FEATURE = 200  # a Hessian from such a sample is within about 15% in every direction
_SAMPLE_ROWS = range(10_000, 100_000)
_SAMPLE_SEED = 0x5A3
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
        width = rows.width
        size = min(max(_ROWS_A_FEATURE * width, _SAMPLE_ROWS.start), _SAMPLE_ROWS.stop)
        size = size if 2 * size <= rows.count else rows.count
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


def _sample(rows: Rows, size: int) -> Rows:
    share = size / rows.count
    return MemoryRows.of(rows.gather(lambda block: lottery(block.positions, _SAMPLE_SEED) < share))
