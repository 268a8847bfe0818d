"""A simulation for each kind of supervision that has rows: from x and the true y, its JSON and its columns."""

import json

import numpy as np
import pandas as pd

from harness.labels import corrupt, pair_flip, stated, supplied
from meanmap.core.links import softmax


def labels(x, y):
    return {"kind": "labels", "column": "y"}, {"y": y}


def proportions(x, y):
    """A row's bag depends on its class alone, so the bags are homogeneous."""
    draws = np.random.default_rng(1)
    bags = corrupt(y, draws.dirichlet(np.ones(40), size=y.max() + 1))
    counts = {
        str(bag): dict(enumerate(np.bincount(y[bags == bag], minlength=y.max() + 1).tolist())) for bag in set(bags)
    }
    supervision = {"kind": "proportions", "bag_column": "bag", "counts": json.loads(json.dumps(counts))}
    return supervision, {"bag": bags.astype(str)}


def noise_rates(x, y):
    rates = np.array([0.1, 0.3, 0.2][: y.max() + 1])
    transition = np.where(np.eye(len(rates)), 1 - rates[:, None], rates[:, None] / (len(rates) - 1))
    supervision = {"kind": "noise_rates", "column": "y", "rates": {str(c): rate for c, rate in enumerate(rates)}}
    return supervision, {"y": corrupt(y, transition)}


def transition_matrix(x, y):
    return stated(pair_flip(0.3, y.max() + 1)), {"y": corrupt(y, pair_flip(0.3, y.max() + 1))}


def unknown_noise(x, y):
    return {"kind": "unknown_noise", "column": "y"}, {"y": corrupt(y, pair_flip(0.25, y.max() + 1))}


def annotators(x, y):
    """A careful source, one that confuses each class with the next, and a poor one; each skips a third of the rows."""
    classes, draws = y.max() + 1, np.random.default_rng(1)
    even = [(1 - rate) * np.eye(classes) + rate / classes for rate in (0.2, 0.7)]
    matrices = {"careful": even[0], "confused": pair_flip(0.25, classes), "poor": even[1]}
    skips = draws.integers(len(matrices), size=len(y))
    votes = {
        name: np.where(skips == number, -1, corrupt(y, matrix, seed=number + 2))
        for number, (name, matrix) in enumerate(matrices.items())
    }
    return {"kind": "annotators", "columns": list(votes), "abstain": [-1]}, votes


def soft_labels(x, y):
    """From a teacher that sees the features and, as if it knew more, half of the true class."""
    means = np.array([x[y == each].mean(axis=0) for each in range(y.max() + 1)])
    seen = softmax(x @ means.T - (means**2).sum(axis=1) / 2 + np.log(np.bincount(y)))
    columns = {f"p{each}": column for each, column in enumerate(((seen + np.eye(len(means))[y]) / 2).T)}
    return {"kind": "soft_labels", "columns": {name[1:]: name for name in columns}}, columns


def positive_unlabeled(x, y):
    supervision = {"kind": "positive_unlabeled", "column": "y", "positive": 1, "design": "single_sample"}
    return supervision, {"y": y * (np.random.default_rng(1).random(len(y)) < 0.5)}


def mean_operator(x, y):
    return supplied(x, y), {}


def banded(x):
    """The rows as `marginals` needs them: a column of bands for each feature."""
    return pd.DataFrame(np.floor(2 * x).clip(-2, 5).astype(int)).add_prefix("x")


def marginals(rows, y, keys, noise=0.0, seed=0):
    """Its features are its reports' cells, so it takes a data frame in place of x. Each report is a data frame too."""
    draws, classes = np.random.default_rng(seed), list(range(max(y.max() + 1, 2)))
    counted = {str(each): f"class_{each}" for each in (classes if len(classes) > 2 else [1])}
    hits = pd.DataFrame({column: y == int(name) for name, column in counted.items()}, rows.index).assign(size=1)
    reports = []
    for key in keys:
        sums = hits.groupby([rows[column] for column in key], dropna=False).sum().astype(float).reset_index()
        sums[list(counted.values())] += draws.normal(0, noise, (len(sums), len(counted)))
        reports.append({"dataset": sums, "key": list(key), "counts": counted, "rows": "size"})
    return {"kind": "marginals", "classes": classes, "count_noise_sd": noise, "reports": reports}


# Each with the numbers of classes that it takes.
SIMULATIONS = {
    "labels": (labels, (2, 3)),
    "proportions": (proportions, (2, 3)),
    "noise_rates": (noise_rates, (2, 3)),
    "transition_matrix": (transition_matrix, (2, 3)),
    "unknown_noise": (unknown_noise, (2, 3)),
    "annotators": (annotators, (2, 3)),
    "soft_labels": (soft_labels, (2, 3)),
    "positive_unlabeled": (positive_unlabeled, (2,)),
    "mean_operator": (mean_operator, (2, 3)),
}
