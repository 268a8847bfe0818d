"""T from a flexible model, which takes far less of the classes' overlap for noise than a linear one does.

Fit it to the noisy labels and count the confident joint of its out-of-fold probabilities. Then fit it again with that
T, and refit T by likelihood.
"""

import numpy as np

from meanmap.core.batch import Batch
from meanmap.core.progress import Progress
from meanmap.supervision.context import Classifier
from meanmap.supervision.cross_fit import ClassifierCrossFit
from meanmap.supervision.labels.noise.confident_rows import confident_joint
from meanmap.supervision.labels.noise.discovery import Discovery, corrected_with
from meanmap.supervision.labels.noise.two_classes import two_class_transition

# The confident joint takes overlap for noise, and under too much noise two classes can swap or merge for good.
# This share was chosen with dense networks on the letter data.
_NOISE_KEPT = 0.8


def discover_with(classifier: Classifier, batch: Batch, classes: int, seed: int, progress: Progress) -> Discovery:
    """The batch's groups are its labels."""
    models = ClassifierCrossFit(classifier, batch, seed, progress, calls=1 if classes == 2 else 2)
    plain = corrected_with(np.eye(classes), models)
    if classes == 2:
        return Discovery(plain, *two_class_transition(plain))
    start = _NOISE_KEPT * confident_joint(plain) + (1 - _NOISE_KEPT) * np.eye(classes)
    return Discovery.refitted(plain, corrected_with(start, models), start)
