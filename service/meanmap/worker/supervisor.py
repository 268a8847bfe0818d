"""Seeing one job through: start its process, pass on its progress, and kill it when it is cancelled or overruns."""

import logging
import multiprocessing
import threading
import time
from contextlib import suppress
from functools import partial
from multiprocessing import forkserver
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

from sqlalchemy.orm import Session

from meanmap.app.queueing.jobs import Claim
from meanmap.app.workspace import Workspace
from meanmap.core.problems import Problem, Unavailable
from meanmap.logs import facts
from meanmap.worker import child
from meanmap.worker.allowance import Allowance
from meanmap.worker.endings import Ended, settle

log = logging.getLogger(__name__)

_LOOK_SECONDS = 0.05  # at the child's memory
SYNC_SECONDS = 0.25  # with the job's row


class Supervisor:
    def __init__(self, workspace: Workspace, worker_id: str) -> None:
        self._workspace, self._worker_id = workspace, worker_id
        self._allowance = Allowance.of(workspace.settings)
        self._slots = threading.Semaphore(workspace.settings.worker_jobs)  # DBOS counts each queue apart
        self._running: dict[Claim, BaseProcess] = {}
        self._latest_calls: dict[str, object] = {}
        self._starting = threading.Lock()
        self._context = multiprocessing.get_context("forkserver")
        dialect = workspace.database.engine.dialect  # each job would import it, and its driver, for its own engine
        preloaded = ["meanmap.worker.preloaded", type(dialect).__module__, dialect.loaded_dbapi.__name__]
        self._context.set_forkserver_preload(preloaded)
        forkserver.ensure_running()

    @property
    def is_busy(self) -> bool:
        return bool(self._running)

    def see_through(self, job_id: str) -> None:
        """Returns only once the job has ended or DBOS has assigned it anew, since nobody would run it after that.

        To lose the claim is not enough: a worker that froze just before claiming may wake and take it from its
        successor, which must then take it back. That worker cannot end the workflow for its successor, as DBOS
        records an outcome only under the token of the latest assignment.
        """
        self._latest_calls[job_id] = call = object()
        with self._slots:
            while self._latest_calls.get(job_id) is call:
                try:
                    if claim := self._workspace.database.patiently(partial(self._claim, job_id)):
                        settle(self._workspace.database, claim, self._attempt)
                    elif self._latest_calls.get(job_id) is call:
                        del self._latest_calls[job_id]
                except Exception:
                    log.exception("could not run the job; trying again", extra=facts(job=job_id))
                    time.sleep(5)

    def abandon(self) -> None:
        """Kill what is still running and queue it again, just before this process exits."""
        self._starting.acquire()  # for good: no attempt starts, and none reports an end, after this
        for claim, process in self._running.items():
            process.kill()
            with suppress(Problem), self._workspace.transaction() as session:
                claim.hand_back(session)

    def _claim(self, job_id: str, session: Session) -> Claim | None:
        return Claim.take(session, job_id) if self._workspace.queue.is_assigned(job_id, self._worker_id) else None

    def _attempt(self, claim: Claim) -> Ended | None:
        messages, theirs = self._context.Pipe(duplex=False)
        arguments = (self._workspace.settings, claim, self._allowance, theirs)
        process = self._context.Process(target=child.run_attempt, args=arguments, name=claim.job_id)
        with self._starting, theirs:
            process.start()
            self._running[claim] = process
        try:
            return self._watch(claim, process, messages)
        except (EOFError, OSError):
            process.join(5)
            with self._starting:  # if `abandon` killed it, there is nothing to warn of
                log.warning("job's process died", extra=facts(job=claim.job_id, exit_code=process.exitcode))
            return None
        finally:
            process.kill()
            process.join()
            messages.close()
            with self._starting:
                del self._running[claim]
            self._workspace.scratch.sweep()  # a killed attempt may have left gigabytes

    def _watch(self, claim: Claim, process: BaseProcess, messages: Connection) -> Ended:
        assert process.pid is not None
        started = synced = time.monotonic()
        news: child.Report | None = None
        while True:
            if messages.poll(_LOOK_SECONDS):
                message = messages.recv()
                if isinstance(message, Ended):
                    return message
                news = message
            now = time.monotonic()
            if breach := self._allowance.breach(process.pid, now - started):
                return Ended(breach)
            if now - synced >= SYNC_SECONDS:
                if not self._sync(claim, news):
                    return Ended()
                synced, news = time.monotonic(), None

    def _sync(self, claim: Claim, news: child.Report | None) -> bool:
        """Whether to go on. While the database is down the job does, and publishes when it is back."""
        try:
            with self._workspace.transaction() as session:
                if news:
                    claim.report(session, news.share, news.stage)
                return claim.is_held(session)
        except Unavailable:
            return True
