"""What every kind of supervision provides. It knows nothing of losses.

A `Descriptor` is what the user wrote. Bound to a dataset, it becomes a `Signal`: checked, with its classes settled and
every row put in a group. The signal then does step 1.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

from meanmap.core.limits import Limits
from meanmap.core.matrix import Floats, Ints, Units
from meanmap.core.problems import Notice
from meanmap.core.spec import Spec
from meanmap.core.tally import ClassValue, Table, Tally
from meanmap.learn.estimate import Estimate
from meanmap.learn.recipe import LossName
from meanmap.learn.rows import Block, Rows


@dataclass(frozen=True)
class Context:
    """What step 1 may need beside the rows."""

    units: Units
    seed: int = 0


@dataclass(frozen=True, kw_only=True)
class Signal(ABC):
    classes: list[ClassValue]
    tally: Tally  # its columns are no features
    entry_groups: Ints  # the group of each entry of the tally; −1 leaves those rows out
    warnings: tuple[Notice, ...] = ()

    # What was drawn independently, and is therefore held out, sampled and jackknifed whole. None if nothing can be.
    unit: ClassVar[Literal["row", "group"] | None] = "row"
    default_loss: ClassVar[LossName] = "logistic"
    has_rows: ClassVar[bool] = True  # False if the rows are known through aggregates alone

    @property
    def weak(self) -> bool:
        """Whether μ is an estimate, so that perhaps no labelling of the rows gives it."""
        return True

    @abstractmethod
    def estimate(self, rows: Rows, context: Context) -> Estimate:
        """Step 1. `rows` may be any subset of whole units, such as a fold."""

    def reestimate(self, rows: Rows, context: Context, whole: Estimate) -> Estimate:
        """Step 1 again on some of the rows that gave `whole`. A kind may keep the costly choices it made there."""
        return self.estimate(rows, context)

    def held_out_losses(self, probabilities: Floats, block: Block, estimate: Estimate) -> Floats | None:
        """How badly clean-class probabilities (m, K) explain the supervision of `block`, a number a unit.

        None if this kind has nothing to hold out.
        """
        return None

    def check_features(self, names: Sequence[str]) -> None:  # noqa: B027 (most kinds take any features)
        """Refuse features that the supervision does not fit. Quick, so it can run as soon as their names are known."""


class Descriptor(Spec, ABC):
    """A kind of supervision. Subclasses add a literal `kind` and are listed in `KINDS`."""

    @abstractmethod
    def bind(self, table: Table, limits: Limits) -> Signal:
        """Check against a dataset, raising `Refusal`. Runs when the request comes in, so it must be quick."""

    def named_datasets(self) -> list[str]:
        """Ids of the other datasets that this needs."""
        return []
