"""The worker process."""

import contextvars
import logging
import os
import signal
import threading
from contextlib import suppress
from typing import NoReturn

from dbos import DBOS, DBOSPortableJSONSerializer

from meanmap.app.workspace import Workspace
from meanmap.core.extras import EXTRAS
from meanmap.core.problems import Problem
from meanmap.logs import configure_logging, facts
from meanmap.processes import when_parent_dies
from meanmap.settings import Settings
from meanmap.store import queue
from meanmap.store.queue_schema import queue_schema
from meanmap.store.records import new_id
from meanmap.store.schema import require_current, require_privileges
from meanmap.worker.pulse import Pulse
from meanmap.worker.supervisor import Supervisor
from meanmap.worker.upkeep import Upkeep

log = logging.getLogger(__name__)

# Polling is what an idle worker costs, and the longer that a job takes, the less a late start matters.
_POLLS_APART, _EXTRA_POLLS_APART = {queue.SMALL: 1, queue.GENERAL: 2}, 10


def run_worker(settings: Settings, pulse: Pulse | None = None) -> NoReturn:
    """Run jobs until SIGTERM or Ctrl-C. Then give those under way `drain_seconds`, and hand back the rest."""
    configure_logging(settings.log_level)
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    when_parent_dies(stop.set)

    workspace = Workspace(settings)
    require_current(workspace.database)
    require_privileges(workspace.database)
    worker_id = new_id("wk")
    queues: list[str] = [queue.SMALL, queue.GENERAL, *(extra.name for extra in EXTRAS if extra.installed)]
    polls = {name: settings.poll_seconds * _POLLS_APART.get(name, _EXTRA_POLLS_APART) for name in queues}
    supervisor, upkeep = Supervisor(workspace, worker_id, polls), Upkeep(workspace, worker_id, queues)
    upkeep.start_beating()  # before the first job, or another worker would take that job for abandoned
    _launch(workspace, worker_id, polls, supervisor)
    upkeep.start_helping()
    log.info("worker ready", extra=facts(worker=worker_id, queues=queues))

    while not stop.wait(0.2):  # a signal that another thread catches is handled only when this one wakes
        if pulse:
            pulse.keep_fresh()
    if pulse:
        pulse.remove()
    log.info("worker draining", extra=facts(worker=worker_id))
    upkeep.stop_helping()
    DBOS.destroy(workflow_completion_timeout_sec=settings.drain_seconds if supervisor.is_busy else 0)
    supervisor.abandon()
    with suppress(Problem):
        upkeep.sign_off()
    log.info("worker stopped", extra=facts(worker=worker_id))
    os._exit(0)  # DBOS's threads would keep the interpreter alive


def _launch(workspace: Workspace, worker_id: str, poll_seconds: dict[str, float], supervisor: Supervisor) -> None:
    database = workspace.database
    DBOS(
        config={
            "name": queue.APPLICATION,
            "system_database_url": database.url.render_as_string(hide_password=False),
            "system_database_engine": database.engine,
            "dbos_system_schema": queue_schema(database),
            "executor_id": worker_id,  # with a shared id, a second worker would restart the first one's jobs
            "application_version": queue.WORKFLOW_VERSION,
            "serializer": DBOSPortableJSONSerializer(),
            "run_migrations": False,
            "log_level": "WARNING",
        }
    )

    # The job's row counts its interruptions, so that a rolling restart uses none up.
    @DBOS.workflow(name=queue.WORKFLOW, max_recovery_attempts=None)
    def run_job(job_id: str) -> None:
        # In an empty context: DBOS would take our questions to it for steps, and replay their answers on recovery.
        contextvars.Context().run(supervisor.see_through, job_id)

    logging.getLogger("dbos").addFilter(_play_down_lost_ownership)
    DBOS.listen_queues(list(poll_seconds))
    DBOS.launch()
    for name, seconds in poll_seconds.items():
        jobs = workspace.settings.worker_jobs + (name == queue.SMALL)  # and the spare slot
        DBOS.register_queue(name, worker_concurrency=jobs, polling_interval_sec=seconds)


def _play_down_lost_ownership(record: logging.LogRecord) -> bool:
    """DBOS warns of each job that was put back, which is routine here."""
    if "no longer owned" in record.getMessage():
        record.levelno, record.levelname = logging.INFO, "INFO"
    return log.isEnabledFor(record.levelno)
