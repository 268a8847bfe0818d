"""Supervision together with its rows and its step 1: all that a fit and its diagnostics start from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from meanmap.core.rows import Rows
from meanmap.optim.estimate import Estimate
from meanmap.optim.losses.base import Loss
from meanmap.optim.objective import LinearObjective
from meanmap.optim.validation import Validation
from meanmap.supervision.base import Supervision, UnitSupervision
from meanmap.supervision.context import Context
from meanmap.supervision.evidence import Evidence
from meanmap.supervision.methods import Method


@dataclass(frozen=True)
class Study:
    supervision: Supervision
    rows: Rows
    context: Context
    estimate: Estimate

    def on(self, rows: Rows) -> Self:
        """The same for some of the units, such as a fold. It raises `Refusal` if they are too few for step 1."""
        return replace(self, rows=rows, estimate=self.supervision.reestimate(rows, self.context, self.estimate))

    def objective(self, method: Method, loss: Loss) -> LinearObjective:
        return method.objective(self.rows, self.estimate, loss, self.context.seed)

    def validation(self, method: Method, loss: Loss) -> Validation | None:
        """None if nothing can be held out."""
        supervision, estimate = self.supervision, self.estimate
        if not isinstance(supervision, UnitSupervision):
            return None
        return Validation(
            supervision.unit,
            len(supervision.group_weights),
            lambda probabilities, held: supervision.held_out_losses(probabilities, held, estimate),
            lambda rows: self.on(rows).objective(method, loss),
        )

    @cached_property
    def evidence(self) -> Evidence:
        return self.supervision.evidence(self.rows, self.estimate, self.context)
