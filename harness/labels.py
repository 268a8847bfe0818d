"""Made-up rows and labels, and the supervision that describes them."""

import numpy as np


def blobs(count, classes=2, *, distance=3.0, width=4, prior=None, seed=0):
    """Gaussian classes whose means are all `distance` apart, so that the true model is linear. Gives x and y."""
    draws = np.random.default_rng(seed)
    y = draws.choice(classes, count, p=prior)
    width = max(width, classes)
    return draws.normal(size=(count, width)) + distance / np.sqrt(2) * np.eye(classes, width)[y], y


def true_operator(x, y):
    """ν, (d, K)."""
    return np.c_[x, np.ones(len(x))].T @ np.eye(y.max() + 1)[y] / len(x)


def flip_rates(negative, positive):
    return np.array([[1 - negative, negative], [positive, 1 - positive]])


def pair_flip(rate, classes):
    return (1 - rate) * np.eye(classes) + rate * np.roll(np.eye(classes), 1, axis=1)


def corrupt(y, transition, seed=0):
    """Redraw each label from its true class's row."""
    draws = np.random.default_rng([seed, 1]).random(len(y))
    return (draws[:, None] > transition.cumsum(axis=1)[y, :-1]).sum(axis=1)


def stated(transition):
    """The supervision for labels 0..K−1 in the column `y` that were drawn from this matrix."""
    matrix, classes = np.asarray(transition).tolist(), list(range(len(transition)))
    return {"kind": "transition_matrix", "column": "y", "matrix": matrix, "classes": classes}


def supplied(x, y):
    """The supervision that the holder of the labels `y` would send."""
    by_class = true_operator(x, y)
    *mu, label_mean = (by_class[:, 1] - by_class[:, 0] if y.max() == 1 else by_class).tolist()
    by_name = {f"x[{number}]": mean for number, mean in enumerate(mu)}
    return {"kind": "mean_operator", "classes": list(range(y.max() + 1)), "label_mean": label_mean, "mu": by_name}
