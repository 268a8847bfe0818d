"""Fits to made-up data, and their estimates in the units of the uploaded columns."""

import numpy as np

from harness.arrays import Arrays
from meanmap.core.withholding import Withheld
from meanmap.features.encoder import Encoder
from meanmap.features.transformers import Vector


def uploaded(data):
    """In units that are neither centred nor scaled, so that restating errors in them is measured too.

    The encoder takes the rows back to `data.x`.
    """
    steps = np.arange(data.x.shape[1])
    centres, scales = steps / 2, 1.0 + steps
    arrays = Arrays(data.x * scales + centres, data.supervision, **data.columns)
    arrays.encoder = Encoder([Vector(name="x", centres=tuple(centres.tolist()), scales=tuple(scales.tolist()))])
    return arrays


def mu_of(outcome):
    """(d − 1, k)."""
    return outcome.statistic.encoder.units.uploaded_means(outcome.statistic.study.estimate.mu)[:-1]


def theta_of(outcome):
    """(d, k). With more than two classes it is measured from their mean, as its intervals are."""
    theta = outcome.statistic.encoder.units.uploaded_theta(outcome.fit.predictor.coefficients)
    return theta - theta.mean(axis=1, keepdims=True) if theta.shape[1] > 1 else theta


def mu_errors(outcome):
    return _required(outcome.statistic.study.evidence.mu_error()).standard_errors


def intervals_of(outcome):
    return _required(outcome.assessment.intervals)


def _required(figure):
    if isinstance(figure, Withheld):
        raise figure
    return figure
