"""A job's table of results, as a new dataset."""

from collections.abc import Iterable

import pyarrow as pa

from meanmap.app.data.datasets import draft_dataset, store_parts
from meanmap.app.queueing.work import Attempt
from meanmap.app.storage.resources import Contents
from meanmap.tables import write_tables


def as_output(attempt: Attempt, tables: Iterable[pa.Table]) -> Contents:
    """Each attempt stores its parts under new keys. Those of one that never publishes are collected as orphans."""
    upload = write_tables(tables, attempt.folder, attempt.workspace.limits)
    draft = draft_dataset(attempt.workspace, upload)
    store_parts(attempt.workspace, upload, draft)
    return Contents(result={"output": draft.id, "rows": upload.profile.rows}, companions=[draft])
