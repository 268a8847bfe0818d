"""Labels replaced by bag totals: every method on the same splits and bags, and what the default fit costs."""

import timeit
from functools import partial

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

from benchmarks.accuracy.data import load, split
from benchmarks.accuracy.fitting import LABELS, ours, scores
from benchmarks.accuracy.report import print_table
from harness.arrays import Arrays, runtime
from meanmap import pipeline
from meanmap.models.registry import Recipe

FIRST_SEED = 100
MOST_ROWS = 4000
NOISE_SD = 4
TIMED_RUNS = 2

# Each dataset with the column that makes its bags, and that is then no feature.
TWO_CLASSES = {"adult": "occupation", "bank": "job", "mushroom": "cap_color", "diabetes": "pregnancies"}
MORE_CLASSES = ("satimage", "vehicle")

AUTO = "`auto` (likelihood)"
METHODS = {
    "Mean Map": ("mean_map", "two_step"),
    "Laplacian Mean Map": ("laplacian_mean_map", "two_step"),
    "Regression Mean Map": ("regression_mean_map", "two_step"),
    "alternating": ("laplacian_mean_map", "alternating"),
    AUTO: ("auto", "auto"),
}


def run(data, seeds):
    seeds = range(FIRST_SEED, FIRST_SEED + seeds)
    results = [result for name in TWO_CLASSES for seed in seeds for result in two_classes(data, name, seed)]
    print_table("Bags, two classes", results, "method", "setting", "AUC", "log-loss")
    print_table("Bags, two classes: `auto` less the best other method", leads(results), "dataset", "setting", "AUC")
    results = [result for name in MORE_CLASSES for seed in seeds for result in more_classes(data, name, seed)]
    print_table("Bags, more classes", results, "method", "setting", "accuracy", "log-loss")
    print_time(data)


def two_classes(data, name, seed):
    frame, column = load(data, name), TWO_CLASSES[name]
    rows = split(frame.drop(columns=column), seed, most=MOST_ROWS)
    by_column = split(frame[[column, frame.columns[-1]]], seed, most=MOST_ROWS).x
    places = np.arange(len(rows.y))  # the split has shuffled them
    settings = {
        "random, 8 rows": (places // 8, 0),
        "random, 64 rows": (places // 64, 0),
        "by a column": (np.unique(by_column, axis=0, return_inverse=True)[1], 0),
        "32 clusters": (clusters(rows, seed), 0),
        f"random, 32 rows, noise sd {NOISE_SD}": (places // 32, NOISE_SD),
    }
    return compare(name, rows, settings, seed)


def more_classes(data, name, seed):
    rows = split(load(data, name), seed, most=MOST_ROWS // 4)
    settings = {f"random, {size} rows": (np.arange(len(rows.y)) // size, 0) for size in (8, 32)}
    return compare(name, rows, settings | {"32 clusters": (clusters(rows, seed), 0)}, seed)


def clusters(rows, seed):
    return KMeans(32, n_init=1, random_state=seed).fit_predict(rows.x)


def compare(name, rows, settings, seed):
    clean = scores(rows, ours(rows, LABELS, y=rows.y))
    for setting, (bags, noise_sd) in settings.items():
        counts = count(rows, bags)
        counts += np.random.default_rng(seed).normal(0, noise_sd, counts.shape)
        found = {"true labels": clean, "share as soft label": scores(rows, soft_labels(rows, bags, counts))}
        for method, (estimator, fitting) in METHODS.items():
            supervision = described(counts, count_noise_sd=noise_sd, estimator={"name": estimator})
            found[method] = scores(rows, ours(rows, supervision, {"method": fitting}, bag=bags.astype(str)))
        for method, figures in found.items():
            yield {"dataset": name, "setting": setting, "method": method, **figures}


def count(rows, bags):
    counts = np.zeros((bags.max() + 1, rows.classes))
    np.add.at(counts, (bags, rows.y), 1)
    return counts


def described(counts, **options):
    by_bag = {
        str(bag): {str(label): total for label, total in enumerate(row)} for bag, row in enumerate(counts.tolist())
    }
    return {"kind": "proportions", "bag_column": "bag", "counts": by_bag, **options}


def soft_labels(rows, bags, counts):
    """The usual shortcut: each row appears once for each class, weighted by that class's share of its bag."""
    counts = counts.clip(1e-9)
    weights = (counts / counts.sum(axis=1, keepdims=True))[bags]
    labels = np.tile(np.arange(rows.classes), len(bags))
    model = LogisticRegression(max_iter=1000).fit(rows.x.repeat(rows.classes, axis=0), labels, weights.ravel())
    return model.predict_proba(rows.test_x)


def leads(results):
    means = pd.DataFrame(results).pivot_table("AUC", ["dataset", "setting"], "method", sort=False)
    lead = means[AUTO] - means.drop(columns=[AUTO, "true labels"]).max(axis=1)
    return lead.rename("AUC").reset_index().to_dict("records")


def print_time(data):
    rows = split(load(data, "adult"), FIRST_SEED, train=0.999, most=None)
    validate = partial(cross_val_score, LogisticRegression(max_iter=1000), rows.x, rows.y, cv=5)
    peer = min(timeit.repeat(validate, number=1, repeat=TIMED_RUNS))
    print("\n### Bags: a default fit on adult, beside scikit-learn's 5-fold cross-validation with true labels\n")
    print("| rows a bag | ours, seconds | scikit-learn, seconds | ratio |\n|---|---|---|---|")
    for size in (8, 32, 512):
        bags = np.arange(len(rows.y)) // size
        arrays = Arrays(rows.x, described(count(rows, bags)), bag=bags.astype(str))
        seconds = min(fit_seconds(arrays) for _ in range(TIMED_RUNS))
        print(f"| {size} | {seconds:.2f} | {peer:.2f} | {seconds / peer:.2f} |", flush=True)


def fit_seconds(arrays):
    """From the table to θ. The verdict is left out, as the peer gives none."""
    run = runtime()
    pipeline.fit(arrays.datasets, arrays.sources, Recipe(), run, pipeline.Earlier(arrays.encoder))
    return sum(run.timings.values()) - run.timings["evidence_seconds"]
