"""Positives and unlabelled rows, beside pulearn. Three in ten positives are marked."""

import warnings

import numpy as np
from pulearn import BaggingPuClassifier, ElkanotoPuClassifier, NNPUClassifier
from sklearn.linear_model import LogisticRegression

from benchmarks.accuracy.data import Split, load, split
from benchmarks.accuracy.fitting import LABELS, ours, scores
from benchmarks.accuracy.report import print_table

DATASETS = ("australian", "breast-cancer", "diabetes", "ionosphere", "adult", "bank", "mushroom")
MARKED = 0.3


def run(data, seeds):
    results = []
    for seed in range(100, 100 + seeds):
        cases = [("Gaussian (made up)", "single_sample", gaussian(seed))]
        for name in DATASETS:
            rows = split(load(data, name), seed)
            cases += [("one sample", "single_sample", rows), ("case-control", "case_control", rows)]
        for case, design, rows in cases:
            results += [result | {"case": case} for result in compare(rows, design, seed)]
    print_table("Positives and unlabelled rows", results, "method", "case", "accuracy", "AUC", "log-loss")


def gaussian(seed, rows=4000, columns=20):
    draws = np.random.default_rng(seed)
    y = draws.integers(2, size=6 * rows)
    x = draws.normal(size=(len(y), columns)) + 1.2 * (2 * y[:, None] - 1) / np.sqrt(columns)
    return Split(x[:rows], y[:rows], x[rows:], y[rows:], 2)


def compare(full, design, seed):
    apart = np.random.default_rng([seed, 1]).random(len(full.y)) < MARKED
    # Under case-control the negatives set apart are dropped, which leaves the unlabelled rows a fair sample.
    kept = ~apart | (full.y == 1) | (design == "single_sample")
    rows, marks = Split(full.x[kept], full.y[kept], full.test_x, full.test_y, 2), (apart * full.y)[kept]
    supervision = {"kind": "positive_unlabeled", "column": "y", "positive": 1, "design": design}
    given = supervision | {"prior": full.y.mean()}
    base = LogisticRegression(max_iter=300)
    peers = {
        "pulearn, Elkan and Noto": ElkanotoPuClassifier(base, hold_out_ratio=0.2, random_state=seed),
        "pulearn, bagging": BaggingPuClassifier(base, n_estimators=15, max_samples=int(marks.sum()), random_state=seed),
        "pulearn, nnPU, prior given": NNPUClassifier(prior=full.y.mean(), random_state=seed),
    }
    predictions = {
        "true labels": ours(full, LABELS, y=full.y),
        "unlabelled taken as negative": ours(rows, LABELS, y=marks),
        **{name: from_peer(peer, rows, marks) for name, peer in peers.items()},
        "**`auto`, prior estimated**": ours(rows, supervision, y=marks),
        "**`auto`, prior given**": ours(rows, given, y=marks),
        "`two_step`, prior given": ours(rows, given, {"method": "two_step"}, y=marks),
    }
    return [{"method": method, **scores(rows, predicted)} for method, predicted in predictions.items()]


def from_peer(peer, rows, marks):
    with warnings.catch_warnings(action="ignore"):
        chances = peer.fit(rows.x, marks).predict_proba(rows.test_x)[:, 1]
    # Elkan and Noto's estimates can pass 1. Squeezing those below it keeps their order, and so their AUC.
    chances = np.where(chances > 0.99, 1 - 0.01 * 0.99 / np.maximum(chances, 0.99), chances)
    return np.c_[1 - chances, chances]
