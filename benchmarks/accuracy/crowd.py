"""Music genres labelled by a real crowd (Rodrigues, Pereira and Ribeiro 2013), whose errors depend on the music too."""

import pandas as pd

from benchmarks.accuracy.data import Split, load
from benchmarks.accuracy.noisy_methods import compare
from benchmarks.accuracy.report import print_table

SPLITS_A_SEED = 4


def run(data, seeds):
    train, test = (load(data, name).drop(columns="id") for name in ("music_train", "music_test"))
    results = [result | {"test": "its test file"} for seed in range(seeds) for result in measure(train, test, seed)]
    # That file has 300 rows, so a point of accuracy is three of them. The training file gives a second view.
    for seed in range(100, 100 + SPLITS_A_SEED * seeds):
        held = train.sample(frac=0.2, random_state=seed)
        found = measure(train.drop(held.index), held.assign(label=held.true_label).drop(columns="true_label"), seed)
        results += [result | {"test": "a fifth of its training file"} for result in found]
    print_table("Real crowd labels", results, "method", "test", "accuracy", "log-loss")


def measure(train, test, seed):
    """The known matrix is counted from the true labels of the training rows."""
    train = train.sample(frac=1, random_state=seed)
    rows = Split.of(train.assign(label=train.true_label).drop(columns="true_label"), test)
    transition = pd.crosstab(train.true_label, train.label, normalize="index")
    return compare(rows, transition.columns.get_indexer(train.label), transition.to_numpy(), seed)
