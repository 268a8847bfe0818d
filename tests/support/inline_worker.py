"""A worker with no process of its own: it runs jobs in the thread that asks."""

import threading
from functools import partial

from sqlalchemy import select

from meanmap.app.execution import execute
from meanmap.app.queueing.jobs import Claim
from meanmap.store.records import UNFINISHED, Job
from meanmap.worker.allowance import Allowance
from meanmap.worker.endings import run_to_end, settle


class InlineWorker:
    """It claims, executes and fails jobs with the worker's code. It has no heartbeat, progress, or limit to enforce."""

    def __init__(self, workspace):
        self._workspace, self._allowance = workspace, Allowance.of(workspace.settings)
        self._one_at_a_time = threading.Lock()

    def run_jobs(self):
        """Oldest first, until none is left."""
        database = self._workspace.database
        with self._one_at_a_time:
            while job_id := database.patiently(_oldest_unfinished):
                if claim := database.patiently(partial(Claim.take, job_id=job_id)):
                    settle(database, claim, self._attempt)

    def _attempt(self, claim):
        work = partial(execute, self._workspace, claim, self._allowance.memory_bytes, lambda share, stage: None)
        return run_to_end(work, claim, self._allowance)


def _oldest_unfinished(session):
    return session.scalar(select(Job.id).where(Job.status.in_(UNFINISHED)).order_by(Job.created_at).limit(1))
