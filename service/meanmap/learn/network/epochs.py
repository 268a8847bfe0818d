"""Training a network, and stopping when supervision that it has not seen is no longer explained any better."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from meanmap.core.links import softmax
from meanmap.core.matrix import Floats
from meanmap.core.problems import Refusal, pointer
from meanmap.learn.estimate import contrast
from meanmap.learn.network.architecture import Mlp
from meanmap.learn.network.batches import CHUNK_ENTRIES, Split
from meanmap.learn.network.terms import Terms
from meanmap.learn.predictor import Predictor
from meanmap.learn.rows import Block, Rows
from meanmap.learn.task import HeldOut, Progress

if TYPE_CHECKING:
    from meanmap.learn.network.weights import Weights

Judge: TypeAlias = Callable[[Floats, Block], Floats]  # `Signal.held_out_losses`, with its estimate

_PATIENT_STEPS, _PATIENT_EPOCHS, _PATIENT_SHARE = 300, 2, 0.25  # without progress; the last, of the steps so far
_PROGRESS = 0.001  # the share of its gain over a constant by which the held-out loss must fall
_BLIND_STEPS = 300  # when nothing can be held out
_ROWS_FOR_GAINS = 20_000


@dataclass(frozen=True)
class Lesson:
    terms: Terms
    judge: Judge
    prior: Floats  # (K,)
    architecture: Mlp  # resolved
    decay: float
    seed: int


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


def train(split: Split, lesson: Lesson, progress: Progress) -> Trained:
    weights, architecture = _start(split, lesson), lesson.architecture
    random, held = np.random.default_rng([lesson.seed, 1]), split.held
    constant = lesson.judge(np.tile(lesson.prior, (len(held), 1)), held) if len(held) else None
    history, judged = list[float](), list[float]()
    mark, last_progress, settled = np.inf, (0, 0), False
    with weights.threads():
        for epoch in range(architecture.epochs):
            progress(epoch / architecture.epochs, f"epoch {epoch + 1} of at most {architecture.epochs}")
            batches = split.batches(epoch, architecture.batch_size or 1, random)
            history.append(_finite(sum(weights.step(batch, lesson.terms) for batch in batches)) / split.count)
            if constant is None:
                best, settled = weights.snapshot(), weights.steps >= _BLIND_STEPS
            else:
                scores = weights.scores(held.x)
                _finite(scores.sum())
                judged.append(loss := float(lesson.judge(softmax(scores), held).mean()))
                if loss <= min(judged):
                    best = weights.snapshot()
                if loss < mark:
                    mark, last_progress = loss - _PROGRESS * abs(constant.mean() - loss), (epoch, weights.steps)
                waited = weights.steps - last_progress[1] >= max(_PATIENT_STEPS, _PATIENT_SHARE * weights.steps)
                settled = waited and epoch - last_progress[0] >= _PATIENT_EPOCHS
            if settled:
                break
    return Trained(
        weights.predictor(best),
        history,
        len(history) - int(np.argmin(judged[::-1] or [0])),
        settled,
        None if constant is None else HeldOut(len(constant), min(judged) * len(constant), float(constant.sum())),
        weights.device.type,
    )


def _start(split: Split, lesson: Lesson) -> "Weights":
    try:
        from meanmap.learn.network.weights import Weights
    except ImportError as error:
        detail = "A network needs PyTorch, which this worker cannot import. Run pip install '.[neural]' there."
        raise Refusal("missing_extra", detail, pointer("architecture")) from error
    sample = _sample(split.rows, lesson.seed).x
    # An estimated prior can put a class near zero, and a class that starts there gets too little slope to come back.
    biases = contrast(np.log(lesson.prior + 1 / len(lesson.prior)))
    return Weights(sample, _gains(sample.dense), biases, lesson.architecture, lesson.decay, lesson.seed)


def _sample(rows: Rows, seed: int) -> Block:
    return rows.sample(min(_ROWS_FOR_GAINS, CHUNK_ENTRIES * rows.count // max(rows.entries, 1)), seed)


def _gains(dense: Floats) -> Floats:
    """Standardising makes a feature huge where it is seldom other than zero, as at an image's edge. This undoes that.

    A normal feature keeps its scale, and a rare indicator comes down to about 1.7.
    """
    squares = dense**2
    gains: Floats = np.sqrt(3 / np.maximum((squares**2).mean(axis=0), 3))
    return gains


def _finite(total: float) -> float:
    if not np.isfinite(total):
        detail = "The network's weights overflowed. Lower `learning_rate`, or rescale features that are very large."
        raise Refusal("diverged", detail, pointer("architecture", "learning_rate"))
    return total
