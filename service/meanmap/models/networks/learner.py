"""`architecture: mlp`."""

from collections.abc import Mapping
from typing import Literal, Self

import numpy as np

from meanmap.core.extras import NEURAL
from meanmap.core.folds import Unit
from meanmap.core.links import Link
from meanmap.core.matrix import Floats
from meanmap.core.problems import Notice
from meanmap.core.progress import Progress
from meanmap.core.rows import Rows
from meanmap.models.learner import Fit, Learner, Setting
from meanmap.models.networks.architecture import DenseLayers, check_batch, check_size
from meanmap.models.networks.epochs import Trained, TrainingConfig, train
from meanmap.models.networks.predictor import NetworkPredictor
from meanmap.optim.objective import Objective
from meanmap.optim.options import Options
from meanmap.optim.solvers.solution import Convergence, thinned
from meanmap.optim.validation import Validation

_PRIOR_PRECISION = 1.0  # of a Gaussian prior on each weight: `l2: auto` is this over m
_STEP_ONE_EPOCHS = 50  # networks that estimate noise need only show where the labels are in no doubt


class Mlp(DenseLayers, Learner):
    """Dense layers with a ReLU after each. `l2` is the weight decay. Training needs a worker with PyTorch."""

    name: Literal["mlp"]

    extra = NEURAL

    def objection(self, options: Options) -> str | None:
        if options.loss != "logistic":
            return f"A network trains through the logistic loss, not {options.loss!r}. Leave out `loss`."
        if options.solver != "auto" or options.l1:
            return "A network is trained by Adam, with `l2` as its weight decay. Leave out `solver` and `l1`."
        check_size(self.hidden or [])
        return None

    def fit(
        self,
        objective: Objective,
        rows: Rows,
        validation: Validation | None,
        options: Options,
        setting: Setting,
        progress: Progress,
    ) -> Fit:
        assert validation is not None  # whatever has a loss for each unit can hold some out
        resolved = self.resolved(rows.count, rows.width, objective.outputs)
        check_batch(resolved, rows.entries // rows.count, _largest_group(rows, validation))
        decay = _PRIOR_PRECISION / rows.weight if options.l2 == "auto" else options.l2
        trained = train(objective, rows, validation, TrainingConfig(resolved, decay, options.seed), progress)
        held_out = trained.held_out
        return Fit(
            predictor=trained.predictor,
            learner=resolved,
            l2=decay,
            convergence=Convergence(
                converged=trained.settled,
                iterations=len(trained.history),
                objective=trained.objective,
                history=thinned(trained.history),
            ),
            selection=[
                {
                    "method": options.method,
                    "l2": decay,
                    "epoch": trained.kept_epoch,
                    "device": trained.device,
                    "held_out_loss": None if held_out is None else held_out.model / held_out.units,
                    "chosen": True,
                }
            ],
            held_out=held_out,
            warnings=_warnings(trained),
        )

    @classmethod
    def load(cls, arrays: Mapping[str, Floats], link: Link | None) -> NetworkPredictor:
        return NetworkPredictor(link, tuple(arrays[str(number)] for number in range(len(arrays))))

    def for_step_one(self) -> Self:
        return self.model_copy(update={"epochs": min(self.epochs, _STEP_ONE_EPOCHS)})


def _largest_group(rows: Rows, validation: Validation) -> int:
    """The most rows that must be in one step together; 0 if each row is a unit."""
    if validation.unit is Unit.ROW:
        return 0
    groups = validation.groups
    return int(rows.sum(lambda batch: np.bincount(batch.groups, minlength=groups)).max())


def _warnings(trained: Trained) -> tuple[Notice, ...]:
    if trained.held_out is None:
        detail = (
            "There were too few rows or bags to hold any out, so nothing checked this network or stopped it early. "
            "The architecture 'linear' is safer."
        )
        return (Notice(code="nothing_held_out", detail=detail),)
    if not trained.settled:
        detail = f"The network was still improving after {len(trained.history):,} epochs. Raise `architecture.epochs`."
        return (Notice(code="not_converged", detail=detail),)
    return ()
