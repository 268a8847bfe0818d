"""Bringing a database's schema up to date, and refusing to run on another.

Every process checks and few migrate, so the check does without Alembic and DBOS, which are slow to import.
"""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection, func, inspect, select, text
from sqlalchemy.exc import DBAPIError

from meanmap.core.problems import Conflict, Unavailable
from meanmap.store.database import Database, outages
from meanmap.store.listings import list_the_rest
from meanmap.store.pieces import cut_oversized
from meanmap.store.queue import requeue_from_default
from meanmap.store.queue_schema import DEFAULT, choose_queue_schema, queue_schema
from meanmap.store.records import Record

_MIGRATION_LOCK = 0x6D65616E6D6170  # "meanmap"

_GRANT = "Connect as the owner of meanmap's tables, or grant the privileges listed in docs/operations.md."
_REMEDIES = {  # by SQLSTATE
    "42501": _GRANT,
    "25006": "Point MEANMAP_DATABASE_URL at the primary.",
    "3F000": "Create the schema that search_path names, and grant USAGE and CREATE on it.",
}
_LACKING = text("""
    SELECT 'USAGE', 'the schema ' || nspname FROM pg_namespace
    WHERE nspname = :queue AND NOT has_schema_privilege(oid, 'USAGE')
    UNION ALL
    SELECT privilege, nspname || '.' || relname
    FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace,
        unnest(ARRAY['SELECT', 'INSERT', 'UPDATE', 'DELETE']) AS privilege
    WHERE NOT has_table_privilege(pg_class.oid, privilege) AND (
        relname = ANY(:ours) AND pg_table_is_visible(pg_class.oid) OR relname = 'workflow_status' AND nspname = :queue
    )
""")


def migrate(database: Database) -> None:
    """Safe to run from several places at once: they take turns, and all but the first find nothing to do."""
    _reach(database)
    with _explained(), _exclusively(database):
        revision = _revision(database)
        schema = choose_queue_schema(database)
        # First, since tables with no queue beside them would be taken for users of the default schema.
        if schema != DEFAULT:
            _migrate_queue(database, schema)
        with database.engine.begin() as connection:
            if database.file:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
                connection.exec_driver_sql("BEGIN IMMEDIATE")  # the driver would commit each DDL statement alone
            if revision != _known_revisions()[-1]:
                _upgrade(connection)
        if schema == DEFAULT:
            _migrate_queue(database, schema)
        else:
            requeue_from_default(database, schema)
        cut_oversized(database)
        list_the_rest(database)


def require_current(database: Database) -> None:
    _reach(database)
    if _revision(database) != _known_revisions()[-1]:
        raise Conflict("schema_too_old", "The database's schema is missing or out of date. Run `meanmap migrate`.")


def _upgrade(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_scripts()).replace("%", "%%"))
    command.upgrade(config, "head")


def _migrate_queue(database: Database, schema: str) -> None:
    from dbos import DBOS

    DBOS.migrate(database.url.render_as_string(hide_password=False), schema=schema)


def _reach(database: Database) -> None:
    """Whoever starts a process is told the driver's own reason, which no caller of the API is."""
    try:
        database.engine.connect().close()
    except DBAPIError as error:
        shown, cause = database.url.set(query={}), str(error.orig).partition("\n")[0]  # with its password hidden
        detail = f"Can't open the database {shown}: {cause}. Check MEANMAP_DATABASE_URL or MEANMAP_DATA_DIR."
        raise Unavailable("database_unavailable", detail) from error


@contextmanager
def _explained() -> Iterator[None]:
    """As in `_reach`, for statements that fail for how the database was set up."""
    with outages():
        try:
            yield
        except DBAPIError as error:
            if remedy := _REMEDIES.get(getattr(error.orig, "sqlstate", "")):
                cause = str(error.orig).partition("\n")[0]
                raise Unavailable("database_unavailable", f"The database refuses: {cause}. {remedy}") from error
            raise


def require_privileges(database: Database) -> None:
    """For a worker, which would otherwise wait for ever to claim a job. A replica can predict with fewer."""
    if database.file:
        return
    names = {"ours": list(Record.metadata.tables), "queue": queue_schema(database)}
    with _explained(), database.engine.connect() as connection:
        lacking = connection.execute(_LACKING, names).first()
    if lacking:
        raise Unavailable("database_unavailable", f"The database's role lacks {lacking[0]} on {lacking[1]}. {_GRANT}")


def _revision(database: Database) -> str | None:
    with _explained(), database.engine.connect() as connection:
        if not inspect(connection).has_table("alembic_version"):
            return None
        found: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    if found and found not in _known_revisions():
        raise Conflict(
            "schema_too_new",
            f"The database's schema ({found}) is newer than this meanmap knows. Upgrade meanmap, or restore a backup.",
        )
    return found


def _known_revisions() -> list[str]:
    """Oldest first. A script's name starts with its revision."""
    return sorted(script.name.partition("_")[0] for script in _scripts().glob("versions/[0-9]*.py"))


def _scripts() -> Path:
    packaged = Path(__file__).parent / "migrations"
    return packaged if packaged.is_dir() else Path(__file__).parents[3] / "migrations"  # a wheel, or a checkout


@contextmanager
def _exclusively(database: Database) -> Iterator[None]:
    if database.file:
        with Path(f"{database.file}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
        return
    with database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        # Polled, since a session blocked on the lock would in turn block DBOS's CREATE INDEX CONCURRENTLY.
        while not connection.scalar(select(func.pg_try_advisory_lock(_MIGRATION_LOCK))):
            connection.execute(select(func.pg_sleep(0.1)))
        try:
            yield
        finally:
            connection.execute(select(func.pg_advisory_unlock(_MIGRATION_LOCK)))
