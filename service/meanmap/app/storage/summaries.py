"""Lists of resources, and the summary of each, which costs the same however large the resource is."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import ConfigDict, Field
from sqlalchemy import or_, select
from sqlalchemy.orm import Session, contains_eager

from meanmap.app.storage.kinds import Kind, is_id
from meanmap.app.storage.paging import Search, matching, naming_id, newest_first
from meanmap.app.storage.resources import LIGHTLY, find_lightly
from meanmap.core.described import Described
from meanmap.core.problems import Failure, Place
from meanmap.core.tally import ClassValue
from meanmap.diagnostics.verdict import Level
from meanmap.store.records import Job, Listing, Resource, Status

Origin: TypeAlias = Literal["uploaded", "joined", "corrected", "totals", "output", "fitted", "imported", "copied"]


class Summary(Described):
    """The same for every kind of resource. What does not apply, or is not known yet, is null."""

    model_config = ConfigDict(json_schema_serialization_defaults_required=True)

    id: str
    kind: Kind
    created_at: datetime
    name: str | None = None
    metadata: dict[str, Any] = {}  # noqa: RUF012
    origin: Origin | None = None
    """How a dataset or a model came about."""
    job: str | None = None
    status: Status = "succeeded"
    progress: float = 1
    stage: str | None = None
    error: Failure | None = None
    dataset: str | None = None
    dataset_name: str | None = None
    """It follows a rename, and stays when the dataset is deleted."""
    model: str | None = None
    model_name: str | None = None
    target: str | None = None
    """The column that holds the labels or the counts, if one does."""
    rows: int | None = None
    first_classes: list[ClassValue] | None = None
    class_count: int | None = None
    first_columns: list[str] | None = None
    """Of a dataset's columns, or a model's inputs."""
    column_count: int | None = None
    supervision: dict[str, str] | None = None
    """Only its `kind`."""
    architecture: dict[str, str] | None = None
    """Only its `name`."""
    verdict: dict[str, str] | None = None
    """Only its `level` and `summary`."""
    threshold: float | None = None
    output: str | None = None
    against: str | None = None
    by: list[str] | None = None
    warning_count: int = 0

    @property
    def title(self) -> str:
        return self.name or self.id

    @classmethod
    def of(cls, resource: Resource) -> Self:
        fields = {
            "id": resource.id,
            "kind": resource.kind,
            "created_at": datetime.fromtimestamp(resource.created_at, UTC),
        }
        if job := resource.job:
            fields |= {"job": job.id} | {name: getattr(job, name) for name in ("status", "progress", "stage", "error")}
        return cls.model_validate(fields | listed_fields(resource.listing))


def listed_fields(listing: Listing | None) -> dict[str, Any]:
    """As `Summary` names them."""
    if listing is None:
        return {}
    own = {name: getattr(listing, name) for name in ("name", "origin", "dataset_name", "model_name")}
    named = {"metadata": listing.user_metadata, "dataset": listing.dataset_id, "model": listing.model_id}
    return listing.facts | own | named


class Filter(Search):
    status: Status | None = None
    dataset: Annotated[str | None, Field(description="Only those made from the dataset with this id.")] = None
    model: Annotated[str | None, Field(description="Only those made from this model.")] = None
    verdict: Annotated[Level | None, Field(description="For models.")] = None
    origin: Annotated[Origin | None, Field(description="For datasets and models.")] = None


def list_lightly(session: Session, kind: Kind, asked: Filter) -> tuple[list[Resource], bool]:
    """A page of resources as `find_lightly` gives them, and whether there is more."""
    joined = select(Resource).outerjoin(Resource.listing).outerjoin(Resource.job).where(Resource.kind == kind)
    query = joined.options(LIGHTLY, contains_eager(Resource.listing), contains_eager(Resource.job))
    filters = [
        matching(asked.q, Resource.id, Job.id),
        naming_id(Listing.dataset_id, asked.dataset),
        naming_id(Listing.model_id, asked.model),
    ]
    if asked.status == "succeeded":
        filters.append(or_(Job.id.is_(None), Job.status == "succeeded"))
    elif asked.status:
        filters.append(Job.status == asked.status)
    if asked.verdict:
        filters.append(Listing.verdict == asked.verdict)
    if asked.origin:
        filters.append(Listing.origin == asked.origin)
    return newest_first(session, query, Resource, asked.limit, asked.starting_after, *filters)


def list_summaries(session: Session, kind: Kind, asked: Filter) -> tuple[list[Summary], bool]:
    found, has_more = list_lightly(session, kind, asked)
    return [Summary.of(resource) for resource in found], has_more


def find_summary(session: Session, kind: Kind, resource_id: str, place: Place | None = None) -> Summary:
    return Summary.of(find_lightly(session, kind, resource_id, place))


def summaries_of(session: Session, ids: Iterable[str]) -> dict[str, Summary]:
    """Of those that still exist."""
    query = select(Resource).options(LIGHTLY).where(Resource.id.in_(set(filter(is_id, ids))))
    return {resource.id: Summary.of(resource) for resource in session.scalars(query)}
