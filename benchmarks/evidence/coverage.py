"""How often 95% intervals for μ and θ hold the truth."""

import numpy as np

from benchmarks.evidence.cases import BAGGED, LABELLED
from benchmarks.evidence.fitting import intervals_of, mu_errors, mu_of, theta_of, uploaded
from benchmarks.evidence.report import table
from meanmap.core.folds import Unit
from meanmap.diagnostics.intervals import half_width

L2, ENDLESS = 0.002, 150_000
METHODS = ("two_step", "likelihood")


def run(runs):
    """The truth is the same estimate from 150,000 rows at the same l2. For μ it is the known μ of the population."""
    row, shares = table("supervision", "μ", "θ, two steps", "θ, likelihood"), []
    for name, world, draw, count in [*LABELLED, *BAGGED]:
        found = _coverage(world, draw, count, runs)
        row(name, *(f"{share:.3f}" for share in found))
        shares += found
    return min(shares) >= 0.92 and max(shares) <= 0.98


def _coverage(world, draw, count, runs):
    endless = uploaded(draw(world, ENDLESS, np.random.default_rng(10**6)))
    truths = [theta_of(endless.fit(method=method, l2=L2)) for method in METHODS]
    nu = np.vstack([world.centres.T * world.prior, world.prior])
    mu = endless.encoder.units.uploaded_means(np.diff(nu) if world.classes == 2 else nu)[:-1]
    hits = [[], [], []]
    for seed in range(runs):
        arrays = uploaded(draw(world, count, np.random.default_rng(seed)))
        outcomes = [arrays.fit(method=method, l2=L2, seed=seed) for method in METHODS]
        hits[0].append(np.abs(mu_of(outcomes[0]) - mu) <= _mu_margins(outcomes[0]))
        for outcome, truth, found in zip(outcomes, truths, hits[1:], strict=True):
            intervals = intervals_of(outcome)
            found.append(np.abs(theta_of(outcome) - truth) <= intervals.half_width * intervals.standard_errors)
    return [float(np.mean(found)) for found in hits]


def _mu_margins(outcome):
    """Student's t for bags, whose error is from a jackknife."""
    study = outcome.statistic.study
    width = 1.96 if study.supervision.unit is Unit.ROW else half_width(study.evidence.jackknife.freedom)
    return width * mu_errors(outcome)
