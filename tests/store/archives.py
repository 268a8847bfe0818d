"""Opening the stores that earlier versions left, which `make_fixture` wrote on SQLite."""

import json
import zipfile
from contextlib import contextmanager
from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, create_engine, insert, select, text

from meanmap.settings import Settings
from meanmap.store.database import Database, database_url
from tests.support.in_process import in_process

FIRST_RELEASE = Path(__file__).parent / "fixtures/0.1.0.zip"
LATER_RELEASES = sorted(set(FIRST_RELEASE.parent.glob("*.zip")) - {FIRST_RELEASE})


def unpack(archive, folder):
    """Gives what the version that wrote it expects to be found."""
    with zipfile.ZipFile(archive) as files:
        files.extractall(folder)
    return json.loads((folder / "expected.json").read_text())


@contextmanager
def opened(archive, folder, url=None):
    """A service on it, or on its copy in PostgreSQL."""
    expected = unpack(archive, folder)
    if url:
        _copy_to_postgresql(folder, url)
    with in_process(folder, database_url=url) as api:
        api.headers["Authorization"], api.expected = f"Bearer {expected['keys']['all']}", expected
        yield api


def _copy_to_postgresql(folder, url):
    with (
        create_engine(f"sqlite:///{folder}/data/meanmap.db").connect() as source,
        Database(database_url(Settings(database_url=url))).engine.begin() as target,
    ):
        config = Config(attributes={"connection": target})
        config.set_main_option("script_location", str(Path(__file__).parents[2] / "migrations"))
        command.upgrade(config, source.scalar(text("SELECT version_num FROM alembic_version")))
        (schema := MetaData()).reflect(target)
        for table in schema.sorted_tables:
            if table.name != "alembic_version" and (rows := source.execute(select(table)).mappings().all()):
                target.execute(insert(table), rows)
        for part in folder.glob("data/meanmap.db.parts/*"):
            _store_blob(target, schema.tables, part.name, part.read_bytes())


def _store_blob(target, tables, name, content):
    """As those versions did. Only PostgreSQL holds blobs, and from schema 0002 on a long one is in pieces."""
    length = len(content) // 3 + 1 if "blob_pieces" in tables else len(content)
    target.execute(insert(tables["blobs"]).values(name=name, created_at=0, content=content[:length]))
    for number, start in enumerate(range(length, len(content), length), 1):
        piece = content[start : start + length]
        target.execute(insert(tables["blob_pieces"]).values(name=name, number=number, content=piece))
