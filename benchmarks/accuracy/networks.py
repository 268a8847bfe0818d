"""Networks under pair-flip noise, and on bags. It also redraws docs/networks.svg."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from cleanlab.classification import CleanLearning
from sklearn.base import BaseEstimator, ClassifierMixin

from benchmarks.accuracy.chart import line_charts
from benchmarks.accuracy.data import load, split
from benchmarks.accuracy.fitting import LABELS, UNKNOWN, class_probabilities, ours, scores
from benchmarks.accuracy.report import print_table
from harness.arrays import fitted
from harness.labels import corrupt, pair_flip, stated

DATASETS = ("satimage", "letter", "mnist5k")
RATES = (0.0, 0.2, 0.3, 0.4)
BAGGED, BAG_ROWS = "satimage", 8
FIRST_SEED = 400
MLP = {"architecture": {"name": "mlp"}}
CHART = Path(__file__).parents[2] / "docs/networks.svg"
DRAWN = ("no correction", "known T", "estimated T")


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
    """The chart is of the first split. The tables are of the highest rate, and of the bags, on every split."""
    table, curves, bags = [], [], []
    for name in DATASETS:
        for seed in range(FIRST_SEED, FIRST_SEED + seeds):
            rows = split(load(data, name), seed)
            table += measured(rows, name, {"true labels": ours(rows, LABELS, MLP, y=rows.y)})
            for rate in RATES if seed == FIRST_SEED else RATES[-1:]:
                found = measured(rows, name, under_noise(rows, rate, seed))
                curves += [result | {"rate": rate} for result in found if seed == FIRST_SEED]
            table += found
            bags += measured(rows, name, from_bags(rows)) if name == BAGGED else []
    with_means = table + [result | {"dataset": "mean"} for result in table]
    print_table(f"Networks, pair flip {RATES[-1]}", with_means, "method", "dataset", "accuracy")
    print_table(f"Random bags of {BAG_ROWS} rows", bags, "method", "dataset", "accuracy")
    drawn = pd.DataFrame(curves).query("method in @DRAWN")
    CHART.write_text(
        line_charts(drawn, panel="dataset", line="method", x="rate", y="accuracy", x_title="pair-flip rate"),
        encoding="utf-8",
    )


def measured(rows, name, predictions):
    return [{"dataset": name, "method": method, **scores(rows, found)} for method, found in predictions.items()]


def under_noise(rows, rate, seed):
    transition = pair_flip(rate, rows.classes)
    labels = corrupt(rows.y, transition, seed)
    predictions = {
        "no correction": ours(rows, LABELS, MLP, y=labels),
        "known T": ours(rows, stated(transition), MLP, y=labels),
        "estimated T": ours(rows, UNKNOWN, MLP, y=labels),
    }
    if rate == RATES[-1]:
        predictions["known T, `two_step`"] = ours(rows, stated(transition), MLP | {"method": "two_step"}, y=labels)
        cleanlab = CleanLearning(OurNetwork(), seed=seed, find_label_issues_kwargs={"n_jobs": 1})
        with warnings.catch_warnings(action="ignore"):
            predictions["cleanlab around the same network"] = cleanlab.fit(rows.x, labels).predict_proba(rows.test_x)
    return predictions


def from_bags(rows):
    bags = (np.arange(len(rows.y)) // BAG_ROWS).astype(str)
    counts = pd.crosstab(bags, rows.y).rename(columns=str).to_dict("index")
    supervision = {"kind": "proportions", "bag_column": "bag", "counts": counts}
    return {"linear": ours(rows, supervision, bag=bags), "network": ours(rows, supervision, MLP, bag=bags)}
