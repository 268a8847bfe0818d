"""Collecting what killed processes left behind."""

import time

from sqlalchemy import select

from meanmap.app.deletion import discard_blobs
from meanmap.app.workspace import Workspace
from meanmap.store.records import Part


def collect_orphans(workspace: Workspace) -> None:
    """Blobs are stored before their dataset is, so only those too old to belong to work under way are orphans."""
    workspace.scratch.sweep()
    old = workspace.blobs.older_than(time.time() - workspace.settings.orphan_seconds)
    with workspace.transaction() as session:
        held = set(session.scalars(select(Part.blob_key)))
    discard_blobs(workspace, set(old) - held)
