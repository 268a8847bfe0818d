"""The bias and coverage of evaluations from weak supervision."""

from functools import partial

import numpy as np
from sklearn import metrics

from benchmarks.evidence.cases import LABELLED, THREE, TWO
from benchmarks.evidence.report import table
from harness import worlds
from meanmap.core.links import decide
from meanmap.core.matrix import Matrix


def run(runs):
    """The true model on 2,000 held-out rows, against its metrics on a million clean ones. Errors are in points."""
    runs, names = 4 * runs, ("accuracy", "auc", "precision", "recall")  # a run is quick, and gives one figure each
    header = ("uncorrected bias", "bias", "RMSE", "AUC RMSE", "coverage: accuracy", "AUC", "precision", "recall")
    row, holds = table("held-out supervision", *header, "withheld"), True
    settings = [
        *(each[:3] for each in LABELLED if each[2] is not worlds.audited),
        ("noise (0.4, 0.2)", TWO, partial(worlds.noisy, transition=worlds.flips(0.2, 0.4))),
        ("40 bags of 50", TWO, worlds.varied_bags),
        ("the same, 3 classes", THREE, worlds.varied_bags),
        ("bags cut by a feature", TWO, worlds.sorted_bags),
    ]
    for name, world, draw in settings:
        results = [draw(world, 2000, np.random.default_rng(seed)).evaluate(world.predictor) for seed in range(runs)]
        given = [result for result in results if result.metrics.accuracy]
        withheld = f"{1 - len(given) / runs:.0%}"
        if not given:
            row(name, *[""] * len(header), withheld)
            continue
        truth = _true_metrics(world)
        raw, low, high = (
            np.array([[getattr(getattr(result.metrics, each), end) for each in names] for result in given])
            for end in ("raw", "low", "high")
        )
        bias, rmse = 100 * (raw - truth).mean(axis=0), 100 * np.sqrt(((raw - truth) ** 2).mean(axis=0))
        covered = ((low <= truth) & (truth <= high)).mean(axis=0)
        naive = "" if given[0].agreement is None else f"{100 * np.mean([r.agreement - truth[0] for r in given]):+.1f}"
        row(name, naive, f"{bias[0]:+.2f}", *(f"{x:.2f}" for x in rmse[:2]), *(f"{x:.3f}" for x in covered), withheld)
        holds &= 0.92 <= covered[0] <= 0.98 and (name != "noise (0.2, 0.1)" or (abs(bias[0]) < 0.5 and rmse[0] < 2))
    return holds


def _true_metrics(world):
    x, y = world.draw(1_000_000, np.random.default_rng(10**6))
    scores = world.predictor.scores(Matrix(x))
    chances, average = world.predictor.probabilities(scores), "binary" if world.classes == 2 else "macro"
    precision, recall, *_ = metrics.precision_recall_fscore_support(y, decide(scores), average=average)
    auc = metrics.roc_auc_score(y, chances[:, 1] if world.classes == 2 else chances, multi_class="ovr")
    return np.array([np.mean(y == decide(scores)), auc, precision, recall])
