"""Step 1 from the parties' summaries."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from meanmap.core.rows import Rows
from meanmap.core.spec import Spec
from meanmap.optim.estimate import Estimate
from meanmap.optim.losses import LossName
from meanmap.optim.losses.base import Loss
from meanmap.optim.objective import LinearObjective
from meanmap.optim.options import Options
from meanmap.supervision.base import Supervision
from meanmap.supervision.context import Context
from meanmap.supervision.methods import Method
from meanmap.supervision.parties import rados
from meanmap.supervision.parties.alignment import Alignment
from meanmap.supervision.parties.completion import complete
from meanmap.supervision.parties.objectives import MomentObjective, RadoRidge

COMPLETION_L2 = 0.2  # θ = (C + 0.1·I)⁻¹μ. It guards against the filled-in products, so it does not shrink with the rows
_SECOND_MOMENTS, _RADOS, _PENALTIES = "second_moments", "rados", "penalties"  # in `Estimate.extras`


class MomentCompletion(Spec):
    """Fills in the products of different parties' columns from what each has in common with the rest."""

    name: Literal["moment_completion"] = "moment_completion"


class Rados(Spec):
    """Rademacher observations, as published: sums over blocks of rows that agree on the shared columns."""

    name: Literal["rados"] = "rados"
    gamma: Annotated[float, Field(ge=1e-9, le=1e12)] | Literal["auto"] = "auto"
    """The penalty on a private column, against 1 on a shared one. `auto` cross-validates 0.01, 1 and 100."""


@dataclass(frozen=True, kw_only=True)
class PartySupervision(Supervision):
    default_loss: ClassVar[LossName] = "square"

    estimator: MomentCompletion | Rados
    alignment: Alignment | None = None  # None until the parties' rows have been summarised

    @property
    def party_rows(self) -> list[int]:
        return [round(party.rows) for party in self.alignment.parties] if self.alignment else []

    def population(self, rows: Rows) -> float:
        return max(self.party_rows)

    def methods(self) -> Sequence[Method]:
        if isinstance(self.estimator, Rados):
            return [Method("two_step", _from_rados, True, _rados_objection)]
        return [Method("two_step", _from_moments, True, _moments_objection)]

    def estimate(self, rows: Rows, context: Context) -> Estimate:
        """From the summaries. It reads no rows."""
        alignment, estimator = self.alignment, self.estimator
        assert alignment is not None
        if isinstance(estimator, MomentCompletion):
            moments = complete(alignment)
            return Estimate(
                moments.operator,
                None,
                COMPLETION_L2,
                estimator.model_dump(),
                extras={_SECOND_MOMENTS: moments.second},
                diagnostics={"party_rows": [*self.party_rows]},
            )
        joined = rados.join_blocks(alignment)
        gamma = rados.choose_gamma(joined, alignment, context.seed) if estimator.gamma == "auto" else estimator.gamma
        signs, sizes = np.sign(joined[:, -1]), np.abs(joined[:, -1])
        return Estimate(
            joined.T @ np.column_stack([np.minimum(signs, 0), np.maximum(signs, 0)]) / sizes.sum(),
            None,
            1.0,
            estimator.model_dump() | {"gamma": gamma},
            extras={_RADOS: joined, _PENALTIES: rados.penalties(alignment, gamma)},
            diagnostics={"party_rows": [*self.party_rows], "blocks": len(joined)},
        )


def _from_moments(rows: Rows, estimate: Estimate, loss: Loss, seed: int) -> LinearObjective:
    return MomentObjective.of(estimate, loss, second_moments=estimate.extras[_SECOND_MOMENTS])


def _moments_objection(options: Options) -> str | None:
    if options.loss not in ("square", "unhinged"):
        return f"The {options.loss} loss needs whole rows, which no party has. Use the loss 'square' or 'unhinged'."
    if options.solver == "mu_sgd":
        return "The solver 'mu_sgd' draws whole rows, which no party has. Use the solver 'auto'."
    return None


def _from_rados(rows: Rows, estimate: Estimate, loss: Loss, seed: int) -> LinearObjective:
    return RadoRidge(
        class_prior=estimate.class_prior,
        default_l2=estimate.suggested_l2,
        link=None,
        joined=estimate.extras[_RADOS],
        penalties=estimate.extras[_PENALTIES],
    )


def _rados_objection(options: Options) -> str | None:
    if options.loss != "square" or options.l1 or options.solver not in ("auto", "lbfgs"):
        return "Rados have one closed form, for the square loss. Leave out `loss`, `l1` and `solver`."
    return None
