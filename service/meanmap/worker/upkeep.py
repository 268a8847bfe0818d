"""What DBOS leaves to us: showing that this worker lives, taking over from those that don't, and tidying up."""

import logging
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from dbos import DBOS

from meanmap.app.storage.housekeeping import collect_orphans
from meanmap.app.workspace import Workspace
from meanmap.logs import facts
from meanmap.store import queue
from meanmap.worker.allowance import Allowance

log = logging.getLogger(__name__)

_BEATS_PER_TIMEOUT = 6
_LONGEST_BEAT_SECONDS = 5  # whatever its timeout, so that all know how long to wait for a worker after an outage
_LOOK_SECONDS = 1
_TIDY_SECONDS = 600


class Upkeep:
    def __init__(self, workspace: Workspace, worker_id: str, queues: list[str]) -> None:
        self._workspace, self._worker_id, self._queues = workspace, worker_id, queues
        self._timeout_seconds = workspace.settings.heartbeat_timeout_seconds
        self._beat_seconds = min(self._timeout_seconds / _BEATS_PER_TIMEOUT, _LONGEST_BEAT_SECONDS)
        self._job_memory_bytes = Allowance.of(workspace.settings).memory_bytes
        self._last_beat = time.monotonic()
        self._trust_others_until = 0.0
        self._draining, self._stopped = threading.Event(), threading.Event()

    def start_beating(self) -> None:
        self.beat()
        _keep_doing(self.beat, self._beat_seconds, self._stopped)

    def start_helping(self) -> None:
        _keep_doing(self._take_over, _LOOK_SECONDS, self._draining)
        _keep_doing(self._tidy, min(_TIDY_SECONDS, self._workspace.settings.orphan_seconds), self._draining)

    def stop_helping(self) -> None:
        """From now on only beat, for the sake of the jobs still under way."""
        self._draining.set()

    def sign_off(self) -> None:
        self._stopped.set()
        with self._workspace.transaction() as session:
            queue.sign_off(session, self._worker_id)

    def beat(self) -> None:
        with self._workspace.transaction() as session:
            queue.beat(session, self._worker_id, self._queues, self._timeout_seconds, self._job_memory_bytes)
        now = time.monotonic()
        if (silence := now - self._last_beat) > 2 * self._beat_seconds:
            # After an outage the others need time to beat too. A short one can only have expired those that beat often.
            grace = min(silence, 2 * _LONGEST_BEAT_SECONDS)
            self._trust_others_until = max(self._trust_others_until, now + grace)
        self._last_beat = now

    def can_judge_others(self) -> bool:
        """False during an outage and just after it, when an expired heartbeat says nothing of its worker."""
        now = time.monotonic()
        return now - self._last_beat <= 2 * self._beat_seconds and now >= self._trust_others_until

    def _take_over(self) -> None:
        if not self.can_judge_others():
            return
        pending = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
        with self._workspace.transaction() as session:
            live = {worker.worker_id for worker in queue.live_workers(session)}
        gone = {each.executor_id for each in pending if each.executor_id} - live - {self._worker_id}
        if gone and self.can_judge_others():  # again, since DBOS waits out an outage before it answers
            log.info("taking over from workers that are gone", extra=facts(workers=sorted(gone)))
            DBOS.recover_workflows(sorted(gone))

    def _tidy(self) -> None:
        collect_orphans(self._workspace)
        yesterday = (datetime.now(UTC) - timedelta(days=1)).isoformat()
        done = DBOS.list_workflows(status="SUCCESS", end_time=yesterday, limit=10_000, load_input=False)
        if done:
            DBOS.delete_workflows([each.workflow_id for each in done])


def _keep_doing(chore: Callable[[], None], seconds: float, until: threading.Event) -> None:
    """A thread for each chore, so that a slow one cannot make this worker look dead."""
    threading.Thread(target=_repeat, args=(chore, seconds, until), daemon=True).start()


def _repeat(chore: Callable[[], None], seconds: float, until: threading.Event) -> None:
    failing = False
    while not until.is_set():
        try:
            chore()
            failing = False
        except Exception:
            if not failing:
                log.warning("upkeep failed; it will be tried again", exc_info=True, extra=facts(chore=chore.__name__))
            failing = True
        until.wait(seconds)
