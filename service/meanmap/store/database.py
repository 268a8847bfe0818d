"""Connections to SQLite or PostgreSQL, with an outage turned into one kind of problem."""

import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import orjson
from sqlalchemy import URL, Engine, create_engine, event, exc, func, make_url, select
from sqlalchemy.orm import Session

from meanmap.core.heavy import count_stored
from meanmap.core.problems import Refusal, StorageFull, Unavailable
from meanmap.settings import Settings

_DISK_FULL = "53100"  # SQLSTATE
_READ_ONLY, _NOT_PERMITTED, _UNTRANSLATABLE = "25006", "42501", "22P05"
_SESSION_ENDED = "25P03"  # by idle_in_transaction_session_timeout

Result = TypeVar("Result")


class Database:
    def __init__(self, url: URL) -> None:
        self.url = url
        self.file = Path(url.database or "") if url.get_backend_name() == "sqlite" else None
        self.engine = _sqlite(url) if self.file else _postgresql(url)

    def __reduce__(self) -> tuple[Any, ...]:
        return _shared, (self.url,)

    @contextmanager
    def transaction(self) -> Iterator[Session]:
        """Read-committed on both databases, so a change that depends on a row's state must be a conditional UPDATE."""
        with outages(), Session(self.engine, expire_on_commit=False) as session, session.begin():
            yield session

    def patiently(self, change: Callable[[Session], Result]) -> Result:
        """Make a change, waiting out an outage. It may be made twice, if a commit's answer is lost."""
        while True:
            try:
                with self.transaction() as session:
                    return change(session)
            except StorageFull:
                raise
            except Unavailable:
                time.sleep(1)

    def is_read_only(self, session: Session) -> bool:
        return not self.file and session.scalar(select(func.current_setting("transaction_read_only"))) == "on"

    def forget_deleted(self) -> None:
        """Overwrite SQLite's old copies of deleted records. PostgreSQL's go when it next vacuums.

        A checkpoint blocks writers while it waits for readers, so this gives way to a long one, such as a backup.
        """
        if self.file:
            with outages(), self.engine.connect() as connection:
                connection.detach()  # its short timeout must not return to the pool
                connection.exec_driver_sql("PRAGMA busy_timeout = 250")
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")


@cache
def _shared(url: URL) -> Database:
    """One pool for all the tasks that a Dask worker is sent."""
    return Database(url)


@contextmanager
def outages() -> Iterator[None]:
    try:
        yield
    except (exc.DBAPIError, exc.TimeoutError) as error:
        cause = getattr(error, "orig", None)
        state = getattr(cause, "sqlstate", None)
        if state == _DISK_FULL or getattr(cause, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
            raise StorageFull("storage_full", "The database's disk is full. Free some space and try again.") from error
        if state == _READ_ONLY:
            detail = "The database is read-only, as a standby is. Try again shortly, or connect meanmap to the primary."
            raise Unavailable("database_unavailable", detail) from error
        if state == _NOT_PERMITTED:
            detail = "meanmap's role lacks a privilege in the database. Grant it those listed in docs/operations.md."
            raise Unavailable("database_unavailable", detail) from error
        if state == _UNTRANSLATABLE:
            detail = "The database's encoding lacks a character in this request. Move meanmap to a UTF8 database."
            raise Refusal("unstorable_text", detail) from error
        if isinstance(error, exc.OperationalError | exc.InterfaceError | exc.TimeoutError) or state == _SESSION_ENDED:
            raise Unavailable("database_unavailable", "The database is not answering. Try again shortly.") from error
        raise


def database_url(settings: Settings) -> URL:
    if settings.database_url is None:
        return URL.create("sqlite", database=str(settings.data_dir / "meanmap.db"))
    try:
        url = make_url(settings.database_url.get_secret_value())
    except (exc.ArgumentError, ValueError):
        url = URL.create("unknown")
    if url.get_backend_name() in ("postgres", "postgresql"):
        # By default a connection has the database's encoding, and with SQL_ASCII the driver gives bytes for text.
        return url.set(drivername="postgresql+psycopg").update_query_dict({"client_encoding": "utf8"})
    if url.get_backend_name() == "sqlite" and url.database and url.database != ":memory:":
        return url.set(database=str(Path(url.database).resolve()))
    raise Refusal("invalid_setting", "MEANMAP_DATABASE_URL must be postgresql://user@host/name or sqlite:///file.")


def as_json(value: object) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)


def _engine(url: URL, **options: Any) -> Engine:
    return create_engine(
        url,
        pool_size=5,
        max_overflow=15,
        pool_timeout=10,
        hide_parameters=True,
        json_serializer=lambda value: as_json(value).decode(),
        json_deserializer=_parse_stored,
        **options,
    )


def _parse_stored(content: str | bytes) -> Any:
    count_stored(len(content))
    return orjson.loads(content)


def _sqlite(url: URL) -> Engine:
    if sqlite3.sqlite_version_info < (3, 35):  # the first with RETURNING
        raise Refusal(
            "sqlite_too_old",
            f"This Python has SQLite {sqlite3.sqlite_version}, and meanmap needs 3.35 or later. "
            "Use a Python with a newer one, or set MEANMAP_DATABASE_URL to PostgreSQL.",
        )
    Path(url.database or "").parent.mkdir(parents=True, exist_ok=True)
    # IMMEDIATE makes writers queue for the lock, where a deferred transaction would fail to upgrade to it.
    engine = _engine(url, connect_args={"timeout": 30, "isolation_level": "IMMEDIATE"})

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")

    return engine


def _postgresql(url: URL) -> Engine:
    patience = {"connect_timeout": 3, "keepalives_idle": 5, "keepalives_interval": 2, "tcp_user_timeout": 15_000}
    try:
        engine = _engine(
            url, pool_pre_ping=True, connect_args={k: v for k, v in patience.items() if k not in url.query}
        )
    except ImportError as error:
        raise Refusal("missing_extra", "PostgreSQL needs the `postgres` extra: pip install '.[postgres]'.") from error

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        # A frozen process must let go of its locks before another worker takes over its job.
        connection.execute("SET idle_in_transaction_session_timeout = '20s'")
        connection.commit()

    return engine
