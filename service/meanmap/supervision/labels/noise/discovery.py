"""T from the noisy labels and the features alone, with "no noise" as a candidate."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from meanmap.core.batch import Batch
from meanmap.core.cpus import single_threaded_blas
from meanmap.core.matrix import Floats
from meanmap.supervision.cross_fit import CrossFit, LinearCrossFit, OutOfFold
from meanmap.supervision.labels.channel import Channel
from meanmap.supervision.labels.forward import ForwardCorrection
from meanmap.supervision.labels.noise.confident_rows import anchor_points, confident_joint
from meanmap.supervision.labels.noise.refit import clean_log_likelihood, refit, refit_with_theta
from meanmap.supervision.labels.noise.two_classes import two_class_transition

_CLEAR_LOG_ODDS = 3.0  # 20 to 1
_LEAST_TELLING_RATE = 0.05  # a linear model often finds a few percent in clean labels
_WIDEST_JOINT_FIT = 1000  # features
_ROWS_PER_FEATURE = 10  # with fewer, a joint fit learns the wrong labels by heart


@dataclass(frozen=True)
class Discovery:
    plain: OutOfFold  # from a model that takes the labels as they are
    candidate: Floats  # T, if there is noise
    log_odds: float  # for it against no noise, after allowing for its freedom

    @classmethod
    def refitted(cls, plain: OutOfFold, corrected: OutOfFold, start: Floats) -> Self:
        """By likelihood, from the predictions of a model that was corrected with `start`."""
        final = refit(corrected, start)
        return cls(plain, final.transition, final.log_likelihood - clean_log_likelihood(plain) - final.confusions - 1)

    @property
    def transition(self) -> Floats:
        return self.candidate if self.log_odds > 0 else np.eye(len(self.candidate))

    @property
    def is_identified(self) -> bool:
        """Whether the noise that was found is clear, and explains much of what a model of the labels gets wrong.

        Less than that is what real errors leave behind, since a model learns most of them.
        """
        rate = 1 - np.average(self.transition.diagonal(), weights=self.plain.label_counts)
        return bool(self.log_odds > _CLEAR_LOG_ODDS and rate >= max(_LEAST_TELLING_RATE, self.plain.disagreement / 2))

    def at_anchor_points(self, quantile: float) -> Self:
        return replace(self, candidate=anchor_points(self.plain, quantile))


def corrected_with(transition: Floats, models: CrossFit) -> OutOfFold:
    """The probabilities of the clean classes, by forward correction. The rows' groups are their labels."""
    shares = models.batch.group_weights(len(transition)) / models.batch.weight
    return models.predict(ForwardCorrection.validation(Channel.of(transition), shares))


def discover_linearly(batch: Batch, classes: int, seed: int) -> Discovery:
    """The batch's groups are its labels. T is the confident joint of linear models, refitted by likelihood."""
    with single_threaded_blas():
        models = LinearCrossFit(batch, classes, seed)
        plain = corrected_with(np.eye(classes), models)
        if classes == 2:
            return Discovery(plain, *two_class_transition(plain))
        transition = _from_below(confident_joint(plain))
        corrected = corrected_with(transition, models)
        if batch.x.width <= min(_WIDEST_JOINT_FIT, min(models.folds.units, models.batch.weight) / _ROWS_PER_FEATURE):
            transition = refit_with_theta(models.batch, transition, models.theta, models.precision)
        else:
            transition = refit(corrected, transition).transition
        return Discovery.refitted(plain, corrected_with(transition, models), transition)


def _from_below(transition: Floats) -> Floats:
    """Cap each class's noise rate at the lower quartile of the rates.

    Overlap only ever adds to the apparent noise. A refit finds noise that its start lacks, but seldom sheds any.
    """
    rates = 1 - transition.diagonal()
    kept = np.minimum(1, np.quantile(rates, 0.25) / np.maximum(rates, 1e-9))[:, None]
    capped: Floats = kept * transition + (1 - kept) * np.eye(len(transition))
    return capped
