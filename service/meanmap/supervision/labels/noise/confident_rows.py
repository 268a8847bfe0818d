"""T from the rows whose true class is hardly in doubt.

Both estimators take out-of-fold probabilities from any model of the noisy labels, and assume that each class has rows
that could be of no other. Where classes overlap everywhere, they take the overlap for noise.
"""

import numpy as np

from meanmap.core.matrix import Floats, Ints
from meanmap.core.shares import normalised
from meanmap.supervision.cross_fit import OutOfFold


def anchor_points(predicted: OutOfFold, quantile: float) -> Floats:
    """Row i is the prediction for the row at that quantile of p(i | x) (Patrini, Rozza, Menon, Nock, Qu 2017)."""
    order, rank = np.argsort(predicted.probabilities, axis=0), round(quantile * (predicted.weights.sum() - 1))
    places = np.minimum((predicted.weights[order].cumsum(axis=0) <= rank).sum(axis=0), len(order) - 1)
    anchors: Ints = order[places, np.arange(len(places))]
    return predicted.probabilities[anchors]


def confident_joint(predicted: OutOfFold) -> Floats:
    """Count each confident row's likeliest class against its label (Northcutt, Jiang, Chuang 2021).

    A row is confident of a class if it scores at least the mean of the rows that carry that label.
    """
    probabilities, labels, weights = predicted.probabilities, predicted.labels, predicted.weights
    classes, totals = probabilities.shape[1], np.maximum(predicted.label_counts, 1)
    thresholds = np.bincount(labels, weights * probabilities[np.arange(len(labels)), labels], classes) / totals
    confident = probabilities >= thresholds - 1e-12
    guesses, counted = np.where(confident, probabilities, -1).argmax(axis=1), confident.any(axis=1)
    joint = 1e-3 * np.eye(classes)  # a class that is never guessed keeps its label
    np.add.at(joint, (guesses[counted], labels[counted]), weights[counted])
    joint *= totals / joint.sum(axis=0)
    return normalised(joint)
