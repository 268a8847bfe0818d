"""What every network does with a request: settle its defaults, train, and report."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Self

import numpy as np

from meanmap.core.extras import NEURAL
from meanmap.core.folds import Unit
from meanmap.core.links import contrast
from meanmap.core.matrix import Floats
from meanmap.core.problems import Notice, Refusal, pointer
from meanmap.core.progress import Progress
from meanmap.core.rows import Rows
from meanmap.models.learner import Fit, Learner, Setting
from meanmap.models.networks.epochs import Schedule, Trained, train
from meanmap.optim.objective import Objective
from meanmap.optim.options import Options
from meanmap.optim.solvers.solution import Convergence, thinned
from meanmap.optim.validation import Validation
from meanmap.tables.options import ColumnType

if TYPE_CHECKING:
    from meanmap.models.networks.torch_network import TorchNetwork

_PRIOR_PRECISION = 1.0  # of a Gaussian prior on each weight: `l2: auto` is this over m


class NetworkLearner(Learner):
    """Subclasses have the fields `epochs` and `batch_size`."""

    extra = NEURAL

    @abstractmethod
    def settled(self, rows: Rows, outputs: int, largest_bag: int) -> tuple[Self, Schedule]:
        """With every default. It refuses a network or a step that is too large. `largest_bag` is 0 with no bags."""

    @abstractmethod
    def network(self, rows: Rows, biases: Floats, decay: float, seed: int) -> "TorchNetwork":
        """Untrained, of a settled architecture. `biases` (k,) are the scores to start from."""

    def objection(self, options: Options) -> str | None:
        if options.loss != "logistic":
            return f"A network trains through the logistic loss, not {options.loss!r}. Leave out `loss`."
        if options.solver != "auto" or options.l1:
            return "A network has its own optimiser, with `l2` as its weight decay. Leave out `solver` and `l1`."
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
        learner, schedule = self.settled(rows, objective.outputs, _largest_group(rows, validation))
        decay = _PRIOR_PRECISION / rows.weight if options.l2 == "auto" else options.l2
        # An estimated prior can put a class near zero, where it would get too little gradient to come back.
        biases = contrast(np.log(objective.constant + 1 / len(objective.constant)))
        try:
            from meanmap.models.networks.torch_network import gpu_memory_checked
        except ImportError as error:
            detail = "A network needs PyTorch, which this process cannot import. Run pip install '.[neural]' for it."
            raise Refusal("missing_extra", detail, pointer("architecture")) from error
        with gpu_memory_checked():
            network = learner.network(rows, biases, decay, options.seed)
            trained = train(network, objective, rows, validation, schedule, options.seed, progress)
        held_out = trained.held_out
        return Fit(
            predictor=trained.predictor,
            learner=learner,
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


class OneColumnLearner(NetworkLearner):
    """It reads one column as it is, from `Matrix.raw`."""

    def reads(self, types: Mapping[str, ColumnType]) -> list[str]:
        return found if len(found := super().reads(types)) == 1 else []


def raw_shape(rows: Rows) -> tuple[int, ...]:
    """That of one row of `Matrix.raw`."""
    raw = rows.collect(lambda batch: batch[:0]).x.raw
    assert raw is not None
    return raw.shape[1:]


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
            "Give it more of them, or use the architecture 'linear' if it can read your columns."
        )
        return (Notice(code="nothing_held_out", detail=detail),)
    if not trained.settled:
        detail = f"The network was still improving after {len(trained.history):,} epochs. Raise `architecture.epochs`."
        return (Notice(code="not_converged", detail=detail),)
    return ()
