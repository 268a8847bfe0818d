"""T from networks, which take far less of the classes' overlap for noise than a linear model does.

Fit networks to the noisy labels and count the confident joint of their out-of-fold probabilities. Then fit again with
that T, and refit T by likelihood. The estimators are those of `noise`; only the probabilities differ.
"""

from dataclasses import dataclass, replace

import numpy as np

from meanmap.core.links import softmax
from meanmap.core.matrix import Floats
from meanmap.learn.folds import fold_numbers, out_of_fold
from meanmap.learn.network.batches import Split
from meanmap.learn.network.epochs import Lesson, train
from meanmap.learn.noise.channel import Channel
from meanmap.learn.noise.confident_rows import anchor_points, confident_joint
from meanmap.learn.noise.discovery import Discovery
from meanmap.learn.noise.forward import ForwardRisk
from meanmap.learn.noise.refit import clean_log_likelihood, refit
from meanmap.learn.noise.two_classes import two_class_transition
from meanmap.learn.rows import Block, Rows
from meanmap.learn.task import Progress

_FOLDS, _MOST_EPOCHS = 3, 50  # these networks need only show where the labels are in no doubt
# The confident joint takes overlap for noise, and under too much noise two classes can swap or merge for good.
_NOISE_KEPT = 0.8


@dataclass(frozen=True)
class NetworkDiscovery:
    """Stands in for `noise.discovery.discover`, with networks like that of `lesson`."""

    lesson: Lesson
    progress: Progress

    def __call__(self, block: Block, classes: int, seed: int, anchor_quantile: float | None = None) -> Discovery:
        labels, plain = block.groups, self._probabilities(block, np.eye(classes), stage=0)
        if classes == 2:
            found = Discovery(*two_class_transition(plain, labels))
        else:
            start = _NOISE_KEPT * confident_joint(plain, labels) + (1 - _NOISE_KEPT) * np.eye(classes)
            final = refit(self._probabilities(block, start, stage=1), labels, start)
            gain = final.log_likelihood - clean_log_likelihood(plain, labels)
            found = Discovery(final.transition, gain - final.confusions - 1)
        return found if anchor_quantile is None else replace(found, candidate=anchor_points(plain, anchor_quantile))

    def _probabilities(self, block: Block, transition: Floats, stage: int) -> Floats:
        """Of the clean classes, (m, K), each row's from a network that has not seen it."""
        channel, architecture = Channel.of(transition), self.lesson.architecture
        lesson = replace(
            self.lesson,
            terms=ForwardRisk(channel).terms,
            judge=lambda probabilities, held: channel.brier(probabilities, held.groups),
            prior=np.bincount(block.groups) / len(block),
            architecture=architecture.model_copy(update={"epochs": min(architecture.epochs, _MOST_EPOCHS)}),
        )
        numbers = iter(range(stage * _FOLDS, 2 * _FOLDS))

        def predict(rest: Rows, held: Block) -> Floats:
            number = next(numbers)

            def progress(share: float, epoch: str) -> None:
                self.progress((number + share) / (2 * _FOLDS), f"estimating the noise: network {number + 1}, {epoch}")

            return softmax(train(Split(rest, "row", lesson.seed), lesson, progress).predictor.scores(held.x))

        return out_of_fold(block, fold_numbers(block, "row", lesson.seed, _FOLDS), predict)
