"""How accurate a model is, from held-out rows whose supervision may be weak.

For bags with q_jc rows predicted and n_jc reported as class c, whatever the bags are like,

    Σ_j max(0, max_c(n_jc + q_jc) − m_j)  ≤  rows predicted rightly  ≤  Σ_jc min(n_jc, q_jc)
"""

from dataclasses import dataclass, field

import numpy as np
from pydantic import BaseModel, Field

from meanmap.core.classes import class_key
from meanmap.core.matrix import Floats, Ints, Matrix
from meanmap.core.names import listing
from meanmap.core.problems import Notice, Place, Refusal
from meanmap.core.tally import ClassValue
from meanmap.learn.bags.sums import BagSums, bag_means
from meanmap.learn.evidence import homogeneity, metrics
from meanmap.learn.evidence.held_out import UncorrectedLabels, class_order
from meanmap.learn.evidence.intervals import reach
from meanmap.learn.evidence.jackknife import independent_shares
from meanmap.learn.evidence.samples import some_bags
from meanmap.learn.evidence.weighing import ByBag, ByLabel, Weighing
from meanmap.learn.evidence.withholding import Withheld
from meanmap.learn.gram import gram_diagonal
from meanmap.learn.predictor import Predictor, decide
from meanmap.learn.rows import Block, MemoryRows, Rows
from meanmap.learn.supervision.base import Context
from meanmap.learn.supervision.label_signal import LabelSignal
from meanmap.learn.supervision.positive_unlabeled import PositiveSignal
from meanmap.learn.supervision.proportions import BagSignal

_MOST_SCORES, _MOST_CLASS_PASSES = 4_000_000, 400_000_000  # rows × classes, and that × classes
_TESTED_BAGS = 2000
_LARGEST_CONFUSION = 100  # classes; it is stored with the resource, and sent in every list
_NORMAL = reach(10**9)


class Metric(BaseModel):
    value: float = Field(description="The estimate, clipped to [0, 1].")
    low: float = Field(description="The ends of a 95% interval.")
    high: float
    raw: float = Field(description="Unclipped, and so the one on which to compare models.")


class Metrics(BaseModel):
    """With two classes they are of the second. With more, all but accuracy are averaged over the classes."""

    accuracy: Metric | None = None
    auc: Metric | None = None
    precision: Metric | None = None
    recall: Metric | None = None


class Range(BaseModel):
    low: float
    high: float


@dataclass
class Evaluation:
    metrics: Metrics = field(default_factory=Metrics)
    confusion: dict[str, dict[str, Metric]] | None = None  # [true][predicted], as shares of all rows
    assumes: str | None = None
    agreement: float | None = None  # with the labels as they are
    accuracy_bounds: Range | None = None
    warnings: list[Notice] = field(default_factory=list)

    def warn(self, code: str, detail: str) -> None:
        self.warnings.append(Notice(code=code, detail=detail))


