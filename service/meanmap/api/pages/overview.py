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
from meanmap.app.storage.summaries import Filter, list_lightly
from meanmap.store.queue import live_workers

_MOST = 25


def gather_overview(session: Session) -> Mapping[str, Any]:
    models, more_models = list_lightly(session, Kind.MODEL, Filter(limit=_MOST))
    datasets, more_datasets = list_lightly(session, Kind.DATASET, Filter(limit=_MOST))
    names, more_aliases = aliases.list_aliases(session, 4 * _MOST)
    running, more_running = jobs.list_jobs(session, "running", _MOST)
    queued, more_queued = jobs.list_jobs(session, "queued", _MOST)
    return {
        "jobs": [Job.of(job) for job in (*running, *reversed(queued))],
        "has_workers": bool(live_workers(session)),
        "aliases": names,
        "models": [Model.of(resources.find_outline(session, Kind.MODEL, model.id)) for model in models],
        "datasets": [Dataset.of(resources.find_outline(session, Kind.DATASET, dataset.id)) for dataset in datasets],
        "more": {
            "jobs": more_running or more_queued,
            "aliases": more_aliases,
            "models": more_models,
            "datasets": more_datasets,
        },
    }
