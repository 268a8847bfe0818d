"""The backup commands of docs/operations.md, taken while the service runs."""

import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from harness.service import ok, service
from tests.support.people import LABELS, customers

pytestmark = pytest.mark.faults


def test_a_restored_backup_predicts_and_refits_identically(tmp_path, database_url, request):
    with service(tmp_path / "old", database_url=database_url, api_key="kept") as api:
        model = api.fit(customers(), LABELS)
        ok(api.put("/v1/aliases/live", json={"model": model["id"]}))
        expected = api.predict("live", customers(50, seed=1))
        rows = api.get(f"/v1/datasets/{model['dataset']}/content").content
        restored = copy_postgresql(request, database_url, tmp_path) if database_url else copy_sqlite(tmp_path)

    with service(tmp_path / "new", database_url=restored, api_key="kept") as api:
        assert api.predict("live", customers(50, seed=1)) == expected
        assert api.get(f"/v1/datasets/{model['dataset']}/content").content == rows
        refit = api.create("models", dataset=model["dataset"])
        assert api.predict(refit["id"], customers(50, seed=1))["scores"] == pytest.approx(expected["scores"], abs=1e-9)


def copy_postgresql(request, url, folder):
    postgres = request.getfixturevalue("postgres")
    restored, dump = postgres.new_database(), folder / "meanmap.dump"
    subprocess.run([postgres.binaries / "pg_dump", "--format=custom", f"--file={dump}", url], check=True)
    subprocess.run([postgres.binaries / "pg_restore", "--no-owner", f"--dbname={restored}", dump], check=True)
    return restored


def copy_sqlite(folder):
    old, new = folder / "old/data", folder / "new/data"
    new.mkdir(parents=True)
    with closing(sqlite3.connect(old / "meanmap.db")) as database:
        database.execute("VACUUM INTO ?", [str(new / "meanmap.db")])
    shutil.copytree(old / "meanmap.db.parts", new / "meanmap.db.parts")
