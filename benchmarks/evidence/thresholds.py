"""The coverage of F1 and of the precision-recall curve, and what the suggested threshold gains."""

from functools import partial

import numpy as np

from benchmarks.evidence.report import table
from harness import worlds
from meanmap.core.matrix import Matrix

WORLD = worlds.World()


def run(runs):
    """The true model on 2,000 held-out rows, against what it does at each threshold on a million clean ones."""
    header = ("coverage: F1", "the curve's precision", "its recall", "best F1", "true F1 lost", "best F1 overstated")
    row, truth, holds = table("held-out supervision", *header), _true_curve(), True
    highest = max(truth(threshold)[2] for threshold in np.linspace(0.01, 0.99, 99))
    for name, draw in [
        ("clean labels", worlds.clean),
        ("noise (0.2, 0.1)", worlds.noisy),
        ("noise (0.4, 0.2)", partial(worlds.noisy, transition=worlds.flips(0.2, 0.4))),
        ("positives, one sample", worlds.positives),
        ("positives, case-control", partial(worlds.positives, design="case_control")),
        ("40 bags of 50", worlds.varied_bags),
    ]:
        results = (draw(WORLD, 2000, np.random.default_rng(seed)).evaluate(WORLD.predictor) for seed in range(runs))
        figures = np.mean([_figures(result, truth, highest) for result in results if result.best_f1], axis=0)
        row(name, *(f"{each:.3f}" for each in figures))
        holds &= figures[:3].min() >= 0.9
    return holds


def _figures(result, truth, highest):
    def covers(metric, value):
        return metric.low <= value <= metric.high

    curve, best = [(point, truth(point.threshold)) for point in result.precision_recall], result.best_f1
    reached = truth(best.threshold)[2]
    return (
        covers(result.metrics.f1, truth(0.5)[2]),
        np.mean([covers(point.precision, true[0]) for point, true in curve]),
        np.mean([covers(point.recall, true[1]) for point, true in curve]),
        covers(best.f1, reached),
        highest - reached,
        best.f1.value - reached,
    )


def _true_curve():
    """From a threshold to its precision, recall and F1."""
    x, y = WORLD.draw(1_000_000, np.random.default_rng(10**6))
    chances = WORLD.predictor.probabilities(WORLD.predictor.scores(Matrix(x)))[:, 1]
    everyone, positives = np.sort(chances), np.sort(chances[y == 1])

    def at(threshold):
        predicted, right = (len(each) - np.searchsorted(each, threshold) for each in (everyone, positives))
        return right / predicted, right / len(positives), 2 * right / (predicted + len(positives))

    return at
