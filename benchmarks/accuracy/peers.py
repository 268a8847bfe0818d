"""Columns dealt at random among parties that cannot be joined. Every model is for the square loss."""

import logging

import numpy as np
from sklearn.linear_model import RidgeClassifier

import meanmap
from benchmarks.accuracy.data import Split, load
from benchmarks.accuracy.report import print_table
from harness.parties import gaussian, summary_of
from meanmap.supervision.parties.summarising import LEAST_ROWS

DATASETS = ("breast-cancer", "australian", "german", "heart", "ionosphere", "sonar", "adult")
SETTINGS = {  # parties, shared columns, and whether they hold the same rows
    "2 parties, 2 shared": (2, 2, True),
    "4 parties, 2 shared": (4, 2, True),
    "4 parties, none shared": (4, 0, True),
    "4 parties, 2 shared, no row in common": (4, 2, False),
}
SPLITS_A_SEED = 2  # the sets are small, and a deal of columns is one more thing left to chance


def run(data, seeds):
    logging.getLogger("meanmap").setLevel(logging.ERROR)  # or each pooled level in the test rows is reported
    made_up, public = [], []
    for seed in range(300, 300 + seeds * SPLITS_A_SEED):
        random = np.random.default_rng(seed)
        found = compare(gaussian(4000, random), gaussian(20_000, random), 4, 2, True, random)
        made_up += [result | {"setting": "4 parties, 2 shared"} for result in found]
        for name in DATASETS:
            frame = prepared(load(data, name)).sample(frac=1, random_state=seed).iloc[:6000]
            train, test = frame.iloc[: len(frame) * 7 // 10], frame.iloc[len(frame) * 7 // 10 :]
            for setting, shape in SETTINGS.items():
                public += [result | {"setting": setting} for result in compare(train, test, *shape, random)]
    print_table("Parties: 20 Gaussian columns (made up)", made_up, "method", "setting", "accuracy")
    print_table(f"Parties: the mean of {len(DATASETS)} public sets", public, "method", "setting", "accuracy")


def prepared(frame):
    """With the label as `y`, 0 or 1, and levels spelt as they are matched."""
    features = frame.iloc[:, :-1].loc[:, lambda columns: columns.nunique() > 1]
    features = features.apply(lambda column: column if column.dtype.kind in "fi" else column.str.lower())
    return features.assign(y=np.unique(frame.iloc[:, -1], return_inverse=True)[1])


def compare(train, test, parties, shared_count, same_rows, random):
    names = random.permutation(train.columns[:-1]).tolist()
    usable = [name for name in names if train[name].value_counts(normalize=True).max() < 0.7]
    shared = usable[:shared_count]  # a column that hardly varies would be withheld at a small party
    private = [name for name in names if name not in shared]
    frames = [
        train[[*shared, *private[party::parties], "y"]].iloc[slice(None) if same_rows else slice(party, None, parties)]
        for party in range(parties)
    ]
    accuracies = {
        "the true join": ridge(train, test),
        "the best party, picked on the test rows": max(ridge(frame, test) for frame in frames),
        "**`moment_completion`**": from_summaries(frames, shared, "moment_completion", test),
        "`rados`": from_summaries(frames, shared, "rados", test),
    }
    return [{"method": method, "accuracy": accuracy} for method, accuracy in accuracies.items()]


def ridge(train, test):
    rows = Split.of(train, test[train.columns])
    return RidgeClassifier(0.1 * len(train)).fit(rows.x, rows.y).score(rows.test_x, rows.test_y)


def from_summaries(frames, shared, estimator, test):
    """With small groups pooled, as `meanmap summarize` does by default."""
    summaries = [summary_of(frame.loc[:, frame.nunique() > 1], estimator, shared, LEAST_ROWS) for frame in frames]
    sent = [summary.model_dump(mode="json") for summary in summaries]
    parties = {"kind": "peers", "column": "y", "shared": shared, "summaries": sent, "estimator": {"name": estimator}}
    labels = meanmap.fit(None, parties).predict(test.drop(columns="y")).labels
    return np.mean(labels == test.y.to_numpy())
