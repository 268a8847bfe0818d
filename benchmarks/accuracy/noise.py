"""Three classes or more, with labels corrupted by a known matrix."""

import numpy as np

from benchmarks.accuracy.data import load, split
from benchmarks.accuracy.noisy_methods import AUTO, CLEANLAB, compare
from benchmarks.accuracy.report import print_table
from harness.labels import corrupt, pair_flip

DATASETS = ("vehicle", "satimage", "letter")
FIRST_SEED = 100


def symmetric(rate, classes):
    return (1 - rate) * np.eye(classes) + rate * (1 - np.eye(classes)) / (classes - 1)


def uneven(classes):
    """Every other class is mistaken for the next, and the rest are never wrong."""
    return np.where(np.arange(classes)[:, None] % 2, pair_flip(0.3, classes), np.eye(classes))


SETTINGS = {
    "no noise": np.eye,
    "symmetric 0.4": lambda classes: symmetric(0.4, classes),
    "pair flip 0.2": lambda classes: pair_flip(0.2, classes),
    "pair flip 0.4": lambda classes: pair_flip(0.4, classes),
    "half the classes 0.3": uneven,
}


def run(data, seeds):
    report("More than two classes", measure(data, seeds, DATASETS, SETTINGS))


def measure(data, seeds, datasets, settings):
    results = []
    for name in datasets:
        for seed in range(FIRST_SEED, FIRST_SEED + seeds):
            rows = split(load(data, name), seed, most=4000)
            for setting, matrix in settings.items():
                transition = matrix(rows.classes)
                found = compare(rows, corrupt(rows.y, transition, seed), transition, seed)
                results += [result | {"dataset": name, "setting": setting} for result in found]
    return results


def report(title, results):
    print_table(title, results, "method", "setting", "accuracy", "log-loss")
    ours, theirs = ([result for result in results if result["method"] == method] for method in (AUTO, CLEANLAB))
    leads = [mine | {"lead": mine["accuracy"] - other["accuracy"]} for mine, other in zip(ours, theirs, strict=True)]
    print_table(f"{title}: the accuracy of `auto` less cleanlab's", leads, "dataset", "setting", "lead")
