"""Supervision together with its rows and its step 1: all that a fit and its diagnostics start from."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

from meanmap.core.rows import Rows
from meanmap.optim.estimate import Estimate
from meanmap.optim.losses import loss_named
from meanmap.optim.losses.base import Loss
from meanmap.optim.objective import LinearObjective
from meanmap.optim.validation import Validation
from meanmap.supervision.base import Supervision, UnitSupervision
from meanmap.supervision.context import Context
from meanmap.supervision.cross_fit import Predictions
from meanmap.supervision.evidence import Evidence
from meanmap.supervision.methods import Method
from meanmap.supervision.repair import RepairTrial, can_repair, try_repair
from meanmap.supervision.rowwise import Auditable


@dataclass(frozen=True)
class Study:
    supervision: Supervision
    rows: Rows
    context: Context
    estimate: Estimate
    is_part: bool = False  # of another study, as a fold is

    def on(self, rows: Rows) -> Self:
        """The same for some of the units, such as a fold. It raises `Refusal` if they are too few for step 1."""
        return replace(
            self, is_part=True, rows=rows, estimate=self.supervision.reestimate(rows, self.context, self.estimate)
        )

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
            supervision.rewards_copying,
        )

    @cached_property
    def repair_trial(self) -> RepairTrial | None:
        """Whether audited rows can mend the other rows' labels. None where it cannot be tried."""
        supervision, rows = self.supervision, self.rows
        if self.is_part or not isinstance(supervision, Auditable) or not can_repair(supervision, rows):
            return None
        method = next(each for each in supervision.methods() if each.name == "likelihood")
        validation = self.validation(method, loss_named("logistic", None))
        assert validation is not None
        predictions = Predictions.fitted(rows, validation, self.context)
        return try_repair(rows, predictions, partial(supervision.opinions, estimate=self.estimate), self.context.seed)

    @cached_property
    def evidence(self) -> Evidence:
        return self.supervision.evidence(self.rows, self.estimate, self.context)
