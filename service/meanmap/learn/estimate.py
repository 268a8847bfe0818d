"""The result of step 1.

Nearly every estimator gives row i a target t_i, one number a class, free to be negative, that stands in for its one-hot
label. Then ν_c = mean(t_ic·x_i), and with two classes μ = ν₊ − ν₋.
"""

from dataclasses import dataclass, field

from pydantic import JsonValue

from meanmap.core.matrix import Floats
from meanmap.core.problems import Notice
from meanmap.learn.rows import Block, Rows


@dataclass(frozen=True)
class Targets:
    """t_i = table[group of i] + x_i·slopes."""

    table: Floats  # (G, K)
    slopes: Floats | None = None  # (d, K)
    # Each group's weight in the label-free term of a loss, which is also what its targets sum to. None means 1.
    # Only a design that draws some groups from outside the population needs it.
    group_weights: Floats | None = None  # (G,)

    def __call__(self, block: Block) -> Floats:
        """The block's targets, (m, K)."""
        by_group = self.table[block.groups]
        return by_group if self.slopes is None else by_group + block.x @ self.slopes

    def operator(self, rows: Rows) -> Floats:
        """ν, (d, K)."""
        return rows.sum(lambda block: block.x.weighted_sum(self(block))) / rows.count


@dataclass(frozen=True)
class Estimate:
    operator: Floats  # ν, (d, K), in encoded units
    targets: Targets | None  # None when ν did not come from rows
    suggested_l2: float  # the centre of any search for the two-step penalty, from the error in ν
    estimator: dict[str, JsonValue] | None = None  # as resolved, with every default
    transition: Floats | None = None  # (K, K), [true, observed]
    extras: dict[str, Floats] = field(default_factory=dict)  # arrays that only this kind of supervision reads
    diagnostics: dict[str, JsonValue] = field(default_factory=dict)
    warnings: tuple[Notice, ...] = ()

    @property
    def class_prior(self) -> Floats:
        prior: Floats = self.operator[-1]
        return prior

    @property
    def mu(self) -> Floats:
        """The operator as it is served, (d, k): mean(y·x) with two classes, ν with more."""
        return contrast(self.operator)


def contrast(by_class: Floats) -> Floats:
    """Reduce a last axis of two classes to the second minus the first; leave more classes as they are."""
    return by_class[..., 1:] - by_class[..., :1] if by_class.shape[-1] == 2 else by_class
