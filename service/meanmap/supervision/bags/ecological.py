"""Ecological inference: each group's share of each class, from a model and the totals of the bags.

The estimate is the sum, by group, of the model's probabilities conditioned on the totals. Its range allows for

    sampling       the error of an offset δ on each group's scores, given the information that the totals have on it
    misfit         the step in δ that the totals ask for, which is large if the model did not know the groups
    the fallacy    people of one group behave differently in different places, which no total can show. So the gaps
                   between groups are narrowed and widened, and δ is given some error that no number of bags removes.

Bags that were dealt at random cannot have the last. Every range is cut to the bounds of Duncan and Davis (1953).
"""

import numpy as np
from scipy.sparse import bsr_array
from scipy.special import chdtri, expit, logit

from meanmap.core.matrix import Floats
from meanmap.core.rows import Rows
from meanmap.optim.curvature import inverse_roots
from meanmap.optim.objective import PRIOR_PRECISION
from meanmap.supervision.bags.conditioning import cell_counts, matching_shifts
from meanmap.supervision.bags.effects import BagEffect
from meanmap.supervision.bags.sums import BagSums
from meanmap.supervision.bags.totals import Totals
from meanmap.supervision.groups import Cells, GroupShares

# These three were calibrated on elections in New Zealand and the United States whose true tables are known.
_NEIGHBOURHOOD = 0.25  # of the way to the model in which everyone in a bag is alike
_SHARPER = 1.2  # the other way: a multiple of the scores
_FALLACY_SD = 0.25

_NORMAL, _SURE = 1.96, 3.0  # standard deviations, for a range and for the bounds of an inexact total
_CHANCE = 0.01

_ECOLOGICAL = (
    "The estimates assume that the groups differ within each bag as the model says. `low` and `high` allow for that "
    "being partly wrong, as much as it was in elections with known answers; they are not a confidence interval. "
    "`least` and `most` follow from the totals alone."
)
_RANDOM = (
    "The bags look as if they were filled at random, so `low` and `high` are an approximate 95% interval for sampling "
    "error alone. `least` and `most` follow from the totals alone."
)


def group_shares(scores: Rows, totals: Totals, cells: Cells) -> GroupShares:
    count, sizes = len(cells.sizes), cells.group_sizes[:, None]
    counts, covariances = cell_counts(scores, matching_shifts(scores, totals), count)
    value, at_random = cells.by_group(counts) / sizes, _look_random(totals, cells)

    # How the groups' counts move with δ once the totals are fixed. It is also their covariance, given the totals.
    response = _block_diagonal(cells.by_group(covariances)) - _through_totals(cells, covariances, totals.variances)[0]
    step, doubt = _offsets(scores, totals, cells)
    scenarios = [value, value + (response @ step).reshape(value.shape) / sizes]
    if not at_random:
        doubt += _FALLACY_SD**2 * np.eye(len(doubt))
        sharper = scores.scores(lambda x: _SHARPER * x.dense)
        scenarios.append(cells.by_group(cell_counts(sharper, matching_shifts(sharper, totals), count)[0]) / sizes)
        of_bags = BagSums(counts, cells.units, len(totals)).total() / totals.sizes[:, None]
        alike = cells.by_group(cells.sizes[:, None] * of_bags[cells.units]) / sizes
        scenarios.append(value + _NEIGHBOURHOOD * (alike - value))
    variances = np.maximum(((response @ doubt) * response).sum(axis=1) + response.diagonal(), 0)

    # The margin is taken on the log-odds, where a small share's error is more nearly symmetric.
    edge = 0.5 / (sizes + 1)
    margin = _NORMAL * np.sqrt(variances).reshape(value.shape) / sizes / (value * (1 - value) + edge)
    low = expit(logit(np.clip(np.min(scenarios, axis=0), 0, 1 - edge)) - margin)
    high = expit(logit(np.clip(np.max(scenarios, axis=0), edge, 1)) + margin)
    least, most = (np.clip(cells.by_group(each) / sizes, 0, 1) for each in _duncan_davis(totals, cells))
    value = np.clip(value, least, most)
    low, high = np.clip(low, least, value), np.clip(high, value, most)
    return GroupShares(
        value, low, high, least, most, _RANDOM if at_random else _ECOLOGICAL, counts / cells.sizes[:, None]
    )


def _offsets(scores: Rows, totals: Totals, cells: Cells) -> tuple[Floats, Floats]:
    """The mean and covariance of δ, flattened, after one step of Fisher scoring under a fit's usual prior."""
    counts, covariances = cell_counts(scores, np.zeros_like(totals.shares), len(cells.sizes))
    expected = BagSums(counts, cells.units, len(totals)).total()
    noise = totals.variances + BagEffect.of(totals, expected).variances
    information, gradient = _through_totals(cells, covariances, noise, totals.readings - expected)
    doubt = np.linalg.inv(information + PRIOR_PRECISION * np.eye(len(information))).astype(float)
    return doubt @ gradient, doubt


def _through_totals(
    cells: Cells, covariances: Floats, noise: Floats, residuals: Floats | None = None
) -> tuple[Floats, Floats]:
    """Σ_j W_j V_j⁺ W_jᵀ and Σ_j W_j V_j⁺ r_j, where W_j stacks the covariances of bag j's cells, and V_j sums them."""
    bags, classes = noise.shape
    sums = BagSums(covariances.reshape(-1, classes**2), cells.units, bags).total().reshape(bags, classes, classes)
    roots = inverse_roots(sums + noise[:, :, None] * np.eye(classes)).transpose(0, 2, 1)
    starts = np.searchsorted(cells.units, np.arange(bags + 1))
    whitened = bsr_array((roots[cells.units] @ covariances, cells.groups, starts))
    scaled = np.zeros(noise.size) if residuals is None else np.einsum("jab,jb->ja", roots, residuals).ravel()
    return (whitened.T @ whitened).toarray(), whitened.T @ scaled


def _block_diagonal(blocks: Floats) -> Floats:
    matrix: Floats = bsr_array((blocks, np.arange(len(blocks)), np.arange(len(blocks) + 1))).toarray()
    return matrix


def _duncan_davis(totals: Totals, cells: Cells) -> tuple[Floats, Floats]:
    """The fewest and the most rows of each class that each cell can hold."""
    slack, own = _SURE * np.sqrt(totals.variances), cells.sizes[:, None]
    counts, others = totals.sizes[:, None] * totals.shares, totals.sizes[cells.units, None] - own
    return np.clip((counts - slack)[cells.units] - others, 0, own), np.clip((counts + slack)[cells.units], 0, own)


def _look_random(totals: Totals, cells: Cells) -> bool:
    """Whether neither the bags' shares nor their mix of groups varies by more than chance."""
    mix, bags = cells.group_sizes / cells.sizes.sum(), len(totals)
    pearson = (cells.sizes**2 / (totals.sizes[cells.units] * mix[cells.groups])).sum() - cells.sizes.sum()
    return totals.look_random and bool(pearson <= chdtri((bags - 1) * (len(mix) - 1), _CHANCE))
