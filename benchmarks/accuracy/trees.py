"""Our architectures beside LightGBM, which takes each bag's share as a soft label, or is wrapped by cleanlab."""

import logging
import warnings

import lightgbm
import numpy as np
import pandas as pd
from cleanlab.classification import CleanLearning

import meanmap
from benchmarks.accuracy.data import Split, load
from benchmarks.accuracy.fitting import LABELS, UNKNOWN, scores
from benchmarks.accuracy.report import print_table
from harness.labels import corrupt, flip_rates, stated

DATASETS = ("magic", "phoneme", "adult", "bank", "german")
ARCHITECTURES = ("linear", "additive", "trees", "auto")
MOST_ROWS, BAG_ROWS, RATES = 12_000, 32, (0.2, 0.4)
FIRST_SEED = 500
TRUE_LABELS = "LightGBM, true labels"


def run(data, seeds):
    logging.getLogger("meanmap").setLevel(logging.ERROR)
    bags, noise = [], []
    for name in DATASETS:
        for seed in range(FIRST_SEED, FIRST_SEED + seeds):
            shuffled = load(data, name).sample(frac=1, random_state=seed)
            train, test = shuffled.iloc[: len(shuffled) * 3 // 4][:MOST_ROWS], shuffled.iloc[len(shuffled) * 3 // 4 :]
            rows, frames = Split.of(train, test), (train.iloc[:, :-1], test.iloc[:, :-1])
            best = {TRUE_LABELS: classifier(seed).fit(rows.x, rows.y).predict_proba(rows.test_x)}
            for results, found in ((bags, from_bags(rows, frames, seed)), (noise, under_noise(rows, frames, seed))):
                results += [
                    {"dataset": name, "method": key, **scores(rows, each)} for key, each in (found | best).items()
                ]
    print_table(f"Architectures, from random bags of {BAG_ROWS}", bags, "method", "dataset", "AUC")
    print_table(f"Architectures, at flip rates of {RATES[0]} and {RATES[1]}", noise, "method", "dataset", "accuracy")


def classifier(seed):
    return lightgbm.LGBMClassifier(random_state=seed, verbosity=-1)


def ours(frames, supervision, architecture, **columns):
    """From the columns as they are in the file. The peers get them encoded."""
    model = meanmap.fit(frames[0].assign(**columns), supervision, architecture={"name": architecture})
    return np.array(model.predict(frames[1]).probabilities)


def from_bags(rows, frames, seed):
    bags = np.arange(len(rows.y)) // BAG_ROWS
    counts = pd.crosstab(bags.astype(str), rows.y).rename(columns=str).to_dict("index")
    supervision = {"kind": "proportions", "bag_column": "bag", "counts": counts}
    found = {f"`{name}`": ours(frames, supervision, name, bag=bags.astype(str)) for name in ARCHITECTURES}
    return found | {"LightGBM, shares as soft labels": soft_labels(rows, bags, seed)}


def soft_labels(rows, bags, seed):
    """Stopped early on held-out bags, as the mean of three folds. At its default of 100 rounds it fits mostly noise."""
    shares = pd.Series(rows.y).groupby(bags).transform("mean")
    folds = [(np.flatnonzero(bags % 3 != fold), np.flatnonzero(bags % 3 == fold)) for fold in range(3)]
    parameters = {"objective": "cross_entropy", "num_leaves": 8, "learning_rate": 0.05, "seed": seed, "verbosity": -1}
    stop = lightgbm.early_stopping(50, verbose=False)
    data = lightgbm.Dataset(rows.x, shares)
    boosters = lightgbm.cv(parameters, data, 1000, folds, callbacks=[stop], return_cvbooster=True)["cvbooster"]
    second = np.mean(boosters.predict(rows.test_x), axis=0)
    return np.column_stack([1 - second, second])


def under_noise(rows, frames, seed):
    transition = flip_rates(*RATES)
    labels = corrupt(rows.y, transition, seed)
    found = {f"`{name}`, rates known": ours(frames, stated(transition), name, y=labels) for name in ARCHITECTURES}
    found["`trees`, rates estimated"] = ours(frames, UNKNOWN, "trees", y=labels)
    found["`trees`, no correction"] = ours(frames, LABELS, "trees", y=labels)
    with warnings.catch_warnings(action="ignore"):
        cleanlab = CleanLearning(classifier(seed), seed=seed, find_label_issues_kwargs={"n_jobs": 1})
        return found | {"cleanlab around LightGBM": cleanlab.fit(rows.x, labels).predict_proba(rows.test_x)}
