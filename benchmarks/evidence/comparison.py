"""Whether the paired interval of a comparison holds the true difference in log-loss, and how often it errs."""

from functools import partial

import numpy as np

from benchmarks.evidence.cases import TWO
from benchmarks.evidence.report import table
from harness import worlds
from meanmap.models.linear.predictor import LinearPredictor


def run(runs):
    """The true model against one whose coefficients are each off by 0.25. The truth is the mean of all runs."""
    runs, theta = 4 * runs, TWO.predictor.coefficients
    other = LinearPredictor("logistic", theta + np.array([[0.25], [-0.25], [0.25], [-0.25], [0]]))
    row, holds = table("held-out supervision", "coverage", "picks the true model", "picks the other"), True
    for name, count, draw in (
        ("500 clean labels", 500, worlds.clean),
        ("500 labels, noise (0.2, 0.1)", 500, worlds.noisy),
        ("500 rows, positives marked", 500, worlds.positives),
        ("100 bags of 20, cut by a feature", 2000, partial(worlds.sorted_bags, size=20)),
        ("100 random bags of 20", 2000, partial(worlds.random_bags, size=20)),
        ("20 random bags of 20", 400, partial(worlds.random_bags, size=20)),
        ("5 random bags of 20", 100, partial(worlds.random_bags, size=20)),
    ):
        datasets = (draw(TWO, count, np.random.default_rng(seed)) for seed in range(runs))
        results = [data.evaluate(TWO.predictor, against=other).comparison for data in datasets]
        value, low, high = np.transpose([list(each.log_loss_difference.model_dump().values()) for each in results])
        covered = np.mean((low <= value.mean()) & (value.mean() <= high))
        right, wrong = (np.mean([each.better == side for each in results]) for side in ("model", "against"))
        row(name, f"{covered:.3f}", f"{right:.1%}", f"{wrong:.1%}")
        holds &= covered >= 0.9 and wrong <= 0.025
    return holds
