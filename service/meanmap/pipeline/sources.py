"""What a request learns from, and the checks of it that are quick enough to make before any job."""

from contextlib import suppress
from dataclasses import replace
from typing import NoReturn, TypeVar

from meanmap.core.names import listing, quote
from meanmap.core.problems import Notice, Refusal, pointer
from meanmap.core.spec import Spec
from meanmap.features.features import Features, select
from meanmap.features.fitting import fit_encoder
from meanmap.features.transformers import TfIdf
from meanmap.models.learner import Learner
from meanmap.models.registry import LINEAR, Recipe
from meanmap.pipeline.bound_table import BoundTable
from meanmap.pipeline.footprint import Footprint
from meanmap.pipeline.model import Model, Threshold
from meanmap.pipeline.runtime import MemoryLimit
from meanmap.suitability import check_suits
from meanmap.supervision.base import Supervision, UnitSupervision
from meanmap.supervision.descriptor import DatasetDescriptor, Descriptor, MomentsDescriptor
from meanmap.supervision.registry import AnyDescriptor
from meanmap.tables.datasets import Datasets, FrameTable, NeedsScan

DATASET = pointer("dataset")


class Sources(Spec):
    dataset: str | None = None
    supervision: AnyDescriptor | None = None
    """The dataset's own by default."""
    features: Features | None = None
    """By default, every column that the supervision does not use."""

    def named_datasets(self) -> list[str]:
        theirs = self.supervision.named_datasets() if self.supervision else []
        return [*([self.dataset] if self.dataset else []), *theirs]


Asked = TypeVar("Asked", bound=Sources)


class FitRequest(Recipe, Sources):
    """Sources, and a recipe."""

    threshold: Threshold | None = None
    """With two classes: predict the second where its probability is at least this. The fit is the same."""

    @property
    def recipe(self) -> Recipe:
        return Recipe(**{name: getattr(self, name) for name in Recipe.model_fields})


def check(
    datasets: Datasets, sources: Sources, recipe: Recipe | None = None, memory_limit: MemoryLimit | None = None
) -> tuple[Supervision | None, tuple[Notice, ...]]:
    """Refuse what can be judged quickly. With no supervision in the answer, the rest is left to the job."""
    learner = LINEAR if recipe is None else recipe.architecture
    datasets, features = replace(datasets, quick=True), sources.features or Features()
    if sources.dataset is None and isinstance(sources.supervision, MomentsDescriptor):
        try:
            supervision = sources.supervision.check(datasets, features)
        except NeedsScan:
            return None, ()
        return supervision, supervision.warnings
    try:
        table, descriptor = open_table(datasets, sources)
    except NeedsScan:
        return None, ()
    try:
        bound = BoundTable.of(table, descriptor)
    except NeedsScan:
        # The supervision's own columns are still among these, so this can only err towards accepting.
        check_suits(learner, None, select(table.frame.profile, features, ()).types)
        return None, ()
    if (encoder := bound.supervision.own_encoder(table.frame.profile, features)) is not None:
        Footprint.of(bound, recipe, encoder).check(memory_limit)
        return bound.supervision, bound.warnings
    features, _ = features_for(learner, bound, features)
    Footprint.foreseen(bound, recipe, features).check(memory_limit)
    if not bound.supervision.tally.readings:  # supervision that reads no column speaks of the features themselves
        with suppress(NeedsScan):
            transformers = bound.supervision.transformers(learner.transformers, table.frame.profile)
            encoder, _ = fit_encoder(table.frame, features, bound.reserved, bound.table.weights, _no_scan, transformers)
            bound.supervision.check_features(encoder.units)
    return bound.supervision, bound.warnings


def features_for(learner: Learner, bound: BoundTable, features: Features) -> tuple[Features, tuple[Notice, ...]]:
    """Less the columns that the architecture does not read. It is refused if that leaves none."""
    types = select(bound.table.frame.profile, features, bound.reserved).types
    check_suits(learner, bound.supervision, types)
    if (
        features.embed
        and bound.supervision.transformers(learner.transformers, bound.table.frame.profile).get("text") is not TfIdf
    ):
        detail = (
            "An embedding cannot be used with a μ that has hashed feature names, or with a network that reads words "
            "or images. Leave out `features.embed`."
        )
        raise Refusal("conflicting_fields", detail, pointer("features", "embed"))
    read = set(learner.reads(types))
    for name in read:
        bound.table.frame.profile.by_name[name].check_images()
    if not (unread := [name for name in types if name not in read]):
        return features, ()
    detail = f"Left out because the architecture {quote(learner.name)} does not read them: {listing(unread)}."
    narrowed = features.model_copy(update={"exclude": [*features.exclude, *unread]})
    return narrowed, (Notice(code="columns_not_read", detail=detail),)


def check_held_out(datasets: Datasets, sources: Sources, model: Model) -> None:
    """The same for an evaluation."""
    with suppress(NeedsScan):
        bind_held_out(replace(datasets, quick=True), sources, model)


def bind_held_out(datasets: Datasets, sources: Sources, model: Model) -> tuple[BoundTable, UnitSupervision]:
    table, descriptor = open_table(datasets, sources)
    model.encoder.check(table.frame.profile)
    bound = BoundTable.of(table, descriptor, model.classes) if isinstance(descriptor, DatasetDescriptor) else None
    if bound is None or not isinstance(bound.supervision, UnitSupervision):
        detail = "This kind of supervision says nothing of which rows are in which class. Send labels, or bag totals."
        raise Refusal("cannot_evaluate", detail, pointer("supervision", "kind"))
    return bound, bound.supervision


def labels_to_audit(sources: Sources) -> DatasetDescriptor:
    """The supervision under which to look for wrong labels among those that a model was fitted to."""
    descriptor = sources.supervision
    if isinstance(descriptor, DatasetDescriptor) and (doubted := descriptor.for_label_audit()) is not None:
        return doubted
    origin = "was imported" if descriptor is None else "did not learn from a label on each of its rows"
    detail = f"There are no labels to audit: this model {origin}. Name one that was fitted here to labels."
    raise Refusal("no_labels_to_audit", detail, pointer("model"))


def open_table(datasets: Datasets, sources: Sources) -> tuple[FrameTable, Descriptor]:
    """A wide table comes as a long one. If that takes a pass over a large dataset, this may raise `NeedsScan`."""
    if sources.dataset is None:
        raise Refusal("dataset_required", "Name the `dataset` to learn from.", DATASET)
    table = datasets.table(sources.dataset, DATASET)
    if sources.supervision is None:
        detail = 'This dataset has no supervision of its own. Send one, such as {"kind": "labels", "column": "y"}.'
        raise Refusal("supervision_required", detail, pointer("supervision"))
    if isinstance(sources.supervision, DatasetDescriptor):
        features = sources.features or Features()
        crossed = [name for names in features.crosses or () for name in names]
        table = table.stacked(
            sources.supervision.stacking(),
            [*(features.include or ()), *features.types, *crossed, *(features.embed or ())],
        )
    return table, sources.supervision


def _no_scan(*_: object) -> NoReturn:
    raise NeedsScan
