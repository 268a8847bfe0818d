"""Step 2 written the plain way, from the labels and the textbook losses, and made-up data to try it on."""

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import logsumexp

from meanmap.core.batch import Batch
from meanmap.core.matrix import Matrix
from meanmap.core.rows import MemoryRows
from meanmap.optim.estimate import Estimate, Targets

TEXTBOOK = {
    "logistic": lambda z: np.logaddexp(0, -z),
    "square": lambda z: (1 - z) ** 2,
    "matsushita": lambda z: np.sqrt(1 + z**2) - z,
    "unhinged": lambda z: 1 - z,
    "perceptron": lambda z: np.maximum(0, -z),
    "double_hinge": lambda z: np.maximum(-z, np.maximum(0, 1 - z) / 2),
    "rho": lambda z, rho=1.0: rho * np.abs(z) - rho * z + 1,
}


def scores_of(x, weights):
    return x @ weights[:-1] + weights[-1]


def labelled_risk(name, x, y, weights):
    scores = scores_of(x, weights)
    if weights.shape[1] == 1:
        return TEXTBOOK[name]((2 * y - 1) * scores[:, 0]).mean()
    own = np.eye(weights.shape[1])[y]
    if name == "logistic":
        return (logsumexp(scores, axis=1) - (own * scores).sum(axis=1)).mean()
    return TEXTBOOK[name]((2 * own - 1) * scores).sum(axis=1).mean()


def labelled_fit(name, x, y, l2):
    """By a general-purpose optimiser on numerical gradients."""
    shape = (x.shape[1] + 1, 1 if y.max() == 1 else y.max() + 1)

    def objective(flat):
        weights = flat.reshape(shape)
        return labelled_risk(name, x, y, weights) + l2 / 2 * (weights[:-1] ** 2).sum()

    found = minimize(objective, np.zeros(shape).ravel(), jac="3-point", method="BFGS", options={"gtol": 1e-9})
    return found.x.reshape(shape), found.fun


def made_up(count=300, features=4, classes=2, seed=0):
    """Correlated features, the last half of them mostly zero, and labels from a softmax."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(count, features)) + 0.7 * random.normal(size=(count, 1))
    x[:, features // 2 :] *= random.random((count, features - features // 2)) < 0.3
    scores = x @ random.normal(size=(features, classes)) * 4 / np.sqrt(features) + np.linspace(0, 1, classes)
    return x, (scores + random.gumbel(size=scores.shape)).argmax(axis=1)


def rows_of(x, groups, *, batches=3, sparse=0):
    """With the last `sparse` columns stored as such."""
    split = x.shape[1] - sparse
    matrix = Matrix(np.asfortranarray(x[:, :split]), csr_array(x[:, split:]) if sparse else None)
    whole = Batch(matrix, np.asarray(groups), np.arange(len(x)))
    return MemoryRows([whole[piece] for piece in np.array_split(np.arange(len(x)), batches)])


def estimate_of(rows, table, group_weights=None):
    targets = Targets(np.asarray(table, dtype=float), group_weights=group_weights)
    return Estimate(targets.operator(rows), targets, suggested_l2=0.01)


def labelled(x, y, **layout):
    rows = rows_of(x, y, **layout)
    return rows, estimate_of(rows, np.eye(y.max() + 1))


def numerical_gradient(function, at, step=1e-6):
    moves = step * np.eye(at.size).reshape(-1, *at.shape)
    return np.reshape([function(at + move) - function(at - move) for move in moves], at.shape) / (2 * step)
