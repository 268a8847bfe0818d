"""T from the rows whose true class is hardly in doubt.

Both estimators take out-of-fold probabilities (m, K) from any model of the noisy labels, and assume that each class
has rows that could be of no other. Where classes overlap everywhere, they take the overlap for noise.
"""

import numpy as np

from meanmap.core.matrix import Floats, Ints


def anchor_points(probabilities: Floats, quantile: float) -> Floats:
    """Row i is the prediction for the row at that quantile of p(i | x) (Patrini, Rozza, Menon, Nock, Qu 2017)."""
    rank = round(quantile * (len(probabilities) - 1))
    anchors: Ints = np.argpartition(probabilities, rank, axis=0)[rank]
    return probabilities[anchors]


def confident_joint(probabilities: Floats, labels: Ints) -> Floats:
    """Count each confident row's likeliest class against its label (Northcutt, Jiang, Chuang 2021).

    A row is confident of a class if it scores at least the mean of the rows that carry that label.
    """
    classes = probabilities.shape[1]
    totals = np.bincount(labels, minlength=classes)
    thresholds = np.bincount(labels, probabilities[np.arange(len(labels)), labels], classes) / np.maximum(totals, 1)
    confident = probabilities >= thresholds - 1e-12
    guesses, counted = np.where(confident, probabilities, -1).argmax(axis=1), confident.any(axis=1)
    joint = 1e-3 * np.eye(classes)  # a class that is never guessed keeps its label
    np.add.at(joint, (guesses[counted], labels[counted]), 1)
    joint *= np.maximum(totals, 1) / joint.sum(axis=0)
    transition: Floats = joint / joint.sum(axis=1, keepdims=True)
    return transition
