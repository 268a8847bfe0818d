"""Step 1 from a label on each row: its target is row `observed` of T⁻¹, and clean labels are the case T = I."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from meanmap.core.matrix import Floats, Ints
from meanmap.learn.estimate import Estimate, Targets
from meanmap.learn.noise.channel import Channel
from meanmap.learn.rows import Block, Rows
from meanmap.learn.supervision.base import Context, Signal


@dataclass(frozen=True, kw_only=True)
class LabelSignal(Signal):
    """Supervision that gives each row a label, which may be wrong."""

    @abstractmethod
    def channel(self, estimate: Estimate) -> Channel:
        """How the labels arise from the true classes, as step 1 settled it."""

    def held_out_losses(self, probabilities: Floats, block: Block, estimate: Estimate) -> Floats:
        return self.channel(estimate).brier(probabilities, block.groups)


@dataclass(frozen=True, kw_only=True)
class KnownNoise(LabelSignal):
    transition: Floats | None  # None for clean labels

    @property
    def weak(self) -> bool:
        return self.transition is not None and not np.array_equal(self.transition, np.eye(len(self.classes)))

    def channel(self, estimate: Estimate | None = None) -> Channel:
        return Channel.of(np.eye(len(self.classes)) if self.transition is None else self.transition)

    def estimate(self, rows: Rows, context: Context) -> Estimate:
        return unbiased_estimate(rows, Targets(self.channel().targets), self.transition)


def unbiased_estimate(rows: Rows, targets: Targets, transition: Floats | None) -> Estimate:
    """ν from targets that depend on the group alone, in one pass."""
    groups, classes = targets.table.shape

    def one_block(block: Block) -> tuple[Floats, Ints]:
        return block.x.weighted_sum(targets(block)), np.bincount(block.groups, minlength=groups)

    total, counts = rows.sum(one_block)
    # A one-hot target has squared norm 1. The excess is the variance that the noise adds to the K entries of a row.
    weights = np.ones(groups) if targets.group_weights is None else targets.group_weights
    excess = max(0.0, counts @ ((targets.table**2).sum(axis=1) - weights**2) / rows.count)
    error = np.sqrt(4 * excess / (classes * rows.count))
    return Estimate(
        operator=total / rows.count,
        targets=targets,
        suggested_l2=float(1 / rows.count + error),
        transition=transition,
        diagnostics={} if transition is None else {"condition_number": float(np.linalg.cond(transition))},
    )
