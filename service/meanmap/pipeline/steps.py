"""The steps from a table to a model, and from a model to what can be measured of it.

table → bind the supervision → fit the encoder → rows → step 1 (μ) → step 2 (any architecture) → verdict
"""

from dataclasses import dataclass, replace
from functools import partial

from meanmap.core.folds import Observations
from meanmap.core.problems import Notice
from meanmap.core.progress import Progress, between
from meanmap.core.rows import MemoryRows, Rows
from meanmap.core.withholding import Withheld, or_withheld
from meanmap.diagnostics.importance import Importance, rank_columns
from meanmap.diagnostics.label_audit import Suspects, audit_recipe, rank_labels
from meanmap.diagnostics.verdict import Assessment, Check, assess
from meanmap.features.columns import columns_of
from meanmap.features.encoder import Encoder
from meanmap.features.features import Features
from meanmap.features.fitting import WildValues, fit_encoder
from meanmap.features.leaks import label_leaks
from meanmap.models.contest import Contest
from meanmap.models.learner import Learner, Setting
from meanmap.models.registry import LINEAR, Recipe
from meanmap.optim.estimate import Estimate
from meanmap.optim.losses import loss_named
from meanmap.pipeline.bound_table import BoundTable
from meanmap.pipeline.embedding import embed_columns
from meanmap.pipeline.footprint import Footprint
from meanmap.pipeline.loading import RowReader, load_rows
from meanmap.pipeline.model import Model, check_threshold
from meanmap.pipeline.repeats import with_items
from meanmap.pipeline.runtime import Runtime
from meanmap.pipeline.sources import Sources, features_for, labels_to_audit, open_table
from meanmap.pipeline.table_checks import TableChecks
from meanmap.suitability import suits_encoder
from meanmap.supervision.base import Supervision
from meanmap.supervision.context import Context
from meanmap.supervision.descriptor import MomentsDescriptor
from meanmap.supervision.study import Study
from meanmap.tables.datasets import Datasets
from meanmap.training import Fitted, choose, classifier_for, resolve, train

_NOISE_ESTIMATED = Notice(
    code="noise_estimated",
    detail="The model takes its labels as correct, so the noise was estimated for this audit. The order of the rows "
    "is more reliable than their probabilities.",
)
_NOISE_UNKNOWN = Notice(
    code="no_noise_found",
    detail="The share of wrong labels cannot be estimated from this data, so `probability_wrong` and "
    "`expected_wrong` are a guess. The rows are in order of how unlikely a model of the other rows finds their "
    "label, and `suggested` is that model's answer. For real figures, check 100 or so rows picked at random.",
)


@dataclass(frozen=True)
class Earlier:
    """What an earlier run settled, to be used in place of fitting it again."""

    encoder: Encoder
    estimate: Estimate | None = None


@dataclass(frozen=True)
class Loaded:
    supervision: Supervision
    encoder: Encoder
    rows: Rows
    warnings: tuple[Notice, ...]
    checks: tuple[Check, ...] = ()


@dataclass(frozen=True)
class Statistic:
    """The result of step 1."""

    study: Study
    encoder: Encoder
    warnings: tuple[Notice, ...]
    checks: tuple[Check, ...] = ()  # for the verdict on a model of it


@dataclass(frozen=True)
class Outcome:
    statistic: Statistic
    fit: Fitted
    assessment: Assessment
    importance: list[Importance] | Withheld
    warnings: tuple[Notice, ...]
    threshold: float | None = None

    @property
    def model(self) -> Model:
        classes = self.statistic.study.supervision.classes
        return Model(self.statistic.encoder, self.fit.predictor, classes, self.threshold)


def load(
    datasets: Datasets,
    sources: Sources,
    runtime: Runtime,
    encoder: Encoder | None = None,
    learner: Learner = LINEAR,
    fitting: Recipe | None = None,
) -> Loaded:
    """Bind the supervision and encode the rows. A given encoder is used in place of a new one.

    It first refuses what could not fit in memory: step 1, or the fit that `fitting` describes.
    """
    features = sources.features or Features()
    if sources.dataset is None and isinstance(sources.supervision, MomentsDescriptor):
        supervision, encoder = sources.supervision.bind(datasets, features)
        return Loaded(supervision, encoder, MemoryRows.none(encoder.width), supervision.warnings)

    bound = BoundTable.of(*open_table(datasets, sources))
    frame, warnings = bound.table.frame, bound.warnings
    reader = RowReader.of(bound.table, bound.supervision, bound.item_column)
    encoder = encoder or bound.supervision.own_encoder(frame.profile, features)
    if encoder is None:
        features, unread = features_for(learner, bound, features)
        weights = None if reader.counts_every_row_once else reader.weights
        transformers = bound.supervision.transformers(learner.transformers, frame.profile)
        # Supervision that reads no column is a sum over the features as they were uploaded.
        wild: WildValues = "tame" if bound.supervision.tally.readings else "report"
        embed = partial(embed_columns, frame, runtime)
        encoder, of_features = fit_encoder(
            frame, features, bound.reserved, weights, runtime.part_mapper(frame), transformers, wild, embed
        )
        labels = [reading.column for reading in bound.supervision.tally.readings if reading.role == "label"]
        warnings += (
            *unread,
            *of_features,
            *(label_leaks(frame, encoder, labels[0], bound.table.weights) if labels else ()),
        )
    encoder = encoder.with_ranges(encoder.extent.ranges_in(frame.profile))
    footprint = Footprint.of(bound, fitting, encoder)
    footprint.check(runtime.memory_limit)
    rows = load_rows(
        frame, encoder, reader, replace(runtime, memory_bytes=runtime.memory_bytes - footprint.usual_bytes)
    )
    if bound.holds_out_rows:
        rows, of_repeats = with_items(rows, encoder)
        warnings += of_repeats
    checks = TableChecks(bound, reader, encoder, features, runtime).each()
    return Loaded(bound.supervision, encoder, rows, (*warnings, *_of_sampling_weights(bound, rows)), checks)


