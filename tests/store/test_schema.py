from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import text

from harness.processes import free_port, meanmap
from meanmap.core.problems import Conflict
from meanmap.settings import Settings
from meanmap.store.database import Database
from meanmap.store.database import database_url as url_of
from meanmap.store.records import Record
from meanmap.store.schema import migrate, require_current


@pytest.fixture
def settings(database_url, tmp_path):
    return {"database_url": database_url, "data_dir": tmp_path}


@pytest.fixture
def database(settings):
    return Database(url_of(Settings(**settings)))


@pytest.mark.faults
def test_migrations_run_from_several_places_at_once_and_give_the_tables_of_the_records(settings, database):
    with pytest.raises(Conflict, match="meanmap migrate"):
        require_current(database)
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda _: meanmap("migrate", **settings), range(3)))
    assert [(run.returncode, run.stderr) for run in runs] == [(0, "")] * 3
    require_current(database)

    def is_ours(name, kind, _):  # on SQLite, DBOS's tables lie among them
        return kind != "table" or name in Record.metadata.tables

    with database.engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"include_name": is_ours})
        assert compare_metadata(context, Record.metadata) == []


@pytest.mark.faults
def test_a_newer_schema_is_named_and_left_alone(settings, database):
    migrate(database)
    with database.transaction() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    for command in ("worker",) if database.file else ("api", "migrate"):
        run = meanmap(command, **settings)
        assert run.returncode == 1 and "(9999) is newer than this meanmap" in run.stderr
        assert "Traceback" not in run.stderr


def test_a_database_that_cannot_be_reached_is_named_without_its_password():
    run = meanmap("migrate", database_url=f"postgresql://me:hunter2@127.0.0.1:{free_port()}/rows")
    assert run.returncode == 1 and "127.0.0.1" in run.stderr and "refused" in run.stderr
    assert "hunter2" not in run.stdout + run.stderr


def test_the_names_of_the_scripts_give_their_revisions_in_order():
    """Which is all that `require_current` reads of them."""
    scripts = list(ScriptDirectory(Path(__file__).parents[2] / "migrations").walk_revisions())[::-1]
    names = sorted(Path(script.path).name for script in scripts)
    assert [name.partition("_")[0] for name in names] == [script.revision for script in scripts]
