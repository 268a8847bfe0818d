"""Seeing one job through: start its process, pass on its progress, and kill it when it is cancelled or overruns."""

import logging
import multiprocessing
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from multiprocessing import forkserver
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

from sqlalchemy.orm import Session

from meanmap.app.queueing.jobs import Claim, is_unfinished
from meanmap.app.workspace import Workspace
from meanmap.core.problems import Problem, Unavailable
from meanmap.logs import facts
from meanmap.processes import private_memory
from meanmap.store.queue import GENERAL, SMALL
from meanmap.worker import child
from meanmap.worker.allowance import Allowance
from meanmap.worker.endings import Ended, settle
from meanmap.worker.slots import Slot, Slots

log = logging.getLogger(__name__)

_LOOK_SECONDS = 0.05  # at the child's memory
SYNC_SECONDS = 0.25  # with the job's row
_SPARE_SECONDS = 30  # for which a job may keep other small ones out of the spare slot
_TURN_SECONDS = 2  # for which a slot is kept for a queue, beyond two of its polls


class _NotSmall(Exception):
    """A job's size is only a guess at what it needs, and this one must leave the spare slot."""

    def __init__(self, claim: Claim) -> None:
        self.claim = claim


class Supervisor:
    def __init__(self, workspace: Workspace, worker_id: str, poll_seconds: Mapping[str, float]) -> None:
        self._workspace, self._worker_id, self._poll_seconds = workspace, worker_id, poll_seconds
        self._allowance = Allowance.of(workspace.settings)
        self._slots = Slots(workspace.settings.worker_jobs)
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
        while self._latest_calls.get(job_id) is call:
            try:
                if not self._take_turn(job_id) and self._latest_calls.get(job_id) is call:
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

    def _take_turn(self, job_id: str) -> bool:
        """Make an attempt if there is room for one, and say whether the job is still this worker's to look after."""
        database, queue = self._workspace.database, self._workspace.queue
        if (source := database.patiently(partial(self._source, job_id))) is None:
            return False
        if (slot := self._slots.take(source)) is None:
            self._turn_away(job_id, source)
            return False
        try:
            if claim := database.patiently(partial(self._claim, job_id)):
                settle(database, claim, partial(self._attempt, slot))
            return claim is not None
        except _NotSmall as error:
            log.info("job was not small after all; it waits for a whole slot", extra=facts(job=job_id))
            database.patiently(error.claim.hand_back)
            database.patiently(lambda _: queue.put_back(job_id, GENERAL))
            return False
        finally:
            self._slots.release(slot)

    def _turn_away(self, job_id: str, source: str) -> None:
        """DBOS limits each queue apart, so it offers jobs to a worker that is busy with another queue's.

        Once the job is put back, waiting here keeps its queue's place filled, and so no more are offered.
        """
        self._workspace.database.patiently(lambda _: self._workspace.queue.put_back(job_id, source))
        log.debug("job put back", extra=facts(job=job_id))
        self._slots.wait_for_turn(source, 2 * self._poll_seconds[source] + _TURN_SECONDS)
        if not self._has_waiting(source):  # another worker has taken it
            self._slots.pass_turn(source)

    def _source(self, job_id: str, session: Session) -> str | None:
        """Its queue, if it is still to be run, and by this worker."""
        return self._workspace.queue.assigned_from(job_id, self._worker_id) if is_unfinished(session, job_id) else None

    def _claim(self, job_id: str, session: Session) -> Claim | None:
        is_assigned = self._workspace.queue.assigned_from(job_id, self._worker_id)  # still, after any outage
        return Claim.take(session, job_id) if is_assigned else None

    def _attempt(self, slot: Slot, claim: Claim) -> Ended | None:
        messages, theirs = self._context.Pipe(duplex=False)
        arguments = (self._workspace.settings, claim, self._allowance, theirs)
        process = self._context.Process(target=child.run_attempt, args=arguments, name=claim.job_id)
        with self._starting, theirs:
            process.start()
            self._running[claim] = process
        try:
            return self._watch(slot, claim, process, messages)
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

    def _watch(self, slot: Slot, claim: Claim, process: BaseProcess, messages: Connection) -> Ended:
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
            is_extra = slot.is_spare and self._slots.are_overfull
            if is_extra and self._is_short_of_memory():
                raise _NotSmall(claim)
            if now - synced >= SYNC_SECONDS:
                if is_extra and now - started > _SPARE_SECONDS and self._has_waiting(SMALL):
                    raise _NotSmall(claim)
                if not self._sync(claim, news):
                    return Ended()
                synced, news = time.monotonic(), None

    def _is_short_of_memory(self) -> bool:
        """The spare slot has no memory of its own, only what the other jobs leave unused."""
        used = sum(private_memory(process.pid) for process in list(self._running.values()) if process.pid)
        return used > self._workspace.settings.worker_jobs * self._allowance.memory_bytes

    def _has_waiting(self, queue: str) -> bool:
        with suppress(Unavailable):
            return self._workspace.queue.has_waiting(queue)
        return False

    def _sync(self, claim: Claim, news: child.Report | None) -> bool:
        """Whether to go on. While the database is down the job does, and publishes when it is back."""
        try:
            with self._workspace.transaction() as session:
                if news:
                    claim.report(session, news.share, news.stage)
                return claim.is_held(session)
        except Unavailable:
            return True
