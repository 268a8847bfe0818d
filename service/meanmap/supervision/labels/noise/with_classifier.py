"""T from a flexible model, which takes far less of the classes' overlap for noise than a linear one does.

Fit it to the noisy labels and count the confident joint of its out-of-fold probabilities. Then fit it again with that
T, and refit T by likelihood.
"""

from functools import partial

import numpy as np

from meanmap.core.batch import Batch
from meanmap.core.folds import Folds, Unit, as_evidence
from meanmap.core.links import softmax
from meanmap.core.matrix import Floats
from meanmap.core.progress import Progress
from meanmap.optim.validation import Validation
from meanmap.supervision.context import Classifier
from meanmap.supervision.labels.channel import Channel
from meanmap.supervision.labels.forward import ForwardCorrection
from meanmap.supervision.labels.noise.confident_rows import confident_joint
from meanmap.supervision.labels.noise.discovery import Discovery
from meanmap.supervision.labels.noise.out_of_fold import OutOfFold
from meanmap.supervision.labels.noise.two_classes import two_class_transition

_FOLDS = 3
# The confident joint takes overlap for noise, and under too much noise two classes can swap or merge for good.
# This share was chosen with dense networks on the letter data.
_NOISE_KEPT = 0.8


def discover_with(classifier: Classifier, batch: Batch, classes: int, seed: int, progress: Progress) -> Discovery:
    """The batch's groups are its labels."""
    batch = as_evidence(batch)
    folds, prior = Folds(batch, Unit.ROW, seed, _FOLDS), batch.group_weights(classes) / batch.weight

    def predict(transition: Floats, fits_before: int) -> OutOfFold:
        channel, by_fold = Channel.of(transition), []
        objective_on = partial(ForwardCorrection.of, channel, class_prior=prior)
        validation = Validation(Unit.ROW, classes, channel.brier, objective_on)
        for number, fold in enumerate(folds, fits_before):
            score = classifier(objective_on(fold.training), fold.training, validation, _of_fit(progress, number))
            by_fold.append((fold, softmax(score(fold.held.x))))
        return OutOfFold.of(folds, by_fold)

    plain = predict(np.eye(classes), 0)
    if classes == 2:
        return Discovery(plain, *two_class_transition(plain))
    start = _NOISE_KEPT * confident_joint(plain) + (1 - _NOISE_KEPT) * np.eye(classes)
    return Discovery.refitted(plain, predict(start, _FOLDS), start)


def _of_fit(progress: Progress, number: int) -> Progress:
    return lambda share, stage: progress(
        (number + share) / (2 * _FOLDS), f"estimating the noise: model {number + 1}, {stage}"
    )
