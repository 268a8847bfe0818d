"""Fits and scores. Ours run in this process, through the same pipeline as a job."""

import numpy as np
from sklearn.metrics import roc_auc_score

from harness.arrays import fitted
from meanmap.core.matrix import Matrix

LABELS = {"kind": "labels", "column": "y"}
UNKNOWN = {"kind": "unknown_noise", "column": "y"}


def ours(split, supervision, options=None, **columns):
    """The test rows' class probabilities. `columns` are those that the supervision names."""
    return class_probabilities(fitted(split.x, supervision, options, **columns), split.test_x)


def class_probabilities(fit, x):
    return fit.predictor.probabilities(fit.predictor.scores(Matrix(x)))


def scores(split, probabilities):
    truth = np.maximum(probabilities[np.arange(len(split.test_y)), split.test_y], 1e-12)
    figures = {"accuracy": np.mean(probabilities.argmax(axis=1) == split.test_y), "log-loss": -np.log(truth).mean()}
    return figures | ({"AUC": roc_auc_score(split.test_y, probabilities[:, 1])} if split.classes == 2 else {})
