"""Which labels are most likely wrong.

    P(true c | x, label) ∝ p_c(x)·T[c, label]

with p from a model that has not seen the row: one that has will side with its label. Rows whose chance of being wrong
is equal, as when no noise was found, go in order of how unlikely that model finds their label.
"""

from dataclasses import dataclass, replace

import numpy as np

from meanmap.core.matrix import Floats, Ints, Mask
from meanmap.core.problems import Refusal
from meanmap.learn import training
from meanmap.learn.evidence.design import among_rows
from meanmap.learn.folds import FOLDS
from meanmap.learn.noise.channel import Channel
from meanmap.learn.predictor import Predictor
from meanmap.learn.recipe import Recipe
from meanmap.learn.rows import Block, lottery
from meanmap.learn.supervision.label_signal import KnownNoise, LabelSignal
from meanmap.learn.supervision.unknown_noise import EstimatedNoise
from meanmap.learn.task import Task

_FEWEST_ROWS = 4 * FOLDS
_OWN_DRAW = 2**34  # apart from the draws that a fit makes within a fold
_LEAST_CHANCE = 1e-300


@dataclass(frozen=True)
class Suspects:
    """Most suspect first."""

    rows: Ints  # each one's number in its dataset
    given: Ints
    suggested: Ints
    chance_wrong: Floats


def audit_recipe(fitted: Recipe) -> Recipe:
    """The model's features and architecture, fitted by likelihood: the ranking needs calibrated probabilities."""
    suits = fitted.loss == "logistic" and fitted.method == "likelihood"
    return fitted if suits else Recipe(method="likelihood", seed=fitted.seed, architecture=fitted.architecture)


def check_auditable(rows: int) -> None:
    if rows < _FEWEST_ROWS:
        detail = f"An audit judges each label by a model of the other rows, and needs {_FEWEST_ROWS} labels or more."
        raise Refusal("too_few_rows", detail)


def rank_labels(task: Task, given: Ints) -> Suspects:
    """`given` has the label of every row of the dataset, or −1 for a row that has none."""
    check_auditable(task.rows.count)
    pieces = []
    for fold in range(FOLDS):
        task, beliefs = _hold_out(task, fold)
        pieces += [_judged(rows, given[rows], each) for rows, each in beliefs]
    rows, suggested, wrong, plausibility = map(np.concatenate, zip(*pieces, strict=True))
    order = np.lexsort((rows, plausibility, -wrong))
    return Suspects(rows[order], given[rows[order]], suggested[order], wrong[order])


def _hold_out(task: Task, fold: int) -> tuple[Task, list[tuple[Ints, Floats]]]:
    """The task with whatever this fit has settled, so that it is searched for once; and the fold's rows and beliefs."""
    signal, seed = task.signal, task.recipe.seed + _OWN_DRAW
    assert isinstance(signal, LabelSignal)

    def held(block: Block) -> Mask:
        chosen: Mask = np.floor(lottery(block.positions, seed) * FOLDS) == fold
        return chosen

    def progress(share: float, stage: str) -> None:
        task.progress((fold + share) / FOLDS, f"fitting fold {fold + 1} of {FOLDS}")

    rest = task.rows.where(lambda block: ~held(block))
    estimate = signal.reestimate(rest, task.context, task.estimate)
    fit = training.fit(replace(task, rows=rest, estimate=estimate, progress=progress))
    predictor, channel = fit.predictor, signal.channel(fit.estimate or estimate)
    beliefs = task.rows.sum(lambda block: [_beliefs(predictor, channel, block[held(block)])])
    if isinstance(signal, EstimatedNoise) and signal.audit_counts is None:  # a network would estimate T in each fold
        signal = KnownNoise(
            classes=signal.classes, tally=signal.tally, entry_groups=signal.entry_groups, transition=channel.transition
        )
    return replace(task, signal=signal, recipe=fit.recipe), beliefs


def _beliefs(predictor: Predictor, channel: Channel, block: Block) -> tuple[Ints, Floats]:
    """Each row's number, and its class probabilities before and after its label is seen, (2, m, K)."""
    chances = predictor.probabilities(predictor.scores(block.x))
    assert chances is not None
    before = np.maximum(among_rows(channel, chances), _LEAST_CHANCE)
    after = before * channel.likelihoods[block.groups]
    return block.positions, np.array([before, after / after.sum(axis=1, keepdims=True)])


def _judged(rows: Ints, given: Ints, beliefs: Floats) -> tuple[Ints, Ints, Floats, Floats]:
    labelled = np.flatnonzero(given >= 0)
    (before, after), given = beliefs[:, labelled], given[labelled]
    own = np.arange(before.shape[1]) == given[:, None]
    return rows[labelled], after.argmax(axis=1), np.minimum((after * ~own).sum(axis=1), 1), before[own]
