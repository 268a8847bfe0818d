"""Made-up bags with known labels."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from meanmap.core.links import softmax
from meanmap.core.matrix import Matrix
from meanmap.core.rows import MemoryRows
from tests.support.steps import supervised


def logistic_rows(count, weights, seed=0):
    """Gaussian rows, and labels drawn from a linear model with these weights (d, k), the intercept last."""
    random, weights = np.random.default_rng(seed), np.reshape(weights, (len(weights), -1))
    x = random.normal(size=(count, len(weights) - 1))
    probabilities = softmax(Matrix(x) @ weights)
    return x, (random.random(count)[:, None] > probabilities.cumsum(axis=1)[:, :-1]).sum(axis=1)


def bags_by_class(labels, count, seed=0):
    """Bags that differ in their shares and in nothing else."""
    random, bags = np.random.default_rng(seed), np.zeros(len(labels), dtype=int)
    for label in np.unique(labels):
        bags[labels == label] = random.choice(count, (labels == label).sum(), p=random.dirichlet(np.full(count, 2)))
    return np.unique(bags, return_inverse=True)[1]


def class_counts(labels, bags):
    counts = np.zeros((bags.max() + 1, labels.max() + 1))
    np.add.at(counts, (bags, labels), 1)
    return counts


def key(bag):
    return f"b{bag:06}"  # so that groups come in the order of the bags' numbers


def keyed(table):
    return {key(bag): {str(label): float(value) for label, value in enumerate(row)} for bag, row in enumerate(table)}


def bagged(x, bags, counts, batches=3, **options):
    """The bound, rows and context of these rows under `counts`, (G, K)."""
    supervision = {"kind": "proportions", "bag_column": "bag", "counts": keyed(counts), **options}
    return supervised(x, supervision, batches=batches, bag=[key(bag) for bag in bags])


def with_sparse_columns(rows, dense):
    """The same rows, with all but the first `dense` columns stored sparse."""

    def split(batch):
        x = batch.x.dense
        return replace(batch, x=Matrix(x[:, :dense], csr_array(x[:, dense:])))

    return MemoryRows([split(batch) for batch in rows.batches])
