import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from meanmap.app.data.datasets import DatasetRequest, create_from_json
from meanmap.app.storage.deletion import delete_resource
from meanmap.app.storage.housekeeping import collect_orphans
from meanmap.app.storage.kinds import Kind
from meanmap.core.problems import Refusal
from tests.support.stores import migrated_workspace


def test_a_delete_does_not_wait_for_a_backup_and_its_values_are_overwritten_afterwards(tmp_path):
    workspace = migrated_workspace(data_dir=tmp_path)
    dataset = create_from_json(workspace, DatasetRequest(rows=[{"name": "Ottoline Quibble"}] * 20), None)
    with ThreadPoolExecutor() as pool, closing(sqlite3.connect(workspace.database.file)) as backup:
        backup.executescript("BEGIN; SELECT count(*) FROM resources")
        pool.submit(delete_resource, workspace, Kind.DATASET, dataset).result(20)  # waiting would take 30 s
        assert backup.execute("SELECT count(*) FROM resources").fetchone() == (1,)
    collect_orphans(workspace)
    assert [path for path in tmp_path.rglob("*") if path.is_file() and b"Quibble" in path.read_bytes()] == []
    with workspace.database.engine.connect() as connection:
        assert connection.exec_driver_sql("PRAGMA busy_timeout").scalar() == 30_000


def test_a_version_without_returning_is_refused_before_anything_is_stored(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(Refusal, match=r"3\.35 or later"):
        migrated_workspace(data_dir=tmp_path)
    assert list(tmp_path.iterdir()) == []