def evaluate(
    rows: Rows, signal: LabelSignal | BagSignal, predictor: Predictor, classes: list[ClassValue], context: Context
) -> Evaluation:
    """`signal` comes from `bind_held_out`."""
    evaluation, scores = Evaluation(), rows.keep(lambda block: _score(predictor, block))
    most = min(_MOST_SCORES // len(classes), max(_MOST_CLASS_PASSES // len(classes) ** 2, 2000))
    sample = scores.sample(most, context.seed)
    if len(sample) < rows.count:
        evaluation.warn("rows_sampled", f"The metrics are from {len(sample):,} of the rows, picked at random.")
    weighing: Weighing | None
    if isinstance(signal, BagSignal):
        weighing = _weigh_bags(evaluation, rows, scores, signal, classes, context.seed)
    else:
        weighing = _weigh_labels(evaluation, sample, signal, context)
    if weighing is not None:
        _measure(evaluation, weighing, sample, predictor, [class_key(value) for value in classes])
    return evaluation


def _score(predictor: Predictor, block: Block) -> Block:
    with np.errstate(all="ignore"):
        scores = predictor.scores(block.x)
        sound = (np.abs(scores) < 1e150).all(axis=1)
    if not sound.all():
        row = int(block.positions[sound.argmin()])
        raise Refusal("score_overflow", f"Row {row} holds a number too large to score.", Place(row=row))
    return Block(Matrix(scores), block.groups, block.positions)


def _weigh_labels(evaluation: Evaluation, sample: Block, signal: LabelSignal, context: Context) -> Weighing | None:
    agrees = decide(sample.x.dense) == sample.groups
    evaluation.agreement = float(agrees.mean())
    if isinstance(signal, UncorrectedLabels):
        evaluation.warn(
            "noise_unknown",
            "With the noise unknown, a wrong label cannot be told from a wrong prediction, so only `agreement` with "
            "the labels is given. State the noise, or check some rows at random and name them in `audit_column`.",
        )
        return None
    if isinstance(signal, PositiveSignal) and signal.prior is None:
        found = agrees[sample.groups == 1]
        if signal.positive == 1 and len(found):
            evaluation.metrics.recall = _metric(float(found.mean()), 0, len(found))
            evaluation.assumes = "The marked rows are taken as a random draw of the positives."
        evaluation.warn("prior_unknown", "All but the recall of the marked class depend on its share. Give `prior`.")
        return None
    return ByLabel(signal, signal.estimate(MemoryRows.of(sample), context), sample.groups)


def _weigh_bags(
    evaluation: Evaluation, rows: Rows, scores: Rows, signal: BagSignal, classes: list[ClassValue], seed: int
) -> Weighing | None:
    totals, order, count = signal.totals, np.argsort(class_order(signal.classes, classes)), len(signal.keys)
    one_hot = np.eye(len(classes))
    predicted = scores.sum(lambda block: BagSums(one_hot[decide(block.x.dense)], block.groups, count)).total()
    evaluation.accuracy_bounds = bounds = _bounds(totals.shares[:, order], predicted)
    if totals.variances.any():
        evaluation.warn("inexact_totals", "The totals are not exactly those of the rows, so nor is `accuracy_bounds`.")
    instead = f"Whatever the bags are like, accuracy is between {bounds.low:.1%} and {bounds.high:.1%}."

    pure = (totals.shares.max(axis=1) == 1).all()  # every row's class is then known
    if not pure and (score := _heterogeneity(rows, scores, signal, predicted, seed)) is not None:
        evaluation.warn(
            "bags_differ",
            f"The metrics are withheld: these bags differ by more than their shares ({score:,.1f} times what chance "
            f"allows), so a good fit to their totals says little about single rows. {instead} "
            "Evaluate on some true labels to learn more.",
        )
        return None
    if independent_shares(totals.shares) < (totals.sizes @ totals.shares > 1e-9).sum() - 1:
        evaluation.warn(
            "similar_bags", f"The metrics are withheld: the shares do not tell the classes apart. {instead}"
        )
        return None
    try:
        return ByBag(totals, order, seed)
    except Withheld as reason:
        evaluation.warn("few_bags", f"The metrics are withheld. {reason} {instead}")
        return None


def _bounds(shares: Floats, predicted: Floats) -> Range:
    sizes, shares = predicted.sum(axis=1), np.clip(shares, 0, None)
    reported = shares * (sizes / shares.sum(axis=1))[:, None]
    low = np.maximum((reported + predicted).max(axis=1) - sizes, 0).sum()
    high = np.minimum(reported, predicted).sum()
    return Range(low=min(low, high) / sizes.sum(), high=min(high / sizes.sum(), 1))


def _heterogeneity(rows: Rows, scores: Rows, signal: BagSignal, predicted: Floats, seed: int) -> float | None:
    """The worst refuted Q. One feature among many may set bags apart, so what the model makes of them is tested too."""
    totals = signal.totals
    squares = scores.sum(lambda block: gram_diagonal(block.x, np.ones(len(block))))
    shares = Matrix(predicted[:, 1:] / totals.sizes[:, None])
    tests = [
        homogeneity.of_bags(some_bags(rows, signal, _TESTED_BAGS / len(totals), seed)),
        homogeneity.homogeneity(totals, bag_means(scores, np.arange(len(totals)), totals.sizes), squares),
        homogeneity.homogeneity(totals, shares, shares.weighted_sum(totals.sizes)),
    ]
    return max((test.score for test in tests if test is not None and test.refuted), default=None)


def _measure(evaluation: Evaluation, weighing: Weighing, sample: Block, predictor: Predictor, keys: list[str]) -> None:
    scores, groups, binary = sample.x.dense, sample.groups, len(keys) == 2
    chances = None if binary else predictor.probabilities(scores)
    ranking = np.hstack([-scores, scores]) if binary else scores if chances is None else chances
    scored = metrics.Scored(weighing.table[groups], decide(scores), ranking)
    half_width = reach(weighing.freedom)

    def margin(measure: metrics.Measure) -> float:
        by_group = BagSums(measure.slopes, groups, len(weighing.table)).total()
        squares = (np.einsum("ic,ic->i", scored.targets, measure.slopes) ** 2).sum()
        return half_width * float(np.sqrt(weighing.variance(lambda table: (table * by_group).sum(), squares)))

    accuracy = metrics.accuracy(scored)
    evaluation.metrics.accuracy = held = _metric(accuracy.value, margin(accuracy), accuracy.support)
    if abs(held.raw - held.value) > margin(accuracy) + 1e-9:
        evaluation.warn(
            "impossible_estimate",
            f"The corrected accuracy is {held.raw:.1%}, which is impossible by more than chance explains. The "
            "supervision is misstated, or is not as `assumes` says, so none of these figures can be trusted.",
        )
    for metric, lack in (
        (metrics.auc, "no rows, or none of any other class"),
        (metrics.precision, "no row predicted"),
        (metrics.recall, "no rows"),
    ):
        measure, undefined = metrics.macro_average(metric, scored, [1] if binary else range(len(keys)))
        setattr(
            evaluation.metrics, metric.__name__, measure and _metric(measure.value, margin(measure), measure.support)
        )
        if undefined:
            outcome = "is null" if measure is None else "is averaged over the other classes"
            names = listing([keys[each] for each in undefined])
            evaluation.warn("metric_undefined", f"`{metric.__name__}` {outcome}: {names} has {lack}.")
    if len(keys) <= _LARGEST_CONFUSION:
        evaluation.confusion = _confusion(weighing, groups, scored.choices, keys)
    else:
        evaluation.warn("too_many_classes", f"`confusion` is given for up to {_LARGEST_CONFUSION} classes.")
    evaluation.assumes = weighing.assumption


def _confusion(weighing: Weighing, groups: Ints, choices: Ints, keys: list[str]) -> dict[str, dict[str, Metric]]:
    table, rows = weighing.table, len(groups)
    shares = np.bincount(groups * len(keys) + choices, minlength=table.size).reshape(table.shape) / rows
    variances = weighing.variance(lambda table: table.T @ shares, (table**2).T @ shares / rows)
    cells, margins = table.T @ shares, reach(weighing.freedom) * np.sqrt(variances)
    return {
        true: {chosen: _metric(cell, margin, rows) for chosen, cell, margin in zip(keys, *own, strict=True)}
        for true, *own in zip(keys, cells.tolist(), margins.tolist(), strict=True)
    }


def _metric(raw: float, margin: float, support: float) -> Metric:
    """Never narrower than Wilson's interval on clean labels, since a perfect score has no spread and is not certain."""
    value, pull = min(max(raw, 0), 1), _NORMAL**2 / support
    centre = (value + pull / 2) / (1 + pull)
    floor = (pull * value * (1 - value) + pull**2 / 4) ** 0.5 / (1 + pull)
    low, high = min(raw - margin, centre - floor, value), max(raw + margin, centre + floor, value)
    return Metric(value=value, low=max(low, 0), high=min(high, 1), raw=raw)
