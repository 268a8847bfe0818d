"""Which PostgreSQL schema holds a deployment's queue. Workers would take the jobs of any other that shared it.

It is the schema of the deployment's own tables if DBOS's are there too, and otherwise DBOS's default.
"""

from sqlalchemy import Connection, text

from meanmap.store.database import Database, outages

DEFAULT = "dbos"

_TABLES = "pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace"
_HOME = text(f"SELECT nspname FROM {_TABLES} WHERE pg_class.oid = to_regclass('alias_moves')")
_HOLDING = text(f"SELECT nspname FROM {_TABLES} WHERE relname = :table")


def queue_schema(database: Database) -> str:
    if database.file:
        return DEFAULT
    with outages(), database.engine.connect() as connection:
        home: str = connection.scalar(_HOME)
        return home if home in _holding(connection, "dbos_migrations") else DEFAULT


def choose_queue_schema(database: Database) -> str:
    """For a migration. A deployment that has the default to itself keeps it, so that its processes can run on."""
    if database.file:
        return DEFAULT
    with database.engine.connect() as connection:
        existing = connection.scalar(_HOME)
        home: str = existing or connection.scalar(text("SELECT current_schema()")) or "public"
        with_queues = _holding(connection, "dbos_migrations")
        others_on_default = _holding(connection, "alias_moves") - with_queues - {home}
    is_new_elsewhere = not existing and home != "public"
    return home if home in with_queues or others_on_default or is_new_elsewhere else DEFAULT


def _holding(connection: Connection, table: str) -> set[str]:
    return set(connection.scalars(_HOLDING, {"table": table}))
