"""Running one attempt of a job, and publishing what it made."""

from typing import Any

from meanmap.app.learning.batch_predictions import BATCH_PREDICTIONS
from meanmap.app.learning.evaluations import EVALUATIONS
from meanmap.app.learning.group_estimates import GROUP_ESTIMATES
from meanmap.app.learning.label_audits import LABEL_AUDITS
from meanmap.app.learning.models import MODELS
from meanmap.app.learning.statistics import STATISTICS
from meanmap.app.queueing.jobs import Claim
from meanmap.app.queueing.work import Attempt, Work
from meanmap.app.storage.assets import StoredAssets
from meanmap.app.workspace import Workspace
from meanmap.core.progress import Progress
from meanmap.pipeline.runtime import MemoryLimit

WORKS: tuple[Work[Any], ...] = (STATISTICS, MODELS, EVALUATIONS, BATCH_PREDICTIONS, LABEL_AUDITS, GROUP_ESTIMATES)


def execute(workspace: Workspace, claim: Claim, memory_bytes: int, progress: Progress) -> None:
    with workspace.transaction() as session:
        resource = claim.resource(session)
    if resource is None:
        return
    work = next(work for work in WORKS if work.kind == resource.kind)
    with workspace.scratch.folder() as folder:
        attempt = Attempt(
            workspace=workspace,
            folder=folder,
            memory_bytes=memory_bytes,
            memory_limit=MemoryLimit.of_jobs(memory_bytes),
            dask_scheduler=workspace.settings.dask_scheduler,
            assets=StoredAssets(workspace, resource.id, resource.request.get("dataset")),
            progress=progress,
        )
        contents = work.run(attempt, work.request.model_validate(resource.request))
    workspace.database.patiently(lambda session: claim.succeed(session, contents, attempt.timings, work.keeps_inputs))
