"""How accurate a model is, and how well it fits, from held-out rows whose supervision may be weak."""

from dataclasses import dataclass, field

import numpy as np
from pydantic import BaseModel, Field

from meanmap.core.batch import Batch
from meanmap.core.classes import class_key
from meanmap.core.links import decide
from meanmap.core.matrix import Ints
from meanmap.core.names import listing
from meanmap.core.problems import Notice, Place, Refusal
from meanmap.core.rows import Rows
from meanmap.core.tally import ClassValue
from meanmap.diagnostics import metrics
from meanmap.diagnostics.intervals import half_width, wilson_interval
from meanmap.diagnostics.log_loss import FEWEST_UNITS, Comparison, LogLoss, Scores, against_constant, compare
from meanmap.diagnostics.predicted_totals import BagTotals, Total, by_class, worst_bags
from meanmap.models.predictor import Predictor
from meanmap.supervision.base import UnitSupervision
from meanmap.supervision.context import Context
from meanmap.supervision.reference import ReferenceTargets, ScoredRows
from meanmap.supervision.scoring import Scorer

_MOST_SCORES, _MOST_CLASS_PASSES = 4_000_000, 400_000_000  # rows × classes, and that × classes
_LARGEST_CONFUSION = 100  # classes; it is stored with the resource, and sent in every list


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
    rows: int
    classes: list[ClassValue]
    metrics: Metrics = field(default_factory=Metrics)
    confusion: dict[str, dict[str, Metric]] | None = None  # [true][predicted], as shares of all rows
    assumes: str | None = None
    agreement: float | None = None  # with the labels as they are
    accuracy_bounds: Range | None = None
    log_loss: LogLoss | None = None
    totals: dict[str, Total] | None = None
    worst_bags: list[BagTotals] | None = None
    comparison: Comparison | None = None
    warnings: list[Notice] = field(default_factory=list)

    def warn(self, code: str, detail: str) -> None:
        self.warnings.append(Notice(code=code, detail=detail))


@dataclass(frozen=True)
class Rival:
    """A second model on the same rows."""

    scores: Scores
    names: tuple[str, str]  # of the first model, and of this


def score(rows: Rows, predictor: Predictor, columns: Ints, seed: int) -> Scores:
    """Which rows are sampled depends on their ids and weights alone, so it is the same for every model."""
    scores, classes = rows.keep(lambda batch: _score(predictor, batch)), len(columns)
    most = min(_MOST_SCORES // classes, max(_MOST_CLASS_PASSES // classes**2, 2000))
    return Scores(scores, scores.sample(most, seed), predictor.link, columns)


def measure(
    rows: Rows,
    supervision: UnitSupervision,
    predictor: Predictor,
    classes: list[ClassValue],
    context: Context,
    rival: Rival | None = None,
) -> Evaluation:
    """`supervision` comes from `bind_held_out`."""
    evaluation, keys = Evaluation(round(rows.weight), classes), [class_key(value) for value in classes]
    scores = score(rows, predictor, np.arange(len(classes)), context.seed)
    scored = ScoredRows(rows, scores.rows, scores.sample, classes, context)
    if len(scores.sample) < rows.count:
        evaluation.warn("rows_sampled", f"The metrics are from {len(scores.sample):,} of the rows, picked at random.")
    reference = supervision.reference(scored)
    evaluation.agreement = reference.agreement
    evaluation.warnings += reference.warnings
    if (bounds := reference.accuracy_bounds) is not None:
        evaluation.accuracy_bounds = Range(low=bounds[0], high=bounds[1])
    if (known := reference.known_positives) is not None:
        evaluation.metrics.recall, evaluation.assumes = _metric(known.recall, 0, known.rows), known.assumption
    if reference.targets is not None:
        _measure_accuracy(evaluation, reference.targets, scores.sample, predictor, keys)
    _measure_fit(evaluation, supervision.scorer(scored), scores, rival, keys)
    return evaluation


def _measure_fit(evaluation: Evaluation, scorer: Scorer, scores: Scores, rival: Rival | None, keys: list[str]) -> None:
    forecast = scores.forecast(scorer)
    losses, totals = scorer.log_losses(forecast), scorer.totals(forecast)
    linked = scores.link is not None and (rival is None or rival.scores.link is not None)
    evaluation.log_loss = against_constant(losses, forecast, scorer, linked)
    evaluation.totals, evaluation.worst_bags = by_class(totals, keys), worst_bags(totals, keys)
    if rival is not None:
        evaluation.comparison = compare(losses, scorer.log_losses(rival.scores.forecast(scorer)), rival.names)
        if evaluation.comparison.log_loss_difference.low is None:
            evaluation.warn("too_few_to_compare", f"It takes {FEWEST_UNITS} {scorer.per}s to say which is better.")


def _score(predictor: Predictor, batch: Batch) -> Batch:
    with np.errstate(all="ignore"):
        scores = predictor.scores(batch.x)
        sound = (np.abs(scores) < 1e150).all(axis=1)
    if not sound.all():
        row = int(batch.ids[sound.argmin()])
        raise Refusal("score_overflow", f"Row {row} holds a number too large to score.", Place(row=row))
    return batch.with_x(scores)


def _measure_accuracy(
    evaluation: Evaluation, targets: ReferenceTargets, sample: Batch, predictor: Predictor, keys: list[str]
) -> None:
    scores, groups, binary = sample.x.dense, sample.groups, len(keys) == 2
    probabilities = None if binary else predictor.probabilities(scores)
    ranking = np.hstack([-scores, scores]) if binary else scores if probabilities is None else probabilities
    by_row = targets.table[groups]
    scored = metrics.Scored(sample.weighted(by_row), sample.row_weights, decide(scores), ranking)

    def margin(measure: metrics.Measure) -> float:
        columns = sample.weighted(measure.gradient).T
        by_group = np.transpose([np.bincount(groups, column, len(targets.table)) for column in columns])
        squares = sample.weighted(np.einsum("ic,ic->i", by_row, measure.gradient) ** 2).sum()
        variance = targets.variance(lambda table: (table * by_group).sum(), squares)
        return half_width(targets.freedom) * float(np.sqrt(variance))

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
        evaluation.confusion = _confusion(targets, sample, scored.choices, keys)
    else:
        evaluation.warn("too_many_classes", f"`confusion` is given for up to {_LARGEST_CONFUSION} classes.")
    evaluation.assumes = targets.assumption


def _confusion(
    targets: ReferenceTargets, sample: Batch, choices: Ints, keys: list[str]
) -> dict[str, dict[str, Metric]]:
    table, rows = targets.table, sample.weight
    shares = np.bincount(sample.groups * len(keys) + choices, sample.weights, table.size).reshape(table.shape) / rows
    variances = targets.variance(lambda table: table.T @ shares, (table**2).T @ shares / rows)
    cells, margins = table.T @ shares, half_width(targets.freedom) * np.sqrt(variances)
    return {
        true: {chosen: _metric(cell, margin, rows) for chosen, cell, margin in zip(keys, *own, strict=True)}
        for true, *own in zip(keys, cells.tolist(), margins.tolist(), strict=True)
    }


def _metric(raw: float, margin: float, support: float) -> Metric:
    """Never narrower than Wilson's interval on clean labels, since a perfect score has no spread and is not certain."""
    value = min(max(raw, 0), 1)
    floor, ceiling = map(float, wilson_interval(np.array(value), np.array(support)))
    low, high = min(raw - margin, floor, value), max(raw + margin, ceiling, value)
    return Metric(value=value, low=max(low, 0), high=min(high, 1), raw=raw)
