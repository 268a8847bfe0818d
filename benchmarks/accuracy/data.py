"""Public datasets, split and encoded once so that every method sees the same numbers."""

import sys
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Split:
    """Encoded rows, and their true classes as 0..K−1."""

    x: np.ndarray
    y: np.ndarray
    test_x: np.ndarray
    test_y: np.ndarray
    classes: int

    @classmethod
    def of(cls, train, test):
        """From two frames with the label last."""
        classes = pd.Index(sorted({*train.iloc[:, -1], *test.iloc[:, -1]}))
        x, test_x = encode(train.iloc[:, :-1], test.iloc[:, :-1])
        y, test_y = (classes.get_indexer(frame.iloc[:, -1]) for frame in (train, test))
        return cls(x, y, test_x, test_y, len(classes))


@cache
def load(data, name):
    path = next(data.glob(f"{name}.csv*"), None)
    if path is None:
        sys.exit(f"{data} has no {name}.csv")
    return pd.read_csv(path)


def split(frame, seed, train=0.75, most=6000):
    """At most `most` rows go on each side."""
    shuffled, cut = frame.sample(frac=1, random_state=seed), int(train * len(frame))
    return Split.of(shuffled.iloc[:cut].iloc[:most], shuffled.iloc[cut:].iloc[:most])


def encode(train, test):
    """As the service does: numbers standardised, and categories one-hot and unscaled."""
    numbers = train.select_dtypes("number")
    centres, scales = numbers.mean(), numbers.std(ddof=0).replace(0, 1)
    levels = {name: np.unique(train[name].to_numpy(str)) for name in train.columns.difference(numbers.columns)}

    def encoded(frame):
        one_hot = [frame[name].to_numpy(str)[:, None] == known for name, known in levels.items()]
        return np.hstack([((frame[numbers.columns] - centres) / scales).to_numpy(float), *one_hot])

    return encoded(train), encoded(test)
