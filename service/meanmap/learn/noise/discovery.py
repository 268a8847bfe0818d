"""T from the noisy labels and the features alone, with "no noise" as a candidate."""

from dataclasses import dataclass

import numpy as np

from meanmap.core.cpus import single_threaded_blas
from meanmap.core.matrix import Floats
from meanmap.learn.noise.channel import Channel
from meanmap.learn.noise.confident_rows import anchor_points, confident_joint
from meanmap.learn.noise.cross_fit import CrossFit
from meanmap.learn.noise.refit import clean_log_likelihood, refit, refit_with_weights
from meanmap.learn.noise.two_classes import two_class_transition
from meanmap.learn.rows import Block

_WIDEST_JOINT_FIT = 1000  # features
_ROWS_A_FEATURE = 10  # with fewer, a joint fit learns the wrong labels by heart


@dataclass(frozen=True)
class Discovery:
    candidate: Floats  # T, if there is noise
    evidence: float  # for it against no noise, in nats, after allowing for its freedom

    @property
    def transition(self) -> Floats:
        return self.candidate if self.evidence > 0 else np.eye(len(self.candidate))


def discover(block: Block, classes: int, seed: int, anchor_quantile: float | None = None) -> Discovery:
    """The groups of `block` are the labels. T is the refitted confident joint, or is read at anchor points."""
    with single_threaded_blas():
        models = CrossFit(block, classes, seed)
        plain = models.probabilities(Channel.of(np.eye(classes)))
        found = Discovery(*two_class_transition(plain, block.groups)) if classes == 2 else _refitted(models, plain)
    return found if anchor_quantile is None else Discovery(anchor_points(plain, anchor_quantile), found.evidence)


def _refitted(models: CrossFit, plain: Floats) -> Discovery:
    x, labels = models.block.x, models.block.groups
    transition = _from_below(confident_joint(plain, labels))
    corrected = models.probabilities(Channel.of(transition))
    if x.width <= min(_WIDEST_JOINT_FIT, len(x) / _ROWS_A_FEATURE):
        transition = refit_with_weights(x, labels, transition, models.weights, models.precision)
    else:
        transition = refit(corrected, labels, transition).transition
    final = refit(models.probabilities(Channel.of(transition)), labels, transition)
    gain = final.log_likelihood - clean_log_likelihood(plain, labels)
    return Discovery(final.transition, gain - final.confusions - 1)


def _from_below(transition: Floats) -> Floats:
    """Cap each class's noise rate at the lower quartile of the rates.

    Overlap only ever adds to the apparent noise. A refit finds noise that its start lacks, but seldom sheds any.
    """
    rates = 1 - transition.diagonal()
    kept = np.minimum(1, np.quantile(rates, 0.25) / np.maximum(rates, 1e-9))[:, None]
    capped: Floats = kept * transition + (1 - kept) * np.eye(len(transition))
    return capped