def _of_sampling_weights(bound: BoundTable, rows: Rows) -> tuple[Notice, ...]:
    """Only where rows are the units. In a bag, the weights are what its totals count."""
    if (weights := bound.table.weights) is None or not bound.holds_out_rows:
        return ()
    notice = weights.if_sampling_weights()
    return () if notice is None or Observations.of(rows).could_be_counts else (notice,)


def estimate(
    datasets: Datasets,
    sources: Sources,
    recipe: Recipe,
    runtime: Runtime,
    earlier: Earlier | None = None,
    *,
    to_fit: bool = False,
) -> Statistic:
    """Step 1. Of the recipe it needs the seed, and for some supervision the architecture.

    With `to_fit`, step 2 will follow, and must fit in memory too.
    """
    runtime.progress(0, "loading")
    with runtime.timing("load"):
        given = earlier.encoder if earlier else None
        loaded = load(datasets, sources, runtime, given, recipe.architecture, recipe if to_fit else None)
    supervision, encoder, rows = loaded.supervision, loaded.encoder, loaded.rows
    setting = Setting(columns_of(encoder), runtime.room_for_rows())
    # The features of pixels or of words in order are a mere summary, so no linear fit can stand in for the network.
    needs_classifier = supervision.uses_classifier or encoder.raw is not None
    classifier = classifier_for(resolve(recipe, supervision), setting) if needs_classifier else None
    context = Context(
        encoder.units, recipe.seed, classifier, between(runtime.progress, 0.1, 0.5), setting.columns, setting.room
    )
    runtime.progress(0.1, "estimating μ")
    with runtime.timing("estimate"):
        found = earlier.estimate if earlier and classifier is None else None
        found = found or supervision.estimate(rows, context)
    return Statistic(
        Study(supervision, rows, context, found), encoder, (*loaded.warnings, *found.warnings), loaded.checks
    )


def fit(
    datasets: Datasets,
    sources: Sources,
    recipe: Recipe,
    runtime: Runtime,
    earlier: Earlier | None = None,
    threshold: float | None = None,
) -> Outcome:
    """An `earlier` step 1 is used only if its encoder suits the architecture."""
    if recipe.architecture.contenders():
        first, runtime = (replace(runtime, progress=between(runtime.progress, *ends)) for ends in ((0, 0.5), (0.5, 1)))
        contest, statistic = _choose(datasets, sources, recipe, first, earlier)
        recipe = recipe.model_copy(update={"architecture": contest.winner})
    else:
        contest, statistic = None, None
    statistic = statistic or estimate(datasets, sources, recipe, runtime, _if_it_suits(earlier, recipe), to_fit=True)
    check_fit_takes(threshold, recipe, statistic.study.supervision)
    with runtime.timing("solve"):
        fitted = train(statistic.study, recipe, _after_step_one(runtime, statistic.study))
    fitted = replace(fitted, contest=contest)
    warnings = (*statistic.warnings, *fitted.warnings)
    runtime.progress(0.9, "weighing the evidence")
    with runtime.timing("evidence"):
        study = statistic.study
        importance = or_withheld(lambda: rank_columns(fitted.predictor, study.context.columns, study.rows, recipe.seed))
        return Outcome(
            statistic, fitted, assess(study, fitted, warnings, statistic.checks), importance, warnings, threshold
        )


def _choose(
    datasets: Datasets, sources: Sources, recipe: Recipe, runtime: Runtime, earlier: Earlier | None
) -> tuple[Contest, Statistic | None]:
    """With the step 1 that it rested on, if that is the one that the winner would have."""
    statistic = estimate(datasets, sources, recipe, runtime, _if_it_suits(earlier, recipe), to_fit=True)
    with runtime.timing("solve"):
        contest = choose(statistic.study, recipe, between(runtime.progress, 0.2, 1))
    own_noise = statistic.study.supervision.uses_classifier and not contest.winner.linear
    return contest, None if own_noise or not suits_encoder(contest.winner, statistic.encoder) else statistic


def _if_it_suits(earlier: Earlier | None, recipe: Recipe) -> Earlier | None:
    return earlier if earlier and suits_encoder(recipe.architecture, earlier.encoder) else None


def check_fit_takes(threshold: float | None, recipe: Recipe, supervision: Supervision) -> None:
    """Refuse a threshold before the fit, if the model could not carry it."""
    if threshold is not None:
        check_threshold(len(supervision.classes), loss_named(recipe.loss or supervision.default_loss, recipe.rho).link)


def audit_labels(
    datasets: Datasets, sources: Sources, recipe: Recipe, runtime: Runtime, earlier: Earlier
) -> tuple[Suspects, list[Notice]]:
    """Of the labels that a model was fitted to, by this recipe and from this step 1."""
    doubted, recipe, warnings = labels_to_audit(sources), audit_recipe(recipe), []
    if doubted is not sources.supervision:
        sources, earlier = sources.model_copy(update={"supervision": doubted}), Earlier(earlier.encoder)
        warnings.append(_NOISE_ESTIMATED)
    study = estimate(datasets, sources, recipe, runtime, earlier).study
    with runtime.timing("solve"):
        suspects = rank_labels(study, recipe, _after_step_one(runtime, study))
    return suspects, [*warnings, _NOISE_UNKNOWN] if suspects.is_guess else warnings


def _after_step_one(runtime: Runtime, study: Study) -> Progress:
    return between(runtime.progress, 0.2 if study.context.classifier is None else 0.5, 0.9)
