"""How accurate a model is, and how well it fits, from held-out rows whose supervision may be weak."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from pydantic import BaseModel

from meanmap.core.batch import Batch
from meanmap.core.classes import class_key
from meanmap.core.items import ITEM, design_effect
from meanmap.core.links import decide, past_threshold
from meanmap.core.matrix import Floats, Ints
from meanmap.core.names import listing, quote
from meanmap.core.problems import Notice, Place, Refusal
from meanmap.core.rows import Rows
from meanmap.core.tally import ClassValue
from meanmap.diagnostics import metrics
from meanmap.diagnostics.intervals import half_width
from meanmap.diagnostics.log_loss import FEWEST_UNITS, Comparison, LogLoss, Scores, against_constant, compare
from meanmap.diagnostics.metric_intervals import HeldOutRows, Metric, with_interval
from meanmap.diagnostics.precision_recall import Point, precision_recall_curve
from meanmap.diagnostics.predicted_totals import BagTotals, Total, by_class, worst_bags
from meanmap.models.predictor import Predictor
from meanmap.supervision.base import UnitSupervision
from meanmap.supervision.context import Context
from meanmap.supervision.reference import ReferenceTargets, ScoredRows
from meanmap.supervision.scoring import Scorer

_SLIGHT_EFFECT = 1.1  # a design effect up to this widens an interval by under a twentieth
_MOST_SCORES, _MOST_CLASS_PASSES = 4_000_000, 400_000_000  # rows × classes, and that × classes
_LARGEST_CONFUSION = 100  # classes; it is stored with the resource, and sent in every list


class Metrics(BaseModel):
    """With two classes they are of the second. With more, all but accuracy are averaged over the classes."""

    accuracy: Metric | None = None
    auc: Metric | None = None
    precision: Metric | None = None
    recall: Metric | None = None
    f1: Metric | None = None


class Range(BaseModel):
    low: float
    high: float


@dataclass
class Evaluation:
    rows: int
    classes: list[ClassValue]
    threshold: float | None = None  # the model's
    metrics: Metrics = field(default_factory=Metrics)
    confusion: dict[str, dict[str, Metric]] | None = None  # [true][predicted], as shares of all rows
    precision_recall: list[Point] | None = None
    best_f1: Point | None = None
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
    threshold: float | None = None,
) -> Evaluation:
    """`supervision` comes from `bind_held_out`."""
    evaluation, keys = Evaluation(round(rows.weight), classes, threshold), [class_key(value) for value in classes]
    scores = score(rows, predictor, np.arange(len(classes)), context.seed)
    if ITEM in scores.sample.arrays and (effect := design_effect(scores.sample)) > _SLIGHT_EFFECT:
        detail = f"Several rows are about one item, so the intervals count every {effect:.1f} rows as one."
        evaluation.warn("repeated_rows", detail)
        scores, rival = _discounted(scores, effect), rival and replace(rival, scores=_discounted(rival.scores, effect))
    scored = ScoredRows(rows, scores.rows, scores.sample, classes, context)
    if len(scores.sample) < rows.count:
        evaluation.warn("rows_sampled", f"The metrics are from {len(scores.sample):,} of the rows, picked at random.")
    answered = scored if threshold is None else _at_threshold(scored, predictor, threshold)
    reference = supervision.reference(answered)
    evaluation.agreement = reference.agreement
    evaluation.warnings += reference.warnings
    if (bounds := reference.accuracy_bounds) is not None:
        evaluation.accuracy_bounds = Range(low=bounds[0], high=bounds[1])
    if (known := reference.known_positives) is not None:
        evaluation.metrics.recall, evaluation.assumes = with_interval(known.recall, 0, known.rows), known.assumption
    if reference.targets is not None:
        choices = decide(answered.sample.x.dense)
        _measure_accuracy(evaluation, reference.targets, scores.sample, choices, predictor, keys)
    _measure_fit(evaluation, supervision.scorer(scored), scores, rival, keys)
    return evaluation


def _discounted(scores: Scores, effect: float) -> Scores:
    return replace(scores, sample=replace(scores.sample, weights=scores.sample.row_weights / effect))


def _at_threshold(scored: ScoredRows, predictor: Predictor, threshold: float) -> ScoredRows:
    """With scores from which `decide` gives the model's answers, so that no supervision need know of thresholds."""
    shifted = partial(_past_threshold, predictor, threshold)
    return replace(scored, scores=scored.scores.keep(shifted), sample=shifted(scored.sample))


