"""Whether the errors that are reported match the spread over fresh data.

The bounds allow for the chance in these numbers of runs, so `--runs` does not change them.
"""

from functools import partial

import numpy as np
from scipy.special import expit

from benchmarks.evidence.fitting import intervals_of, mu_errors, mu_of, theta_of, uploaded
from benchmarks.evidence.report import Targets, table
from harness import worlds
from harness.labels import pair_flip
from harness.worlds import World
from meanmap.core.matrix import Matrix

TWO, THREE = World(features=2), World(3, 2, 1.2)
TWO_STEP = {"method": "two_step"}
SPREAD_RUNS, ERROR_RUNS, WORTH_RUNS, EVALUATION_RUNS = 60, 8, 40, 40

AUDITED = partial(worlds.audited, share=0.1)
CASE_CONTROL = partial(worlds.positives, design="case_control")
OFFSET_BAGS = partial(worlds.varied_bags, size=25, offset=0.2, estimator={"name": "mean_map"})

# A name, the world, how its data is drawn, and the recipe.
FITS = [
    ("noise, Matsushita loss", TWO, worlds.noisy, {"loss": "matsushita"}),
    ("noise, unhinged loss", TWO, worlds.noisy, {"loss": "unhinged"}),
    ("noise, 3 classes, square loss", THREE, worlds.noisy, {"loss": "square"}),
    ("noise, 3 classes", THREE, worlds.noisy, {}),
    ("noise from an audit of 100", TWO, AUDITED, {}),
    ("the same, two steps", TWO, AUDITED, TWO_STEP),
    ("positives, single sample", TWO, worlds.positives, {}),
    ("the same, two steps", TWO, worlds.positives, TWO_STEP),
    ("positives, case-control", TWO, CASE_CONTROL, {}),
    ("the same, two steps", TWO, CASE_CONTROL, TWO_STEP),
    ("40 bags of 25, random offsets, Mean Map, two steps", TWO, OFFSET_BAGS, TWO_STEP),
    ("200 random bags of 5", TWO, partial(worlds.random_bags, size=5), {}),
]
EVALUATIONS = [
    ("noise (0.2, 0.1)", World(), worlds.noisy),
    ("pair flip 0.3, 3 classes", World(3, 4, 1.2), partial(worlds.noisy, transition=pair_flip(0.3, 3))),
    ("positives, single sample", World(), worlds.positives),
    ("positives, case-control", World(), CASE_CONTROL),
    ("20 bags of 50", World(), worlds.varied_bags),
]
METRICS = {
    "accuracy": lambda evaluation: evaluation.metrics.accuracy,
    "AUC": lambda evaluation: evaluation.metrics.auc,
    "true 1, predicted 0": lambda evaluation: evaluation.confusion["1"]["0"],
}


def run(runs):
    targets = Targets()
    for part in (standard_errors, effective_labels, evaluations):
        part(targets)
    return targets.met


def standard_errors(targets):
    """Over the entries of μ and θ, from 1,000 rows at l2 = 0.02."""
    row = table("standard error / spread", "least (> 0.72)", "mean (0.85 to 1.2)", "greatest (< 1.4)")
    for name, world, draw, recipe in FITS:
        estimates, errors = [], []
        for seed in range(SPREAD_RUNS):
            outcome = uploaded(draw(world, 1000, np.random.default_rng(seed))).fit(l2=0.02, seed=seed, **recipe)
            estimates.append(np.vstack([mu_of(outcome), theta_of(outcome)]))
            if seed < ERROR_RUNS:
                errors.append(np.vstack([mu_errors(outcome), intervals_of(outcome).standard_errors]))
        ratios = np.sqrt(np.mean(np.square(errors), axis=0)) / np.std(estimates, axis=0, ddof=1)
        row(
            name,
            targets.cell(f"{ratios.min():.2f}", ratios.min() > 0.72),
            targets.cell(f"{ratios.mean():.2f}", 0.85 < ratios.mean() < 1.2),
            targets.cell(f"{ratios.max():.2f}", ratios.max() < 1.4),
        )


def effective_labels(targets):
    """As many clean labels as noisy ones are said to be worth should leave the same excess log-loss."""
    x = Matrix(TWO.draw(20_000, np.random.default_rng(1))[0])
    best = TWO.predictor.scores(x)

    def fits(draw, count):
        return [uploaded(draw(TWO, count, np.random.default_rng(seed))).fit(l2=1e-4) for seed in range(WORTH_RUNS)]

    def excess(outcomes):
        scores = np.array([outcome.fit.predictor.scores(x) for outcome in outcomes])
        return np.mean(np.logaddexp(0, scores) - np.logaddexp(0, best) - (scores - best) * expit(best))

    noisy = fits(partial(worlds.noisy, transition=worlds.flips(0.2, 0.3)), 2000)
    worth = int(np.mean([intervals_of(outcome).effective_labels for outcome in noisy[:5]]))
    ratio = excess(fits(worlds.clean, worth)) / excess(noisy)
    row = table("supervision", "effective labels (< 600)", "excess log-loss of that many clean / ours (0.6 to 1.6)")
    row(
        "2,000 rows, noise (0.3, 0.2)",
        targets.cell(str(worth), worth < 600),
        targets.cell(f"{ratio:.2f}", 0.6 < ratio < 1.6),
    )


def evaluations(targets):
    """The true model on 1,000 held-out rows, against its evaluation on 100,000 clean ones."""
    row = table(
        "held-out supervision",
        f"given, of {EVALUATION_RUNS} (≥ 38)",
        "metric",
        "bias, in standard errors (within 3.5)",
        "interval's width / 4 spreads (0.65 to 1.35)",
    )
    for name, world, draw in EVALUATIONS:
        clean = worlds.clean(world, 100_000, np.random.default_rng(1000)).evaluate(world.predictor)
        samples = (draw(world, 1000, np.random.default_rng(seed)) for seed in range(EVALUATION_RUNS))
        given = [found for data in samples if (found := data.evaluate(world.predictor)).confusion]
        for metric, pick in METRICS.items():
            raw = [pick(each).raw for each in given]
            bias = (np.mean(raw) - pick(clean).value) / (np.std(raw) / np.sqrt(EVALUATION_RUNS))
            width = np.mean([pick(each).high - pick(each).low for each in given]) / (4 * np.std(raw))
            row(
                name,
                targets.cell(str(len(given)), len(given) >= 38),
                metric,
                targets.cell(f"{bias:+.2f}", abs(bias) <= 3.5),
                targets.cell(f"{width:.2f}", abs(width - 1) <= 0.35),
            )
