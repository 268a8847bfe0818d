"""The default `mlp` under pair-flip noise, beside cleanlab around the same network, and on bags."""

import warnings
from itertools import chain, product

import numpy as np
import pandas as pd
from cleanlab.classification import CleanLearning
from joblib import Parallel, delayed
from sklearn.base import BaseEstimator, ClassifierMixin

from benchmarks.accuracy.data import load, split
from benchmarks.accuracy.fitting import LABELS, UNKNOWN, class_probabilities, ours, scores
from benchmarks.accuracy.report import print_table
from harness.arrays import fitted
from harness.labels import corrupt, pair_flip, stated

DATASETS = ("satimage", "letter", "mnist5k")
RATE = 0.4
BAGGED, BAG_ROWS = "satimage", 8
FIRST_SEED = 400
MLP = {"architecture": {"name": "mlp"}}


class OurNetwork(ClassifierMixin, BaseEstimator):
    """The same network, with no correction, for cleanlab to wrap."""

    def fit(self, x, y):
        self.classes_, self.fit_ = np.unique(y), fitted(x, LABELS, MLP, y=y)
        return self

    def predict_proba(self, x):
        return class_probabilities(self.fit_, x)

    def predict(self, x):
        return self.classes_[self.predict_proba(x).argmax(axis=1)]


def run(data, seeds):
    cases = product(DATASETS, range(FIRST_SEED, FIRST_SEED + seeds))
    found = Parallel(-1)(delayed(measure)(data, *case) for case in cases)
    noise, bags = (list(chain.from_iterable(tables)) for tables in zip(*found, strict=True))
    with_means = noise + [result | {"dataset": "mean"} for result in noise]
    print_table(f"Networks, pair flip {RATE}", with_means, "method", "dataset", "accuracy")
    print_table(f"Random bags of {BAG_ROWS} rows", bags, "method", "dataset", "accuracy")


def measure(data, name, seed):
    rows = split(load(data, name), seed)
    return [
        [{"dataset": name, "method": method, **scores(rows, found)} for method, found in predictions.items()]
        for predictions in (under_noise(rows, seed), from_bags(rows) if name == BAGGED else {})
    ]


def under_noise(rows, seed):
    transition = pair_flip(RATE, rows.classes)
    labels = corrupt(rows.y, transition, seed)
    cleanlab = CleanLearning(OurNetwork(), seed=seed, find_label_issues_kwargs={"n_jobs": 1})
    with warnings.catch_warnings(action="ignore"):
        cleanlab.fit(rows.x, labels)
    return {
        "true labels": ours(rows, LABELS, MLP, y=rows.y),
        "no correction": ours(rows, LABELS, MLP, y=labels),
        "cleanlab around the same network": cleanlab.predict_proba(rows.test_x),
        "estimated T": ours(rows, UNKNOWN, MLP, y=labels),
        "known T": ours(rows, stated(transition), MLP, y=labels),
        "known T, `two_step`": ours(rows, stated(transition), MLP | {"method": "two_step"}, y=labels),
    }


def from_bags(rows):
    bags = (np.arange(len(rows.y)) // BAG_ROWS).astype(str)
    counts = pd.crosstab(bags, rows.y).rename(columns=str).to_dict("index")
    supervision = {"kind": "proportions", "bag_column": "bag", "counts": counts}
    return {"linear": ours(rows, supervision, bag=bags), "network": ours(rows, supervision, MLP, bag=bags)}
