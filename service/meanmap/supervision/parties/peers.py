"""Parties hold different columns of one population, and have no key to join on."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from meanmap.core.classes import ClassIndex, class_indices, class_key, settle_classes
from meanmap.core.limits import Limits
from meanmap.core.names import fold, listing, quote
from meanmap.core.problems import Notice, Place, Refusal, pointer
from meanmap.core.tally import ClassValue, Reading
from meanmap.features.encoder import Encoder
from meanmap.features.features import Features, choose_columns
from meanmap.supervision.descriptor import MomentsDescriptor
from meanmap.supervision.parties.agreement import disagreements
from meanmap.supervision.parties.alignment import align, check_types, match_shared
from meanmap.supervision.parties.holdings import as_input, divide_features, summarise_dataset
from meanmap.supervision.parties.summary import Summary, check_summary
from meanmap.supervision.parties.supervision import MomentCompletion, PartySupervision, Rados
from meanmap.tables.datasets import Datasets, FrameTable

_PARTIES = Field(min_length=2, max_length=64)


class Peers(MomentsDescriptor):
    """Several parties hold the label and different columns, for rows that cannot be linked.

    Give exactly one of `datasets` and `summaries`. The request then has no `dataset`.
    """

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "kind": "peers",
                    "column": "defaulted",
                    "shared": ["age"],
                    "datasets": ["ds_5f0c2a9e41b7d3861c04e7aa", "ds_9b1e77c03d52a8f4610be2c5"],
                }
            ]
        }
    )
    in_words = "several parties' data"

    kind: Literal["peers"]
    column: str
    """The column that holds the labels, at every party. Rows where it is empty are left out."""
    classes: list[ClassValue] | None = None
    """The order of the classes; with two, the second is y = +1. By default they are sorted."""
    shared: list[str] = Field(default_factory=list, max_length=1000)
    """The columns that every party has. There need be none."""
    datasets: Annotated[list[str], _PARTIES] | None = None
    """Each party's rows."""
    summaries: Annotated[list[Summary], _PARTIES] | None = None
    """What `meanmap summarize` wrote at each party."""
    estimator: Annotated[MomentCompletion | Rados, Field(discriminator="name")] = MomentCompletion()

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.datasets is None) == (self.summaries is None):
            raise ValueError("Send exactly one of `datasets` and `summaries`.")
        return self

    @property
    def label(self) -> Reading:
        return Reading(self.column, "label", pointer("supervision", "column"), of_classes=True)

    @property
    def places(self) -> list[Place]:
        """Of each party, in the request."""
        field, parties = ("datasets", self.datasets) if self.datasets else ("summaries", self.summaries or [])
        return [pointer("supervision", field, number) for number in range(len(parties))]

    def named_datasets(self) -> list[str]:
        return self.datasets or []

    def check(self, datasets: Datasets, features: Features) -> PartySupervision:
        if self.summaries is not None:
            if features != Features():
                detail = "A summary's columns are settled. Choose them at the party, with --include or --exclude."
                raise Refusal("conflicting_fields", detail, pointer("features"))
            return self.bind_summaries(self.summaries, datasets.limits)

        tables, types = self._open(datasets), []
        for number, own in enumerate(divide_features(features, [table.frame for table in tables])):
            profile = tables[number].frame.profile
            with self._about(number):
                chosen = choose_columns(profile, own, [profile.column(self.column, self.label.place).name])
            types.append({name: own.types.get(name, profile.by_name[name].type) for name in chosen})
        usable = [[name for name, kind in own.items() if kind in ("number", "boolean", "category")] for own in types]
        spellings = match_shared(self.shared, usable, self.places)
        for name in self.shared:
            check_types(name, [own[spelt[name]] for own, spelt in zip(types, spellings, strict=True)])
        held = [[label for label in table.tally(self.label).values[0] if label is not None] for table in tables]
        return self._bind_classes(held, datasets.limits)

    def bind(self, datasets: Datasets, features: Features) -> tuple[PartySupervision, Encoder]:
        summaries, notices = self.summaries, list[Notice]()
        if summaries is None:
            frames, summaries = [table.frame for table in self._open(datasets)], []
            for number, own in enumerate(divide_features(features, frames)):
                with self._about(number):
                    summary, found = summarise_dataset(
                        frames[number], self.label, self.shared, self.estimator.name, own, datasets.limits
                    )
                summaries.append(summary)
                notices += [Notice(code=each.code, detail=f"Party {number}: {each.detail}") for each in found]
        supervision = self.bind_summaries(summaries, datasets.limits)
        assert supervision.alignment is not None
        encoder = Encoder(map(as_input, supervision.alignment.columns))
        return replace(supervision, warnings=(*notices, *supervision.warnings)), encoder

    def _bind_classes(self, held: Sequence[Sequence[ClassValue]], limits: Limits) -> PartySupervision:
        """From each party's classes alone, which is enough to judge a recipe by."""
        known = list({class_key(label): label for label in held[0]}.values())
        for number, (labels, place) in enumerate(zip(held, self.places, strict=True)):
            keys, index = dict.fromkeys(map(class_key, labels)), ClassIndex(known)
            if len(keys) < 2:
                detail = f"Party {number} has only the class {listing(keys)}. Every party needs rows of every class."
                raise Refusal("one_class", detail, place)
            if {index.find(label) for label in labels} != set(range(len(known))):
                detail = (
                    f"Party {number} has the classes {listing(keys)}, and party 0 has {listing(index.keys)}. "
                    "Every party needs rows of every class, under the same names."
                )
                raise Refusal("classes_differ", detail, place)
        classes = settle_classes(known, self.classes, self.label, limits)
        if len(classes) > 2 and isinstance(self.estimator, Rados):
            detail = f"Rados are defined for two classes, and there are {len(classes)}. Use 'moment_completion'."
            raise Refusal("two_classes_only", detail, pointer("supervision", "estimator"))
        return PartySupervision(classes=classes, estimator=self.estimator)

    def bind_summaries(self, summaries: Sequence[Summary], limits: Limits) -> PartySupervision:
        """Its own summaries, or those made from its datasets."""
        for number, (summary, place) in enumerate(zip(summaries, self.places, strict=True)):
            check_summary(summary, ("supervision", "summaries", number))
            if fold(summary.column) != fold(self.column):
                detail = (
                    f"Party {number} took its labels from {quote(summary.column)}, not {quote(self.column)}. "
                    "Correct `column`, or summarise it again."
                )
                raise Refusal("label_columns_differ", detail, place)
            if summary.estimator != self.estimator.name:
                detail = (
                    f"Party {number} was summarised for {quote(summary.estimator)}. Name that as the `estimator`, "
                    f"or summarise it again with --estimator {self.estimator.name}."
                )
                raise Refusal("wrong_summary", detail, place)
        held = [[group.label for group in each.groups] for each in summaries]
        supervision = self._bind_classes(held, limits)
        labels = [class_indices(own, ClassIndex(supervision.classes), self.label.place) for own in held]
        alignment = align(summaries, self.shared, labels, self.places)
        return replace(supervision, alignment=alignment, warnings=disagreements(alignment, self.column))

    def _open(self, datasets: Datasets) -> list[FrameTable]:
        names = self.named_datasets()
        if len(set(names)) < len(names):
            detail = "A dataset is named twice. Name each once."
            raise Refusal("repeated_dataset", detail, pointer("supervision", "datasets"))
        return list(map(datasets.table, names, self.places))

    @contextmanager
    def _about(self, number: int) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            detail = f"Party {number}: {refusal.detail}"
            raise Refusal(refusal.code, detail, *refusal.places, self.places[number]) from refusal
