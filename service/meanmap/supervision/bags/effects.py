"""Bags differ for reasons that no feature shows, so their counts stray from a model's by more than chance.

Left alone, the likelihood takes a precinct of 5,000 for 5,000 independent draws, and large bags decide everything. With
a *bag effect* ρ, the correlation between two rows of one bag, a count that is expected to be e has the variance

    e·(1 + ρ·(n − 1))

before conditioning on the bag's size n. The excess is added to the total as if it were noise, so that no bag counts as
more than about 1/ρ rows. ρ makes Pearson's statistic equal to its degrees of freedom, and is 0 unless that statistic is
too large for chance. Source: Williams, Applied Statistics 1982.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import brentq
from scipy.special import chdtri

from meanmap.core.links import softmax
from meanmap.core.matrix import Floats
from meanmap.optim.objective import Solving
from meanmap.optim.solvers.solution import Penalty
from meanmap.supervision.bags.bags import Bags
from meanmap.supervision.bags.objective import BagLikelihood
from meanmap.supervision.bags.sums import BagSums, numbering
from meanmap.supervision.bags.totals import Totals

_CHANCE = 0.005
_CONTINUITY = 0.5  # added to an expected count, or one rare event would make Pearson's statistic huge
_FEWEST_SPARE_BAGS = 5
_PILOT_PRECISION = 1.0  # a weak prior, since whatever it holds back is taken for a bag effect
_PILOT_ROUNDS = 2
_SAMPLE_ROWS, _SAMPLE_BAGS, _SAMPLE_BAGS_PER_FEATURE = 20_000, 400, 10


@dataclass(frozen=True)
class BagEffect:
    correlation: float  # ρ
    variances: Floats  # (G, K), that it adds to the counts

    @classmethod
    def of(cls, totals: Totals, expected: Floats, coefficients: int = 0) -> Self:
        """From the counts (G, K) that a model expects, which took `coefficients` per class from these totals."""
        squares, (bags, classes) = (totals.readings - expected) ** 2, expected.shape

        def pearson(correlation: float) -> float:
            variances = expected + _CONTINUITY + totals.variances + cls.at(correlation, totals, expected).variances
            return float((squares / variances).sum())

        if pearson(0) <= chdtri(bags * (classes - 1), _CHANCE):
            return cls.at(0, totals, expected)
        freedom = (bags - coefficients) * (classes - 1)
        found = (
            1 if pearson(1) >= freedom else brentq(lambda each: pearson(each) - freedom, 0, 1, xtol=1e-18, rtol=1e-4)
        )
        return cls.at(found, totals, expected)

    @classmethod
    def at(cls, correlation: float, totals: Totals, expected: Floats) -> Self:
        return cls(correlation, correlation * np.maximum(totals.sizes - 1, 0)[:, None] * (expected + _CONTINUITY))


def estimate_bag_effect(bags: Bags) -> BagEffect | None:
    """Of all the bags, from the residuals of a linear pilot fit.

    None if there is no effect, or the bags are too few to show one. Bags that were filled by class stray from any
    model by design, and the plain likelihood is right for them.
    """
    totals, width = bags.totals, bags.rows.width
    too_few = len(totals) - width < max(_FEWEST_SPARE_BAGS, width / 2)
    if too_few or totals.all_pure or not totals.affords_covariances or totals.look_random or bags.drawn_by_class:
        return None
    wanted = max(_SAMPLE_BAGS, _SAMPLE_BAGS_PER_FEATURE * width)
    sample = bags.sample(max(wanted / len(totals), _SAMPLE_ROWS / bags.rows.count))
    effect, theta = BagEffect.of(sample.totals, np.outer(sample.totals.sizes, totals.prior), 1), None
    for _ in range(_PILOT_ROUNDS):
        variances = np.zeros_like(totals.variances)
        variances[sample.numbers] = effect.variances
        pilot = BagLikelihood.of(totals.widened(variances), sample.rows, totals.prior, bags.seed)
        theta = pilot.solve(sample.rows, Penalty(_PILOT_PRECISION / sample.rows.weight), Solving(theta, True)).theta
        if not (effect := BagEffect.of(sample.totals, _expected_counts(sample, theta), width)).correlation:
            return None
    assert theta is not None
    return effect if sample is bags else BagEffect.at(effect.correlation, totals, _expected_counts(bags, theta))


def _expected_counts(bags: Bags, theta: Floats) -> Floats:
    places = numbering(bags.numbers)
    return bags.rows.sum(lambda batch: BagSums.of(batch, softmax(batch.x.scores(theta)), places)).total()
