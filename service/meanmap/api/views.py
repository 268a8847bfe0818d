"""What all answers about resources and jobs have in common."""

from datetime import UTC, datetime
from typing import Annotated, Any, Generic, Self, TypeVar

from pydantic import BeforeValidator, ConfigDict, Field

from meanmap.app.storage.summaries import listed_fields
from meanmap.core.described import Described
from meanmap.core.problems import Failure, Notice
from meanmap.store.records import Job, Resource, Status

Moment = Annotated[datetime, BeforeValidator(lambda at: datetime.fromtimestamp(at, UTC) if type(at) is float else at)]

_FROM_LISTING = ("name", "metadata", "dataset_name", "target")


class View(Described):
    model_config = ConfigDict(json_schema_serialization_defaults_required=True)


Item = TypeVar("Item", bound=Described)


class Page(View, Generic[Item]):
    data: list[Item]
    has_more: bool = Field(description="If so, ask again with the last id (an alias's name) as `starting_after`.")


class ResourceView(View):
    id: str
    created_at: Moment
    warnings: list[Notice]

    @classmethod
    def of(cls, resource: Resource) -> Self:
        """The request as resolved, overlaid with the result once there is one."""
        state = job_state(resource.job) | {"job": resource.job.id} if resource.job else {}
        own = {"id": resource.id, "created_at": resource.created_at, "warnings": resource.warnings}
        listed = {name: value for name, value in listed_fields(resource.listing).items() if name in _FROM_LISTING}
        return cls.model_validate(resource.request | resource.result | listed | state | own)


class Named(View):
    name: str | None = None
    metadata: dict[str, Any] = Field(default={})


class JobState(View):
    status: Status = "succeeded"
    progress: float = 1
    """From 0 to 1."""
    stage: str | None = None
    """What a running job is doing, in words."""
    error: Failure | None = None
    timings: dict[str, float] = Field(default={})


class WorkView(JobState, ResourceView):
    """A resource that is made in the background."""

    job: str | None = None
    """Null if the resource was created without a job of its own."""


def job_state(job: Job) -> dict[str, Any]:
    timings = dict(job.timings)
    if job.started_at:
        timings["queued_seconds"] = max(job.started_at - job.created_at, 0)
        if job.finished_at:
            timings["run_seconds"] = max(job.finished_at - job.started_at, 0)
    return {"status": job.status, "progress": job.progress, "stage": job.stage, "error": job.error, "timings": timings}
