"""How well the evidence holds, in seeded simulations: `python -m benchmarks.evidence [SECTION ...] [--runs N]`.

All the data is made up. Each section prints a Markdown table, and the command fails if a figure misses its target.
"""

import argparse
import io
import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from benchmarks.service import temporary_service
from harness.service import ok
from meanmap.core.matrix import Matrix
from meanmap.diagnostics.intervals import reach, theta_intervals
from meanmap.diagnostics.label_audit import rank_labels
from meanmap.learn.evidence.mu_error import mu_error
from meanmap.models.predictor import decide
from tests.learn.evidence import simulation as made
from tests.learn.evidence.simulation import World

TWO, THREE = World(), World(classes=3, gap=1.2)
MEAN_MAP, REGRESSION, LAPLACIAN = ({"name": f"{name}mean_map"} for name in ("", "regression_", "laplacian_"))
L2, ENDLESS = 0.002, 150_000
CLEANLAB_SCORES = ("self_confidence", "normalized_margin", "confidence_weighted_entropy")

# A name, the world, how its data is drawn, and the rows in a run.
LABELLED = [
    ("clean labels", TWO, made.clean, 3000),
    ("noise (0.2, 0.1)", TWO, made.noisy, 3000),
    ("noise, 3 classes", THREE, made.noisy, 3000),
    ("noise from an audit of 200", TWO, made.audited, 3000),
    ("the same, 3 classes", THREE, made.audited, 3000),
    ("positives, single sample", TWO, made.positives, 3000),
    ("positives, case-control", TWO, partial(made.positives, design="case_control"), 3000),
]
BAGGED = [
    ("12 bags of 50, Mean Map", TWO, partial(made.varied_bags, estimator=MEAN_MAP), 600),
    ("60 bags of 50, Mean Map", TWO, partial(made.varied_bags, estimator=MEAN_MAP), 3000),
    ("the same, random offsets", TWO, partial(made.varied_bags, offset=0.2, estimator=MEAN_MAP), 3000),
    ("the same, 3 classes", THREE, partial(made.varied_bags, estimator=MEAN_MAP), 3000),
    ("60 bags of 50, Laplacian", TWO, partial(made.varied_bags, estimator=LAPLACIAN), 3000),
    ("300 random bags of 10, regression", TWO, partial(made.random_bags, estimator=REGRESSION), 3000),
    ("1,500 random bags of 2, regression", TWO, partial(made.random_bags, size=2, estimator=REGRESSION), 3000),
]


def table(*header):
    print("\n| " + " | ".join(header) + " |\n|" + "---|" * len(header))
    return lambda *cells: print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def coverage(runs):
    """The truth is the same estimate from 150,000 rows at the same l2. For μ it is the known μ of the population."""
    row, shares = table("supervision", "μ", "θ, two steps", "θ, likelihood"), []
    for name, world, draw, count in [*LABELLED, *BAGGED]:
        found = _coverage(world, draw, count, runs)
        row(name, *(f"{share:.3f}" for share in found))
        shares += found
    return min(shares) >= 0.92 and max(shares) <= 0.98


def _coverage(world, draw, count, runs):
    def theta(case, fit):
        weights = case.context.units.uploaded_weights(fit.predictor.layers[0])
        return weights - weights.mean(axis=1, keepdims=True) * (world.classes > 2)

    methods, endless = ("two_step", "likelihood"), draw(world, ENDLESS, np.random.default_rng(10**6)).case()
    truths = [theta(endless, made.fit(endless, method=method, l2=L2)) for method in methods]
    nu = np.vstack([world.centres.T * world.prior, world.prior])
    mu = endless.context.units.uploaded_means(np.diff(nu) if world.classes == 2 else nu)[:-1]
    hits = [[], [], []]
    for seed in range(runs):
        case = draw(world, count, np.random.default_rng(seed)).case(seed)
        miss = case.context.units.uploaded_means(case.estimate.mu)[:-1] - mu
        half_width = reach(case.jackknife.freedom) if case.signal.unit == "group" else 1.96
        hits[0].append(np.abs(miss) <= half_width * mu_error(case).standard_errors)
        for method, truth, found in zip(methods, truths, hits[1:], strict=True):
            fit = made.fit(case, method=method, l2=L2)
            intervals = theta_intervals(case, fit)
            found.append(np.abs(theta(case, fit) - truth) <= intervals.reach * intervals.standard_errors)
    return [float(np.mean(found)) for found in hits]


