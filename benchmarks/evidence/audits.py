"""How well a label audit finds the wrong labels, beside cleanlab."""

from dataclasses import replace

import numpy as np
from cleanlab.rank import get_label_quality_scores
from sklearn import metrics
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from benchmarks.evidence.report import table
from harness import worlds
from harness.arrays import runtime
from harness.labels import pair_flip
from harness.worlds import World
from meanmap import pipeline
from meanmap.models.registry import Recipe

CLEANLAB_SCORES = ("self_confidence", "normalized_margin", "confidence_weighted_entropy")


def run(runs):
    """Average precision at finding the wrong labels, at pair flip 0.4. cleanlab gets the best of its three scores."""
    row, holds = table("data", "T known", "T estimated", "cleanlab"), True
    digits, labels = load_digits(return_X_y=True)
    digits = (digits - digits.mean(axis=0)) / np.maximum(digits.std(axis=0), 1e-9)
    for name, world, count in [
        ("3 classes, 3,000 rows", World(3, 10, 2.6), 3000),
        ("6 classes, 5,000 rows", World(6, 20, 3.2), 5000),
        ("digits (real rows)", World(10), len(digits)),
    ]:
        figures = []
        for seed in range(max(runs // 50, 1)):
            random, transition = np.random.default_rng(seed), pair_flip(0.4, world.classes)
            known = worlds.noisy(world, count, random, transition)
            if name.startswith("digits"):
                known = replace(known, x=digits, y=labels, columns={"y": worlds.corrupt(labels, transition, random)})
            given, precisions = known.columns["y"], []
            for data in (known, replace(known, supervision={"kind": "unknown_noise", "column": "y"})):
                ranked = _most_suspect_first(data.arrays, seed)
                precisions.append(metrics.average_precision_score((given != data.y)[ranked], -np.arange(count)))
            chances = cross_val_predict(LogisticRegression(max_iter=1000), known.x, given, method="predict_proba")
            qualities = (get_label_quality_scores(given, chances, method=method) for method in CLEANLAB_SCORES)
            theirs = max(metrics.average_precision_score(given != known.y, -quality) for quality in qualities)
            figures.append([*precisions, theirs])
        means = np.mean(figures, axis=0)
        row(name, *(f"{mean:.3f}" for mean in means))
        holds &= means[0] >= 0.95 and means[1] >= 0.85
    return holds


def _most_suspect_first(arrays, seed):
    earlier = pipeline.Earlier(arrays.encoder)
    suspects, _ = pipeline.audit_labels(arrays.datasets, arrays.sources, Recipe(seed=seed), runtime(), earlier)
    return suspects.rows
