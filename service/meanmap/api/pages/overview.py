"""What `/` shows."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy.orm import Session

from meanmap.api.routes.datasets import Dataset
from meanmap.api.routes.jobs import Job
from meanmap.api.routes.models import Model
from meanmap.app.queueing import jobs
from meanmap.app.serving import aliases
from meanmap.app.storage import resources
from meanmap.app.storage.kinds import Kind
from meanmap.store.queue import live_workers

_MOST = 25


def gather_overview(session: Session) -> Mapping[str, Any]:
    models, more_models = resources.page(session, Kind.MODEL, _MOST)
    datasets, more_datasets = resources.page(session, Kind.DATASET, _MOST)
    names, more_aliases = aliases.list_aliases(session, 4 * _MOST)
    running, more_running = jobs.list_jobs(session, "running", _MOST)
    queued, more_queued = jobs.list_jobs(session, "queued", _MOST)
    return {
        "jobs": [Job.of(job) for job in (*running, *reversed(queued))],
        "has_workers": bool(live_workers(session)),
        "aliases": names,
        "models": [Model.of(model) for model in models],
        "datasets": [Dataset.of(dataset) for dataset in datasets],
        "more": {
            "jobs": more_running or more_queued,
            "aliases": more_aliases,
            "models": more_models,
            "datasets": more_datasets,
        },
    }
