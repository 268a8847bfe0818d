"""Parties hold different columns of one population, and have no key to join on. `learn.peers` has the maths."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, ClassVar, Literal, NoReturn, Self

import numpy as np
from pydantic import ConfigDict, Field, model_validator

from meanmap.core.classes import ClassIndex, class_key
from meanmap.core.limits import Limits
from meanmap.core.names import fold, listing, quote
from meanmap.core.problems import Place, Refusal, pointer
from meanmap.core.spec import Spec
from meanmap.core.tally import ClassValue, Table, Tally
from meanmap.learn.estimate import Estimate
from meanmap.learn.peers import rados
from meanmap.learn.peers.agreement import disagreements
from meanmap.learn.peers.alignment import Alignment, align
from meanmap.learn.peers.completion import complete
from meanmap.learn.peers.summary import Summary, check_summary
from meanmap.learn.recipe import LossName
from meanmap.learn.rows import Rows
from meanmap.learn.supervision.base import Context, Descriptor, Signal
from meanmap.learn.supervision.labelled import class_indices
from meanmap.learn.supervision.labels import Labels

COMPLETION_L2 = 0.2  # θ = (C + 0.1·I)⁻¹μ. It guards against the filled-in products, so it does not shrink with the rows
_PARTIES = Field(min_length=2, max_length=64)


class MomentCompletion(Spec):
    """Fills in the products of different parties' columns from what each has in common with the rest."""

    name: Literal["moment_completion"] = "moment_completion"


class Rados(Spec):
    """Rademacher observations, as published: sums over blocks of rows that agree on the shared columns."""

    name: Literal["rados"] = "rados"
    gamma: Annotated[float, Field(ge=1e-9, le=1e12)] | Literal["auto"] = "auto"
    """The penalty on a private column, against 1 on a shared one. `auto` cross-validates 0.01, 1 and 100."""


@dataclass(frozen=True, kw_only=True)
class PeerSignal(Signal):
    unit: ClassVar[Literal["row", "group"] | None] = None
    default_loss: ClassVar[LossName] = "square"
    has_rows: ClassVar[bool] = False

    estimator: MomentCompletion | Rados
    alignment: Alignment | None = None  # None until the parties' rows have been summarised

    @property
    def party_rows(self) -> list[int]:
        return [round(party.rows) for party in self.alignment.parties] if self.alignment else []

    def estimate(self, rows: Rows, context: Context) -> Estimate:
        """From the summaries. It reads no rows."""
        alignment, estimator = self.alignment, self.estimator
        assert alignment is not None
        if isinstance(estimator, MomentCompletion):
            moments = complete(alignment)
            return Estimate(
                moments.operator,
                None,
                COMPLETION_L2,
                estimator.model_dump(),
                extras={"second_moments": moments.second},
                diagnostics={"party_rows": [*self.party_rows]},
            )
        joined = rados.join_blocks(alignment)
        gamma = rados.choose_gamma(joined, alignment, context.seed) if estimator.gamma == "auto" else estimator.gamma
        signs, sizes = np.sign(joined[:, -1]), np.abs(joined[:, -1])
        return Estimate(
            joined.T @ np.column_stack([np.minimum(signs, 0), np.maximum(signs, 0)]) / sizes.sum(),
            None,
            1.0,
            estimator.model_dump() | {"gamma": gamma},
            extras={"rados": joined, "penalties": rados.penalties(alignment, gamma)},
            diagnostics={"party_rows": [*self.party_rows], "blocks": len(joined)},
        )


class Peers(Descriptor):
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
    def labels(self) -> Labels:
        """What any one party has."""
        return Labels(kind="labels", column=self.column, classes=self.classes)

    @property
    def places(self) -> list[Place]:
        """Of each party, in the request."""
        field, parties = ("datasets", self.datasets) if self.datasets else ("summaries", self.summaries or [])
        return [pointer("supervision", field, number) for number in range(len(parties))]

    def named_datasets(self) -> list[str]:
        return self.datasets or []

    def bind(self, table: Table, limits: Limits) -> NoReturn:
        detail = (
            "`peers` names its own data, so it cannot describe one dataset. "
            "Send it to /v1/models or /v1/statistics with no `dataset`."
        )
        raise Refusal("conflicting_fields", detail, pointer("supervision"))

    def bind_classes(self, held: Sequence[Sequence[ClassValue]], limits: Limits) -> PeerSignal:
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
        classes = self.labels.settle_classes(known, limits)
        if len(classes) > 2 and isinstance(self.estimator, Rados):
            detail = f"Rados are defined for two classes, and there are {len(classes)}. Use 'moment_completion'."
            raise Refusal("two_classes_only", detail, pointer("supervision", "estimator"))
        nothing = np.zeros(0, dtype=np.int64)
        return PeerSignal(classes=classes, tally=Tally((), (), nothing), entry_groups=nothing, estimator=self.estimator)

    def bind_summaries(self, summaries: Sequence[Summary], limits: Limits) -> PeerSignal:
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
        signal = self.bind_classes(held, limits)
        labels = [class_indices(own, ClassIndex(signal.classes), self.labels.reading.place) for own in held]
        alignment = align(summaries, self.shared, labels, self.places)
        return replace(signal, alignment=alignment, warnings=disagreements(alignment, self.column))