def evaluation(runs):
    """The true model on 2,000 held-out rows, against its metrics on a million clean ones. Errors are in points."""
    runs, names = 4 * runs, ("accuracy", "auc", "precision", "recall")  # a run is quick, and gives one figure each
    header = ("uncorrected bias", "bias", "RMSE", "AUC RMSE", "coverage: accuracy", "AUC", "precision", "recall")
    row, holds = table("held-out supervision", *header, "withheld"), True
    settings = [
        *(each[:3] for each in LABELLED if each[2] is not made.audited),
        ("noise (0.4, 0.2)", TWO, partial(made.noisy, transition=made.flips(0.2, 0.4))),
        ("40 bags of 50", TWO, made.varied_bags),
        ("the same, 3 classes", THREE, made.varied_bags),
        ("bags cut by a feature", TWO, made.sorted_bags),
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


def audits(runs):
    """Average precision at finding the wrong labels, at pair flip 0.4. cleanlab gets the best of its three scores."""
    from cleanlab.rank import get_label_quality_scores
    from sklearn.datasets import load_digits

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
            random, transition = np.random.default_rng(seed), made.pair_flips(world.classes, 0.4)
            known = made.noisy(world, count, random, transition)
            if name.startswith("digits"):
                known = replace(known, x=digits, y=labels, columns={"y": made.corrupt(labels, transition, random)})
            given, precisions = known.columns["y"], []
            for data in (known, replace(known, supervision={"kind": "unknown_noise", "column": "y"})):
                ranked = rank_labels(made.task_of(data.case(seed)), given).rows
                precisions.append(metrics.average_precision_score((given != data.y)[ranked], -np.arange(count)))
            chances = cross_val_predict(LogisticRegression(max_iter=1000), known.x, given, method="predict_proba")
            qualities = (get_label_quality_scores(given, chances, method=method) for method in CLEANLAB_SCORES)
            theirs = max(metrics.average_precision_score(given != known.y, -quality) for quality in qualities)
            figures.append([*precisions, theirs])
        means = np.mean(figures, axis=0)
        row(name, *(f"{mean:.3f}" for mean in means))
        holds &= means[0] >= 0.95 and means[1] >= 0.85
    return holds


def cost(runs):
    """Evidence's share of a model job's running time, through the service. The median of three jobs."""
    row = table("job", "whole job, s", "evidence, s", "share")
    wide, small = World(features=100), World(features=20)
    with temporary_service() as api:
        for name, world, draw, count in [
            ("clean labels, 1,000,000 × 100", wide, made.clean, 1_000_000),
            ("noisy labels, 1,000,000 × 100", wide, made.noisy, 1_000_000),
            ("100,000 bags of 10, 100 features", wide, made.random_bags, 1_000_000),
            ("noisy labels, 5,000 × 20", small, made.noisy, 5000),
            ("200 bags of 25, 20 features", small, partial(made.varied_bags, size=25), 5000),
        ]:
            data, content = draw(world, count, np.random.default_rng(0)), io.BytesIO()
            frame = pd.DataFrame(data.x, dtype="float32").add_prefix("x").assign(**data.columns)
            frame.to_parquet(content, compression=None, use_dictionary=False)
            dataset = ok(api.post("/v1/datasets", files={"file": ("rows.parquet", content)}))["id"]
            timings = [api.create("models", dataset=dataset, supervision=data.supervision)["timings"] for _ in range(3)]
            whole, own = (np.median([each[f"{part}_seconds"] for each in timings]) for part in ("run", "evidence"))
            row(name, f"{whole:.2f}", f"{own:.2f}", f"{own / whole:.0%}")
    return True


SECTIONS = {section.__name__: section for section in (coverage, evaluation, audits, cost)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--runs", type=int, default=150)
    asked = parser.parse_args()
    if unknown := set(asked.sections) - set(SECTIONS):
        parser.error(f"there is no section {unknown.pop()!r}")
    missed = [name for name in asked.sections or SECTIONS if not SECTIONS[name](asked.runs)]
    sys.exit(f"Missed a target in: {', '.join(missed)}" if missed else 0)
