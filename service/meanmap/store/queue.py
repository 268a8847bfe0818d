"""The job queue: DBOS, on our own database, so that a resource and its job commit together."""

from sqlalchemy import column, delete, extract, func, select, table
from sqlalchemy.orm import Session

from meanmap.core.extras import EXTRAS
from meanmap.store.database import Database, outages
from meanmap.store.queue_schema import DEFAULT, queue_schema
from meanmap.store.records import UNFINISHED, Heartbeat, Job

# A worker also listens to one queue for each extra that it has, under the extra's name.
SMALL, GENERAL = "small", "general"

APPLICATION = "meanmap"
WORKFLOW = "run_job"
WORKFLOW_VERSION = "1"  # DBOS's default follows the source, which would strand queued jobs at every upgrade

_EXPIRY_SECONDS = 30  # after `beat_at`. Every version that shares a database must agree on it.

_NOW = extract("epoch", func.now())  # the database's clock, the only one that all workers share


class Queue:
    def __init__(self, database: Database) -> None:
        from dbos import DBOSClient, DBOSPortableJSONSerializer  # slow to import, and a job has no use for it

        self._client = DBOSClient(
            system_database_engine=database.engine,
            dbos_system_schema=queue_schema(database),
            application_name=APPLICATION,
            serializer=DBOSPortableJSONSerializer(),  # the default is pickle
            retry_connection_errors=False,  # or a call hangs for as long as an outage lasts
            lazy=True,
        )

    def enqueue(self, session: Session, job_id: str, queue: str) -> None:
        self._client.enqueue_in_transaction(
            session,
            {"workflow_name": WORKFLOW, "queue_name": queue, "workflow_id": job_id, "app_version": WORKFLOW_VERSION},
            job_id,
        )

    def assigned_from(self, job_id: str, worker_id: str) -> str | None:
        """The queue from which this worker was given the job. None if the job is not, or no longer, assigned to it."""
        with outages():
            found = self._client.list_workflows(workflow_ids=[job_id], load_input=False, load_output=False)
        own = (each for each in found if each.status == "PENDING" and each.executor_id == worker_id)
        return next((each.queue_name for each in own), None)

    def put_back(self, job_id: str, queue: str) -> None:
        """For any worker to take. It keeps its place, which goes by when it was first queued."""
        with outages():
            self._client.resume_workflow(job_id, queue_name=queue)

    def has_waiting(self, queue: str) -> bool:
        with outages():
            waiting = self._client.list_workflows(status="ENQUEUED", queue_name=queue, limit=1, load_input=False)
        return bool(waiting)


def requeue_from_default(database: Database, schema: str) -> None:
    """Queue in `schema` the unfinished jobs that it lacks, which date from when deployments shared DBOS's default."""
    own, shared = (
        table("workflow_status", column("workflow_uuid"), column("queue_name"), schema=each).c
        for each in (schema, DEFAULT)
    )
    missing = select(Job.id).where(Job.status.in_(UNFINISHED), Job.id.not_in(select(own.workflow_uuid)))
    queue = Queue(database)
    with database.transaction() as session:
        for job_id in session.scalars(missing.order_by(Job.serial)).all():
            name = session.scalar(select(shared.queue_name).where(shared.workflow_uuid == job_id))
            queue.enqueue(session, job_id, name if name in {extra.name for extra in EXTRAS} else GENERAL)


def beat(session: Session, worker_id: str, queues: list[str], timeout_seconds: int, job_memory_bytes: int) -> None:
    """The beat is dated so that it expires after this worker's own timeout, whatever its readers' settings are."""
    beat_at = _NOW + (timeout_seconds - _EXPIRY_SECONDS)
    session.merge(Heartbeat(worker_id=worker_id, beat_at=beat_at, queues=queues, job_memory_bytes=job_memory_bytes))
    session.execute(delete(Heartbeat).where(Heartbeat.beat_at < _NOW - 10 * _EXPIRY_SECONDS))


def sign_off(session: Session, worker_id: str) -> None:
    session.execute(delete(Heartbeat).where(Heartbeat.worker_id == worker_id))


def live_workers(session: Session) -> list[Heartbeat]:
    return list(session.scalars(select(Heartbeat).where(Heartbeat.beat_at >= _NOW - _EXPIRY_SECONDS)))
