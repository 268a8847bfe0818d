"""A model from μ alone, beside the one from the labels."""

import numpy as np

from benchmarks.accuracy.data import load, split
from benchmarks.accuracy.fitting import LABELS, ours, scores
from benchmarks.accuracy.report import print_table
from harness.arrays import fitted
from harness.labels import supplied

DATASETS = ("diabetes", "adult", "satimage")
NOISE = 0.01  # in standardised units
SOLVERS = ({"solver": "lbfgs", "l2": 0.01}, {"solver": "proximal", "l2": 0.01, "l1": 0.005})


def run(data, seeds):
    results, gaps = [], []
    for name in DATASETS:
        for seed in range(100, 100 + seeds):
            rows = split(load(data, name), seed)
            exact = supplied(rows.x, rows.y)
            noisy = with_noise(exact, seed)
            errors = {feature: np.full(np.shape(mean), NOISE).tolist() for feature, mean in exact["mu"].items()}
            predictions = {
                "true labels": ours(rows, LABELS, y=rows.y),
                "exact μ": ours(rows, exact),
                f"μ with noise of {NOISE}, stated": ours(rows, noisy | {"standard_error": errors}),
            }
            results += [{"method": key, "dataset": name, **scores(rows, each)} for key, each in predictions.items()]
            for options in SOLVERS:
                from_mu, from_labels = fitted(rows.x, exact, options), fitted(rows.x, LABELS, options, y=rows.y)
                gaps.append(np.abs(from_mu.predictor.coefficients - from_labels.predictor.coefficients).max())
    print_table("A supplied μ", results, "method", "dataset", "accuracy", "log-loss")
    print(f"\nAt the same penalty, θ from the exact μ is within {max(gaps):.0e} of θ from the labels.")


def with_noise(supervision, seed):
    draws = np.random.default_rng([seed, 1])
    mu = {
        name: np.add(mean, draws.normal(0, NOISE, np.shape(mean))).tolist() for name, mean in supervision["mu"].items()
    }
    return supervision | {"mu": mu}
