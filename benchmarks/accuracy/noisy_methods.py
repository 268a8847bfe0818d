"""Every way to learn from noisy labels, on one split."""

import warnings

import numpy as np
from cleanlab.classification import CleanLearning
from sklearn.linear_model import LogisticRegression

from benchmarks.accuracy.fitting import LABELS, UNKNOWN, class_probabilities, ours, scores
from harness.arrays import fitted
from harness.labels import stated

AUTO, CLEANLAB = "**`unknown_noise`, `auto`**", "cleanlab"
AUDITED_SHARE = 0.1


def compare(split, labels, transition, seed):
    """A result for each method. Only those that say so see the true labels, or the matrix."""
    plain = fitted(split.x, LABELS, y=labels)
    audited = np.where(np.random.default_rng([seed, 2]).random(len(labels)) < AUDITED_SHARE, split.y, None)
    anchors = UNKNOWN | {"estimator": {"name": "anchor_points"}}
    predictions = {
        "true labels": ours(split, LABELS, y=split.y),
        "no correction": class_probabilities(plain, split.test_x),
        CLEANLAB: cleanlab(split, labels, seed, 1.0),
        "cleanlab, with our l2": cleanlab(split, labels, seed, 1 / (plain.recipe.l2 * len(labels))),
        AUTO: ours(split, UNKNOWN, y=labels),
        "`unknown_noise`, anchor points": ours(split, anchors, y=labels),
        "`unknown_noise`, 10% audited": ours(split, UNKNOWN | {"audit_column": "audit"}, y=labels, audit=audited),
        "known matrix, `two_step`": ours(split, stated(transition), {"method": "two_step"}, y=labels),
        "known matrix, `auto`": ours(split, stated(transition), y=labels),
    }
    return [{"method": method, **scores(split, predicted)} for method, predicted in predictions.items()]


def cleanlab(split, labels, seed, strength):
    """CleanLearning at its defaults, around a logistic regression with C = `strength`."""
    model = CleanLearning(
        LogisticRegression(C=strength, max_iter=300), seed=seed, find_label_issues_kwargs={"n_jobs": 1}
    )
    with warnings.catch_warnings(action="ignore"):
        return model.fit(split.x, labels).predict_proba(split.test_x)
