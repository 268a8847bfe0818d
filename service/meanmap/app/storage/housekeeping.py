"""Collecting what killed processes left behind."""

import time

from sqlalchemy import func, select

from meanmap.app.storage.deletion import collect_assets, collect_uploads, discard_blobs
from meanmap.app.workspace import Workspace
from meanmap.store.listings import list_the_rest
from meanmap.store.records import Job, Part

_UPLOAD_SECONDS = 24 * 3600  # for which a file from the console can be read again


def collect_orphans(workspace: Workspace) -> None:
    """Blobs are stored before their dataset is, so only those too old to belong to work under way are orphans."""
    workspace.scratch.sweep()
    list_the_rest(workspace.database)
    collect_uploads(workspace, time.time() - _UPLOAD_SECONDS)
    collect_assets(workspace)  # those of jobs that failed
    workspace.database.forget_deleted()  # a backup may have been in the way at the time
    with workspace.transaction() as session:
        began = session.scalar(select(func.min(Job.started_at)).where(Job.status == "running"))
    old = workspace.blobs.older_than((began or time.time()) - workspace.settings.orphan_seconds)
    with workspace.transaction() as session:
        held = set(session.scalars(select(Part.blob_key)))
    discard_blobs(workspace, set(old) - held)
