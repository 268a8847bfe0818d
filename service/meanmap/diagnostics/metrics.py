"""The usual metrics with each row's target t_i in place of its one-hot class, which corrects them.

    confusion[c, k] = mean(t_ic·[h_i = k]),      AUC_c = Σ_ij t_ic·(rest of t_j)·[f_ic > f_jc] / (Σ t_c · Σ rest)

for predictions h and scores f, ties counting half. With clean labels these are the usual ones. The confusion matrix
and accuracy are unbiased; the others are ratios, and only consistent. Any may fall outside [0, 1].

Each comes with its gradient in every target, from which its error follows however the targets were made.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from meanmap.core.matrix import Floats, Ints


@dataclass(frozen=True)
class Scored:
    targets: Floats  # (m, K), each row's times its weight
    weights: Floats  # (m,)
    choices: Ints  # (m,), the predicted class
    scores: Floats  # (m, K), which rank the rows for each class


@dataclass(frozen=True)
class Measure:
    value: float
    gradient: Floats  # (m, K), in each target
    support: float  # it is known no better than a share of this many clean rows


OfClass: TypeAlias = Callable[[Scored, int], Measure | None]

NO_ROWS = 0.5  # a corrected count below this is taken as none


def accuracy(scored: Scored) -> Measure:
    right = np.eye(scored.targets.shape[1])[scored.choices]
    return _ratio(scored, right, np.ones_like(right), scored.weights.sum())


def precision(scored: Scored, of: int) -> Measure | None:
    chosen = (scored.choices == of)[:, None]
    if scored.targets[chosen[:, 0]].sum() < NO_ROWS:
        return None
    return _ratio(
        scored, chosen * _only(scored, of), chosen * np.ones(scored.targets.shape[1]), scored.weights @ chosen[:, 0]
    )


def recall(scored: Scored, of: int) -> Measure | None:
    own = scored.targets[:, of]
    if own.sum() < NO_ROWS:
        return None
    chosen, only = (scored.choices == of)[:, None], _only(scored, of)
    return _ratio(scored, chosen * only, np.broadcast_to(only, scored.targets.shape), scored.weights[own > 0].sum())


def f1(scored: Scored, of: int) -> Measure | None:
    """2·right / (rows of the class + rows predicted)."""
    if scored.targets[:, of].sum() < NO_ROWS:
        return None
    chosen, only = (scored.choices == of)[:, None], _only(scored, of)
    both = chosen + only
    measure = _ratio(scored, 2 * chosen * only, both, (scored.targets * both).sum())
    # Its variance on clean labels is that of a share of (the denominator) / (2 − F1) rows.
    return replace(measure, support=max(measure.support, NO_ROWS) / (2 - min(max(measure.value, 0), 1)))


def auc(scored: Scored, of: int) -> Measure | None:
    own = scored.targets[:, of]
    rest = scored.targets.sum(axis=1) - own
    if min(own.sum(), rest.sum()) < NO_ROWS:
        return None
    levels = np.unique(scored.scores[:, of], return_inverse=True)[1]

    def share_below(mass: Floats) -> Floats:
        by_level = np.bincount(levels, mass)
        below: Floats = (np.cumsum(by_level) - by_level / 2)[levels] / mass.sum()
        return below

    beaten = share_below(rest)
    value = float(own @ beaten / own.sum())
    gradient = np.tile(((1 - share_below(own) - value) / rest.sum())[:, None], len(scored.targets.T))
    gradient[:, of] = (beaten - value) / own.sum()
    rarer = min(scored.weights @ (own > 0), scored.weights @ (rest > 0))
    return Measure(value, gradient, float(min(scored.weights.sum(), 3 * rarer)))


def macro_average(metric: OfClass, scored: Scored, classes: Iterable[int]) -> tuple[Measure | None, list[int]]:
    """The mean over those of the classes for which the metric is defined, and the others."""
    value, gradient, rarity, count, undefined = 0.0, np.zeros_like(scored.targets), 0.0, 0, []
    for each in classes:
        if (measure := metric(scored, each)) is None:
            undefined.append(each)
        else:
            value, rarity, count = value + measure.value, rarity + 1 / measure.support, count + 1
            gradient += measure.gradient
    return Measure(value / count, gradient / count, count**2 / rarity) if count else None, undefined


def _only(scored: Scored, of: int) -> Floats:
    only: Floats = np.eye(scored.targets.shape[1])[of]
    return only


def _ratio(scored: Scored, above: Floats, below: Floats, support: float) -> Measure:
    """Σ t·above / Σ t·below."""
    whole = (scored.targets * below).sum()
    value = float((scored.targets * above).sum() / whole)
    return Measure(value, (above - value * below) / whole, float(support))
