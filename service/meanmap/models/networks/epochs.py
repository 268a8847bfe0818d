"""Training a network, and stopping when supervision that it has not seen is no longer explained any better."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from meanmap.core.links import softmax
from meanmap.core.problems import Refusal, pointer
from meanmap.core.progress import Progress
from meanmap.core.rows import Rows
from meanmap.models.networks.batches import Minibatches
from meanmap.models.predictor import Predictor
from meanmap.optim.holdout import Holdout
from meanmap.optim.objective import Objective
from meanmap.optim.validation import HeldOut, Validation

if TYPE_CHECKING:
    from meanmap.models.networks.torch_network import TorchNetwork

_PATIENT_STEPS, _PATIENT_EPOCHS, _PATIENT_SHARE = 300, 2, 0.25  # without progress; the last, of the steps so far
_PROGRESS = 0.001  # the share of its gain over a constant by which the held-out loss must fall
_BLIND_STEPS = 300  # when nothing can be held out
_STEPS_OVER_COUNTS = 10  # in an epoch, if the rows that a table of counts stands for would fill that many


@dataclass(frozen=True)
class Schedule:
    epochs: int  # the most
    batch_size: int


@dataclass(frozen=True)
class Trained:
    predictor: Predictor
    history: list[float]  # the mean training loss in each epoch
    kept_epoch: int  # from 1
    settled: bool  # whether it stopped of its own accord
    held_out: HeldOut | None
    device: str

    @property
    def objective(self) -> float:
        return self.history[self.kept_epoch - 1]


def train(
    network: "TorchNetwork",
    objective: Objective,
    rows: Rows,
    validation: Validation,
    schedule: Schedule,
    seed: int,
    progress: Progress,
) -> Trained:
    holdout, random = Holdout(rows, objective.unit, seed), np.random.default_rng([seed, 1])
    minibatches, held = Minibatches(holdout), holdout.held
    mean_weight = holdout.training_weight / holdout.training_count
    epochs, size, passes = schedule.epochs, schedule.batch_size, 1
    if holdout.rule.share is not None:  # a small table is one step per pass, and would run out of epochs
        steps = min(_STEPS_OVER_COUNTS, holdout.training_weight / size)
        passes = math.ceil(steps / math.ceil(holdout.training_count / size))
    constant = validation.constant_losses(objective, held) if len(held) else None
    history, validation_losses = list[float](), list[float]()
    to_beat, last_progress, settled, done = np.inf, (0, 0), False, 0.0
    with network.configured():
        for epoch in range(epochs):
            progress(epoch / epochs, f"epoch {epoch + 1} of at most {epochs}")
            total = 0.0
            for batch in (batch for _ in range(passes) for batch in minibatches.epoch(epoch, size, random)):
                share = len(batch) / (epochs * passes * holdout.training_count)
                total += network.step(batch, objective, mean_weight, done + share / 2)
                done += share
            history.append(_finite(total) / (passes * holdout.training_weight))
            if constant is None:
                best, settled = network.snapshot(), network.steps >= _BLIND_STEPS
            else:
                scores = network.scores(held.x)
                _finite(scores.sum())
                validation_losses.append(loss := validation.losses(softmax(scores), held).mean)
                if loss <= min(validation_losses):
                    best = network.snapshot()
                if loss < to_beat:
                    to_beat, last_progress = loss - _PROGRESS * abs(constant.mean - loss), (epoch, network.steps)
                waited = network.steps - last_progress[1] >= max(_PATIENT_STEPS, _PATIENT_SHARE * network.steps)
                settled = waited and epoch - last_progress[0] >= _PATIENT_EPOCHS
            if settled and not network.anneals:
                break
    return Trained(
        network.predictor(best),
        history,
        len(history) - int(np.argmin(validation_losses[::-1] or [0])),
        settled or network.anneals,
        None if constant is None else HeldOut(constant.count, min(validation_losses) * constant.count, constant.total),
        network.device.type,
    )


def _finite(total: float) -> float:
    if not np.isfinite(total):
        detail = "The network's weights overflowed. Lower `learning_rate`, or rescale features that are very large."
        raise Refusal("diverged", detail, pointer("architecture", "learning_rate"))
    return total