def _past_threshold(predictor: Predictor, threshold: float, scores: Batch) -> Batch:
    probabilities = predictor.probabilities(scores.x.dense)
    assert probabilities is not None
    return scores.with_x(past_threshold(probabilities, threshold))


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
    evaluation: Evaluation,
    targets: ReferenceTargets,
    sample: Batch,
    choices: Ints,
    predictor: Predictor,
    keys: list[str],
) -> None:
    scores, binary = sample.x.dense, len(keys) == 2
    probabilities = predictor.probabilities(scores)
    ranking = np.hstack([-scores, scores]) if binary else scores if probabilities is None else probabilities
    rows = HeldOutRows(targets, sample.groups, sample.row_weights)
    scored = rows.scored(choices, ranking)

    accuracy = metrics.accuracy(scored)
    evaluation.metrics.accuracy = held = rows.metric(accuracy)
    if abs(held.raw - held.value) > rows.margin(accuracy) + 1e-9:
        evaluation.warn(
            "impossible_estimate",
            f"The corrected accuracy is {held.raw:.1%}, which is impossible by more than chance explains. The "
            "supervision is misstated, or is not as `assumes` says, so none of these figures can be trusted.",
        )
    for metric, lack in (
        (metrics.auc, "no rows, or none of any other class"),
        (metrics.precision, "no row predicted"),
        (metrics.recall, "no rows"),
        (metrics.f1, "no rows"),
    ):
        measure, undefined = metrics.macro_average(metric, scored, [1] if binary else range(len(keys)))
        setattr(evaluation.metrics, metric.__name__, measure and rows.metric(measure))
        if undefined:
            outcome = "is null" if measure is None else "is averaged over the other classes"
            names = listing([keys[each] for each in undefined])
            evaluation.warn("metric_undefined", f"`{metric.__name__}` {outcome}: {names} has {lack}.")
    if binary:
        _measure_curve(evaluation, rows, scores, probabilities, keys)
    if len(keys) <= _LARGEST_CONFUSION:
        evaluation.confusion = _confusion(targets, sample, choices, keys)
    else:
        evaluation.warn("too_many_classes", f"`confusion` is given for up to {_LARGEST_CONFUSION} classes.")
    evaluation.assumes = targets.assumption


def _measure_curve(
    evaluation: Evaluation, rows: HeldOutRows, scores: Floats, probabilities: Floats | None, keys: list[str]
) -> None:
    values = scores if probabilities is None else probabilities
    if curve := precision_recall_curve(rows, values[:, -1], are_probabilities=probabilities is not None):
        evaluation.precision_recall, evaluation.best_f1 = curve.points, curve.best
    else:
        lack = "has no rows" if evaluation.metrics.recall is None else "is predicted at no threshold"
        evaluation.warn("metric_undefined", f"`precision_recall` and `best_f1` are null: {quote(keys[1])} {lack}.")


def _confusion(
    targets: ReferenceTargets, sample: Batch, choices: Ints, keys: list[str]
) -> dict[str, dict[str, Metric]]:
    table, rows = targets.table, sample.weight
    shares = np.bincount(sample.groups * len(keys) + choices, sample.weights, table.size).reshape(table.shape) / rows
    variances = targets.variance(lambda table: table.T @ shares, (table**2).T @ shares / rows)
    cells, margins = table.T @ shares, half_width(targets.freedom) * np.sqrt(variances)
    return {
        true: {chosen: with_interval(cell, margin, rows) for chosen, cell, margin in zip(keys, *own, strict=True)}
        for true, *own in zip(keys, cells.tolist(), margins.tolist(), strict=True)
    }
