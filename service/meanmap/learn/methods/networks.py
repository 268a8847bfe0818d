"""`architecture: mlp`. The methods differ only in the loss that the network trains through."""

from abc import abstractmethod
from dataclasses import replace

import numpy as np

from meanmap.core.matrix import Floats
from meanmap.core.problems import Notice
from meanmap.learn.bags.likelihood import bag_loss
from meanmap.learn.estimate import Estimate
from meanmap.learn.methods.base import Method
from meanmap.learn.network.architecture import Mlp, check_batch, check_size
from meanmap.learn.network.batches import Split
from meanmap.learn.network.epochs import Lesson, Trained, train
from meanmap.learn.network.terms import Terms, backward_correction
from meanmap.learn.network.unknown_noise import NetworkDiscovery
from meanmap.learn.noise.forward import ForwardRisk
from meanmap.learn.recipe import Recipe
from meanmap.learn.rows import Block
from meanmap.learn.solvers.solution import conclude
from meanmap.learn.supervision.base import Signal
from meanmap.learn.supervision.label_signal import LabelSignal
from meanmap.learn.supervision.proportions import BagSignal
from meanmap.learn.supervision.unknown_noise import Audit, EstimatedNoise
from meanmap.learn.task import Fit, Progress, Task

PRECISION = 1.0  # of a Gaussian prior on each weight: `l2: auto` is PRECISION / m
_DISCOVERY_SHARE = 0.5  # of the progress bar


class _Network(Method):
    @abstractmethod
    def terms(self, signal: Signal, estimate: Estimate) -> Terms: ...

    def rules_out(self, recipe: Recipe, signal: Signal) -> str | None:
        if recipe.loss != "logistic":
            return f"A network trains through the logistic loss, not {recipe.loss!r}. Leave out `loss`."
        if recipe.solver != "auto" or recipe.l1:
            return "A network is trained by Adam, with `l2` as its weight decay. Leave out `solver` and `l1`."
        assert isinstance(recipe.architecture, Mlp)
        check_size(recipe.architecture.hidden or [])
        return None

    def fit(self, task: Task) -> Fit:
        signal, estimate, progress = task.signal, task.estimate, task.progress
        if isinstance(signal, EstimatedNoise) and not isinstance(signal.estimator, Audit):
            discover = NetworkDiscovery(self._lesson(task, estimate), _part(progress, 0, _DISCOVERY_SHARE))
            estimate = replace(signal, discover=discover).estimate(task.rows, task.context)
            progress = _part(progress, _DISCOVERY_SHARE, 1)
        lesson = self._lesson(task, estimate)
        trained = train(Split(task.rows, signal.unit or "row", lesson.seed), lesson, progress)
        epochs, held_out = len(trained.history), trained.held_out
        convergence = conclude(np.zeros(0), trained.history, epochs, 0, converged=True).convergence.model_copy(
            update={"converged": trained.settled, "gradient_norm": None, "objective": trained.objective}
        )
        return Fit(
            trained.predictor,
            task.recipe.model_copy(update={"l2": lesson.decay, "architecture": lesson.architecture}),
            convergence,
            [
                {
                    "method": self.name,
                    "l2": lesson.decay,
                    "epoch": trained.kept_epoch,
                    "device": trained.device,
                    "held_out_loss": None if held_out is None else held_out.model / held_out.units,
                    "chosen": True,
                }
            ],
            held_out,
            _warnings(trained),
            estimate,
        )

    def _lesson(self, task: Task, estimate: Estimate) -> Lesson:
        recipe, signal, rows, classes = task.recipe, task.signal, task.rows, len(task.signal.classes)
        assert isinstance(recipe.architecture, Mlp)
        architecture = recipe.architecture.resolved(rows.count, rows.width, 1 if classes == 2 else classes)
        largest_bag = int(signal.sizes.max()) if isinstance(signal, BagSignal) else 0
        check_batch(architecture, rows.entries // rows.count, largest_bag)

        def judge(probabilities: Floats, held: Block) -> Floats:
            losses = signal.held_out_losses(probabilities, held, estimate)
            assert losses is not None
            return losses

        prior = np.maximum(estimate.class_prior, 1e-6)
        decay = PRECISION / rows.count if recipe.l2 == "auto" else recipe.l2
        return Lesson(self.terms(signal, estimate), judge, prior / prior.sum(), architecture, decay, recipe.seed)


class NetworkLikelihood(_Network):
    """Forward correction for a label on each row, and the bag likelihood for bags."""

    name = "likelihood"

    def serves(self, recipe: Recipe, signal: Signal) -> bool:
        return isinstance(recipe.architecture, Mlp) and isinstance(signal, LabelSignal | BagSignal)

    def terms(self, signal: Signal, estimate: Estimate) -> Terms:
        if isinstance(signal, LabelSignal):
            return ForwardRisk(signal.channel(estimate)).terms
        assert isinstance(signal, BagSignal)
        return lambda scores, groups: bag_loss(scores, groups, signal.totals)


class BackwardCorrection(_Network):
    """Step 1's targets stand in for the labels. Those of bags are right on average over a linear score alone."""

    name = "two_step"

    def serves(self, recipe: Recipe, signal: Signal) -> bool:
        return isinstance(recipe.architecture, Mlp) and isinstance(signal, LabelSignal)

    def terms(self, signal: Signal, estimate: Estimate) -> Terms:
        assert estimate.targets is not None
        return backward_correction(estimate.targets)


def _part(progress: Progress, start: float, end: float) -> Progress:
    return lambda share, stage: progress(start + (end - start) * share, stage)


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
